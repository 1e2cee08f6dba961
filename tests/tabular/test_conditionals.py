import numpy as np
import pytest
from scipy.special import expit

from contra_cli.tabular.conditionals import conditional as conditional_module
from contra_cli.tabular.conditionals.categorical import CategoricalConditional
from contra_cli.tabular.conditionals.gaussian import GaussianConditional
from contra_cli.tabular.conditionals.histogram import HistogramConditional
from contra_cli.tabular.conditionals.residual import ResidualConditional
from contra_cli.tabular.dataset import Features

N = 1500
TRAIN, TEST = np.arange(1000), np.arange(1000, N)
RNG = np.random.default_rng(0)
OTHERS, NOISE = RNG.normal(size=(N, 8)), RNG.normal(size=N)
A, B = OTHERS[:, 0], OTHERS[:, 1]


def fit(conditional, column):
    return conditional(Features.numeric(np.column_stack([column, OTHERS])), 0, TRAIN, 0)


def test_gaussian_recovers_the_true_conditional():
    fitted = fit(GaussianConditional, 100 + 3 * A - B + 0.5 * NOISE)
    assert fitted.deviation == pytest.approx(0.5, rel=0.05)
    np.testing.assert_allclose(fitted.means, 100 + 3 * A - B, atol=0.2)


def test_histogram_draws_bin_medians_that_follow_the_other_features():
    column = A + 0.5 * NOISE
    law = fit(HistogramConditional, column).law(TEST)
    draws = law.draw(np.random.default_rng(0))
    assert len(np.unique(draws)) == 20
    np.testing.assert_array_equal(law.pick(law.values, law.observed), column[TEST])
    assert np.corrcoef(draws, A[TEST])[0, 1] > 0.75


@pytest.mark.parametrize("mean", [A + B, A**2, np.sign(A), A * B, np.sin(2 * A)])
def test_residual_conditional_finds_the_shape(mean):
    law = fit(ResidualConditional, mean + 0.5 * NOISE).law(TEST)
    assert np.abs(law.expect(law.values) - mean[TEST]).mean() < 0.12


def test_residual_conditional_follows_the_spread():
    law = fit(ResidualConditional, np.abs(A) * NOISE).law(TEST)
    assert np.corrcoef(law.values.std(axis=0), np.abs(A[TEST]))[0, 1] > 0.9


def test_residual_conditional_keeps_zeros_and_skew():
    column = np.exp(A + NOISE) * (A + NOISE > 0)
    draws = fit(ResidualConditional, column).law(TEST).values[1:]
    assert np.isin(draws, column).all()
    assert (draws == 0).mean() == pytest.approx((column[TEST] == 0).mean(), abs=0.04)


def test_categorical_recovers_a_curved_probability():
    chance = expit(2 * A**2 - 2)
    law = fit(CategoricalConditional, 5.0 * (np.random.default_rng(1).random(N) < chance)).law(TEST)
    assert law.values.ravel().tolist() == [0, 5]
    assert np.abs(law.probabilities[1] - chance[TEST]).mean() < 0.05


@pytest.mark.parametrize(
    "conditional", [GaussianConditional, HistogramConditional, ResidualConditional, CategoricalConditional]
)
def test_bootstrap_ratios_scatter_around_one(conditional, monkeypatch):
    monkeypatch.setattr(conditional_module, "BOOTSTRAPS", 4)
    fitted = fit(conditional, (A + NOISE).round())
    law = fitted.law(TEST)
    ratios = fitted.bootstrap_ratios(TEST, np.random.default_rng(0))
    assert ratios.shape == (4, *law.probabilities.shape)
    observed = np.log([law.pick(ratio, law.observed) for ratio in ratios])
    assert abs(observed.mean()) < 0.1
    assert observed.std() > 0.005
    np.testing.assert_array_equal(fitted.law(TEST).probabilities, law.probabilities)
