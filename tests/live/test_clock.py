import pytest

from neuroctl.live.clock import Clock


class Time:
    """Each sleep overruns by a millisecond."""

    now = 1000.0

    def sleep(self, seconds):
        self.now += seconds + 0.001


def test_deadlines_are_absolute_so_that_nothing_drifts():
    time = Time()
    clock = Clock(0.01, lambda: time.now, time.sleep)
    for _ in range(10_000):
        time.now += 0.004
        clock.wait(lambda: False)
    assert time.now == pytest.approx(1100.001, abs=1e-6)
    assert (clock.tick, clock.skipped, clock.punctual) == (10_000, 0, 10_000)


@pytest.mark.parametrize("asleep", [False, True])
def test_a_stall_skips_and_counts_with_no_burst(asleep):
    time, stalls, times = Time(), [5.7] * asleep, []
    clock = Clock(1.0, lambda: time.now, lambda s: time.sleep(stalls.pop() if stalls else s))
    time.now += 5.7 * (not asleep)
    for skipped in (5, 0, 0):
        assert clock.wait(lambda: False) == skipped
        times.append(time.now - 1000)
    assert times == pytest.approx([6, 7, 8], abs=0.01)
    assert clock.skipped == 5


def test_a_stop_does_not_wait_for_a_slow_tick():
    time = Time()
    Clock(3600.0, lambda: time.now, time.sleep).wait(lambda: time.now > 1001)
    assert time.now < 1001.1
