"""The scenarios on which every kind is tuned.

The model stands in for the plant, through set-point steps across the range and a load step, with
noisy readings. It is repeated with the gain too high, too low and with extra delay, and that is
where the margin for model error comes from.
"""

import copy
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from neuroctl.control.controller import Controller, bind
from neuroctl.control.design.analysis import PlantAnalysis
from neuroctl.control.laws.shell import Shell
from neuroctl.control.pid import PID, given_gains
from neuroctl.network.tape import WHOLE, Machine, advance
from neuroctl.runtime import progress
from neuroctl.runtime.arrays import Floats, Ints
from neuroctl.runtime.errors import InputError, whole_number
from neuroctl.runtime.jit import leaf

_LOAD = 0.1
_MOVEMENT = 0.003
_WORST = 10.0
_ROLES = "manipulated", "disturbances", "controlled", "measured"
CLOCK, DELAY = range(2)


class Simulation(NamedTuple):
    """A plant and its script. `moves` and `outputs` record the run, in the user's units.

    Row k of `moves` is the move before sample k. `counts` holds the CLOCK and the extra DELAY.
    """

    machine: Machine
    offset: Floats
    scale: Floats
    measured: Ints
    tape: Floats
    r: Floats
    noise: Floats
    load: Floats
    gain: Floats
    counts: Ints
    moves: Floats
    outputs: Floats


@leaf
def present(s: Simulation, shell: Shell) -> None:
    """Apply the move in force, and hand the shell the next set-points and readings."""
    k, states = s.counts[CLOCK], s.machine.states
    row = len(s.tape) - len(s.r) + k
    for i in range(shell.proposal.size):
        s.moves[k, i] = shell.held[i]
        move = s.moves[max(k - s.counts[DELAY], 0), i] - s.moves[0, i]
        u = s.moves[0, i] + s.gain[0] * move + s.load[k, i]
        s.tape[row - 1, states + i] = (u - s.offset[states + i]) / s.scale[states + i]
    advance(s.machine, s.tape, row, WHOLE)
    for j in range(s.measured.size):
        channel = s.measured[j]
        s.outputs[k, j] = s.tape[row, channel] * s.scale[channel] + s.offset[channel]
        shell.y[j] = s.outputs[k, j] + s.noise[k, j]
    for j in range(shell.r.size):
        shell.r[j] = s.r[k, j]
    s.counts[CLOCK] = k + 1


class Scenarios:
    """Scores controllers: the IAE, plus a little for movement, over all the cases."""

    def __init__(
        self,
        analysis: PlantAnalysis,
        random_state: int,
        weights: Floats | None = None,
        brief: bool = False,
    ) -> None:
        """`weights` are the outputs' shares of the score. `brief` ones visit only the ends."""
        self.analysis, rec, dwell = analysis, analysis.rec, analysis.dwell
        self.rng = np.random.default_rng(whole_number("random_state", random_state, 0))
        levels = analysis.setpoints(
            np.vstack([analysis.centre, analysis.tour[2:4] if brief else analysis.tour])
        )
        r = np.repeat(levels, [2, *[dwell] * (len(levels) - 2), 2 * dwell], axis=0)
        self._travel = np.minimum(
            np.ptp(analysis.channels.limits[:2], axis=0), 3 * analysis.user_reach
        )
        self._weights = np.ones(r.shape[1]) if weights is None else weights
        noise = analysis.user_noise
        load = np.zeros((len(r), analysis.n_mv))
        load[-dwell:, 0] = _LOAD * analysis.user_reach[0]
        self.simulation = Simulation(
            rec.machine(),
            rec.scaling.offset,
            rec.scaling.scale,
            np.array(analysis.measured, dtype=np.int64),
            np.tile(analysis.centre, (rec.depth + len(r), 1)),
            np.ascontiguousarray(r),
            noise * self.rng.normal(size=(len(r), noise.size)),
            load,
            np.ones(1),
            np.zeros(2, dtype=np.int64),
            np.zeros_like(load),
            np.zeros((len(r), noise.size)),
        )
        # Errors that linger count more, which rules out slow tails and lasting oscillation.
        self._lateness = 1 + 2 * (np.arange(-2, len(r) - 2) % dwell / dwell) ** 2
        self._start = rec.scaling.undo(analysis.centre)
        # Gain, extra delay and the share of the score.
        self.cases = [(1.0, 0, 0.55), (1.4, 0, 0.2), (1.0, analysis.late, 0.15), (0.7, 0, 0.1)]
        if brief:
            self.cases = [(0.85, 0, 0.7), (1.35, analysis.late, 0.3)]

    @cached_property
    def _pairs(self) -> Ints:
        return self.analysis.pair("PID")

    def pid(self, kp: Any, ki: Any = 0.0, kd: Any = 0.0, smoothing: Any = 0.0) -> PID:
        """A PID with these gains per sample, on the signals and limits that `design` was given.

        There is a loop for each controlled output, paired with an input as for kind="pid".
        """
        channels = self.analysis.channels
        return PID.of(channels, given_gains(channels, self._pairs, kp, ki, kd, smoothing))

    def run(
        self,
        controller: Controller,
        gain: float = 1.0,
        delay: int = 0,
        play: Callable[[], None] | None = None,
    ) -> Floats:
        """One case; returns the errors. `play` is a compiled stand-in for the loop here."""
        simulation, shell, analysis = self.simulation, controller.shell, self.analysis
        simulation.gain[0], simulation.counts[:] = gain, (0, delay)
        shell.held[:] = self._start[analysis.rec.states :]
        shell.y[:] = self._start[analysis.measured]
        shell.d[:] = shell.held[analysis.n_mv :]
        controller._rest()
        if play is None:
            plant, step = bind(present, simulation, shell), controller._step
            for _ in range(len(simulation.r)):
                plant()
                step()
        else:
            play()
        return simulation.r - simulation.outputs[:, : shell.r.size]

    def score(self, controller: Controller) -> float:
        """Lower is better. The controller itself is left as it was."""
        own, given = self.analysis.channels, controller.channels
        if any(len(getattr(own, n)) != len(getattr(given, n)) for n in _ROLES):
            raise InputError(
                f"The controller must move {list(own.manipulated)}, read {list(own.measured)} and "
                f"take the disturbances {list(own.disturbances)}. Build it with scenarios.pid."
            )
        return self.score_in_place(copy.copy(controller))

    def score_in_place(
        self,
        controller: Controller,
        play: Callable[[], None] | None = None,
        ceiling: float = np.inf,
    ) -> float:
        """`score` for a controller that may be left in any state. Gives up beyond `ceiling`."""
        total, analysis = 0.0, self.analysis
        price = _MOVEMENT * min(analysis.rise, 30)
        for gain, delay, share in self.cases:
            with np.errstate(all="ignore"):
                errors = np.abs(self.run(controller, gain, delay, play))
                errors /= analysis.user_span[: errors.shape[1]]
                errors = np.fmin(errors, _WORST) @ self._weights
                moves = np.abs(np.diff(self.simulation.moves, axis=0))
                moves = np.fmin(moves / self._travel, _WORST)
            total += share * (errors @ self._lateness + price * moves.sum())
            if total > ceiling:
                break
        return total


def descend(
    score: Callable[..., float], choices: Sequence[Sequence[float]], *starts: Sequence[int]
) -> tuple[float, list[float]]:
    """Search a grid one setting at a time, from the best of the indices in `starts`.

    `score` takes the best score so far, and then one value from each list of `choices`.
    """
    best = np.inf

    @cache
    def at(place: tuple[int, ...]) -> float:
        return score(best, *(values[i] for values, i in zip(choices, place, strict=True)))

    for start in starts:
        near = tuple(min(i, len(c) - 1) for i, c in zip(start, choices, strict=True))
        if not at(near) >= best:
            best, place = at(near), near
    for sweep in range(4):
        before = best
        for axis, values in enumerate(choices):
            progress.update("Tuning", sweep * len(choices) + axis, 4 * len(choices))
            for way in (-1, 1):
                while 0 <= place[axis] + way < len(values):
                    near = (*place[:axis], place[axis] + way, *place[axis + 1 :])
                    if not at(near) < 0.997 * best:
                        break
                    best, place = at(near), near
        if best == before:
            break
    return best, [values[i] for values, i in zip(choices, place, strict=True)]
