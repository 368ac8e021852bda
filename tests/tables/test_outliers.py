import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from support import rmse

import neuroctl as nc
from neuroctl.tables.outliers import ends, outlier_rows

X = np.random.default_rng(0).uniform(50, 100, (80, 2))
Y = X @ [1.0, -0.5] + np.random.default_rng(1).normal(0, 0.3, 80)


def wild_in(column):
    column = np.reshape(column, (-1, 1)).astype(float)
    return list(outlier_rows(column, np.zeros_like(column), ["x", "y"]))


@pytest.mark.parametrize(
    "model", [nc.BPRegressor(3), nc.Adaline(), nc.CMAC(), nc.RBFRegressor(), nc.GRNN()]
)
@pytest.mark.parametrize(("column", "name"), [(0, "x1"), (2, "y")])
def test_a_wild_value_is_named_and_changes_nothing(model, column, name):
    table = np.insert(np.column_stack([X, Y]), 7, [70, 70, 35], axis=0)
    table[7, column] = -9999
    with pytest.warns(nc.NeuroctlWarning, match=f"row 7 .*{name} is -9999"):
        predicted = model.fit(table[:, :2], table[:, 2]).predict(X)
    assert_array_equal(predicted, model.fit(X, Y).predict(X))


def test_a_wild_value_can_be_kept():
    rows = np.vstack([X, [9999, 70]]), np.append(Y, 9964)
    assert nc.BPRegressor(0, keep_wild=True).fit(*rows).domain_.high[0] == 9999
    assert nc.CMAC(ranges=(0, 1e4)).fit(*rows).predict([[9999, 70]]) > 9000


def test_a_wild_sample_spoils_no_tap_of_a_delay_line():
    x = np.random.default_rng(0).normal(size=(300, 1))
    y = np.convolve(x[:, 0], [0.5, -1, 0.25])[:300]
    x[100] = 1e6
    with pytest.warns(nc.NeuroctlWarning, match="row 100"):
        model = nc.Adaline(delays=2).fit(x, y)
    assert rmse(model.coef_, [0.5, -1, 0.25]) < 0.01


def test_only_lone_values_are_wild():
    usual = np.linspace(0, 1, 200)
    assert wild_in([*usual, 50, 50, -40]) == [200, 201, 202]
    assert not wild_in([*usual, *[50] * 4])
    assert not wild_in([*[0] * 30, 1])
    assert not wild_in(10.0 ** np.linspace(0, 8, 20))
    assert not wild_in([0, 1, 2, 3, 4, 5, 6, 8, 10, 100])


def test_the_rows_that_mark_a_rare_class_stay():
    table = pd.DataFrame({"shaking": [*X[:, 0], 9000, 9500]})
    assert nc.BPClassifier(2).fit(table, [0] * 80 + [1, 1]).predict(table)[-1] == 1
    with pytest.warns(nc.NeuroctlWarning, match="shaking is 9000"):
        nc.BPClassifier(2).fit(table, table.shaking > 75)


@pytest.mark.parametrize("shape", [(1, 1), (1001, 3), (5, 600)])
def test_ends_are_the_least_and_greatest(shape):
    table = np.random.default_rng(0).normal(size=shape)
    assert_array_equal(ends(table), [table.min(axis=0), table.max(axis=0)])
