"""From the lags that a user writes to the taps of a NARX network."""

from collections.abc import Mapping, Sequence
from numbers import Integral

import numpy as np

from neuroctl.dynamics.recurrence import LONGEST_LAG
from neuroctl.runtime.arrays import Ints
from neuroctl.runtime.errors import InputError, choose

Lags = int | Sequence[int]


def lag_list(lags: Lags, what: str, least: int) -> list[int]:
    """n stands for 1..n."""
    listed = list(lags) if isinstance(lags, Sequence | np.ndarray) else [lags]
    single = isinstance(lags, Integral)
    for lag in listed:
        if not isinstance(lag, Integral) or not (0 if single else least) <= lag <= LONGEST_LAG:
            reason = " At lag 0 an output would predict itself." if lag == 0 else ""
            raise InputError(
                f"{what} has the lag {lag!r}.{reason} "
                f"Give whole numbers from {least} to {LONGEST_LAG}."
            )
    return list(range(1, listed[0] + 1)) if single else sorted(set(map(int, listed)))


def narx_taps(
    output_lags: Lags, input_lags: Lags | Mapping[str, Lags], outputs: int, inputs: Sequence[str]
) -> tuple[Ints, Ints]:
    """Lags and channels: the outputs and then the inputs, by lag and within a lag by channel."""
    by_input = input_lags if isinstance(input_lags, Mapping) else dict.fromkeys(inputs, input_lags)
    channels = {name: outputs + i for i, name in enumerate(inputs)}
    if missing := [name for name in inputs if name not in by_input]:
        raise InputError(f"input_lags leaves out {missing}. Give their lags, or [] for none.")
    taps = [(lag, c) for lag in lag_list(output_lags, "output_lags", 1) for c in range(outputs)]
    taps += sorted(
        (lag, choose("input", name, channels))
        for name, lags in by_input.items()
        for lag in lag_list(lags, "input_lags", 0)
    )
    if not taps:
        raise InputError("There are no lags, so the model would see nothing. Give at least one.")
    table = np.array(taps, dtype=np.int64)
    return table[:, 0].copy(), table[:, 1].copy()
