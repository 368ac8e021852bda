"""The results of a convergence study, as plain data."""

from dataclasses import dataclass

import pandas as pd

from neuroctl.runtime.arrays import Floats


@dataclass(frozen=True, eq=False, repr=False)
class StudyRuns:
    """What the plots of a study show.

    Attributes:
        runs: one row for each fit: the `varied` settings as text, the seed, the stop reason and
            the `measures`. "reached" is 1 or 0, or NaN where there was no goal.
        curves: the median training error by epoch, for each combination of settings.
    """

    varied: list[str]
    measures: list[str]
    runs: pd.DataFrame
    curves: dict[tuple[str, ...], Floats]
