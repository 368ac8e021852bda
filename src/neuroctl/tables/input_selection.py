"""Choosing a network's inputs by multiple regression."""

from itertools import combinations
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import fdtrc
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from neuroctl.network import Scaling
from neuroctl.runtime.arrays import Floats, as_columns, in_order
from neuroctl.runtime.errors import InputError, positive_number
from neuroctl.runtime.estimator import Estimator
from neuroctl.runtime.summary import Summary, Table, show
from neuroctl.tables.categories import is_categorical, learn_columns

_MOST_ROWS, _MOST_TERMS, _ROWS_FOR_A_TERM = 20_000, 600, 3
_RIDGE = 1e-10
# On long tables everything is significant, so a correlated input must also matter this much.
_WORTH_KEEPING = 0.05


def _unit(columns: Floats) -> Floats:
    """Centred columns of length 1, or 0 if constant."""
    return np.asarray(Scaling.standard(columns).apply(columns) / np.sqrt(len(columns)))


def _inverse(gram: Floats) -> Floats:
    return np.asarray(np.linalg.inv(gram + _RIDGE * np.eye(len(gram))))


class _Regression:
    """Least squares on terms that each belong to one or two inputs.

    As far as the rows allow, the terms include squares, cubes and products of pairs: a network can
    use an input that has no linear effect at all.
    """

    def __init__(self, parts: dict[int, Floats], Y: Floats) -> None:
        terms = [({i}, column) for i, part in parts.items() for column in part.T]
        single = {i: part[:, 0] for i, part in parts.items() if part.shape[1] == 1}
        levels = {i: len(np.unique(column)) for i, column in single.items()}
        room = min(len(Y) // _ROWS_FOR_A_TERM, _MOST_TERMS)
        for power in (2, 0, 3):
            if power:
                owners = [(i,) * power for i in single if levels[i] > power]
            else:
                owners = list(combinations(single, 2))
            if len(terms) + len(owners) <= room:
                terms += [(set(o), np.prod([single[i] for i in o], axis=0)) for o in owners]
        self.owners = [owners for owners, _ in terms]
        design, Y = _unit(np.column_stack([column for _, column in terms])), _unit(Y)
        self.gram, self.moments, self.rows = design.T @ design, design.T @ Y, len(Y)
        self.total = float(np.sum(Y**2))

    def tests(self, kept: list[int]) -> dict[int, tuple[float, float]]:
        """For each input, the p-value of its terms, and the share by which the error would rise."""
        used = [t for t, owners in enumerate(self.owners) if owners.issubset(kept)]
        inverse = _inverse(self.gram[np.ix_(used, used)])
        slopes = inverse @ self.moments[used]
        error = max(self.total - float(np.sum(slopes * self.moments[used])), 1e-6)
        spare, outputs, found = max(self.rows - len(used) - 1, 1), slopes.shape[1], {}
        for i in kept:
            own = [place for place, t in enumerate(used) if i in self.owners[t]]
            block = inverse[np.ix_(own, own)]
            rise = max(float(np.sum(slopes[own] * np.linalg.solve(block, slopes[own]))), 0) / error
            chance = fdtrc(len(own) * outputs, spare * outputs, rise * spare / len(own))
            found[i] = float(chance), round(rise, 3)
        return found


class InputSelector(SelectorMixin, Estimator):
    """Drop constant inputs, then strongly correlated ones, then those that explain nothing.

    An input is strongly correlated when its variance inflation factor (VIF) exceeds `max_vif`. It
    stays all the same if the regression on y needs it, as when y follows a small difference of two
    inputs. Backward stepwise regression then drops inputs while one has a p-value above
    `significance`; 1 turns that off. Without y, only the first two steps are taken.

    `reasons_` says why each dropped input went.
    """

    def __init__(self, max_vif: float = 10.0, significance: float = 0.05) -> None:
        self.max_vif = max_vif
        self.significance = significance

    def fit(self, X: Any, y: Any = None) -> Self:
        positive_number("max_vif", self.max_vif)
        positive_number("significance", self.significance)
        encoding, inputs = learn_columns(self, X, y)
        step = -(-len(inputs) // _MOST_ROWS)
        self._names, self.reasons_ = encoding.names, dict[str, str]()
        scaled = Scaling.standard(inputs).apply(inputs[::step])
        parts = {i: scaled[:, place] for i, place in enumerate(encoding.places)}
        # One level of a category follows from the others.
        parts = {i: part[:, part.shape[1] > 1 :] for i, part in parts.items()}
        for i, place in enumerate(encoding.places):
            if not np.ptp(inputs[:, place], axis=0).any():
                self._drop(parts, i, "constant")
        if not parts:
            raise InputError("Every input is constant. Give at least one column that varies.")
        regression = None
        if y is not None:
            Y = _as_targets(y)[::step]
            self._screen(parts, Y)
            regression = _Regression(parts, Y)
        self._drop_correlated(parts, regression)
        while regression and len(parts) > 1:
            tests = regression.tests(list(parts))
            worst = max(tests, key=lambda i: tests[i][0])
            if tests[worst][0] <= self.significance:
                break
            self._drop(parts, worst, f"no effect in the regression (p = {tests[worst][0]:.2f})")
        self.support_ = np.isin(np.arange(len(self._names)), list(parts))
        return self

    def _drop(self, parts: dict[int, Floats], i: int, reason: str) -> None:
        del parts[i]
        self.reasons_[self._names[i]] = reason

    def _screen(self, parts: dict[int, Floats], Y: Floats) -> None:
        """A regression needs more rows than inputs, so keep those that correlate best with y."""
        if len(parts) > len(Y) - 3:
            targets = _unit(Y)
            strength = {i: np.abs(part.T @ targets).max() for i, part in parts.items()}
            for i in sorted(parts, key=strength.__getitem__)[: -max(1, len(Y) // 2)]:
                self._drop(parts, i, "among the least correlated with the target, on too few rows")

    def _drop_correlated(self, parts: dict[int, Floats], regression: _Regression | None) -> None:
        numbers = [i for i, part in parts.items() if part.shape[1] == 1]
        if len(numbers) < 2:
            return
        columns = _unit(np.hstack([parts[i] for i in numbers]))
        correlation = pd.DataFrame(columns.T @ columns, numbers, numbers)
        while len(correlation) > 1:
            vif = pd.Series(np.diag(_inverse(correlation.to_numpy())), correlation.index)
            tests = regression.tests(list(parts)) if regression else dict.fromkeys(parts, (1, 0))
            spare = [
                i
                for i in vif.index[vif > self.max_vif]
                if tests[i][0] > self.significance or tests[i][1] < _WORTH_KEEPING
            ]
            if not spare:
                return
            worst = max(spare, key=lambda i: (-tests[i][1], round(min(vif[i], 1e6), 2), i))
            others = correlation[worst].drop(worst)
            nearest = others.abs().idxmax()
            size = "above a million" if vif[worst] > 1e6 else show(float(vif[worst]))
            reason = f"VIF {size}; correlation {others[nearest]:.3f} with {self._names[nearest]}"
            self._drop(parts, worst, f"follows from other inputs ({reason})")
            correlation = correlation.drop(index=worst, columns=worst)

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_

    def transform(self, X: Any) -> Any:
        """The kept columns. A DataFrame stays one, so that its categories keep their order."""
        if isinstance(X, pd.DataFrame) and hasattr(self, "feature_names_in_"):
            return in_order(X, self.get_feature_names_out(), "X")
        return super().transform(X)

    def summary(self) -> Summary:
        check_is_fitted(self)
        kept = self.get_feature_names_out(self._names).tolist()
        table = Table("Dropped", ["input", "reason"], [list(row) for row in self.reasons_.items()])
        verdict = f"Kept {len(kept)} of {len(self._names)} inputs: {', '.join(kept)}."
        return Summary("Input selection", verdict, tables=[table] if table.rows else [])


def _as_targets(y: Any) -> Floats:
    """Numbers as they are, and text as one column for each class."""
    table = y if isinstance(y, pd.DataFrame | pd.Series) else np.asarray(y)
    table = pd.DataFrame(table)
    if table.shape[1] == 1 and is_categorical(table.iloc[:, 0]):
        return np.asarray(pd.get_dummies(table.iloc[:, 0]).to_numpy(dtype=float))
    return as_columns(table, "y")
