"""A plant test that plans itself: rest, a small bump, and then steps or pulses sized from that."""

from collections.abc import Mapping
from concurrent.futures import Future
from typing import Any, TypeVar

import numpy as np

from neuroctl.live.envelope import Envelope
from neuroctl.live.plant_file import PlantFile
from neuroctl.live.response import (
    Response,
    has_settled,
    is_ramp,
    line,
    scatter,
    slope_error,
    smoothed,
)
from neuroctl.live.session import Session, Stop
from neuroctl.runtime.arrays import Floats

T = TypeVar("T")
_REST, _LONGEST_REST = 20, 160  # Samples.
_BUMP, _LARGEST_BUMP = 0.05, 0.4  # Of the limits.
_WAIT, _WAIT_SECONDS = 60, 1.0  # For an answer, before the bump and the wait are doubled.
_SEEN, _CLEAR = 4.0, 40.0  # Noise deviations: an answer, and one that a step aims for.
_FINEST = 5e-4  # Of the bounds: the least noise that is assumed.
# Shares of the room between rest and a bound: the least and the most that a step aims for, and
# where a bump and a step are taken back.
_MODEST, _BOLD, _BUMP_ROOM, _STEP_ROOM = 0.3, 0.6, 0.6, 0.85
_GROWTH = 3.0  # No move is more than this many times the largest so far.
# Each level as a share of the swing, and its hold as a share of the settling time.
_STEPS = (1.0, 1.0), (-1.0, 1.0), (1.0, 1.0), (-0.5, 0.4), (0.5, 0.4), (0.0, 0.8)
_PULSES = -1.0, 1.0, -0.5, 0.0


def check_testable(plant: PlantFile) -> None:
    """Refuse a plant file that does not say enough for a test."""
    if not (plant.driven and plant.inputs and plant.outputs):
        raise plant.mistake(
            "signals",
            "A test needs a reading, and an actuator with limits. To step a loop's set-point, give "
            'that the limits, and give the loop\'s move role = "input"',
        )
    for name in plant.outputs:
        if not np.isfinite(plant.signals[name].allowed).all():
            raise plant.mistake(
                f"signals.{name}.bounds", "Give the [low, high] that a test must keep"
            )


class Experiment:
    """Moves one input at a time. `aims` are readings that the steps should reach if they may."""

    def __init__(self, session: Session, aims: Mapping[str, float] = {}) -> None:
        self.session, self.envelope, self._aims = session, Envelope(session), aims
        self._signals, self._dt = session.plant.signals, session.plant.dt
        self.rest = {name: session.values[name] for name in session.plant.driven}
        self.responses: dict[str, Response] = {}
        self.rounds = self.back_offs = 0
        self._daring = dict.fromkeys(self.rest, 1.0)
        self._drift = np.zeros_like(self.envelope.home)

    def run_round(self) -> None:
        """Test each input. Each later round holds its levels for longer, and swings wider."""
        if not self.rounds:
            self._learn_noise()
        for name in self.rest:
            if name not in self.responses:
                self.responses[name] = self._probe(name)
            if self.responses[name].integrating:
                self.session.phase = f"pulsing {name}"
                for share in _PULSES:
                    self._pulse(name, share)
            else:
                self._steps(name)
        self.rounds += 1

    def attend(self, phase: str, work: Future[T]) -> T:
        """Keep the plant at rest and within its bounds until the work is done."""
        self.session.phase = phase
        while not work.done():
            self.idle(work)
        return work.result()

    def idle(self, work: Future[Any] | None = None) -> None:
        """One sample at rest, and a pulse towards home if an integrator has drifted far."""
        self.envelope.advance(self.rest, work)
        for name, own in self.responses.items():
            if own.integrating and self.envelope.threatened(own.horizon, _BOLD):
                self._pulse(name, 0.0)

    def _learn_noise(self) -> None:
        """Wait for rest. A drift that outlasts the wait is taken to go on."""
        self.session.phase, envelope = "resting", self.envelope
        samples = _REST
        floor = _FINEST * np.nan_to_num(np.ptp(envelope.bounds, axis=0), posinf=0.0) + 1e-12
        while True:
            self._hold({}, samples - envelope.count)
            y = envelope.last(max(samples // 2, _REST))
            level, slope = line(y)
            envelope.noise = np.maximum(scatter(y), floor)
            drifting = np.abs(slope) > 4 * envelope.noise * slope_error(len(y))
            if not drifting.any() or samples >= _LONGEST_REST:
                break
            if envelope.threatened(samples, _BUMP_ROOM):  # There is no room to wait any longer.
                break
            samples *= 2
        envelope.home = np.where(drifting, level, y.mean(axis=0)).clip(*envelope.bounds)
        self._drift = slope * drifting

    def _hold(self, offsets: Mapping[str, float], samples: float, horizon: float = 0.0) -> bool:
        """Stay this far from rest. With a `horizon`, give up if a bound is threatened."""
        moves = {name: rest + offsets.get(name, 0.0) for name, rest in self.rest.items()}
        start = self.envelope.count
        while self.envelope.count - start < samples:
            self.envelope.advance(moves)
            if horizon and (name := self.envelope.threatened(horizon, _STEP_ROOM)):
                self._backed_off(name)
                return False
        return True

    def _backed_off(self, reading: str) -> None:
        self.back_offs += 1
        self.session.note(f"Backing off, because {reading} is nearing its bounds.")

    def _within_limits(self, name: str, offset: float) -> float:
        own, rest = self._signals[name], self.rest[name]
        return min(max(offset, own.low - rest), own.high - rest)

    def _level(self, samples: float) -> Floats:
        return np.asarray(self.envelope.last(max(int(samples), 3)).mean(axis=0))

    def _probe(self, name: str) -> Response:
        """Bump it, and watch until the answer settles, proves a ramp, or has used its room."""
        self.session.phase, envelope, signal = f"bumping {name}", self.envelope, self._signals[name]
        upward = signal.high - self.rest[name] >= self.rest[name] - signal.low
        size = self._within_limits(name, (signal.bump or _BUMP * signal.span) * (2 * upward - 1))
        origin, start = line(envelope.last(_REST // 2))[0], envelope.count
        origin = origin if self._drift.any() else self._level(_REST // 2)

        def change() -> Floats:
            y = envelope.last(envelope.count - start)
            return np.asarray(y - origin - np.outer(np.arange(1, len(y) + 1), self._drift))

        wait, stepped, area = max(_WAIT, round(_WAIT_SECONDS / self._dt)), start, 0.0
        while True:  # Until there is an answer.
            before = envelope.count
            self._hold({name: size}, 1)
            area += size * (envelope.count - before)
            seen = change()[-max(3, (envelope.count - start) // 20) :].mean(axis=0) / envelope.noise
            if np.abs(seen).max() > _SEEN:
                break
            if envelope.count - stepped >= wait:
                larger = self._within_limits(name, 2 * size)
                if abs(larger) > 1.001 * _LARGEST_BUMP * signal.span or larger == size:
                    if wait > 8 * max(_WAIT, _WAIT_SECONDS / self._dt):
                        raise Stop(
                            f"No reading answers a bump of {size:g} in {name}. Check that it is "
                            "wired and switched on, or give a longer dt for a slow plant."
                        )
                    larger = size
                size, stepped, wait = larger, envelope.count, 2 * wait
        silent, onset = envelope.count - start, envelope.count - stepped
        widths = np.ptp(envelope.bounds, axis=0)
        while True:
            y, since = change(), envelope.count - start - silent
            level = y[-max(3, since // 6) :].mean(axis=0)
            main = int(np.argmax(np.abs(level) / np.maximum(envelope.noise, widths / 200)))
            answer, noise = y[silent - 1 :, main], envelope.noise[main]
            # An answer may be to an earlier, smaller bump, and then the last one is yet to show.
            if envelope.count - stepped > 1.2 * silent and has_settled(
                answer, abs(level[main]), noise
            ):
                path = smoothed(y, max(since // 12, 1)) / size
                extremes = np.array([path.min(axis=0).clip(None, 0), path.max(axis=0).clip(0)])
                settling = envelope.count - stepped
                return Response(main, onset, settling, level / size, extremes, abs(size))
            if near := envelope.threatened(2 * min(silent, since) + 2, _BUMP_ROOM):
                self._backed_off(near)
                break
            clear = abs(level[main]) > max(_CLEAR * noise, widths[main] / 10)
            if clear and since > 3 * onset + 12 and is_ramp(answer):
                break
            before = envelope.count
            self._hold({name: size}, 1)
            area += size * (envelope.count - before)
        pulse = envelope.count - start
        while True:  # Taken back, an integrator stays where it is, and any other plant returns.
            self._hold({}, 1)
            y, since = change(), envelope.count - start - pulse
            path = smoothed(y, max(pulse // 12, 1))
            peak = path[np.abs(path[:, main]).argmax()]
            if since < max(2 * onset + 8, pulse / 2):
                continue
            size_seen = abs(peak[main])
            stuck = since > 10 * pulse + _LONGEST_REST
            if has_settled(y[pulse + onset :, main] - peak[main], size_seen, noise) or stuck:
                break
            if self._drift.any() and envelope.threatened(2 * onset + 2, _BUMP_ROOM):
                break
        left = self._level(since / 6) - origin - self._drift * len(y)
        if left[main] / peak[main] > 0.6:
            rate = left / area
            self.rest[name] += self._within_limits(name, -self._drift[main] / rate[main])
            self._drift = 0 * self._drift
            length = max(pulse // 3, 2 * onset)
            return Response(main, onset, length, rate, np.zeros((2, rate.size)), abs(size), True)
        # What a lag had reached when the bump ended tells where it would have gone.
        gain = peak / size / -np.expm1(-4 * pulse / max(since - onset, 1))
        extremes = np.array([gain.clip(None, 0), gain.clip(0)])
        return Response(main, onset, since, gain, extremes, abs(size))

    def _target(self, name: str, share: float) -> float:
        """How far from rest the main reading should go, for a share of the swing from -1 to 1."""
        envelope, main = self.envelope, self.responses[name].main
        home, side = envelope.home[main], 1 if share > 0 else -1
        room = min(
            abs(envelope.bounds[int(share > 0), main] - home), 1e3 * _CLEAR * envelope.noise[main]
        )
        aim = side * (self._aims.get(envelope.names[main], home) - home)
        wanted = max(_CLEAR * envelope.noise[main], _MODEST * room, aim) * 1.5**self.rounds
        return float(share * min(wanted, _BOLD * room) * self._daring[name])

    def _fitting(self, change: float, extremes: Floats, level: Floats) -> float:
        """As much of a change in an input as keeps every reading well inside its bounds."""
        low, high = self.envelope.room((_BOLD + _STEP_ROOM) / 2)
        swing, noise = change * extremes, self.envelope.noise
        room = np.where(swing > 0, high - level, level - low).clip(0)
        real = np.abs(extremes) * abs(change) > 1e-9 * noise
        return change * float(np.min(room[real] / np.abs(swing[real]), initial=1.0))

    def _steps(self, name: str) -> None:
        self.session.phase, own = f"stepping {name}", self.responses[name]
        settling, noise = own.settling * 1.3**self.rounds, self.envelope.noise
        offset = self.session.values[name] - self.rest[name]
        first = -1.0 if offset * own.gain[own.main] < 0 else 1.0
        # An effect that is lost in the noise must not stop a move beside a bound.
        own.extremes = own.extremes * (np.abs(own.extremes) * own.tried > 2 * noise)
        level = self.envelope.home + own.gain * offset
        for share, hold in _STEPS:
            most = _GROWTH * own.tried
            wanted = np.clip(self._target(name, first * share) / own.gain[own.main], -most, most)
            change = self._within_limits(name, float(wanted)) - offset
            if share:
                outward = change - (back := -offset if offset * change < 0 else 0.0)
                if outward * change > 0:  # The way back to rest is safe, if the rest is not.
                    whole = self._fitting(change, own.extremes, level)
                    change = whole if abs(whole) > abs(back) else back
            offset += change
            before, start = level, self.envelope.count
            # Until the new move shows, a reading that nears a bound is doing so for the last one.
            self._hold({name: offset}, min(own.onset, hold * settling))
            rest = hold * settling - (self.envelope.count - start)
            kept = self._hold({name: offset}, rest, own.horizon if share else 0.0)
            if not kept:
                self._daring[name] *= 0.6
                self._hold({}, settling)
                offset, level = 0.0, self._level(settling / 8)
            elif hold < 1:
                level = before + own.gain * change
            else:
                own.tried, level = max(own.tried, abs(offset)), self._level(settling / 8)
                moved, expected = (level - before)[own.main], change * own.gain[own.main]
                if abs(expected) > 2 * _SEEN * noise[own.main] and moved / expected > 1:
                    own.gain, own.extremes = (
                        v * moved / expected for v in (own.gain, own.extremes)
                    )

    def _pulse(self, name: str, share: float) -> None:
        """Take an integrator to another level, and leave it there for a while."""
        own, envelope = self.responses[name], self.envelope
        level, rate = line(envelope.last(own.onset + 3))[0], own.gain[own.main]
        way = envelope.home[own.main] + self._target(name, share) - level[own.main]
        real = np.abs(own.gain) * own.tried * own.settling > 2 * envelope.noise
        real[own.main] = True
        area = self._fitting(way / rate, (own.gain * real)[None], level)
        length, most = own.settling * 1.3**self.rounds, _GROWTH * own.tried
        size = self._within_limits(name, float(np.clip(area / length, -most, most)))
        if size * area > 0:
            length = min(area / size, 3 * length)
            self._hold({name: size}, min(own.onset, length))
            if not self._hold({name: size}, length - own.onset, own.horizon):
                self._daring[name] *= 0.6
        self._hold({}, 2 * own.onset + own.settling / 2)
