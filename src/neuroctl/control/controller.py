"""What every controller does in Python: checked signals in, a move out, and a state to save."""

from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numba
import numpy as np

from neuroctl.control.channels import Channels
from neuroctl.control.laws.shell import LAST, LEAST, MOST, OK, RATE, STATUS_TABLE, Shell
from neuroctl.runtime.arrays import Floats
from neuroctl.runtime.errors import InputError
from neuroctl.runtime.summary import Summarised, Table

STATUSES = tuple(status for _, status, _ in STATUS_TABLE)
_MARGIN = 0.05
_ABSURD_SPANS = 1e3
_ABSURD = 1e15


def bind(kernel: Any, *arguments: Any) -> Callable[[], Any]:
    """A call of `kernel` on these arguments, which does not look up their types each time.

    It keeps the kernel as `__wrapped__`, for the exporters.
    """
    jitted = hasattr(kernel, "compile")
    entry = kernel.compile(tuple(map(numba.typeof, arguments))) if jitted else kernel
    call = partial(entry, *arguments)
    vars(call)["__wrapped__"] = kernel
    return call


def cells(memory: Floats, places: dict[str, Any], names: str, width: int = 1) -> dict[str, Floats]:
    """Views of a law's memory by name, so that a stored state does not depend on their order.

    `places` holds each cell's position under its name in capitals.
    """
    return {name: memory[..., places[name.upper()] :][..., :width] for name in names.split()}


def new_shell(channels: Channels) -> Shell:
    low, high = channels.ranges
    span = high - low
    reach = np.where(span > 0, _ABSURD_SPANS * span, np.inf)
    ranges = [low - _MARGIN * span, high + _MARGIN * span, low - reach, high + reach]
    signals = (
        channels.controlled,
        channels.measured,
        channels.disturbances,
        channels.manipulated,
        channels.inputs,
    )
    table = np.ascontiguousarray(np.clip(ranges, -_ABSURD, _ABSURD))
    angles = np.array([channels.turns, 0 * channels.turns])
    turning = len(channels.inputs) + np.flatnonzero(
        channels.turns
    )  # Any turn is as good as any other.
    table[:, turning] = _ABSURD * np.array([[-1], [1], [-1], [1]])
    r, y, d, proposal, held = (np.zeros(len(names)) for names in signals)
    held[: proposal.size] = np.clip(0.0, *channels.limits[:RATE])
    if channels.logged is not None:
        held[proposal.size :] = channels.ranges[:, proposal.size : held.size].mean(axis=0)
    return Shell(channels.limits, table, r, y, d, proposal, held, np.zeros(1), angles)


class Controller(Summarised):
    """A law only proposes the next move; the shell decides what is applied.

    A subclass builds checked `settings` that can be saved, passes them to `_assemble`, and
    supplies `_build` and `_memory`.

    Attributes:
        inputs: the names of the inputs that it moves.
        outputs: the names of the outputs that it controls.
        status: how the last step went; one of `STATUSES`.
    """

    @classmethod
    def of(cls, channels: Channels, settings: Any) -> Self:
        """A controller from settings that are ready made."""
        controller = cls.__new__(cls)
        controller._assemble(channels, settings)
        return controller

    def _assemble(self, channels: Channels, settings: Any) -> None:
        self.channels, self.settings, self.shell = channels, settings, new_shell(channels)
        self.inputs, self.outputs, self.dt = channels.manipulated, channels.controlled, channels.dt
        self.status = STATUSES[OK]
        self._u = self.shell.held[: len(channels.manipulated)]
        self._reset, self._step = self._build()

    def _build(self) -> tuple[Callable[[], Any], Callable[[], int]]:
        """Make the law's arrays, and return its reset and its step, usually made by `bind`.

        Reset puts the law at rest at `shell.held` and `shell.y`, and sets `shell.started`.
        """
        raise NotImplementedError

    def _memory(self) -> dict[str, Floats]:
        """The arrays that the law carries from one step to the next."""
        raise NotImplementedError

    @property
    def u(self) -> Any:
        """The move in force."""
        return self._u.item() if self._u.size == 1 else self._u.copy()

    def reset(self, u: Any, y: Any) -> None:
        """Take over a plant that rests here. `u` holds all of the model's inputs."""
        channels, shell = self.channels, self.shell
        inputs = _values(u, "u", channels.inputs)[channels.input_order]
        readings = _values(y, "y", channels.measured, channels.outputs)
        both = np.concatenate([inputs, readings])
        if not ((shell.ranges[LEAST] <= both) & (both <= shell.ranges[MOST])).all():
            raise InputError(f"u is {u!r} and y is {y!r}. Reset at finite, plausible values.")
        shell.held[:], shell.y[:], self.status = inputs, readings, STATUSES[OK]
        self._rest()

    def _rest(self) -> None:
        self.shell.angles[LAST] = self.shell.y
        self._reset()

    def step(self, r: Any, y: Any, d: Any = None) -> Any:
        """The move u[k], from the set-points, readings and measured disturbances at k.

        `r` may have further rows, the set-points of the coming samples, which predictive control
        uses. With `d` left out, the disturbances keep their last good values.
        """
        shell = self.shell
        if not _copied(y, shell.y):
            shell.y[:] = _values(y, "y", self.channels.measured, self.channels.outputs)
        if d is None:
            if shell.d.size:
                shell.d[:] = shell.held[self._u.size :]
        elif not _copied(d, shell.d):
            shell.d[:] = _values(d, "d", self.channels.disturbances)
        if _copied(r, shell.r):
            code = self._step()
        elif (rows := _values(r, "r", self.outputs, rows=True)).size == shell.r.size:
            shell.r[:] = rows
            code = self._step()
        else:
            code = self._step_ahead(rows.reshape(-1, shell.r.size))
        self.status = STATUSES[code]
        return self._u.item() if self._u.size == 1 else self._u.copy()

    def _check_portable(self) -> None:
        """Refuse, with a remedy, a law that cannot be exported as code."""
        if not all(hasattr(call, "__wrapped__") for call in (self._reset, self._step)):
            raise InputError(
                f"The law of a {type(self).__name__} is no kernel, so it cannot be exported. "
                "Make its reset and its step with bind, or give a controller from design."
            )

    def _previewing(self) -> tuple[Floats, Callable[[], int]] | None:
        """For a law that uses the coming set-points: the array for them, and its step."""
        return None

    def _step_ahead(self, rows: Floats) -> int:
        """A step whose later set-points are known."""
        self.shell.r[:] = rows[0]
        if (previewing := self._previewing()) is None:
            return self._step()
        targets, step = previewing
        coming = rows[1 : len(targets) + 1]
        targets[: len(coming)], targets[len(coming) :] = coming, coming[-1]
        if not np.isfinite(coming).all():
            self.shell.r[:] = np.nan
        return step()

    def override(self, u: Any) -> None:
        """After a step, say what was really applied, as in manual mode or under an interlock."""
        applied = _values(u, "u", self.inputs, self.channels.inputs)
        least, most = self.shell.ranges[LEAST:, : applied.size]
        if not ((least <= applied) & (applied <= most)).all():
            raise InputError(f"u is {u!r}. Give the finite, plausible move that was applied.")
        self._u[:] = applied

    def _limits_table(self) -> Table:
        limits = np.where(np.isfinite(self.channels.limits), self.channels.limits, np.nan)
        rows = [[name, *row] for name, row in zip(self.inputs, limits.T.tolist(), strict=True)]
        return Table("Limits", ["input", "low", "high", "rate"], rows)

    def _all_memory(self) -> dict[str, Floats]:
        angles = {} if self.channels.periods is None else {"angles": self.shell.angles[LAST]}
        return {"held": self.shell.held, "started": self.shell.started} | angles | self._memory()

    def to_state(self) -> dict[str, Any]:
        state = {"channels": self.channels, "settings": self.settings, "status": self.status}
        return state | {"memory": self._all_memory()}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        controller = cls.of(state["channels"], state["settings"])
        controller.status = STATUSES[STATUSES.index(state["status"])]
        for name, array in controller._all_memory().items():
            array[...] = np.reshape(state["memory"][name], array.shape)
        if not np.isfinite(controller.shell.held).all():
            raise InputError("The controller's last move is not finite. Design it again.")
        return controller

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).from_state, (self.to_state(),)


def _copied(value: Any, target: Floats) -> bool:
    """Copy a float, or an array just like the target, with none of the checks that others need."""
    if isinstance(value, float) and target.size == 1:
        target[0] = value
    elif type(value) is np.ndarray and value.dtype is target.dtype and value.shape == target.shape:
        target[...] = value
    else:
        return False
    return True


def _values(
    value: Any, what: str, names: tuple[str, ...], among: tuple[str, ...] = (), rows: bool = False
) -> Floats:
    """A flat array for `names`, from values in that order, by name, or for all of `among`."""
    try:
        if hasattr(value, "keys") and all(name in value for name in names):
            value = np.transpose([value[name] for name in names])
        values = np.asarray(value, dtype=np.float64)
    except (TypeError, ValueError):
        values = np.empty((0, 0, 0))
    if values.size == len(names) and values.ndim <= 2:
        return values.ravel()
    if among and values.size == len(among):
        return values.ravel()[[among.index(name) for name in names]]
    if rows and values.size and (values.shape[1:] or (1,)) == (len(names),):
        return values.ravel()
    raise InputError(f"{what} is {value!r}. Give one number for each of {list(names)}.")
