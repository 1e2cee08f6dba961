import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LassoCV, LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator

from contra_cli.config import METHOD_NAMES
from contra_cli.errors import InputError
from contra_cli.paper.datasets import autoregressive, simulate_table
from contra_cli.tabular.responses import forest
from contra_cli.tabular.selector import ContraSelector


@pytest.fixture(autouse=True)
def small_forests(monkeypatch):
    monkeypatch.setattr(forest, "N_TREES", 20)


def linear_table(n=400, width=6, decay=0.3, effect=1.0, seed=0):
    rng = np.random.default_rng(seed)
    x = autoregressive(rng.normal(size=(n, width)), decay)
    return x, effect * (x[:, 0] - x[:, 3]) + rng.normal(size=n)


def selected(x, y, *args, **options):
    return ContraSelector(*args, **{"fdr": 0.01, **options}).fit(x, y).get_support(indices=True).tolist()


@pytest.mark.filterwarnings("ignore")
def test_passes_scikit_learn_s_checks():
    results = check_estimator(ContraSelector(), on_fail=None)
    assert len(results) > 30
    assert not [
        (result["check_name"], result["exception"]) for result in results if result["status"] == "failed"
    ]


@pytest.mark.parametrize("method", METHOD_NAMES)
def test_every_method_finds_the_true_features(method):
    x, y = linear_table()
    assert selected(x, y, method=method) == [0, 3]


@pytest.mark.parametrize("conditional", ["histogram", "gaussian", "categorical"])
def test_every_conditional_finds_the_true_features(conditional):
    x, y = linear_table()
    assert selected(x.round(), y, conditional=conditional) == [0, 3]


@pytest.mark.parametrize(
    ("estimator", "labels"),
    [
        (KNeighborsRegressor(), False),
        (make_pipeline(StandardScaler(), LogisticRegression()), True),
        (LinearSVC(), True),
        (DecisionTreeClassifier(max_depth=4), True),
    ],
)
def test_any_estimator_can_be_the_response_model(estimator, labels):
    x, y = linear_table(effect=2.0)
    assert selected(x, np.where(y > 0, "up", "down") if labels else y, estimator) == [0, 3]


def test_validation_loss_picks_the_model_that_suits():
    assert ContraSelector().fit(*linear_table()).response_model_ == "l1"
    table = simulate_table("orng", 800, 6, np.random.default_rng(0))
    fitted = ContraSelector(fdr=0.01).fit(table.features, table.response)
    assert (fitted.response_model_, fitted.get_support(indices=True).tolist()) == ("forest", [0, 1, 2, 3])


def test_two_features_are_found_among_hundreds():
    assert selected(*linear_table(width=200)) == [0, 3]


def test_a_curved_proxy_of_a_true_feature_is_not_selected():
    p_values = []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(400, 3))
        x[:, 1] += x[:, 0] ** 2
        y = x[:, 0] ** 2 + rng.normal(size=400)
        fits = [ContraSelector("l1", conditional=name).fit(x, y) for name in ("auto", "gaussian")]
        p_values.append([fit.pvalues_[1] for fit in fits])
    default, gaussian = (np.array(p_values) < 0.05).sum(axis=0)
    assert default <= 3
    assert gaussian == 20


def test_rare_correlated_indicators_give_no_tiny_null_p_values():
    null_p_values = []
    for seed in range(30):
        rng = np.random.default_rng(seed)
        x = 1.0 * (autoregressive(rng.normal(size=(500, 12)), 0.7) > 2)
        y = 6 * (x[:, 3] + x[:, 8]) + rng.normal(size=500)
        null_p_values.append(np.delete(ContraSelector("l1").fit(x, y).pvalues_, [3, 8]))
    assert np.min(null_p_values) > 1e-3


def test_constant_and_determined_features_are_not_selected():
    x, y = linear_table()
    group = 1.0 * (x[:, 5] > 0)
    x = np.column_stack([x, np.ones(len(x)), 2 * x[:, 0], group, 1 - group])
    fitted = ContraSelector(screen=False).fit(x, y + 2 * group)
    assert (fitted.pvalues_[[0, 6, 7, 8, 9]] > 0.1).all()
    assert fitted.get_support()[3]


@pytest.mark.parametrize("estimator", ["l1", "forest"])
def test_results_depend_on_the_seed_and_not_on_threads(estimator):
    x, y = linear_table(effect=0.3)
    one, three, reseeded = (
        ContraSelector(estimator, screen=False, n_jobs=jobs, random_state=seed).fit(x, y > 0).pvalues_
        for jobs, seed in [(1, 1), (3, 1), (1, 2)]
    )
    np.testing.assert_array_equal(one, three)
    assert (one != reseeded).any()


def test_data_frames_keep_their_names():
    x, y = linear_table()
    fitted = ContraSelector(fdr=0.01).fit(pd.DataFrame(x, columns=list("abcdef")), y)
    assert fitted.get_feature_names_out().tolist() == ["a", "d"]


@pytest.mark.parametrize("labels", [("no", "yes"), (5, 2), (False, True)])
def test_the_estimator_sees_the_class_labels(labels):
    x, y = linear_table()
    named = np.where(y > 0, labels[1], labels[0])
    by_label = ContraSelector(LogisticRegression(class_weight={labels[1]: 3})).fit(x, named)
    by_code = ContraSelector(LogisticRegression(class_weight={sorted(labels).index(labels[1]): 3}))
    by_code.fit(x, np.unique(named, return_inverse=True)[1])
    np.testing.assert_allclose(by_label.pvalues_, by_code.pvalues_)
    assert (by_label.pvalues_[[0, 3]] < 1e-4).all()


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_a_pipeline_can_pick_columns_by_name(dtype):
    x, y = linear_table()
    sites = np.resize(["north", "south", "west"], len(y))
    frame = pd.DataFrame(x, columns=list("abcdef")).assign(site=pd.Series(sites, dtype=dtype))
    columns = make_column_transformer(
        (StandardScaler(), ["a", "b"]), (OneHotEncoder(categories=[["west", "south", "north"]]), ["site"])
    )
    selector = ContraSelector(make_pipeline(columns, LinearRegression()), fdr=0.01)
    selector.fit(frame, y + 2 * (sites == "south"))
    assert selector.get_feature_names_out().tolist() == ["a", "site"]
    assert selector.transform(frame).shape == (400, 2)
    assert selector.pvalues_[3] == 1  # It matters, but the pipeline drops it.


@pytest.mark.parametrize(("direction", "expected"), [(1, [0]), (-1, [0, 1])])
def test_monotonic_constraints_can_name_columns(direction, expected):
    x, y = linear_table(effect=2.0)
    booster = HistGradientBoostingRegressor(max_iter=15, max_depth=3, monotonic_cst={"down": direction})
    assert selected(pd.DataFrame(x[:, [0, 3]], columns=["up", "down"]), y, booster) == expected


THREAD_COUNTS = """
import numpy as np
from sklearn.linear_model import LinearRegression
from threadpoolctl import threadpool_info
from contra_cli import ContraSelector

def counts():
    return {pool["num_threads"] for pool in threadpool_info()}

class Spy(LinearRegression):
    def fit(self, x, y):
        seen.update(counts())
        return super().fit(x, y)

seen, before = set(), counts()
x = np.random.default_rng(0).normal(size=(50, 3))
ContraSelector(Spy(), n_jobs=2).fit(x, x[:, 0])
print(max(before), max(seen), counts() == before)
"""


def test_every_thread_holds_openmp_and_blas_to_one_core():
    environment = os.environ | {"OMP_NUM_THREADS": "3", "OPENBLAS_NUM_THREADS": "2"}  # Read at import
    printed = subprocess.check_output([sys.executable, "-c", THREAD_COUNTS], env=environment, text=True)
    assert printed.split() == ["3", "1", "True"]


def test_a_covariance_needs_an_ordered_response():
    x, y = linear_table()
    with pytest.raises(InputError, match="3 classes"):
        ContraSelector(method="dcrt").fit(x, np.array(list("abc"))[np.digitize(y, [-1, 1])])


def dcrt_scores(p):
    return norm.isf(p / 2)


def test_dcrt_with_least_squares_is_the_partial_correlation_test():
    x, y = linear_table(n=1000, width=12, effect=0.1)
    ours = ContraSelector(LinearRegression(), method="dcrt", conditional="gaussian").fit(x, y).pvalues_
    precision = np.linalg.inv(np.cov(np.column_stack([y, x]).T))
    partial = precision[0, 1:] / np.sqrt(precision[0, 0] * np.diag(precision)[1:])
    np.testing.assert_allclose(dcrt_scores(ours), np.abs(partial) * np.sqrt(len(y)), atol=0.4)


def test_dcrt_agrees_with_hidimstat():
    hidimstat = pytest.importorskip("hidimstat")
    x, y = linear_table(n=600, width=20, decay=0.5, effect=0.25)
    theirs = hidimstat.D0CRT(LassoCV(), screening_threshold=None, random_state=0)
    theirs.fit_importance(x, y)
    ours = ContraSelector("l1", method="dcrt", conditional="gaussian").fit(x, y).pvalues_
    differences = dcrt_scores(ours) - dcrt_scores(theirs.pvalues_)
    assert np.abs(differences).mean() < 0.2
    assert np.abs(differences).max() < 0.6
    assert np.flatnonzero(ours < 1e-3).tolist() == np.flatnonzero(theirs.pvalues_ < 1e-3).tolist() == [0, 3]
