"""Ticks at absolute deadlines."""

import math
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any

PUNCTUAL = 0.002  # Seconds.
_NAP = 0.05  # The longest that a request to stop goes unseen.


class Clock:
    """Tick k is due k dt after the start, on the monotonic clock.

    One that cannot be kept to within half a sample is skipped, so a stall brings no burst.

    Attributes:
        tick: the number of the present tick.
        kept, skipped, punctual: how many ticks were so, the last to within `PUNCTUAL`.
        late, latest: the seconds by which this tick was late, and the most that any was.
    """

    def __init__(
        self,
        dt: float,
        now: Callable[[], float] = time.perf_counter,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        self.dt, self._now, self._sleep = dt, now, sleep
        self.start()

    def start(self) -> None:
        self._origin = self._now()
        self.tick = self.kept = self.skipped = self.punctual = 0
        self.late = self.latest = 0.0

    def wait(self, stop: Callable[[], object], work: Future[Any] | None = None) -> int:
        """Sleep until the next tick, or until `stop()`. Returns how many ticks were skipped."""
        due = self.tick + 1
        while not stop():
            elapsed = self._now() - self._origin
            due = max(due, math.ceil(elapsed / self.dt - 0.5))
            if (late := elapsed - due * self.dt) >= 0:
                skipped, self.tick, self.late = due - self.tick - 1, due, late
                self.kept, self.skipped = self.kept + 1, self.skipped + skipped
                self.punctual += late <= PUNCTUAL
                self.latest = max(self.latest, late)
                return skipped
            self._sleep(min(-late, _NAP))
        return 0


class Lockstep(Clock):
    """Simulated time: each tick calls `step`, and takes real time only while there is `work`."""

    def __init__(self, dt: float, step: Callable[[], object]) -> None:
        super().__init__(dt)
        self._step = step

    def wait(self, stop: Callable[[], object], work: Future[Any] | None = None) -> int:
        if work:
            wait([work], self.dt)
        self._step()
        self.tick = self.kept = self.punctual = self.tick + 1
        return 0
