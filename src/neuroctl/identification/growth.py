"""Adding tanh units, states or taps to a model without changing what it does.

A *shape* says where the units act: anywhere ("full"), on the "output" alone (a Wiener model), on
the "input" (a Hammerstein model), or on the "state" with the input acting linearly.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from neuroctl.dynamics.freerun.schur import eliminated
from neuroctl.dynamics.log import Run
from neuroctl.dynamics.recurrence import Recurrence
from neuroctl.identification.fitting import HIDDEN, LINEAR, TO_OUTPUTS, TO_STATES, Candidate
from neuroctl.network import Network, Scaling
from neuroctl.network.network import linear_part
from neuroctl.runtime.arrays import Bools, Floats, Ints
from neuroctl.runtime.errors import whole_number
from neuroctl.training.variables import Variables


def _seen(candidate: Candidate, shape: str = "full") -> Bools:
    """The taps that units and further states may read. An integrator's are held, so none does."""
    rec = candidate.recurrence
    free = linear_part(rec.network.with_weights(candidate.variables.free.astype(float)))[0]
    hidden = np.where(rec.channels >= rec.states, "state", "input") == shape
    return np.asarray(free.any(axis=0) & ~hidden)


def with_units(
    candidate: Candidate, rows: Floats, shape: str, deeper: Sequence[int] = ()
) -> Candidate:
    """Append units, each a row of weights and then a bias, whose output weights are zero."""
    rec, own, old = candidate.recurrence, candidate.variables, candidate.units
    taps, states = len(rec.lags), rec.states
    sizes = taps, old + len(rows), *deeper, states
    empty = Network.zeros(sizes, ["tanh"] * (len(sizes) - 2) + ["linear"], bypass=True)

    def widened(values: np.ndarray, first: object, last: object, between: float) -> Floats:
        source = rec.network.with_weights(values)
        target = empty.with_weights(np.full(empty.weights.size, between))
        head, tail = target.layers[0], target.layers[-1]
        for view, kept in zip(linear_part(target), linear_part(source), strict=True):
            view[:] = kept
        block = np.broadcast_to(np.asarray(first), rows.shape)
        head.weights[old:], head.bias[old:] = block[:, :-1], block[:, -1]
        tail.weights[:, old:] = np.reshape(np.asarray(last), (-1, 1))
        if old:
            head.weights[:old], head.bias[:old] = source.layers[0][:2]
            tail.weights[:, :old] = source.layers[-1].weights
        return target.weights

    is_output = np.arange(states) < rec.outputs
    intercept = linear_part(rec.network.with_weights(own.free.astype(float)))[1].any()
    sees = np.append(_seen(candidate, shape), intercept)
    rate = linear_part(rec.network.with_weights(own.scale))[1]
    variables = Variables(
        widened(own.free, sees, is_output | (shape != "output"), 1) > 0,
        widened(own.anchor if old else rec.network.weights, 0, 0, 0),
        widened(own.scale, 1, rate, 1),
        widened(own.groups, HIDDEN, np.where(is_output, TO_OUTPUTS, TO_STATES), HIDDEN).astype(int),
    )
    network = empty.with_weights(widened(rec.network.weights, rows * sees, 0, 0))
    for layer in empty.with_weights(np.arange(empty.weights.size, dtype=float)).layers[1:-1]:
        variables.free[layer.bias.astype(int)] = intercept
    return replace(candidate, recurrence=replace(rec, network=network), variables=variables)


def _random_units(candidate: Candidate, count: int, shape: str, rng: np.random.Generator) -> Floats:
    """Gentle and steep units: along one tap, along an output, or in any direction."""
    rec = candidate.recurrence
    seen = _seen(candidate, shape)
    directions = rng.normal(size=(count, seen.size)) * seen
    kind = rng.random(count)
    single = np.eye(seen.size)[rng.choice(np.flatnonzero(seen), count)]
    outputs = linear_part(rec.network)[0][rng.integers(rec.outputs, size=count)] * seen
    directions = np.where(kind[:, None] < 0.35, single + 0.02 * directions, directions)
    directions = np.where(kind[:, None] > 0.85, outputs + 0.02 * directions, directions)
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    steepness = np.exp(rng.uniform(np.log(0.3), np.log(2.5), (count, 1)))
    return np.asarray(steepness * np.column_stack([directions, rng.normal(0, 1.0, count)]))


def _most_useful(pool: Candidate, runs: Sequence[Run], old: int, count: int) -> Ints:
    """Greedily, the new units whose output weights promise most in a Gauss-Newton step."""
    places = pool.recurrence.network.with_weights(np.arange(pool.variables.free.size, dtype=float))
    free = pool.variables.free & (pool.variables.groups != HIDDEN)
    objective = replace(pool, variables=replace(pool.variables, free=free)).objective(runs)
    objective.narrow, size = True, objective.size
    error, gradient, gram = objective.normal_equations(objective.pack(pool.starts))
    blocks = places.layers[-1].weights[:, old:].T.astype(int)
    blocks = (np.cumsum(free) - 1)[blocks[:, free[blocks[0]]]]
    if not (np.isfinite(gram).all() and error > 0):
        return np.arange(count)
    decay = np.full(len(gram), 40 * error / objective.count)
    diagonal = 1e-9 * gram.diagonal()[:size] + decay[:size]
    gram, follow, _ = eliminated(gram, size, decay)
    gradient, gram = gradient[:size] - gradient[size:] @ follow, gram + np.diag(diagonal)
    taken, chosen = np.setdiff1d(np.arange(len(gram)), blocks), list[int]()
    left = list(range(len(blocks)))
    for _ in range(count):
        factor = np.linalg.solve(gram[np.ix_(taken, taken)], gram[taken])
        gradient, gram = gradient - gradient[taken] @ factor, gram - gram[:, taken] @ factor
        at = blocks[left]
        steps = np.linalg.solve(gram[at[:, :, None], at[:, None]], gradient[at][..., None])
        chosen.append(left.pop(int(np.argmax((steps[..., 0] * gradient[at]).sum(axis=1)))))
        taken = blocks[chosen[-1]]
    return np.array(chosen)


def grow(
    candidate: Candidate,
    runs: Sequence[Run],
    count: int,
    rng: np.random.Generator,
    shape: str = "full",
) -> Candidate:
    """Add `count` units, picked from several times as many random ones."""
    rows = _random_units(candidate, count + max(count, 20), shape, rng)
    try:
        with np.errstate(all="ignore"):
            rows = rows[
                _most_useful(with_units(candidate, rows, shape), runs, candidate.units, count)
            ]
    except np.linalg.LinAlgError:  # The model is already exact, so any units will do.
        rows = rows[:count]
    return with_units(candidate, rows, shape)


def layer_sizes(hidden: int | Sequence[int]) -> tuple[int, ...]:
    return tuple(whole_number("hidden", n, 0) for n in np.atleast_1d(hidden) if n != 0)


def with_layers(
    candidate: Candidate,
    runs: Sequence[Run] | None,
    hidden: Sequence[int],
    rng: np.random.Generator,
) -> Candidate:
    """Put tanh layers beside a linear model. Without `runs` to pick by, the units are random."""
    if len(hidden) == 1 and runs is not None:
        return grow(candidate, runs, hidden[0], rng)
    candidate = with_units(
        candidate, _random_units(candidate, hidden[0], "full", rng), "full", hidden[1:]
    )
    for weights, _, _ in candidate.recurrence.network.layers[1:-1]:
        weights[:] = rng.normal(0, weights.shape[1] ** -0.5, weights.shape)
    return candidate


def linear_variables(network: Network, rates: Floats, intercept: bool) -> Variables:
    """A linear model's variables. The weights into a state that moves slowly move as slowly."""
    is_bias = np.arange(network.weights.size) % (network.sizes[0] + 1) == network.sizes[0]
    scale = np.repeat(np.clip(rates, 1e-5, 1), network.sizes[0] + 1)
    return Variables(~is_bias | intercept, network.weights, scale, np.where(is_bias, -1, LINEAR))


def _embedded(candidate: Candidate, taps: Sequence[tuple[int, int]], states: int) -> Candidate:
    """The same model with further taps (lag, channel) and `states`, whose weights are zero.

    The model has one hidden layer. A new weight is a variable like those beside it.
    """
    rec, own = candidate.recurrence, candidate.variables
    old, added = len(rec.lags), states - rec.states
    empty = Network.zeros(
        (old + len(taps), candidate.units, states), ["tanh", "linear"], bypass=True
    )
    rows, columns = np.arange(states).clip(max=rec.states - 1), np.arange(empty.sizes[0])
    columns[old:] = np.flatnonzero(rec.channels >= rec.states)[0]
    places = rec.network.with_weights(np.arange(own.free.size, dtype=float))
    source, kept = empty.with_weights(empty.weights), empty.with_weights(empty.weights)
    for mine, theirs, mark, down, across in (
        (source.layers[0], places.layers[0], kept.layers[0], np.arange(candidate.units), columns),
        (source.layers[1], places.layers[1], kept.layers[1], rows, np.arange(candidate.units)),
        (linear_part(source), linear_part(places), linear_part(kept), rows, columns),
    ):
        mine[0][:], mine[1][:] = theirs[0][np.ix_(down, across)], theirs[1][down]
        mark[0][: len(theirs[0]), : theirs[0].shape[1]] = mark[1][: len(theirs[1])] = 1
    at = source.weights.astype(int)
    lags, channels = np.array(taps).T
    wider = Recurrence(
        empty.with_weights(rec.network.weights[at] * kept.weights),
        np.append(rec.lags, lags),
        np.append(rec.channels + added * (rec.channels >= rec.states), channels),
        with_states(rec.scaling, rec.states, added),
        rec.outputs,
    )
    variables = Variables(
        own.free[at], own.anchor[at] * kept.weights, own.scale[at], own.groups[at]
    )
    starts = np.pad(candidate.starts, [(0, 0), (0, added)])
    return replace(candidate, recurrence=wider, variables=variables, starts=starts)


def with_state(candidate: Candidate, rng: np.random.Generator) -> Candidate:
    """One more state in a state-space network: a lag on the others, which nothing reads yet."""
    rec = candidate.recurrence
    larger = _embedded(candidate, [(1, rec.states)], rec.states + 1)
    gains = linear_part(larger.recurrence.network)[0]
    rate = 0.5 * linear_part(rec.network.with_weights(candidate.variables.scale))[1][-1]
    mix = rng.normal(size=len(rec.lags)) * _seen(candidate)
    gains[-1] = np.append(rate * mix / np.linalg.norm(mix), 1 - rate)
    anchor = larger.recurrence.network.with_weights(larger.variables.anchor)
    linear_part(anchor)[0][-1] = gains[-1]
    return replace(larger, variables=replace(larger.variables, anchor=anchor.weights))


def with_earlier_taps(candidate: Candidate, least: Sequence[int]) -> Candidate | None:
    """Let each input act one sample sooner, but not before its `least` lag. None if none can."""
    rec = candidate.recurrence
    taps = [(lag - 1, rec.states + i) for i, lag in enumerate(rec.delays) if lag > least[i]]
    return _embedded(candidate, taps, rec.states) if taps else None


def with_states(scaling: Scaling, place: int, count: int) -> Scaling:
    """A scaling with `count` unscaled channels put in at `place`."""
    at = np.full(count, place)
    return Scaling(np.insert(scaling.offset, at, 0), np.insert(scaling.scale, at, 1))
