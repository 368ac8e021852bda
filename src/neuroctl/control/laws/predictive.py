"""The predictive law: Gauss-Newton on the model's own recurrence, within the limits.

The plan gives the manipulated inputs at a few *knots*, which are samples from now. It runs straight
from knot to knot and is constant after the last, so limits and rates that hold at the knots hold
at every sample. Everything here is in the recurrence's scaled units.
"""

from typing import NamedTuple

import numpy as np

from neuroctl.control.laws.observer import Observer, observe, scaled, seat
from neuroctl.control.laws.qp import (
    CEILING,
    FLOOR,
    LOWER,
    QP,
    REACH,
    STIFFNESS,
    UPPER,
    X,
    add_squares,
    excess,
    minimise,
)
from neuroctl.control.laws.shell import (
    BAD_READING,
    FAILED,
    HIGH,
    LEAST,
    LOW,
    MOST,
    OUTPUT_LIMIT,
    RATE,
    Shell,
    clip,
    commit,
    nearest_turn,
    screen,
)
from neuroctl.network.simd import LANES, load, store, zero
from neuroctl.network.sparse import START, VALUES, SparseNetwork, carry
from neuroctl.runtime.arrays import Floats, Ints
from neuroctl.runtime.jit import leaf, part

PENALTY, TOLERANCE = range(2)
WEIGHT, SLACK = range(2)


class Planner(NamedTuple):
    """The predictive law's settings, its `plan`, and scratch space.

    Attributes:
        knots: the sample of each knot, rising from 0.
        places: for each sample of the horizon and one more, its place among the knots, as 2.5.
        inputs: rows PENALTY and TOLERANCE (a change of plan that is too small to check).
        outputs: rows WEIGHT and SLACK (an excess too small to report), for the measured outputs.
        delay: the coming samples that no plan can change.
        iterations: the most predictions in one step.
        plan: the last step's solution, which starts the next.
        targets: (horizon, controlled) set-points for the coming samples.
        sparse: the model's network.
        shares: (horizon, manipulated, variables), the inputs' derivatives with respect to the plan.
        slopes: a ring of the states' derivatives with respect to the plan.
    """

    knots: Ints
    places: Floats
    inputs: Floats
    outputs: Floats
    delay: int
    iterations: int
    plan: Floats
    targets: Floats
    sparse: SparseNetwork
    shares: Floats
    slopes: Floats


@part
def _planned(plan: Floats, n_mv: int, place: float, i: int) -> float:
    knot = int(place)
    value = plan[knot * n_mv + i]
    if place > knot:
        value += (place - knot) * (plan[(knot + 1) * n_mv + i] - value)
    return float(value)


@part
def _predict(o: Observer, p: Planner, q: QP, known: int) -> None:
    """Run the plan X, and fill in the measured outputs and their slopes after the `known` ones."""
    m, c, tape, n_mv, horizon = o.machine, p.sparse, o.tape, q.n_mv, len(p.targets)
    values, states, mask = c.signals[VALUES], o.disturbance.size, len(p.slopes) - 1
    packs, first = c.slopes.shape[1] // LANES, c.layers[-1, START]
    for t in range(horizon):
        k = o.now + t + 1
        for i in range(n_mv):
            tape[k - 1, states + i] = _planned(q.vectors[X], n_mv, p.places[t], i)
        if t < known:
            continue
        for tap in range(m.lags.size):
            channel, when = m.channels[tap], t + 1 - m.lags[tap]
            values[tap] = tape[o.now + when, channel]
            for pack in range(packs):
                slope = zero()
                if channel < states and when > p.delay:
                    slope = load(p.slopes, ((when & mask) * states + channel) * packs + pack)
                elif states <= channel < states + n_mv and when >= 0:
                    slope = load(p.shares, (when * n_mv + channel - states) * packs + pack)
                store(c.slopes, tap * packs + pack, slope)
        carry(c)
        for state in range(states):
            tape[k, state] = values[first + state] + o.disturbance[state]
        for pack in range(states * packs):
            slope = load(c.slopes, first * packs + pack)
            store(p.slopes, (t + 1 & mask) * states * packs + pack, slope)
        for j in range(o.measured.size):
            q.outputs[j, t] = tape[k, o.measured[j]]
            for pack in range(packs):
                slope = load(c.slopes, (first + o.measured[j]) * packs + pack)
                store(q.slopes, (j * horizon + t) * packs + pack, slope)


@part
def _cost(held: Floats, o: Observer, p: Planner, q: QP) -> float:
    """Twice the cost of the predicted plan; also its Gauss-Newton gradient and Hessian."""
    x, H, n_mv, size, cost = q.vectors[X], q.smooth, q.n_mv, p.plan.size, 0.0
    for pack in range(H.size // LANES):
        store(H, pack, zero())
    for j in range(o.measured.size):
        for t in range(len(p.targets) if q.soft[STIFFNESS, j] > 0 else 0):
            cost += q.soft[STIFFNESS, j] * excess(q.soft, j, q.outputs[j, t]) ** 2
    for j in range(p.targets.shape[1]):
        for t in range(len(p.targets)):
            q.changes[j, t] = q.outputs[j, t] - p.targets[t, j]
            cost += p.outputs[WEIGHT, j] * q.changes[j, t] ** 2
        add_squares(q.slopes[j], p.outputs[WEIGHT, j], q.changes[j], False, H)
    for knot in range(p.knots.size):
        for i in range(n_mv):
            a = knot * n_mv + i
            weight = p.inputs[PENALTY, i] / (p.knots[knot] - p.knots[knot - 1] if knot else 1)
            move = x[a] - (x[a - n_mv] if knot else scaled(o, o.disturbance.size + i, held[i]))
            cost += weight * move * move
            H[size, a] += weight * move
            H[a, a] += weight
            if knot:
                H[size, a - n_mv] -= weight * move
                H[a - n_mv, a - n_mv] += weight
                H[a, a - n_mv] -= weight
    for a in range(size):
        for b in range(a):
            H[b, a] = H[a, b]
    return cost


@part
def _warm_start(shell: Shell, o: Observer, p: Planner, q: QP) -> None:
    """Set the plan's limits, and start X from the last plan one sample on, within them."""
    v, n_mv, limits = q.vectors, q.n_mv, shell.limits
    for a in range(p.plan.size):
        knot, i = a // n_mv, a % n_mv
        channel, rate = o.disturbance.size + i, limits[RATE, i]
        low, high = limits[LOW, i], limits[HIGH, i]
        x = _planned(p.plan, n_mv, p.places[p.knots[knot] + 1], i)
        if knot:
            v[REACH, a] = rate * (p.knots[knot] - p.knots[knot - 1]) / o.scale[channel]
            x = clip(x, v[X, a - n_mv] - v[REACH, a], v[X, a - n_mv] + v[REACH, a])
        else:
            v[REACH, a] = np.inf
            low, high = clip(shell.held[i] - rate, low, high), clip(shell.held[i] + rate, low, high)
        v[LOWER, a], v[UPPER, a] = scaled(o, channel, low), scaled(o, channel, high)
        v[X, a] = clip(x, v[LOWER, a], v[UPPER, a])


@part
def _optimise(held: Floats, o: Observer, p: Planner, q: QP) -> bool:
    """Improve X into `p.plan`, halving any step that raises the cost. False if none is finite."""
    x, best = q.vectors[X, : p.plan.size], np.inf
    for iteration in range(p.iterations):
        _predict(o, p, q, p.delay if iteration else 0)
        cost = _cost(held, o, p, q)
        improved = cost < best
        if improved:
            best = cost
            for a in range(x.size):
                p.plan[a] = x[a]
            minimise(q)
        elif iteration == 0:
            return False
        small = True
        for a in range(x.size):
            x[a] = x[a] if improved else 0.5 * (x[a] + p.plan[a])
            small = small and abs(x[a] - p.plan[a]) <= p.inputs[TOLERANCE, a % q.n_mv]
        if small or (improved and iteration == p.iterations - 1):
            for a in range(x.size):
                p.plan[a] = x[a]
            break
    finite = True
    for a in range(x.size):
        finite = finite and np.isfinite(p.plan[a])
    return finite


@leaf
def predictive_reset(shell: Shell, o: Observer, p: Planner) -> None:
    """Rest at the held inputs and the readings."""
    seat(o, shell)
    for a in range(p.plan.size):
        i = a % shell.proposal.size
        p.plan[a] = scaled(o, o.disturbance.size + i, shell.held[i])
    shell.started[0] = 1.0


@leaf
def predictive_step(shell: Shell, o: Observer, p: Planner, q: QP, preview: bool) -> int:
    """One sample. With `preview` the caller has filled `p.targets`, in the user's units."""
    status, n_mv, states = screen(shell), q.n_mv, o.disturbance.size
    following = observe(o, shell, status != BAD_READING)
    if status == BAD_READING:
        return commit(shell, status)
    if not following or shell.started[0] == 0.0:
        for i in range(shell.d.size):
            shell.held[n_mv + i] = shell.d[i]
        predictive_reset(shell, o, p)
    for t in range(len(p.targets)):
        for i in range(shell.d.size):
            o.tape[o.now + t, states + n_mv + i] = scaled(o, states + n_mv + i, shell.d[i])
    for j in range(shell.r.size):
        for t in range(len(p.targets)):
            if preview or t == 0:
                at, target = shell.held.size + j, p.targets[t, j] if preview else shell.r[j]
                target = nearest_turn(shell, j, target)
                target = clip(target, shell.ranges[LEAST, at], shell.ranges[MOST, at])
                target = clip(
                    scaled(o, o.measured[j], target), q.soft[FLOOR, j], q.soft[CEILING, j]
                )
            p.targets[t, j] = target
    _warm_start(shell, o, p, q)
    if not _optimise(shell.held, o, p, q):
        shell.started[0] = 0.0
        return commit(shell, FAILED)
    for i in range(n_mv):
        shell.proposal[i] = p.plan[i] * o.scale[states + i] + o.offset[states + i]
    for j in range(o.measured.size):
        for t in range(len(p.targets) if q.soft[STIFFNESS, j] > 0 else 0):
            if abs(excess(q.soft, j, q.outputs[j, t])) > p.outputs[SLACK, j]:
                status = OUTPUT_LIMIT
    return commit(shell, status)
