"""Where a model can rest within the limits of its controller."""

from functools import cached_property

import numpy as np

from neuroctl.control.channels import Channels
from neuroctl.dynamics import DynamicModel
from neuroctl.dynamics.equilibrium import nearest_rest
from neuroctl.dynamics.jacobian import Jacobian
from neuroctl.dynamics.recurrence import Recurrence, holding
from neuroctl.runtime.arrays import Floats
from neuroctl.runtime.errors import InputError

_SETTLING = 1000
_STILL = 1e-7  # A scaled output's change in a sample.
INTEGRATOR = 2e-4  # A pole this near to 1 is one.
_MOST_CELLS = 400
_CENTRES = (0.0, 0.2, -0.2, 0.4, -0.4, 0.6, -0.6, 0.8, -0.8)
_TOUR = np.array([0.5, -0.4, 0.8, -0.8, 0.1])


class RestingPoints:
    """A *row* is a resting point: scaled states and then scaled inputs, as on a tape.

    Attributes:
        rec: the model as the controller sees it.
        low, high: the working range of the inputs, scaled: the part of the limits in the log.
        centre: the row in the middle of that range, with its `linear` model.
        integrating: whether the outputs integrate, so that inputs do not say where they will rest.
    """

    span: Floats  # The working range of each measured output, which only its responses show.

    def __init__(self, model: DynamicModel, channels: Channels) -> None:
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
        if np.abs(self.linear.poles - 1).min() < INTEGRATOR:
            return True
        gains = self.linear.transfer(np.ones(1))[0, self.measured, : self.n_mv]
        return bool((np.abs(gains) @ self.reach > 10 * np.ptp(self.logged, axis=0)).any())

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
        found = nearest_rest(self.rec, row, target, weights, self.reach.max())
        return self._balanced(target) if found is None and self.integrating else found

    def _balanced(self, target: Floats) -> Floats | None:
        """A row at which the outputs stand still. In a mean of integrators, no member need."""
        from scipy.optimize import least_squares

        rec, user = self.rec, self.rec.scaling.undo(target)[None]
        start = rec.tape(user[:, rec.states :], user[:, : rec.outputs])[-1]

        def tape(moves: Floats) -> Floats:
            return holding(rec, start, _SETTLING, np.append(moves, start[self.moves.stop :]))

        def drift(moves: Floats) -> Floats:
            last = tape(moves)[-2:, self.controlled]
            return np.nan_to_num(np.diff(last, axis=0).ravel(), nan=1.0)

        moves = least_squares(drift, target[self.moves], gtol=None, max_nfev=30).x
        return tape(moves)[-1] if np.abs(drift(moves)).max() < _STILL else None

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
