"""The ASE/ACE actor-critic of Barto, Sutton and Anderson (1983), on the cart and pole."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from neuroctl.control.limits import shaped
from neuroctl.plants.pole import has_fallen, push_cart
from neuroctl.runtime.arrays import Floats, Ints, as_columns
from neuroctl.runtime.errors import InputError, positive_number, warn, whole_number
from neuroctl.runtime.jit import leaf
from neuroctl.runtime.memory import require_memory
from neuroctl.runtime.summary import Summarised, Summary

BOXES = 162
FORCE = 10.0
_ACTOR, _CRITIC, _ACTOR_TRACE, _CRITIC_TRACE = range(4)


@leaf
def box(x: Floats) -> int:
    """Which of the 3 x 3 x 6 x 3 regions holds this state."""
    angle, spin = math.degrees(x[2]), math.degrees(x[3])
    cart = 3 * (int(x[0] >= -0.8) + int(x[0] >= 0.8)) + int(x[1] >= -0.5) + int(x[1] >= 0.5)
    lean = int(angle >= -6) + int(angle >= -1) + int(angle >= 0) + int(angle >= 1) + int(angle >= 6)
    return 18 * cart + 3 * lean + int(spin >= -50) + int(spin >= 50)


@leaf
def _trial(w: Floats, x: Floats, draws: Floats, rates: tuple[float, ...]) -> int:
    """Learn until the pole falls or the draws run out; return the steps for which it stood."""
    actor_rate, critic_rate, discount, actor_decay, critic_decay = rates
    here = box(x)
    for step in range(draws.size):
        right = draws[step] < 1 / (1 + math.exp(-min(max(w[_ACTOR, here], -50.0), 50.0)))
        w[_ACTOR_TRACE, here] += (1 - actor_decay) * (0.5 if right else -0.5)
        w[_CRITIC_TRACE, here] += 1 - critic_decay
        push_cart(x, FORCE if right else -FORCE, 0.0, 0.0)
        failed, there = has_fallen(x), box(x)
        surprise = (-1.0 if failed else discount * w[_CRITIC, there]) - w[_CRITIC, here]
        surprise = surprise if abs(surprise) > 1e-100 else 0.0  # Subnormal numbers are very slow.
        for b in range(BOXES):
            a, c = w[_ACTOR_TRACE, b], w[_CRITIC_TRACE, b]
            w[_ACTOR, b] += actor_rate * surprise * a
            w[_CRITIC, b] += critic_rate * surprise * c
            w[_ACTOR_TRACE, b] = actor_decay * a if abs(a) > 1e-100 else 0.0
            w[_CRITIC_TRACE, b] = critic_decay * c if c > 1e-100 else 0.0
        if failed:
            return step
        here = there
    return draws.size


@leaf
def _play(actor: Floats, x: Floats, states: Floats) -> int:
    """The likelier push at every step, with no learning; return the steps for which it stood."""
    for step in range(len(states)):
        for i in range(4):
            states[step, i] = x[i]
        push_cart(x, FORCE if actor[box(x)] >= 0 else -FORCE, 0.0, 0.0)
        if has_fallen(x):
            return step
    return len(states)


def _state(x: Any) -> Floats:
    state = as_columns(x, "The state").flatten()
    if state.size != 4:
        raise InputError(f"The state is {x!r}. Give position, speed, angle and angular speed.")
    return state


@dataclass(frozen=True, eq=False)
class ActorCritic(Summarised):
    """A policy for `plants.cart_pole`, as made by `ActorCritic.train`.

    Attributes:
        actor, critic: for each box, the leaning to push right, and the failure foreseen (-1 to 0).
        trials: the steps for which the pole stood in each learning trial.
        restarts: how often learning began afresh.
        stood: the steps, out of `goal`, for which this policy holds the pole with learning off.
    """

    actor: Floats
    critic: Floats
    trials: Ints
    restarts: int
    stood: int
    goal: int

    def __post_init__(self) -> None:
        shaped(self, "actor", BOXES)
        shaped(self, "critic", BOXES)

    @classmethod
    def train(
        cls,
        trials: int = 5000,
        goal: int = 100_000,
        *,
        restart: int = 200,
        actor_rate: float = 1000.0,
        critic_rate: float = 0.5,
        discount: float = 0.95,
        actor_decay: float = 0.9,
        critic_decay: float = 0.8,
        random_state: int = 0,
    ) -> "ActorCritic":
        """Learn from nothing but the failure signal, until the pole stands for `goal` steps.

        The actor soon stops exploring, so some runs never succeed: after every `restart` trials
        the weights go back to zero. If all `trials` fail, the best policy is returned and it warns.
        """
        named = {"discount": discount, "actor_decay": actor_decay, "critic_decay": critic_decay}
        named = {"actor_rate": actor_rate, "critic_rate": critic_rate} | named
        rates = tuple(positive_number(name, value, zero=True) for name, value in named.items())
        if max(rates[1:]) > 1:
            raise InputError("critic_rate, discount and the decays are shares. Give at most 1.")
        require_memory(40.0 * whole_number("goal", goal), "This goal", "Ask for fewer steps.")
        restart = whole_number("restart", restart)
        rng = np.random.default_rng(whole_number("random_state", random_state, 0))
        w, draws, states = np.zeros((4, BOXES)), rng.random(goal), np.empty((goal, 4))
        lengths, best, longest = [], w.copy(), -1
        for trial in range(whole_number("trials", trials)):
            w[_ACTOR_TRACE if trial % restart else _ACTOR :] = 0.0
            lengths.append(_trial(w, np.zeros(4), draws, rates))
            rng.random(out=draws[: lengths[-1] + 1])
            stood = _play(w[_ACTOR], np.zeros(4), states)
            if stood > longest:
                best, longest = w.copy(), stood
            if stood == goal:
                break
        result = cls(
            best[_ACTOR], best[_CRITIC], np.array(lengths), trial // restart, longest, goal
        )
        if not result.balanced:
            warn(result.summary().verdict)
        return result

    @property
    def balanced(self) -> bool:
        return self.stood >= self.goal

    def force(self, x: Any) -> float:
        """The push, -10 or 10 N, for a reading of the plant."""
        return FORCE if self.actor[box(_state(x))] >= 0 else -FORCE

    def balance(self, steps: int = 3000, x0: Any = (0.0, 0.0, 0.0, 0.0)) -> Floats:
        """The states, one a row, until the pole falls or `steps` have passed."""
        require_memory(32.0 * whole_number("steps", steps), "This run", "Ask for fewer steps.")
        states = np.empty((steps, 4))
        return states[: _play(self.actor.copy(), _state(x0), states) + 1]

    def summary(self) -> Summary:
        verdict = f"With learning off, the pole stands for {self.stood} of {self.goal} steps."
        facts = {"trials": len(self.trials), "restarts": self.restarts}
        verdict += "" if self.balanced else " It has not learnt to balance: allow more trials."
        return Summary("Actor-critic", verdict, facts=facts)
