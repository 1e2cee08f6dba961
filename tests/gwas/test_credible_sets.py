from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

from contra_cli.gwas.joint.credible import Whereabouts, choose_sets, weigh_pairs
from contra_cli.gwas.joint.prior import STRENGTHS, Prior

PRIOR = Prior(rates=np.array([1e-3, 2e-3, 1e-3, 1e-4, 1e-5]), weights=np.array([0.5, 1, 1.5]))


def enumerated(z, ld, likeness, classes):
    """Every variant and pair of variants at every strength, by the density of their z-scores."""

    def log_odds(variants, strengths):
        own = ld[np.ix_(variants, variants)]
        with_effects = own + own @ np.diag(STRENGTHS[strengths]) @ own
        normal = stats.multivariate_normal.logpdf
        prior = PRIOR.rates[strengths] * PRIOR.weights[classes[variants]]
        return normal(z[variants], cov=with_effects) - normal(z[variants], cov=own) + np.log(prior).sum()

    odds = []
    for j in range(len(z)):
        seconds = np.flatnonzero(likeness < likeness[j])
        pairs = [log_odds([j, k], [s, t]) for k, s, t in product(seconds, range(5), range(5))]
        odds.append(special.logsumexp([*(log_odds([j], [s]) for s in range(5)), *pairs]))
    return np.array(odds)


@pytest.mark.parametrize("effects", [(7, 0), (5, 4), (6, -3)])
def test_pairs_agree_with_an_enumeration(effects):
    rng = np.random.default_rng(1)
    ld = np.corrcoef(rng.normal(size=(7, 400)).cumsum(axis=0) + 0.5 * rng.normal(size=(7, 400)))
    z = ld[:, [1, 5]] @ effects + np.linalg.cholesky(ld) @ rng.normal(size=7)
    likeness, classes = ld[np.abs(z).argmax()] ** 2, np.arange(7) % 3
    ours, plain = weigh_pairs(z, ld, likeness, classes, PRIOR), enumerated(z, ld, likeness, classes)
    np.testing.assert_allclose(special.softmax(ours), special.softmax(plain), atol=0.02)
    assert special.logsumexp(ours) == pytest.approx(special.logsumexp(plain), abs=0.3)


def test_a_variant_that_tags_two_causal_ones_does_not_take_all():
    ld = np.array([[1, 0.69, 0.69], [0.69, 1, 0], [0.69, 0, 1]])
    z, classes = ld @ [0, 5, 5], np.ones(3, int)
    assert special.softmax(PRIOR.log_odds(PRIOR.log_factors(z, classes)))[0] > 0.99
    assert special.softmax(weigh_pairs(z, ld, ld[0] ** 2, classes, PRIOR))[0] > 0.9
    stronger = special.softmax(weigh_pairs(3.2 * z, ld, ld[0] ** 2, classes, PRIOR))
    assert stronger[1] == pytest.approx(stronger[2]) and stronger[1] > 0.3


@given(st.integers(0, 10**6), st.integers(0, 12))
def test_sets_are_disjoint_and_expected_to_cover(seed, count):
    rng = np.random.default_rng(seed)
    chances = 1 - rng.random(count) ** 4
    signals = [
        Whereabouts(np.sort(rng.choice(60, 6, replace=False)), chance * rng.dirichlet([0.3] * 6))
        for chance in chances
    ]
    chosen = [(own, mask) for own, mask in zip(signals, choose_sets(signals), strict=True) if mask.any()]
    members = [variant for own, mask in chosen for variant in own.variants[mask]]
    assert len(members) == len(set(members))
    assert sum(own.pips[mask].sum() for own, mask in chosen) >= 0.95 * len(chosen) - 1e-9
    assert all(own.pips[mask].sum() >= 0.95 * own.pips.sum() - 1e-9 for own, mask in chosen)
    assert all(own.pips.sum() >= 2 / 3 for own, _ in chosen)
    assert chosen or chances.max(initial=0) < 0.96
