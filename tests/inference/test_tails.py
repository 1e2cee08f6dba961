import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binom

from contra_cli.inference.tails import drawn_sums, lower_tail


def enumerate_sums(terms, probabilities):
    rows = np.array(list(itertools.product(range(len(terms)), repeat=terms.shape[1])))
    columns = np.arange(terms.shape[1])
    return terms[rows, columns].sum(axis=1), probabilities[rows, columns].prod(axis=1)


def random_table(rng, n_values, n):
    return rng.normal(size=(n_values, n)), rng.dirichlet(np.full(n_values, 3.0), n).T.copy()


def genotype_table(rng, n, frequency, prevalence):
    sign = np.where(rng.random(n) < prevalence, 1, -1)
    risk = np.log(prevalence / (1 - prevalence)) + 0.7 * rng.normal(size=n)
    copies = np.arange(3.0)[:, None]
    return np.logaddexp(0, -sign * (risk + 0.5 * copies)), np.repeat(binom.pmf(copies, 2, frequency), n, 1)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("level", [0.2, 0.05, 1e-2, 1e-3])
def test_saddlepoint_matches_enumeration(seed, level):
    terms, probabilities = random_table(np.random.default_rng(seed), 3, 10)
    sums, chances = enumerate_sums(terms, probabilities)
    order = np.argsort(sums)
    observed = sums[order][np.searchsorted(chances[order].cumsum(), level)]
    assert lower_tail(terms, probabilities, observed) == pytest.approx(
        chances[sums <= observed].sum(), rel=0.25
    )


@pytest.mark.parametrize(
    ("n", "frequency", "prevalence"),
    [(600, 0.3, 0.3), (1200, 0.01, 0.3), (1200, 0.02, 0.03), (1200, 0.003, 0.3)],
)
def test_saddlepoint_matches_draws_for_common_and_rare_alleles(n, frequency, prevalence):
    rng = np.random.default_rng(0)
    terms, probabilities = genotype_table(rng, n, frequency, prevalence)
    sums = drawn_sums(terms[None], probabilities, 50_000, rng)[0]
    for level in (0.05, 0.01, 0.003):
        assert lower_tail(terms, probabilities, np.quantile(sums, level)) == pytest.approx(level, rel=0.3)


@pytest.mark.parametrize(("n", "errors"), [(12, 0), (12, 1), (12, 3), (40, 10), (40, 20), (2000, 700)])
def test_a_count_of_errors_includes_its_ties(n, errors):
    terms = np.repeat([[0.0], [1.0]], n, axis=1)
    exact = binom.cdf(errors, n, 0.5)
    assert lower_tail(terms, np.full((2, n), 0.5), errors) == pytest.approx(exact, rel=0.05, abs=0)


@pytest.mark.parametrize("frequency", [1e-4, 2e-3, 5e-3, 0.02])
def test_no_carriers_is_as_likely_as_it_is(frequency):
    terms = np.repeat([[0.1], [0.4], [0.9]], 100, axis=1)
    probabilities = np.repeat(binom.pmf(np.arange(3)[:, None], 2, frequency), 100, axis=1)
    assert lower_tail(terms, probabilities, terms[0].sum()) == pytest.approx((1 - frequency) ** 200)


def test_rounding_noise_does_not_break_ties():
    terms = 1 + 1e-15 * np.random.default_rng(0).random((4, 200))
    terms[1:, 0] += 0.3
    assert lower_tail(terms, np.full((4, 200), 0.25), terms[0].sum()) == pytest.approx(0.25)


def test_draws_follow_the_enumerated_law():
    rng = np.random.default_rng(1)
    terms, probabilities = random_table(rng, 4, 5)
    sums, chances = enumerate_sums(terms, probabilities)
    drawn, doubled = drawn_sums(np.array([terms, 2 * terms]), probabilities, 40_000, rng)
    np.testing.assert_allclose(doubled, 2 * drawn)
    for cut in np.quantile(sums, [0.1, 0.5, 0.9]):
        assert (drawn <= cut).mean() == pytest.approx(chances[sums <= cut].sum(), abs=0.01)


@settings(derandomize=True, deadline=None, database=None, max_examples=200)
@given(
    seed=st.integers(0, 2**32),
    n_values=st.integers(2, 6),
    n=st.integers(1, 200),
    concentration=st.sampled_from([0.02, 0.3, 5.0]),
    scale=st.sampled_from([1e-6, 1.0, 1e6]),
)
def test_any_table_gives_a_probability_that_ignores_units(seed, n_values, n, concentration, scale):
    rng = np.random.default_rng(seed)
    terms = rng.standard_t(2, (n_values, n))
    probabilities = rng.dirichlet(np.full(n_values, concentration), n).T.copy()
    observed = terms[rng.integers(n_values, size=n), np.arange(n)].sum()
    p = lower_tail(terms, probabilities, observed)
    assert 0 < p <= 1
    rescaled = lower_tail(scale * terms, probabilities, scale * observed)
    assert np.log(rescaled) == pytest.approx(np.log(p), rel=1e-2, abs=1e-2)
