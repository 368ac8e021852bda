"""What a model says about how to control it: resting points, ranges and time scales."""

from functools import cached_property
from typing import Any

import numpy as np

from neuroctl.control.channels import Channels
from neuroctl.control.design.response import Tangent, tangent, transform
from neuroctl.control.design.sharing import opposed_pairs
from neuroctl.control.kalman import KalmanFilter, kalman_gain
from neuroctl.control.laws.shell import RATE
from neuroctl.control.limits import amounts
from neuroctl.dynamics import DynamicModel
from neuroctl.dynamics.equilibrium import nearest_rest
from neuroctl.dynamics.jacobian import Jacobian
from neuroctl.dynamics.process import UNSTABLE
from neuroctl.dynamics.recurrence import Recurrence, holding
from neuroctl.dynamics.uncertainty import Noise
from neuroctl.runtime.arrays import Bools, Floats, Ints
from neuroctl.runtime.errors import InputError, positive_number

_SETTLING = 1000
_INTEGRATOR = 2e-4  # A pole this near to 1 is one.
_LONGEST_STEP, _SHORTEST_RAMP, _LONGEST_RAMP = 4000, 25, 600  # Samples of a step response.
# Steps are finite, as shares of an input's reach, so that a dead zone or a wrinkle in a network
# does not pass for the plant's gain. An integrator's must also overcome friction.
_STEP_SIZES = {True: 0.1, False: 0.25}
_OTHER_GAIN = 1.25  # A factor on the gain that makes another operating point worth testing.
_SLOWEST = 150.0  # Samples in a closed loop's time constant. A slower loop is slow to tune.
_DWELL, _LONGEST_DWELL = 9, 1000  # Response times at a set-point; and samples, past the dead time.
# A level in a zone should take a load of this share of its input's range within this share of the
# way to an edge. The textbook PI lets it go 0.74 times slope, load and response time.
_ZONE_LOAD, _ZONE_USED = 0.1, 0.6 / 0.74
_FREQUENCIES = 150
_ON_OUTPUTS = 0.1, 0.3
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
        growth: the factor by which an unstable mode grows in a sample, or 1.
        opposed: pairs of moves that are never both on, with the second's effect over the first's.
        main, tangents: the move that chiefly serves each controlled output, and its response.
        zoned, levels: the outputs that need only stay in a zone, and those of them that integrate.
            If all are levels, the task is `averaging`.
        closed_loops: the time constant that each loop should have at this `speed`.
        answer_time, response, settling: the samples that the plant takes to answer clearly, that
            the closed loop takes to follow, and that the plant takes to settle.
    """

    def __init__(
        self,
        model: DynamicModel,
        channels: Channels,
        noise: Any = None,
        speed: float = 1.0,
        zones: Floats | None = None,
        opposed: Any = None,
    ) -> None:
        """`zones` has the width of each controlled output's zone, or infinity if it has none."""
        self.model, self.speed = model, positive_number("speed", speed)
        self.channels, self.rec = channels, as_controlled(model.recurrence, channels)
        self.machine, self.curved = self.rec.sparse_machine(), len(self.rec.network.sizes) > 2
        self.opposed: list[tuple[int, int, float]] = []
        rec, self.measured, self.n_mv = self.rec, channels.output_order, len(channels.manipulated)
        if (kept := rec.slots[0].size) > _MOST_CELLS:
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
            self._oppose(opposed)
            self._find_time_scales(
                np.full(len(self.controlled), np.inf) if zones is None else zones
            )
        scale, logged = rec.scaling.scale[self.measured], self._logged_noise()
        self.user_span = self.span * scale
        self.user_reach = self.reach * rec.scaling.scale[self.moves]
        usual = _USUAL_NOISE * self.user_span
        given = amounts(noise, channels.measured, "noise", usual if logged is None else logged)
        self.user_noise = np.maximum(given, 0.1 * usual)
        self.noise, self.late = self.user_noise / scale, 1 + self.lag // 8

    @cached_property
    def noise_models(self) -> list[Noise]:
        """Of the measured outputs, if the model has them."""
        found = [self.model.ensembles[o].noise for o in self.measured] if self.model.verdict else []
        return [own for own in found if own] if all(found) else []

    @cached_property
    def gaps(self) -> Ints:
        """The samples from each output's reading to its next."""
        return np.array([own.gap for own in self.noise_models] or [1] * len(self.measured))

    def _logged_noise(self) -> Floats | None:
        """What changes from one reading to the next, and so reaches the moves."""
        if self.noise_models:
            fresh = [n.coloured**2 * -np.expm1(-1 / n.colour_time) for n in self.noise_models]
            return np.sqrt(np.add([own.white**2 for own in self.noise_models], fresh))
        logged = self.model.signals.noise
        return None if logged is None else logged[self.measured]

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
        if np.abs(self.linear.poles - 1).min() < _INTEGRATOR:
            return True
        gains = self.linear.transfer(np.ones(1))[0, self.measured, : self.n_mv]
        return bool((np.abs(gains) @ self.reach > 10 * np.ptp(self.logged, axis=0)).any())

    def _measure_response(self) -> None:
        radius, count = self.linear.radius, len(self.controlled)
        self.stable = radius < 1 and not self.integrating
        sizes = np.abs(self.linear.poles)
        second = sizes[sizes < 1 - _INTEGRATOR].max(initial=0.0)
        kind = self.model.ensembles[self.measured[0]].kinds[0] if self.model.verdict else UNSTABLE
        grows = radius > 1 + _INTEGRATOR and (kind == UNSTABLE or not self.curved)
        self.growth = radius if grows else 1.0
        settled = int(5 / (1 - second)) + len(self.linear.transition)
        if self.stable:
            self._samples = shown = min(settled, _LONGEST_STEP)
        else:
            shown = int(np.clip(2 / np.log(max(radius, 1.01)), 4, _SHORTEST_RAMP))
            longest = 6 / np.log(radius) if grows else _LONGEST_RAMP
            self._samples = int(max(min(settled, longest, _LONGEST_RAMP), shown))
        self._samples += self.rec.depth
        self._steps = self.steps_at(self.centre, self._samples)
        self.steps = self._steps[: self.rec.depth + shown]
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

    def steps_at(self, row: Floats, samples: int) -> Floats:
        """(samples, measured outputs, moves) from sample 1: the mean answer to a step up and down."""
        if self.curved and self.growth > 1:
            return Jacobian.at(self.rec, row).steps(samples)[:, self.measured, : self.n_mv]
        u, columns = row[self.rec.states :], []
        for i, size in enumerate(_STEP_SIZES[self.stable] * self.reach):
            ends = np.tile(u, (2, 1))
            ends[:, i] = (
                min(u[i] + size, max(self.high[i], u[i])),
                max(u[i] - size, min(self.low[i], u[i])),
            )
            up, down = (holding(self.rec, row, samples + 1, end)[1:, self.measured] for end in ends)
            columns.append((up - down) / (ends[0, i] - ends[1, i]))
        return np.nan_to_num(np.stack(columns, axis=2))

    def _oppose(self, given: Any) -> None:
        """Find the pairs of moves that must not both be on, and rest with one of each off."""
        gains = self.gains(self.centre) / self.span[: len(self.controlled), None]
        self.opposed = opposed_pairs(given, self.model.signals.exclusive, self.channels, gains)
        if self.opposed and (row := self._rest(self.centre)) is not None:
            self.centre, self.linear = row, Jacobian.at(self.rec, row)

    def _find_time_scales(self, zones: Floats) -> None:
        from scipy.optimize import linear_sum_assignment

        effects = np.abs(self.gains(self.centre)) * self.reach * self.usable
        effects /= effects.max(axis=1, keepdims=True) + 1e-300
        self.main, (outputs, moves) = (
            effects.argmax(axis=1),
            linear_sum_assignment(np.log(effects + 1e-9), maximize=True),
        )
        self.main[outputs] = np.where(effects[outputs, moves] > 1e-3, moves, self.main[outputs])
        self.tangents, self.zoned = self.loop_tangents(self.main), np.isfinite(zones)
        slope, lag, dead_time = np.transpose(self.tangents)
        usual = np.array([own.closed_loop for own in self.tangents])
        self.answer_time = int(np.ceil((dead_time + np.minimum(usual, _SLOWEST)).max()))
        scale, (low, high, _) = self.rec.scaling.scale, self.channels.limits
        loads = _ZONE_LOAD * np.fmin((high - low) / scale[self.moves], 3 * self.reach)[self.main]
        leisure = _ZONE_USED * zones / 2 / scale[self.controlled] / np.abs(slope * loads)
        self.levels = self.zoned & (lag == np.inf) & (self.growth == 1)
        self.averaging = bool(self.levels.all())
        times = np.where(self.levels, np.maximum(leisure, usual), usual) / self.speed
        self.closed_loops = np.minimum(times, np.maximum(_SLOWEST, dead_time) / min(self.speed, 1))
        tracked = ~self.levels | self.averaging
        self.response = float((self.closed_loops + dead_time)[tracked].max())
        settling = np.where(lag < np.inf, dead_time + 4 * lag, 8 * (usual + dead_time))
        self.settling = int(np.ceil(settling.max())) + 1

    @property
    def usable(self) -> Bools:
        """The moves that a loop may be paired with. Each takes care of its opposite."""
        return ~np.isin(np.arange(self.n_mv), [second for _, second, _ in self.opposed])

    def loop_tangents(self, pairs: Ints) -> list[Tangent]:
        """From each controlled output's move in `pairs` to that output."""
        found = [tangent(self._steps[:, j, i], self.growth) for j, i in enumerate(pairs)]
        late = (self.gaps - 1) / 2
        return [own._replace(dead_time=own.dead_time + late[j]) for j, own in enumerate(found)]

    def strength(self, row: Floats) -> Floats:
        """How strongly each output answers its main move in `row`, beside that at the centre."""
        outputs = np.arange(self.main.size)
        here, usual = (
            self.steps_at(own, self.answer_time)[-1, outputs, self.main]
            for own in (row, self.centre)
        )
        ratio = np.divide(here, usual, out=np.ones(here.size), where=usual != 0)
        return np.asarray(np.copysign(np.abs(ratio).clip(0.01, 100), ratio))

    @cached_property
    def points(self) -> list[Floats]:
        """The centre, and the rows of the highest and the lowest gain if these differ from its."""
        if not (self.curved or self.opposed):
            return [self.centre]
        rows = self.sweep(0, 0.8) if self.usable.sum() == 1 else self.tour
        if self.opposed:
            return [self.centre, rows[1], rows[-2]]
        strengths = np.array([self.strength(row) for row in rows])
        sizes = np.where(strengths > 0, strengths, 1.0)
        high, low = sizes.max(axis=1), sizes.min(axis=1)
        found = [high.argmax()] * int(high.max() > _OTHER_GAIN) + [low.argmin()] * int(
            low.min() < 1 / _OTHER_GAIN
        )
        return [self.centre, *rows[list(dict.fromkeys(found))]]

    @cached_property
    def frequencies(self) -> Floats:
        """In radians a sample."""
        return np.geomspace(0.01 / self.response, np.pi, _FREQUENCIES)

    @cached_property
    def phasors(self) -> np.ndarray:
        """z^-k for each sample k of a step response, at those frequencies."""
        samples = max(self.dwell, self._samples * self.curved) + 2
        return np.exp(-1j * np.outer(np.arange(samples), self.frequencies))

    def frequency_response(self, row: Floats) -> np.ndarray:
        """(frequencies, controlled outputs, moves). A network's is that of finite steps."""
        z = np.exp(1j * self.frequencies)
        if self.growth > 1 or not self.curved:
            return Jacobian.at(self.rec, row).transfer(z)[:, self.controlled, : self.n_mv]
        steps = self.steps_at(row, self._samples)[:, : len(self.controlled)]
        tail = (self.phasors[len(steps) + 1] / (1 - 1 / z))[:, None, None] * (steps[-1] - steps[-2])
        return np.asarray(transform(steps, self.phasors[1:]) + (0 if self.stable else tail))

    def _inside(self, row: Floats) -> bool:
        y, u, slack = row[self.measured], row[self.rec.states :], 1e-6 * (self.high - self.low)
        within = (self.logged[0] <= y) & (y <= self.logged[1])
        return bool(within.all() and ((self.low - slack <= u) & (u <= self.high + slack)).all())

    def _rest(self, target: Floats) -> Floats | None:
        """Newton's method for the row whose moves (or outputs, if they integrate) are nearest."""
        free, target = self.moves.stop, target.copy()
        moves, off = (
            target[self.moves],
            self.rec.input_scaling[: self.n_mv].apply(self.channels.low),
        )
        for a, b, ratio in self.opposed:
            net = moves[a] - off[a] - ratio * (moves[b] - off[b])
            moves[a], moves[b] = off[a] + max(net, 0), off[b] + max(-net, 0) / ratio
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
        dead_time = max(own.dead_time for own in self.tangents)
        return int(np.clip(_DWELL * self.response, 30, _LONGEST_DWELL + 6 * dead_time) + ramp)

    def setpoints(self, rows: Floats) -> Floats:
        return self.rec.scaling[self.controlled].undo(rows[..., self.controlled])

    def start(self) -> tuple[Floats, Floats]:
        """All of the model's inputs and outputs at the centre, in its own order and units."""
        row = self.rec.scaling.undo(self.centre)
        inputs = row[self.rec.states :][np.argsort(self.channels.input_order)]
        return inputs, row[: self.rec.outputs]

    def sweep(self, mv: int, share: float = 0.95) -> Floats:
        """Rows along this share of the working range of one move, while its opposite goes back."""
        way = np.eye(self.n_mv)[mv]
        way[[second for first, second, _ in self.opposed if first == mv]] = -1
        return np.array([self.point(place * way) for place in np.linspace(-share, share, 9)])

    def gains(self, row: Floats) -> Floats:
        """(controlled, manipulated) lasting effects: static gains, or else those of a ramp's end."""
        steps = self._steps if row is self.centre else self.steps_at(row, self._samples)
        return np.asarray(steps[-1, : len(self.controlled)])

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
        if self.usable.sum() < len(channels.controlled):
            raise InputError(
                f"{kind} control needs an input for each of {list(channels.controlled)}, and has "
                f"only {list(channels.manipulated)}. {remedy}"
            )
        spans = self.span[: len(channels.controlled), None]
        gains = self.gains(self.centre) * self.reach * self.usable / spans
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
        each output: as far as the noise model found drift rather than loads, and at least so far
        that every reading can be explained.
        """
        n = self.rec.states
        ways = np.hstack([self.linear.slopes[:, :, self.moves].sum(0), np.eye(n)[:, self.measured]])
        drifting = [n.upset / (n.upset + n.load * self.response) for n in self.noise_models]
        shares = np.append(
            np.ones(self.n_mv),
            np.interp(drifting or np.zeros(len(self.measured)), [0, 1], _ON_OUTPUTS),
        )
        samples = min(2 * (self.rise - self.delay) + n, len(self.steps))
        held = self.linear.respond(ways[None], samples)[:, self.measured] / self.span[:, None]
        covariances = []
        for response in held, np.diff(held, axis=0, prepend=0.0):
            size = np.abs(response).max(axis=(0, 1))
            scaled = ways * shares / np.where(size > 1e-12, size, np.inf)
            covariances.append(scaled @ scaled.T)
        return covariances[0], covariances[1]

    def usual_estimator_speed(self) -> float:
        """The speed at which a load is estimated about as fast as the closed loop follows."""
        time = max(self.closed_loops.min(), 1.0)
        samples = min(2 * (self.rise - self.delay) + self.rec.states, len(self.steps)) + self.delay
        steps = np.abs(
            self.steps_at(self.centre, max(samples, int(self.response)))[:, 0, self.main[0]]
        )
        return float(steps[:samples].max() / (steps[: int(self.response)].max() + 1e-300) / time)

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
