"""What a model says about how to control it: resting points, ranges and time scales."""

from functools import cached_property
from typing import Any

import numpy as np

from neuroctl.control.channels import Wiring
from neuroctl.control.kalman import Estimator
from neuroctl.control.laws.shell import RATE
from neuroctl.control.limits import amounts
from neuroctl.control.linear import Linear, as_controlled
from neuroctl.dynamics import DynamicModel
from neuroctl.dynamics.recurrence import holding
from neuroctl.runtime.arrays import Floats
from neuroctl.runtime.errors import InputError

_SETTLING = 1000
_USUAL_NOISE = 0.002
_CENTRES = (0.0, 0.2, -0.2, 0.4, -0.4, 0.6, -0.6, 0.8, -0.8)
_TOUR = np.array([0.5, -0.4, 0.8, -0.8, 0.1])


class Survey:
    """A *row* is a resting point: scaled states and then scaled inputs, as on a tape.

    Attributes:
        rec: the model as the controller sees it.
        low, high: the working range of the inputs, scaled: the part of the limits in the log.
        centre: the row in the middle of that range, with its `linear` model.
        drifting: whether the outputs integrate, so that inputs do not say where they will rest.
        steps: (samples, sensed outputs, moved inputs), the step response at the centre.
        delay: the model's dead time, in samples beyond the first.
        lag, rise: samples until the slowest output has made 5 % and 63 % of its change.
        span, noise: the working range and the noise deviation of each sensed output, scaled.
        reach: the width of each moved input's working range, scaled.
        user_span, user_noise, user_reach: the same in the user's units.
        late: the extra dead time that a controller should withstand.
    """

    def __init__(self, model: DynamicModel, wiring: Wiring, noise: Any = None) -> None:
        self.wiring, self.rec = wiring, as_controlled(model.recurrence, wiring)
        rec, self.sensed, self.moved = self.rec, wiring.output_order, len(wiring.moved)
        self.moves = slice(rec.states, rec.states + self.moved)
        self.controlled = self.sensed[: len(wiring.controlled)]
        taps = (rec.channels >= rec.states) & (rec.channels < self.moves.stop)
        first, bypass = rec.network.layers[0].weights, rec.network.bypass_weights
        taps &= first.any(axis=0) | (bypass is not None and bypass.any(axis=0))
        self.delay = int(rec.lags[taps].min(initial=rec.depth)) - 1
        self.low, self.high = rec.input_scaling.apply(_working_range(wiring))
        self.reach = (self.high - self.low)[: self.moved]
        self.logged = rec.scaling[self.sensed].apply(wiring.ranges[:, rec.inputs :])
        with np.errstate(all="ignore"):
            self._find_centre()
            self._measure_response()
        scale, logged = rec.scaling.scale[self.sensed], model.signals.noise
        self.user_span = self.span * scale
        self.user_reach = self.reach * rec.scaling.scale[self.moves]
        usual = _USUAL_NOISE * self.user_span
        given = amounts(
            noise, wiring.sensed, "noise", usual if logged is None else logged[self.sensed]
        )
        self.user_noise = np.maximum(given, 0.1 * usual)
        self.noise, self.late = self.user_noise / scale, 1 + self.lag // 8

    def _settle(self, row: Floats) -> Floats | None:
        """Where the model comes to rest from this row with its inputs held, if it does."""
        tape = holding(self.rec, row, _SETTLING)
        calm = np.abs(tape[-1] - tape[-2]).max() <= 1e-3 * np.abs(tape[0] - row).max()
        return tape[-1] if calm and np.isfinite(tape[-1]).all() else None

    def _find_centre(self) -> None:
        """The typical resting point nearest the middle; a stable one, if there is any."""
        rec, known = self.rec, self.wiring.logged is not None
        start = np.concatenate([np.zeros(rec.states), (self.low + self.high) / 2])
        start[self.sensed] = self.logged.mean(axis=0) if known else 0.0
        self.drifting, rows = False, []
        for place in _CENTRES:
            target = start.copy()
            target[self.moves] += place * self.reach / 2
            row = self._rest(target)
            rows += [row] if row is not None and self._inside(row) else []
        if rows:
            self.centre = self._typical(rows)
            self.linear = Linear.at(rec, self.centre)
            if not self._integrates():
                return
        self.drifting = True
        if (row := self._rest(start)) is None:
            raise InputError(
                "The model has no resting point within the limits, or does not give finite "
                "values there. Check the limits, and validate the model's free run."
            )
        self.centre, self.linear = row, Linear.at(rec, row)

    def _typical(self, rows: list[Floats]) -> Floats:
        """The first row that is not in a dead zone, on a hilltop, or on a stray slope."""
        models = [Linear.at(self.rec, row) for row in rows]
        pairs = [(row, m) for row, m in zip(rows, models, strict=True) if m.radius < 1 - 1e-9]
        if not pairs:
            return rows[0]
        gains = np.array(
            [m.transfer(np.ones(1))[0, self.controlled, : self.moved] for _, m in pairs]
        )
        usual = gains[np.argsort(np.abs(gains).sum(axis=(1, 2)))[len(gains) // 2]]
        shares = (gains * usual).sum(axis=(1, 2)) / (usual**2).sum()
        return pairs[int(np.argmax((shares > 0.4) & (shares < 2.5)))][0]

    def _integrates(self) -> bool:
        if np.abs(self.linear.poles - 1).min() < 2e-4:
            return True
        gains = self.linear.transfer(np.ones(1))[0, self.sensed, : self.moved]
        return bool((np.abs(gains) @ self.reach > 10 * np.ptp(self.logged, axis=0)).any())

    def _measure_response(self) -> None:
        radius, count = self.linear.radius, len(self.controlled)
        self.stable = radius < 1 and not self.drifting
        if self.stable:
            samples = min(int(5 / (1 - radius)), 4000) + len(self.linear.transition)
        else:
            samples = int(np.clip(2 / np.log(max(radius, 1.01)), 4, 25))
        self.steps = self.linear.steps(self.rec.depth + samples)[:, self.sensed, : self.moved]
        effect = self.steps * self.reach
        self.span = np.abs(effect).max(axis=0).sum(axis=1)
        for name, span in zip(self.wiring.controlled, self.span, strict=False):
            if not span > 1e-12:
                raise InputError(
                    f"In the model, {name} does not respond to {', '.join(self.wiring.moved)}. "
                    "Pick other inputs to move, or identify it from a log in which they vary."
                )
        final = effect[-1, :count]
        strong = np.abs(final) >= 0.3 * np.abs(final).max(axis=1, keepdims=True)
        self.rise = int((effect[:, :count] * final >= 0.63 * final**2).argmax(0)[strong].max()) + 1
        begun = (np.abs(effect).sum(axis=2) >= 0.05 * self.span)[:, :count].argmax(axis=0).max()
        self.lag = min(int(begun), self.rise - 1)
        logged = np.ptp(self.logged, axis=0)
        self.span = np.where(self.span > 1e-12, self.span, 1.0)
        self.span = np.where(np.isfinite(logged) & (logged > 0), logged, self.span)

    def _inside(self, row: Floats) -> bool:
        y, u, slack = row[self.sensed], row[self.rec.states :], 1e-6 * (self.high - self.low)
        within = (self.logged[0] <= y) & (y <= self.logged[1])
        return bool(within.all() and ((self.low - slack <= u) & (u <= self.high + slack)).all())

    def _rest(self, target: Floats) -> Floats | None:
        """Newton's method for the row whose moves (or outputs, if they drift) are nearest."""
        n, free = self.rec.states, self.moves.stop
        settled = None if self.drifting else self._settle(target)
        row = (target if settled is None else settled).copy()
        weights = np.zeros(free)
        weights[self.moves] = (1e-4 if self.drifting else 1.0) / self.reach
        weights[self.controlled] = 1.0 if self.drifting else 0.0
        for _ in range(40):
            linear = Linear.at(self.rec, row)
            J, miss = linear.slopes.sum(axis=0)[:, :free] - np.eye(n, free), linear.states - row[:n]
            if not (np.isfinite(J).all() and np.isfinite(miss).all()):
                return None
            step, along = -np.linalg.pinv(J) @ miss, np.linalg.svd(J)[2][n:].T
            wanted = weights * (target[:free] - row[:free] - step)
            step += along @ np.linalg.lstsq(weights[:, None] * along, wanted, rcond=1e-12)[0]
            size = np.abs(step).max() / max(1.0, self.reach.max(), np.abs(row).max())
            row[:free] += step / max(size, 1.0)
            if size < 1e-7:
                return row if np.abs(miss).max() < 1e-5 * (1 + np.abs(row).max()) else None
        return None

    def point(self, places: Floats) -> Floats:
        """The row with each move at its place from -1 to 1, or nearer the centre if it must be."""
        for share in (1.0, 0.8, 0.6, 0.45, 0.3, 0.2, 0.1, 0.05):
            target = self.centre.copy()
            half = share * (0.5 if self.linear.radius < 1.001 else 0.25)
            if self.drifting:
                count = len(self.controlled)
                target[self.controlled] += half * np.resize(places, count) * self.span[:count]
            else:
                middle = (self.low + self.high)[: self.moved] / 2 - self.centre[self.moves]
                target[self.moves] += half * (
                    2 * middle + np.resize(places, self.moved) * self.reach
                )
            with np.errstate(all="ignore"):
                row = self._rest(target)
            if row is not None and self._inside(row):
                return row
        return self.centre

    @cached_property
    def tour(self) -> Floats:
        """Rows across the working range, each within reach."""
        mixed = [0.6 * _TOUR + 0.4 * np.roll(_TOUR, i) for i in range(self.moved)]
        return np.array([self.point(places) for places in np.transpose(mixed)])

    @property
    def dwell(self) -> int:
        """The samples to spend at one set-point."""
        ramp = min((self.user_reach / self.wiring.limits[RATE]).max(), 200)
        return 5 * self.lag + int(np.clip(3 * (self.rise - self.lag), 30, 240) + ramp)

    def setpoints(self, rows: Floats) -> Floats:
        return self.rec.scaling[self.controlled].undo(rows[..., self.controlled])

    def start(self) -> tuple[Floats, Floats]:
        """All of the model's inputs and outputs at the centre, in its own order and units."""
        row = self.rec.scaling.undo(self.centre)
        return row[self.rec.states :][np.argsort(self.wiring.input_order)], row[: self.rec.outputs]

    def sweep(self, moved: int) -> Floats:
        """Rows along the working range of one moved input."""
        places = np.linspace(-0.95, 0.95, 9)[:, None] * np.eye(self.moved)[moved]
        return np.array([self.point(place) for place in places])

    def gains(self, row: Floats) -> Floats:
        """(controlled, moved) lasting effects: static gains, or else the effect at `rise`."""
        linear = Linear.at(self.rec, row)
        if self.drifting or linear.radius >= 1:
            return linear.steps(self.rise)[-1, self.controlled, : self.moved]
        return np.asarray(linear.transfer(np.ones(1))[0, self.controlled, : self.moved])

    def require_one_sign(self, kind: str, output: int, moved: int) -> None:
        """Refuse a loop whose gain changes sign, which only a plan can steer through."""
        gains = np.array([self.gains(row)[output, moved] for row in self.sweep(moved)])
        up, down = gains.clip(min=0).sum(), -gains.clip(max=0).sum()
        if min(up, down) > 0.05 * max(up, down):
            raise InputError(
                f"{kind} control cannot work here: the gain from {self.wiring.moved[moved]} to "
                f"{self.wiring.controlled[output]} changes sign within the limits. "
                'Narrow the limits to one side, or use kind="predictive".'
            )

    @cached_property
    def _disturbances(self) -> tuple[Floats, Floats]:
        """Covariances of drifts and of jolts that move the outputs by about their spans.

        They act mostly as the moves do, which is how loads and gain errors act, and partly on
        each output, so that every reading can be explained.
        """
        n = self.rec.states
        ways = np.hstack([self.linear.slopes[:, :, self.moves].sum(0), np.eye(n)[:, self.sensed]])
        shares = np.repeat([1.0, 0.2], [self.moved, len(self.sensed)])
        samples = min(2 * (self.rise - self.delay) + n, len(self.steps))
        held = self.linear.respond(ways[None], samples)[:, self.sensed] / self.span[:, None]
        covariances = []
        for response in held, np.diff(held, axis=0, prepend=0.0):
            size = np.abs(response).max(axis=(0, 1))
            scaled = ways * shares / np.where(size > 1e-12, size, np.inf)
            covariances.append(scaled @ scaled.T)
        return covariances[0], covariances[1]

    def estimator(self, speed: float, jolts: float = 0.0) -> Estimator:
        """A Kalman filter for disturbances whose effect wanders by `speed` noise deviations in a
        sample, with passing `jolts` of that share. A speed of 0 leaves the model uncorrected.
        """
        size = speed * np.mean(self.noise / self.span)
        drift, jolt = (size**2 * covariance for covariance in self._disturbances)
        gain = np.zeros((self.linear.lags + 1, self.rec.states, len(self.sensed)))
        if speed:
            gain = self.linear.kalman_gain(self.sensed, self.noise, drift, jolts**2 * jolt)
        known = self.wiring.logged is not None or np.isfinite(self.wiring.limits[:RATE]).all()
        leap = self.user_span * (2.0 if known else 1e9)
        return Estimator(self.rec, gain, leap, self.centre[: self.rec.states])


def _working_range(wiring: Wiring) -> Floats:
    """Of the moved inputs and the disturbances. With no log and no limits it is -1 to 1."""
    moved, logged = len(wiring.moved), wiring.ranges[:, : len(wiring.inputs)]
    low, high = logged.copy()
    least, most = (
        np.maximum(low[:moved], wiring.limits[0]),
        np.minimum(high[:moved], wiring.limits[1]),
    )
    low[:moved] = np.where(least < most, least, wiring.limits[0])
    high[:moved] = np.where(least < most, most, wiring.limits[1])
    low = np.where(np.isfinite(low), low, np.minimum(high, 1.0) - 2)
    return np.array([low, np.where(np.isfinite(high), high, np.maximum(low, -1.0) + 2)])
