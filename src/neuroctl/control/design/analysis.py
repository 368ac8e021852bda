"""What a model says about how to control it: resting points, ranges and time scales."""

from functools import cached_property
from typing import Any

import numpy as np

from neuroctl.control.channels import Channels
from neuroctl.control.kalman import KalmanFilter, kalman_gain
from neuroctl.control.laws.shell import RATE
from neuroctl.control.limits import amounts
from neuroctl.dynamics import DynamicModel
from neuroctl.dynamics.equilibrium import nearest_rest
from neuroctl.dynamics.jacobian import Jacobian
from neuroctl.dynamics.recurrence import Recurrence, holding
from neuroctl.runtime.arrays import Floats, Ints
from neuroctl.runtime.errors import InputError

_SETTLING = 1000
_MOST_CELLS = 400
_USUAL_NOISE = 0.002
_CENTRES = (0.0, 0.2, -0.2, 0.4, -0.4, 0.6, -0.6, 0.8, -0.8)
_TOUR = np.array([0.5, -0.4, 0.8, -0.8, 0.1])


class PlantAnalysis:
    """A *row* is a resting point: scaled states and then scaled inputs, as on a tape.

    Attributes:
        rec: the model as the controller sees it.
        low, high: the working range of the inputs, scaled: the part of the limits in the log.
        centre: the row in the middle of that range, with its `linear` model.
        integrating: whether the outputs integrate, so that inputs do not say where they will rest.
        steps: (samples, measured outputs, manipulated inputs), the step response at the centre.
        delay: the model's dead time, in samples beyond the first.
        lag, rise: samples until the slowest output has made 5 % and 63 % of its change.
        span, noise: the working range and the noise deviation of each measured output, scaled.
        reach: the width of each manipulated input's working range, scaled.
        user_span, user_noise, user_reach: the same in the user's units.
        late: the extra dead time that a controller should withstand.
    """

    def __init__(self, model: DynamicModel, channels: Channels, noise: Any = None) -> None:
        self.channels, self.rec = channels, as_controlled(model.recurrence, channels)
        rec, self.measured, self.n_mv = self.rec, channels.output_order, len(channels.manipulated)
        if (kept := rec.slots[0].max(initial=1) * rec.states) > _MOST_CELLS:
            raise InputError(
                f"The model keeps {kept} past values of its states, and a controller "
                f"can estimate {_MOST_CELLS}. Use shorter output lags, or sample more slowly."
            )
        self.moves = slice(rec.states, rec.states + self.n_mv)
        self.controlled = self.measured[: len(channels.controlled)]
        taps = (rec.channels >= rec.states) & (rec.channels < self.moves.stop)
        first, bypass = rec.network.layers[0].weights, rec.network.bypass_weights
        taps &= first.any(axis=0) | (bypass is not None and bypass.any(axis=0))
        self.delay = int(rec.lags[taps].min(initial=rec.depth)) - 1
        self.low, self.high = rec.input_scaling.apply(_working_range(channels))
        self.reach = (self.high - self.low)[: self.n_mv]
        self.logged = rec.scaling[self.measured].apply(channels.ranges[:, rec.inputs :])
        with np.errstate(all="ignore"):
            self._find_centre()
            self._measure_response()
        scale, logged = rec.scaling.scale[self.measured], model.signals.noise
        self.user_span = self.span * scale
        self.user_reach = self.reach * rec.scaling.scale[self.moves]
        usual = _USUAL_NOISE * self.user_span
        given = amounts(
            noise, channels.measured, "noise", usual if logged is None else logged[self.measured]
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
        rec, known = self.rec, self.channels.logged is not None
        start = np.concatenate([np.zeros(rec.states), (self.low + self.high) / 2])
        start[self.measured] = self.logged.mean(axis=0) if known else 0.0
        self.integrating, rows = False, []
        for place in _CENTRES:
            target = start.copy()
            target[self.moves] += place * self.reach / 2
            row = self._rest(target)
            rows += [row] if row is not None and self._inside(row) else []
        if rows:
            self.centre = self._typical(rows)
            self.linear = Jacobian.at(rec, self.centre)
            if not self._integrates():
                return
        self.integrating = True
        if (row := self._rest(start)) is None:
            raise InputError(
                "The model has no resting point within the limits, or does not give finite "
                "values there. Check the limits, and validate the model's free run."
            )
        self.centre, self.linear = row, Jacobian.at(rec, row)

    def _typical(self, rows: list[Floats]) -> Floats:
        """The first row that is not in a dead zone, on a hilltop, or on a stray slope."""
        models = [Jacobian.at(self.rec, row) for row in rows]
        pairs = [(row, m) for row, m in zip(rows, models, strict=True) if m.radius < 1 - 1e-9]
        if not pairs:
            return rows[0]
        gains = np.array(
            [m.transfer(np.ones(1))[0, self.controlled, : self.n_mv] for _, m in pairs]
        )
        usual = gains[np.argsort(np.abs(gains).sum(axis=(1, 2)))[len(gains) // 2]]
        shares = (gains * usual).sum(axis=(1, 2)) / (usual**2).sum()
        return pairs[int(np.argmax((shares > 0.4) & (shares < 2.5)))][0]

    def _integrates(self) -> bool:
        if np.abs(self.linear.poles - 1).min() < 2e-4:
            return True
        gains = self.linear.transfer(np.ones(1))[0, self.measured, : self.n_mv]
        return bool((np.abs(gains) @ self.reach > 10 * np.ptp(self.logged, axis=0)).any())

    def _measure_response(self) -> None:
        radius, count = self.linear.radius, len(self.controlled)
        self.stable = radius < 1 and not self.integrating
        if self.stable:
            samples = min(int(5 / (1 - radius)), 4000) + len(self.linear.transition)
        else:
            samples = int(np.clip(2 / np.log(max(radius, 1.01)), 4, 25))
        self.steps = self.linear.steps(self.rec.depth + samples)[:, self.measured, : self.n_mv]
        effect = self.steps * self.reach
        self.span = np.abs(effect).max(axis=0).sum(axis=1)
        for name, span in zip(self.channels.controlled, self.span, strict=False):
            if not span > 1e-12:
                raise InputError(
                    f"In the model, {name} does not respond to "
                    f"{', '.join(self.channels.manipulated)}. "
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
        third = self.channels.turns / 3 / self.rec.scaling.scale[self.measured]
        self.span = np.where(
            third > 0, third, self.span
        )  # A longer step would go the other way round.

    def _inside(self, row: Floats) -> bool:
        y, u, slack = row[self.measured], row[self.rec.states :], 1e-6 * (self.high - self.low)
        within = (self.logged[0] <= y) & (y <= self.logged[1])
        return bool(within.all() and ((self.low - slack <= u) & (u <= self.high + slack)).all())

    def _rest(self, target: Floats) -> Floats | None:
        """Newton's method for the row whose moves (or outputs, if they integrate) are nearest."""
        free = self.moves.stop
        settled = None if self.integrating else self._settle(target)
        row = (target if settled is None else settled).copy()
        weights = np.zeros(free)
        weights[self.moves] = (1e-4 if self.integrating else 1.0) / self.reach
        weights[self.controlled] = 1.0 if self.integrating else 0.0
        return nearest_rest(self.rec, row, target, weights, self.reach.max())

    def point(self, places: Floats) -> Floats:
        """The row with each move at its place from -1 to 1, or nearer the centre if it must be."""
        for share in (1.0, 0.8, 0.6, 0.45, 0.3, 0.2, 0.1, 0.05):
            target = self.centre.copy()
            half = share * (0.5 if self.linear.radius < 1.001 else 0.25)
            if self.integrating:
                count = len(self.controlled)
                target[self.controlled] += half * np.resize(places, count) * self.span[:count]
            else:
                middle = (self.low + self.high)[: self.n_mv] / 2 - self.centre[self.moves]
                target[self.moves] += half * (
                    2 * middle + np.resize(places, self.n_mv) * self.reach
                )
            with np.errstate(all="ignore"):
                row = self._rest(target)
            if row is not None and self._inside(row):
                return row
        return self.centre

    @cached_property
    def tour(self) -> Floats:
        """Rows across the working range, each within reach."""
        mixed = [0.6 * _TOUR + 0.4 * np.roll(_TOUR, i) for i in range(self.n_mv)]
        return np.array([self.point(places) for places in np.transpose(mixed)])

    @property
    def dwell(self) -> int:
        """The samples to spend at one set-point."""
        ramp = min((self.user_reach / self.channels.limits[RATE]).max(), 200)
        return 5 * self.lag + int(np.clip(3 * (self.rise - self.lag), 30, 240) + ramp)

    def setpoints(self, rows: Floats) -> Floats:
        return self.rec.scaling[self.controlled].undo(rows[..., self.controlled])

    def start(self) -> tuple[Floats, Floats]:
        """All of the model's inputs and outputs at the centre, in its own order and units."""
        row = self.rec.scaling.undo(self.centre)
        inputs = row[self.rec.states :][np.argsort(self.channels.input_order)]
        return inputs, row[: self.rec.outputs]

    def sweep(self, mv: int) -> Floats:
        """Rows along the working range of one manipulated input."""
        places = np.linspace(-0.95, 0.95, 9)[:, None] * np.eye(self.n_mv)[mv]
        return np.array([self.point(place) for place in places])

    def gains(self, row: Floats) -> Floats:
        """(controlled, manipulated) lasting effects: static gains, or else the effect at `rise`."""
        linear = Jacobian.at(self.rec, row)
        if self.integrating or linear.radius >= 1:
            return linear.steps(self.rise)[-1, self.controlled, : self.n_mv]
        return np.asarray(linear.transfer(np.ones(1))[0, self.controlled, : self.n_mv])

    def require_one_sign(self, kind: str, output: int, mv: int) -> None:
        """Refuse a loop whose gain changes sign, which only a plan can steer through."""
        gains = np.array([self.gains(row)[output, mv] for row in self.sweep(mv)])
        up, down = gains.clip(min=0).sum(), -gains.clip(max=0).sum()
        if min(up, down) > 0.05 * max(up, down):
            raise InputError(
                f"{kind} control cannot work here: the gain from {self.channels.manipulated[mv]} "
                f"to {self.channels.controlled[output]} changes sign within the limits. "
                'Narrow the limits to one side, or use kind="predictive".'
            )

    def pair(self, kind: str) -> Ints:
        """An input for each output, such that the relative gains are positive and nearest to 1."""
        from scipy.optimize import linear_sum_assignment

        channels, remedy = self.channels, 'Pick fewer with controlled=, or use kind="predictive".'
        if len(channels.manipulated) < len(channels.controlled):
            raise InputError(
                f"{kind} control needs an input for each of {list(channels.controlled)}, and has "
                f"only {list(channels.manipulated)}. {remedy}"
            )
        spans = self.span[: len(channels.controlled), None]
        gains = self.gains(self.centre) * self.reach / spans
        relative = gains * np.linalg.pinv(gains).T
        pairs = linear_sum_assignment(np.abs(np.log(relative.clip(min=1e-12))))[1]
        for output, mv in enumerate(pairs):
            self.require_one_sign(kind, output, mv)
        if np.linalg.matrix_rank(gains, rtol=1e-6) < len(gains):
            raise InputError(
                f"{kind} control cannot work here: the inputs do not move the outputs "
                f"independently. {remedy}"
            )
        return np.asarray(pairs, dtype=np.int64)

    @cached_property
    def _disturbances(self) -> tuple[Floats, Floats]:
        """Covariances of disturbances and process noise that move the outputs by their spans.

        They act mostly as the moves do, which is how loads and gain errors act, and partly on
        each output, so that every reading can be explained.
        """
        n = self.rec.states
        ways = np.hstack([self.linear.slopes[:, :, self.moves].sum(0), np.eye(n)[:, self.measured]])
        shares = np.repeat([1.0, 0.2], [self.n_mv, len(self.measured)])
        samples = min(2 * (self.rise - self.delay) + n, len(self.steps))
        held = self.linear.respond(ways[None], samples)[:, self.measured] / self.span[:, None]
        covariances = []
        for response in held, np.diff(held, axis=0, prepend=0.0):
            size = np.abs(response).max(axis=(0, 1))
            scaled = ways * shares / np.where(size > 1e-12, size, np.inf)
            covariances.append(scaled @ scaled.T)
        return covariances[0], covariances[1]

    def estimator(self, speed: float, process_noise: float = 0.0) -> KalmanFilter:
        """A Kalman filter for disturbances whose effect wanders by `speed` noise deviations in a
        sample, with `process_noise` of that share. A speed of 0 leaves the model uncorrected.
        """
        size = speed * np.mean(self.noise / self.span)
        disturbance, process = (size**2 * covariance for covariance in self._disturbances)
        gain = np.zeros((self.linear.lags + 1, self.rec.states, len(self.measured)))
        if speed:
            gain = kalman_gain(
                self.linear, self.measured, self.noise, disturbance, process_noise**2 * process
            )
        known = self.channels.logged is not None or np.isfinite(self.channels.limits[:RATE]).all()
        restart_gap = self.user_span * (2.0 if known else 1e9)
        return KalmanFilter(self.rec, gain, restart_gap, self.centre[: self.rec.states])


def _working_range(channels: Channels) -> Floats:
    """Of the manipulated inputs and the disturbances. With no log and no limits it is -1 to 1."""
    n_mv, logged = len(channels.manipulated), channels.ranges[:, : len(channels.inputs)]
    low, high = logged.copy()
    least = np.maximum(low[:n_mv], channels.limits[0])
    most = np.minimum(high[:n_mv], channels.limits[1])
    low[:n_mv] = np.where(least < most, least, channels.limits[0])
    high[:n_mv] = np.where(least < most, most, channels.limits[1])
    low = np.where(np.isfinite(low), low, np.minimum(high, 1.0) - 2)
    return np.array([low, np.where(np.isfinite(high), high, np.maximum(low, -1.0) + 2)])


def as_controlled(rec: Recurrence, channels: Channels) -> Recurrence:
    """The recurrence with the manipulated inputs first, and with no input at lag 0.

    If a move acts at lag 0, each reading is taken as the answer to the move before it. The
    bounds on the states are left off: a model held at one would answer to no move.
    """
    order = np.array([*range(rec.states), *(rec.states + np.array(channels.input_order))])
    columns = np.argsort(order)[rec.channels]
    instant = columns[rec.lags == 0]
    late = np.isin(columns, instant)
    if (instant < rec.states + len(channels.manipulated)).any():
        late = columns >= rec.states
    return Recurrence(rec.network, rec.lags + late, columns, rec.scaling[order], rec.outputs)
