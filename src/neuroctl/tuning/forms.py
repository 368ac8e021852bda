"""One PID law, in the forms and the units in which PID blocks take it."""

import math
from dataclasses import dataclass

import numpy as np

from neuroctl.control.channels import Channels
from neuroctl.control.pid import PID, Gains
from neuroctl.runtime.durations import ratio
from neuroctl.runtime.summary import Table

EQUATIONS = (
    "ISA: Kc (1 + 1 / (Ti s) + Td s / (Tf s + 1)). "
    "Series: Kc (1 + 1 / (Ti s)) (Td s + 1) / (Tf s + 1). "
    "Parallel: Kp + Ki / s + Kd s / (Tf s + 1). "
    "Let the derivative act on the reading alone."
)


@dataclass(frozen=True)
class Settings:
    """kc (1 + 1 / (ti s) + td s / (tf s + 1)) on e = r - y, with times in the unit of `dt`."""

    kc: float
    ti: float
    td: float = 0.0
    tf: float = 0.0

    @classmethod
    def of(cls, gains: Gains, dt: float) -> "Settings":
        (kp, ki, kd), smoothing = gains.gains[0].tolist(), float(gains.smoothing[0])
        return cls(kp, dt * kp / ki, dt * kd / kp, dt * smoothing / (1 - smoothing))

    def pid(self, channels: Channels, weight: float = 1.0) -> PID:
        """The law by backward differences, as most blocks compute it."""
        dt = channels.dt or 1.0
        gains = self.kc * np.array([[1, dt / self.ti, self.td / dt]])
        smoothing = np.array([self.tf / (self.tf + dt)])
        return PID.of(channels, Gains(gains, np.zeros(1, np.int64), smoothing, weight=weight))

    def series(self) -> tuple[float, float, float] | None:
        """kc, ti and td of the series form with the same filter; None if the zeros are complex."""
        total, product = self.ti + self.tf, self.ti * (self.td + self.tf)
        if total**2 < 4 * product:
            return None
        ti = (total + math.sqrt(total**2 - 4 * product)) / 2
        return self.kc * ti / self.ti, ti, product / ti

    def parallel(self) -> tuple[float, float, float]:
        return self.kc, self.kc / self.ti, self.kc * self.td

    @property
    def action(self) -> str:
        """By the ISA's convention, a reverse-acting output falls when the reading rises."""
        return "reverse" if self.kc > 0 else "direct"


@dataclass(frozen=True)
class Units:
    """`time` is that of the settings, or None for samples. `spans` is PV's over OP's."""

    time: str | None
    spans: float | None

    @property
    def scales(self) -> dict[str, float]:
        """The units to show times in, with the factor to each."""
        if self.time is None:
            return {"samples": 1.0}
        return {unit: ratio(self.time, unit) for unit in ("s", "min")}


def settings_table(title: str, own: Settings, units: Units) -> Table:
    """A column for each form. Gains are given without their sign, which is in the action."""
    forms = [(own.kc, own.ti, own.td), own.series()]
    kp, ki, kd = map(abs, own.parallel())
    rows: list[list[object]] = []

    def add(name: str, of: int, factor: float, parallel: float | None, power: int = 1) -> None:
        cells = [(abs(form[of]) * factor) ** power if form else "no such form" for form in forms]
        rows.append([name, *cells, parallel])

    add("gain, in the signals' units", 0, 1.0, kp)
    if units.spans:
        add("gain, % per % of span", 0, units.spans, kp * units.spans)
        add("proportional band, %", 0, units.spans / 100, 100 / (kp * units.spans), -1)
    gain = units.spans or 1.0
    per = "% per % " * bool(units.spans)
    for unit, scale in units.scales.items():
        add(f"integral time, {unit}", 1, scale, None)
        add(f"repeats per {unit}", 1, scale, None, -1)
        rows.append([f"integral gain Ki, {per}per {unit}", None, None, ki * gain / scale])
    for unit, scale in units.scales.items() if own.td else ():
        add(f"derivative time, {unit}", 2, scale, None)
        rows.append([f"derivative gain Kd, {per}times {unit}", None, None, kd * gain * scale])
        rows.append([f"filter time, {unit}", *[own.tf * scale] * 3])
    if own.td:
        rows.append(
            [
                "derivative over filter time, N",
                *(form[2] / own.tf if form else None for form in forms),
                None,
            ]
        )
    rows.append(["action", *[own.action] * 3])
    return Table(title, ["setting", "ISA", "series", "parallel"], rows)
