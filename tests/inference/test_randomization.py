"""The shared test, over a conditional that is exactly right and a model that leans on the feature."""

from dataclasses import dataclass

import numpy as np
import pytest
from scipy.special import expit

from contra_cli.inference.methods import METHODS, Trial, contrarian_mixture
from contra_cli.inference.protocols import Conditional, Law, Splits, draw_rows
from contra_cli.inference.randomization import p_values

N = 400
TRAIN, TEST = np.arange(N // 2), np.arange(N // 2, N)


@dataclass
class KnownConditional(Conditional):
    probabilities: np.ndarray
    column: np.ndarray
    doubt: float = 0.0

    def law(self, samples):
        return Law(np.arange(3.0)[:, None], self.probabilities.take(samples, 1), self.column[samples])

    def bootstrap_bounds(self, samples, rng):
        return np.quantile(np.exp(self.doubt * rng.normal(size=(20, 3, len(samples)))), [0.05, 0.95], axis=0)


@dataclass
class FixedModel:
    response: np.ndarray
    slope: float

    def losses(self, feature, values):
        return np.logaddexp(0, (1 - 2 * self.response[TEST]) * self.slope * (values - 1))

    def errors(self, feature, values, rng):
        return 1.0 * (rng.random(len(TEST)) > np.exp(-self.losses(feature, values)))

    def residuals(self, feature):
        return self.response[TEST] - 0.5

    def refit(self, feature, column):
        return FixedModel(self.response, self.slope / 10)


def make_trial(seed, effect, slope=1.0, doubt=0.0):
    rng = np.random.default_rng(seed)
    probabilities = rng.dirichlet([2, 2, 2], N).T.copy()
    column = draw_rows(probabilities, rng.random(N))
    confounder = probabilities[2] - probabilities[0]
    response = 1.0 * (rng.random(N) < expit(2 * confounder + effect * (column - 1)))
    conditional = KnownConditional(probabilities, column, doubt)
    return Trial(0, FixedModel(response, slope), conditional, response, Splits.one(TRAIN, TEST), rng)


def p_value(trial, *settings):
    return p_values(trial, *settings).item()


@pytest.mark.parametrize("resamples", [None, 99])
@pytest.mark.parametrize("method", METHODS)
def test_null_p_values_are_uniform_despite_confounding(method, resamples):
    p = np.array([p_value(make_trial(seed, 0), METHODS[method], resamples) for seed in range(400)])
    assert 0.05 < (p <= 0.1).mean() < 0.14
    assert 0.4 < (p <= 0.5).mean() < 0.57


@pytest.mark.parametrize("method", METHODS)
def test_an_effect_is_found_and_draws_have_a_floor(method):
    assert p_value(make_trial(0, 3.0), METHODS[method]) < 2e-3
    assert p_value(make_trial(0, 3.0), METHODS[method], 99) == 0.01


@pytest.mark.parametrize("method", ["corr-crt", "dcrt"])
def test_two_sided_methods_find_a_negative_effect(method):
    assert p_value(make_trial(0, -6.0), METHODS[method]) < 0.01


@pytest.mark.parametrize("resamples", [None, 99])
@pytest.mark.parametrize("method", ["contra", "ll-hrt", "01-hrt", "calibrated-hrt"])
def test_an_unused_feature_gets_one(method, resamples):
    assert p_value(make_trial(0, 3.0, slope=0.0), METHODS[method], resamples) == 1


def test_doubt_about_the_conditional_raises_the_calibrated_p_value():
    sure, unsure = (p_value(make_trial(3, 0.3, doubt=doubt), METHODS["calibrated-hrt"]) for doubt in (0, 0.3))
    assert unsure > 1.3 * sure


def test_the_contrarian_statistic_is_the_loss_of_an_even_mixture():
    trial = make_trial(0, 1.0)
    null_losses = trial.model.refit(0, None).losses(0, trial.law.values)
    expected = -np.log(np.exp(-trial.losses) / 2 + np.exp(-null_losses) / 2)
    np.testing.assert_allclose(contrarian_mixture(trial), expected)
