"""A noisy copy of what drives the response adds nothing to the features that it copies."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from contra_cli.tabular.conditionals import stepwise
from contra_cli.tabular.conditionals.residual import ResidualConditional
from contra_cli.tabular.dataset import Features, Response
from contra_cli.tabular.responses import forest
from contra_cli.tabular.responses.l1 import L1Model
from contra_cli.tabular.selector import ContraSelector

FUNCTIONS = {
    "three factors": lambda a, b, c, d: a * b * c,
    "four factors": lambda a, b, c, d: a * b * c * d,
    "parity": lambda a, b, c, d: np.sign(a * b * c),
    "wave": lambda a, b, c, d: np.cos(a + b + c),
    "switch": lambda a, b, c, d: np.where(a > 0, b, c * d),
    "curved edge": lambda a, b, c, d: 1.0 * (a + b > c**2),
}


def table_with_copy(function):
    rng = np.random.default_rng(7)
    x = rng.normal(size=(1000, 7))
    signal = function(*x[:, :4].T)
    signal = (signal - signal.mean()) / signal.std()
    x[:, 4] = signal + 0.5 * x[:, 4]
    return x, signal + 0.5 * x[:, 5] + 0.5 * rng.normal(size=1000)


@pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)
@pytest.mark.parametrize("kind", ["numbers", "categorical copy", "binary target"])
def test_the_copy_is_not_selected(function, kind, monkeypatch):
    monkeypatch.setattr(forest, "N_TREES", 20)
    x, y = table_with_copy(function)
    if kind == "categorical copy":
        x[:, 4] = np.digitize(x[:, 4], [-0.5, 0.5])
    p = ContraSelector().fit(x, y > 0 if kind == "binary target" else y).pvalues_
    assert p[4] > 0.005
    assert p[5] < 1e-4


def test_a_copy_with_an_effect_of_its_own_is_selected():
    x, y = table_with_copy(FUNCTIONS["three factors"])
    assert ContraSelector("l1").fit(x, y + 0.5 * x[:, 4]).pvalues_[4] < 1e-6


def test_the_conditional_learns_what_only_the_user_s_estimator_knows():
    def secret(a, b, c, d):
        return np.sin(40 * a + 30 * b * c)

    expand = FunctionTransformer(lambda x: np.column_stack([x, secret(*x[:, :4].T)]))
    x, y = table_with_copy(secret)
    knowing = make_pipeline(expand, LinearRegression())
    assert ContraSelector(knowing, method="corr-crt").fit(x, y).pvalues_[4] > 0.005


@pytest.mark.parametrize("model", [L1Model, forest.ForestModel])
def test_the_conditional_s_hint_never_reads_a_test_response(model):
    x, y = table_with_copy(FUNCTIONS["wave"])
    train, test = np.split(np.arange(400), 2)
    features = Features.numeric(x[:400])

    def hint(y, train=train):
        fitted = model(features, Response(y, 0), train, test, 0).fit()
        return fitted.predictions_without(4, np.random.default_rng(0))

    np.testing.assert_array_equal(hint(y[:400]), hint(np.r_[y[train], -y[test]]))
    assert hint(y[:400]).std() > 0.1
    assert hint(y[:400], train=test) is None


def test_a_search_that_runs_out_of_terms_says_so(monkeypatch, caplog):
    features = Features.numeric(table_with_copy(FUNCTIONS["wave"])[0])
    ResidualConditional(features, 4, np.arange(500), 0)
    assert not caplog.text
    monkeypatch.setattr(stepwise, "_MAX_TERMS", 1)
    ResidualConditional(features, 4, np.arange(500), 0)
    assert "feature 5 reached its limit" in caplog.text
