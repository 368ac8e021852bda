"""PID control, with fixed gains or with a network that updates them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from neuroctl.control.channels import Channels
from neuroctl.control.controller import Controller, bind, cells
from neuroctl.control.guards import Guards
from neuroctl.control.laws import pid as law
from neuroctl.control.limits import per_signal, shaped
from neuroctl.control.safety import Safety, basic_guards
from neuroctl.dynamics.recurrence import LONGEST_LAG
from neuroctl.network import Network, Transfer
from neuroctl.runtime.arrays import Floats, Ints, default_names
from neuroctl.runtime.errors import InputError, choose, whole_number
from neuroctl.runtime.summary import Summary, Table

UPDATERS = {"neuron-pid": law.NEURON, "bp-pid": law.BP, "rbf-pid": law.RBF}
RBF_UNITS = 8
_LOOP_GAIN = 0.2  # kp times a step response after two integral times is more, even if detuned.
_SHORTEST_WAIT, _ROUNDING = 10, 1e-6  # In samples, and in units of the move.


def gain_network() -> Network:
    """From (r, y, e) to each gain's share of its greatest value: the textbook's 4-5-3 network."""
    return Network.zeros((3, 5, 3), ["tanh", Transfer("sigmoid", 2.0)])


@dataclass(frozen=True, eq=False)
class Learning:
    """How gains are updated, with one row for each loop. See `laws.pid`.

    Attributes:
        least, most: the bounds of the gains; `least` is the one nearer to 0.
        rates, level_rate: the learning rates of the three gains, and of a neuron's overall gain.
        sensitivity: the model's dy/du, as the RBF identifier sees it.
        scaling: the centre and scale of the output, and then of the input.
        quiet: errors within this are taken for noise.
        duration: a step's summed squared error, over its size squared.
        weights: as they start.
        delay: the RBF identifier's dead time.
        leak: the share of what was learnt that each step wears away, at a rate of 1.
        dead_zone: the logarithm of a factor on the gains that is too small to act on.
        spacing: the fewest samples between set-point steps that can be learnt from.
    """

    kind: str
    textbook: bool
    least: Floats
    most: Floats
    rates: Floats
    level_rate: float
    momentum: float
    sensitivity: Floats
    scaling: Floats
    quiet: Floats
    duration: Floats
    balance: Floats
    echo: Floats
    weights: Floats
    delay: int
    leak: float = 0.0
    dead_zone: float = 0.0
    spacing: int = 0

    def __post_init__(self) -> None:
        loops, updater = len(self.least), choose("adaptive PID", self.kind, UPDATERS)
        for name in ("least", "most", "rates", "balance"):
            shaped(self, name, loops, 3)
        for name in ("sensitivity", "quiet", "duration"):
            shaped(self, name, loops)
        shaped(self, "scaling", loops, 4)
        shaped(self, "echo", loops, 3, np.shape(self.echo)[-1])
        sizes = 0, 4, gain_network().weights.size, RBF_UNITS * law.RBF_UNIT
        shaped(self, "weights", loops, sizes[updater])
        if whole_number("delay", self.delay, 0) > 2 * LONGEST_LAG:
            raise InputError(f"The dead time is over {LONGEST_LAG}. Sample more slowly.")


@dataclass(frozen=True, eq=False)
class Gains:
    """For each loop: (kp, ki, kd) at the start, its input, and the derivative's filter and kick."""

    gains: Floats
    pairs: Ints
    smoothing: Floats
    kick: float = 0.0
    learning: Learning | None = None
    weight: float = 1.0

    def __post_init__(self) -> None:
        loops = len(self.pairs)
        shaped(self, "pairs", loops, dtype=np.int64)
        finite = np.isfinite(shaped(self, "gains", loops, 3)).all() and np.isfinite(
            self.kick + self.weight
        )
        if not finite or (self.learning and len(self.learning.least) != loops):
            raise InputError(f"The gains are {self.gains}. Give finite ones for each loop.")
        if not ((shaped(self, "smoothing", loops) >= 0) & (self.smoothing < 1)).all():
            raise InputError(f"smoothing is {self.smoothing}. Give at least 0 and less than 1.")


def given_gains(
    channels: Channels, pairs: Ints, kp: Any, ki: Any, kd: Any, smoothing: Any, kick: float = 0.0
) -> Gains:
    """From the user's values: each one number, or one for each controlled output."""
    given = {"kp": kp, "ki": ki, "kd": kd, "smoothing": smoothing}
    table = np.column_stack([per_signal(v, channels.controlled, n, 0) for n, v in given.items()])
    return Gains(table[:, :3], pairs, table[:, 3], kick)


def frequency_response(pid: "PID", w: Floats) -> np.ndarray:
    """(frequencies, moves, outputs), from errors to moves, at `w` radians a sample."""
    s, (kp, ki, kd), change = (
        pid.settings,
        pid.law.memory[:, law.GAINS : law.GAINS + 3].T,
        1 - np.exp(-1j * w)[:, None],
    )
    terms = kp + ki / change + kd * (1 - s.smoothing) * change / (1 - s.smoothing * (1 - change))
    gaps = pid.channels.active_guards.gap[len(pid.channels.disturbances) :]
    response = np.zeros((w.size, len(pid.inputs), s.pairs.size), complex)
    response[:, s.pairs, np.arange(s.pairs.size)] = terms * np.exp(-0.5j * w[:, None] * (gaps - 1))
    return response


def _guards(channels: Channels, gains: Floats) -> Guards:
    """With no model, the plant is taken to be one for which these gains are a usual tuning."""
    kp, ki, _ = gains.T
    usual = kp * ki > 0
    reset_time = np.divide(kp, ki, out=np.full(kp.size, np.inf), where=usual)
    effect = np.divide(_LOOP_GAIN, kp, out=np.zeros(kp.size), where=usual)
    return replace(
        basic_guards(channels),
        effects=np.diag(effect),
        wait=2 * reset_time + _SHORTEST_WAIT,
        faint=_ROUNDING * np.abs(effect),
        main=np.arange(kp.size),
    )


class PID(Controller):
    """u[k] = u[k-1] + kp (e[k] - e[k-1]) + ki e[k] + kd (D[k] - D[k-1]).

    Gains are per sample, with one value for each loop, and input i controls output i.
    D[k] = smoothing D[k-1] + (1 - smoothing) (v[k] - v[k-1]), where v = kick r - y. So by default
    the derivative acts on the reading alone; `kick=1` gives the textbook's, on the error.
    The proportional term acts on weight r - y. Further options are the guards' in `design`:
    `valid`, `safe`, `patience`, `setpoint_limits`, `setpoint_rate`, `levels` and `dwell`.
    """

    settings: Gains

    def __init__(
        self,
        kp: Any,
        ki: Any = 0.0,
        kd: Any = 0.0,
        limits: Any = None,
        rate: Any = None,
        dt: float | None = None,
        inputs: Sequence[str] | None = None,
        outputs: Sequence[str] | None = None,
        smoothing: Any = 0.0,
        kick: float = 0.0,
        *,
        weight: float = 1.0,
        **safety: Any,
    ) -> None:
        loops = len(outputs or inputs or ()) or max(np.size(v) for v in (kp, ki, kd))
        names = inputs or default_names("u", loops), outputs or default_names("y", loops)
        asked = Safety(**safety)
        channels = Channels.plain(*names, dt, asked.limits(limits), rate)
        gains = given_gains(channels, np.arange(loops), kp, ki, kd, smoothing, kick)
        guards = asked.applied(_guards(channels, gains.gains), channels)
        self._assemble(replace(channels, guards=guards), replace(gains, weight=weight))

    def _build(self) -> tuple[Callable[[], Any], Callable[[], int]]:
        s, learning, loops = self.settings, self.settings.learning, len(self.outputs)
        if len(set(s.pairs) & set(range(len(self.inputs)))) != loops or s.pairs.size != loops:
            raise InputError(f"Give each of {list(self.outputs)} an input of its own.")
        tuning, memory = np.zeros((loops, law.TUNING)), np.zeros((loops, law.MEMORY))
        tuning[:, law.SMOOTHING], tuning[:, law.KICK] = s.smoothing, s.kick
        tuning[:, law.WEIGHT] = s.weight
        memory[:, law.GAINS : law.GAINS + 3] = s.gains
        echo, weights, network = np.zeros((loops, 3, 0)), np.zeros((loops, 0)), gain_network()
        if learning:
            echo, weights = learning.echo.copy(), learning.weights.copy()
            for column, values in {
                law.SENSITIVITY: learning.sensitivity[:, None],
                law.QUIET: learning.quiet[:, None],
                law.DURATION: learning.duration[:, None],
                law.LEVEL_RATE: np.array([[learning.level_rate, learning.momentum]]),
                law.Y_CENTRE: learning.scaling,
                law.LEAST_GAINS: learning.least,
                law.MOST_GAINS: learning.most,
                law.RATES: learning.rates,
                law.BALANCE: learning.balance,
                law.LEAK: np.array([[learning.leak, learning.dead_zone, learning.spacing]]),
                law.TUNED: s.gains,
            }.items():
                tuning[:, column : column + values.shape[1]] = values
        self.law = law.Loops(
            UPDATERS[learning.kind] if learning else None,
            bool(learning and learning.textbook),
            s.pairs.copy(),
            tuning,
            echo,
            network.layout,
            memory,
            np.zeros((loops, echo.shape[2])),
            np.zeros((loops, learning.delay + 1 if learning else 0)),
            weights,
            np.zeros_like(weights),
            np.tile(network.signals(), (loops, 1)),
            network.signals(),
        )
        return bind(law.pid_reset, self.shell, self.law), bind(law.pid_step, self.shell, self.law)

    def _memory(self) -> dict[str, Floats]:
        learnt = ("errors", "moves", "weights", "changes", "signals")
        singles, memory = "error slope last reading earlier issued clipped fresh", self.law.memory
        state = cells(memory, vars(law), singles) | cells(memory, vars(law), "gains terms push", 3)
        if self.settings.learning and self.settings.learning.spacing:
            state |= cells(memory, vars(law), "aim settling muddled")
        return state | {name: getattr(self.law, name) for name in learnt if self.settings.learning}

    @property
    def gains(self) -> Floats:
        """(loops, 3): each loop's kp, ki and kd as they are now."""
        rows = zip(self.law.tuning, self.law.memory, strict=True)
        return np.array([[law.in_force(*loop, i) for i in range(3)] for loop in rows])

    def summary(self) -> Summary:
        s = self.settings
        loops = zip(s.pairs, self.outputs, self.gains.tolist(), s.smoothing.tolist(), strict=True)
        rows = [[self.inputs[i], y, *gains, smoothing] for i, y, gains, smoothing in loops]
        gains = Table("Gains per sample", ["input", "output", "kp", "ki", "kd", "smoothing"], rows)
        title = f"Adaptive PID ({s.learning.kind})" if s.learning else "PID"
        weight = {} if s.weight == 1 else {"set-point weight": s.weight}
        return self._summary(title, [gains], weight)
