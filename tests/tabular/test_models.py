import numpy as np
import pytest
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge, RidgeCV
from sklearn.tree import DecisionTreeClassifier
from tabular.plain_loop import mixture_loss, plain_p_value, with_column

from contra_cli.arrays import random_stream
from contra_cli.paper.datasets import simulate_table
from contra_cli.tabular.conditionals.histogram import HistogramConditional
from contra_cli.tabular.conditionals.ridge import ridge_index
from contra_cli.tabular.dataset import Features, Response
from contra_cli.tabular.feature_tests import feature_p_values
from contra_cli.tabular.responses.estimator import EstimatorModel
from contra_cli.tabular.responses.forest import ForestModel
from contra_cli.tabular.responses.l1 import L1Model

TRAIN, TEST = np.arange(200), np.arange(200, 300)


def make_table(n_classes):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 6))
    signal = 2 * x[:, 0] + x[:, 1] + rng.normal(size=300)
    y = np.digitize(signal, np.linspace(-2, 2, n_classes + 1)[1:-1]) if n_classes else signal
    return Features.numeric(x), Response(y, n_classes)


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_one_walk_down_the_trees_equals_predicting_each_value(n_classes):
    features, response = make_table(n_classes)
    forest = ForestModel(features, response, TRAIN, TEST, 0).fit()
    values = np.random.default_rng(1).normal(size=(7, len(TEST))).round(1)
    for predicted, column in zip(forest.predict(1, values), values, strict=True):
        rows = with_column(features.values[TEST], 1, column)
        np.testing.assert_allclose(predicted.squeeze(), forest.forest.predict(rows), atol=1e-12)


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_training_predictions_are_scikit_learn_s_out_of_bag_ones(n_classes):
    features, response = make_table(n_classes)
    ours = ForestModel(features, response, TRAIN, TEST, 0).fit()
    theirs = clone(ours.forest).set_params(oob_score=True)
    theirs.fit(features.values[TRAIN], response.targets[TRAIN].squeeze())
    np.testing.assert_allclose(ours.training_predictions().squeeze(), theirs.oob_prediction_)


def test_the_logistic_penalty_is_l1():
    features, response = make_table(2)
    noise = np.random.default_rng(1).normal(size=(300, 40))
    model = L1Model(Features.numeric(np.hstack([features.values, noise])), response, TRAIN, TEST, 0).fit()
    assert model.slopes[:2].all()
    assert (model.slopes == 0).sum() > 20


def test_the_forest_predicts_as_a_random_forest_classifier_does():
    features, response = make_table(2)
    x, y = features.values, response.values
    ours = ForestModel(features, response, TRAIN, TEST, 0).fit().predict(0, x[None, TEST, 0]).ravel()
    first, second = (
        RandomForestClassifier(random_state=seed).fit(x[TRAIN], y[TRAIN]).predict_proba(x[TEST])[:, 1]
        for seed in (1, 2)
    )
    assert np.abs(ours - first).mean() < 1.3 * np.abs(second - first).mean()


@pytest.mark.parametrize("method", ["contra", "ll-hrt"])
def test_loss_tables_give_the_plain_loop_s_p_values(method):
    table = simulate_table("orng-c", 300, 6, np.random.default_rng(0))
    x, y, features = table.features, table.response, Features.numeric(table.features)
    learner = DecisionTreeClassifier(min_samples_leaf=3, random_state=0)
    model = EstimatorModel(features, Response(y, 2), TRAIN, TEST, 0, learner).fit()
    p_values = []
    for feature in range(6):
        conditional = HistogramConditional(features, feature, TRAIN, 0)
        (fast,) = feature_p_values(model, lambda *_, fitted=conditional: fitted, feature, [method], [200], 5)

        rng = random_stream(5, method, feature)
        columns = [x[TRAIN, feature]] + ([conditional.law(TRAIN).draw(rng)] if method == "contra" else [])
        models = [
            DecisionTreeClassifier(**learner.get_params()).fit(
                with_column(x[TRAIN], feature, column), y[TRAIN]
            )
            for column in columns
        ]

        def statistic(rows, models=models):
            return mixture_loss(models, rows, y[TEST], 0.5 / len(TRAIN))

        assert fast == plain_p_value(statistic, x[TEST], feature, conditional.law(TEST), 200, Float32(rng))
        p_values.append(fast)
    assert min(p_values) < 0.05 < 0.2 < max(p_values)


class Float32:
    """The single-precision uniforms that the fast draws read from the same stream."""

    def __init__(self, rng):
        self.rng = rng

    def random(self, size):
        return self.rng.random(size, np.float32).astype(float)


@pytest.mark.parametrize("model", [L1Model, ForestModel])
@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_training_never_reads_the_test_responses(model, n_classes):
    features, response = make_table(n_classes)
    shuffled = Response(np.r_[response.values[TRAIN], response.values[TEST][::-1]], n_classes)
    first, second = (model(features, each, TRAIN, TEST, 0).fit() for each in (response, shuffled))
    assert {0, 1} <= set(first.promising()) == set(second.promising())
    values = features.values[None, TEST, 0]
    np.testing.assert_array_equal(first.predict(0, values), second.predict(0, values))
    assert first.test_loss() < second.test_loss()


def test_a_refit_forgets_the_feature_and_leaves_the_model_alone():
    features, response = make_table(2)
    model = L1Model(features, response, TRAIN, TEST, 0).fit()
    before = model.slopes.copy()
    twin = model.refit(0, np.random.default_rng(3).normal(size=len(TRAIN)))
    assert abs(twin.slopes[0, 0]) < 0.2 * before[0, 0]
    np.testing.assert_array_equal(model.slopes, before)


def test_an_estimator_that_missed_a_class_gives_it_no_chance():
    features, response = make_table(3)
    train = TRAIN[response.values[TRAIN] != 1]
    model = EstimatorModel(features, response, train, TEST, 0, LogisticRegression()).fit()
    predicted = model.predict(0, features.values[None, TEST, 0])[0]
    assert not predicted[:, 0].any()
    assert predicted[response.values[TEST] == 2, 1].mean() > 0.7


@pytest.mark.parametrize("n_classes", [0, 2])
def test_an_l1_refit_finds_the_columns_that_the_replaced_one_hid(n_classes):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 40))
    signal = 3 * x[:, 0] + 0.3 * rng.normal(size=300)
    x[:, 1] = x[:, 0] + rng.normal(size=300)
    response = Response.of(1 * (signal > 0) if n_classes else signal, labels=False)
    model = L1Model(Features.numeric(x), response, TRAIN, TEST, 0)
    model.penalty = 0.1
    refit = model.fit().refit(0, rng.normal(size=200))
    assert not model.slopes[1] and refit.slopes[1]
    np.testing.assert_allclose(refit.slopes, refit._solve(refit._design, refit._targets, 0.1)[0], atol=0.01)


@pytest.mark.parametrize("shape", [(200, 12), (40, 90)])
def test_the_shared_ridge_is_scikit_learn_s(shape):
    rng = np.random.default_rng(0)
    x = rng.normal(size=shape) + rng.normal(size=(shape[0], 1))
    x[:, 3] = np.digitize(x[:, 3], [-0.5, 0.5])
    features = Features(x, np.arange(shape[1]) == 3)
    for feature in (0, 3):
        others, targets = features.others(feature), features.design[:, features.owners == feature]
        centred, penalties = targets - targets.mean(axis=0), shape[0] * np.logspace(-5, 2, 8)
        ridge = Ridge(
            RidgeCV(penalties, fit_intercept=False).fit(others, centred).alpha_, fit_intercept=False
        )
        index = ridge_index(features, feature, targets, seed=1)
        for fold in features.groups.folds(1):
            expected = ridge.fit(others[~fold], centred[~fold]).predict(others[fold])
            np.testing.assert_allclose(index[fold].ravel(), expected.ravel(), atol=1e-7)
