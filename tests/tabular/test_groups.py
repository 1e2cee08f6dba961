import numpy as np
import pytest
from scipy.stats import binom
from sklearn.linear_model import LinearRegression

from contra_cli.config import METHOD_NAMES
from contra_cli.errors import InputError
from contra_cli.inference.methods import Method, Trial
from contra_cli.inference.protocols import Law, Splits
from contra_cli.inference.randomization import p_values
from contra_cli.tabular.conditionals import conditional
from contra_cli.tabular.dataset import Features, Response
from contra_cli.tabular.dependence import allow_for_groups
from contra_cli.tabular.feature_tests import split_samples
from contra_cli.tabular.groups import Groups
from contra_cli.tabular.responses import forest
from contra_cli.tabular.selector import ContraSelector


def visits(seed, n_people=80, width=6):
    """Only the first feature matters. Even ones are constant within a person, and odd ones vary a little."""
    rng = np.random.default_rng(seed)
    people = rng.permutation(np.arange(n_people).repeat(rng.integers(1, 16, n_people)))
    x = rng.normal(size=(n_people, width))[people]
    x[:, 1::2] += 0.3 * rng.normal(size=(len(people), width // 2))
    return x, 2 * x[:, 0] + rng.normal(size=n_people)[people], people


@pytest.mark.parametrize("method", METHOD_NAMES)
def test_null_p_values_hold_when_people_repeat(method, monkeypatch):
    monkeypatch.setattr(conditional, "BOOTSTRAPS", 5)
    selector = ContraSelector("l1", method=method, screen=False)
    p = np.array([selector.fit(*visits(seed)).pvalues_ for seed in range(8)])
    assert np.median(p[:, 0]) < 0.01
    assert (p[:, 1:] < 0.1).sum() <= 8  # of 40
    assert p[:, 1:].min() > 0.002


def test_those_tables_break_a_test_that_ignores_people():
    selector = ContraSelector("l1", method="dcrt", conditional="gaussian")
    p = np.array([selector.fit(*visits(seed)[:2]).pvalues_ for seed in range(8)])
    assert (p[:, 1:] < 0.1).sum() > 16


def test_a_forest_gains_nothing_by_recognising_people(monkeypatch):
    monkeypatch.setattr(forest, "N_TREES", 20)
    x, y, people = visits(0, n_people=150)
    fitted = ContraSelector("forest", fdr=0.1).fit(x, y > 0, groups=[f"p{person}" for person in people])
    assert fitted.get_support(indices=True).tolist() == [0]


def test_copies_of_rare_rows_get_the_p_value_of_one_copy_each():
    n_people, copies, chance, carriers = 200, 10, 0.005, 6
    people = np.arange(n_people).repeat(copies)
    rows = np.arange(len(people))
    values = np.array([[0.0], [1.0]])
    law = Law(values, np.tile([[1 - chance], [chance]], len(people)), (people < carriers).astype(int))

    class Known:
        def law(self, samples):
            return law

    trial = Trial(0, None, Known(), None, Splits.one(rows, rows), np.random.default_rng(0))
    trial, terms = allow_for_groups(trial, -np.tile(values, len(people)), Groups(people))
    (p,) = p_values(trial, Method(lambda _: terms))
    assert binom.sf(carriers, n_people, chance) < p < binom.sf(carriers - 1, n_people, chance)


def test_no_split_or_fold_divides_a_person():
    _, y, people = visits(0)
    groups = Groups.of(people)
    response = Response.of(y > 2, labels=True)
    train, test = split_samples(np.arange(len(y)), response, groups, 0.5, np.random.default_rng(0))
    assert len(set(people[train])) == pytest.approx(40, abs=1)
    assert len(set(people[train][y[train] > 2])) == pytest.approx(len(set(people[y > 2])) / 2, abs=0.5)
    assert not set(people[train]) & set(people[test])
    folds = groups.folds(0)
    assert (np.sum(folds, axis=0) == 1).all()
    assert sum(len(set(people[fold])) for fold in folds) == 80


def test_a_forest_s_training_predictions_do_not_see_the_person(monkeypatch):
    monkeypatch.setattr(forest, "N_TREES", 20)
    x, y, people = visits(0)
    noise = y - 2 * x[:, 0]
    rows = np.arange(len(y))
    model = forest.ForestModel(Features.numeric(x, people), Response(noise, 0), rows, rows, 0).fit()
    assert np.corrcoef(model.training_predictions()[:, 0], noise)[0, 1] < 0.3


def test_groups_of_one_row_change_nothing():
    x, y, _ = visits(0)
    selector = ContraSelector(LinearRegression())
    np.testing.assert_array_equal(selector.fit(x, y, np.arange(len(y))).pvalues_, selector.fit(x, y).pvalues_)


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        (lambda people: people % 4, InputError, "4 groups"),
        (lambda people: np.where(people, people, np.nan), InputError, "groups is missing"),
        (lambda people: people[1:], ValueError, "inconsistent numbers"),
    ],
)
def test_unusable_groups_are_refused(change, error, message):
    x, y, people = visits(0)
    with pytest.raises(error, match=message):
        ContraSelector().fit(x, y, change(people))
