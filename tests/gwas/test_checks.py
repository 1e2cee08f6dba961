"""The weight of the neighbours' word, on z-scores drawn from the models that it compares."""

import numpy as np

from contra_cli.gwas.selection.checks import check_contrast

R = 0.7


def trusted_share(error, signal):
    """Of the z-scores past 4, where the prior chance of an error is a half."""
    noise, other = np.random.default_rng(0).normal(size=(2, 40_000))
    z, predicted = error + signal + noise, R * (signal + noise) + np.sqrt(1 - R**2) * other
    odds = [check_contrast(own, theirs, R)[1] for own, theirs in zip(z[z > 4], predicted[z > 4], strict=True)]
    return np.mean(np.array(odds) < np.log(0.05 / 0.95))


def test_a_weak_error_that_noise_lifts_is_seldom_trusted_and_a_signal_mostly_is():
    assert trusted_share(error=3, signal=0) < 0.02
    assert trusted_share(error=0, signal=5) > 0.75
