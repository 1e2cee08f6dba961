"""The rule that combines splits, on Gaussian z-scores, where thousands of null traits are cheap."""

import numpy as np
import pytest
from scipy import special

from contra_cli.gwas.training.screen import Screen, budget_shares
from contra_cli.inference.fdr import harmonic_mean, q_values

TESTS, FOLDS, CIRCLES = 2000, 5, 6


def null_trait_selects(rng, shares):
    z = np.abs(rng.normal(size=TESTS))
    z = z[z > 2.2]
    noise = rng.normal(size=(len(z), CIRCLES, FOLDS))
    test = z[:, None] / FOLDS**0.5 + (noise - noise.mean(axis=2, keepdims=True)).reshape(len(z), -1)
    train = (z[:, None] * FOLDS**0.5 - test) / (FOLDS - 1) ** 0.5
    screen = Screen(TESTS, 1 - 1 / FOLDS).adapted_to(np.zeros(0))
    weights = np.stack(
        [shares(own) for own in (screen.weights(train) * (train > screen.threshold)).T], axis=1
    )
    rows = np.repeat(np.arange(len(z)), FOLDS * CIRCLES)
    p = harmonic_mean(rows, special.ndtr(-test).ravel(), len(z) * weights.ravel(), len(z), FOLDS * CIRCLES)
    return q_values(p).min() <= 0.1


def test_the_reserve_is_needed_and_enough():
    def rate(shares):
        rng = np.random.default_rng(0)
        return np.mean([null_trait_selects(rng, shares) for _ in range(2500)])

    assert rate(lambda weights: weights / max(weights.sum(), 1e-9)) > 0.12
    assert 0.05 < rate(lambda weights: budget_shares(weights, FOLDS * CIRCLES)) < 0.1


def test_one_split_is_weighted_bh():
    p, shares = np.array([0.001, 0.02, 0.5]), budget_shares(np.ones(3), 1)
    combined = harmonic_mean(np.array([4, 7, 9]), p, 10 * shares, 10, 1)
    assert q_values(combined)[[4, 7, 9]] == pytest.approx(q_values(p))


def test_more_signals_lower_the_threshold_and_more_tests_raise_it():
    quiet, busy = (Screen(10**5, 0.8).adapted_to(np.full(k, 8.0)) for k in (0, 50))
    assert busy.threshold < quiet.threshold < Screen(10**6, 0.8).adapted_to(np.zeros(0)).threshold
