"""Bit-level kernels against plain numpy."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from studies import centred, codes_of, random_dosages

from contra_cli.genetics import ld, packed
from contra_cli.genetics.dosages import Dosages
from contra_cli.genetics.hardy_weinberg import departs_from_equilibrium
from contra_cli.genetics.lanes import add_variant, from_lanes, to_lanes
from contra_cli.genetics.products import LARGEST_INTEGER, Columns, combine_variants

shapes = given(st.integers(0, 2**32), st.integers(1, 12), st.integers(20, 400))


def example(seed, variants, samples):
    rng = np.random.default_rng(seed)
    dosages = random_dosages(rng, variants, samples)
    return rng, dosages, packed.pack(codes_of(dosages)), np.nanmean(dosages, axis=1)


@shapes
def test_counts(seed, variants, samples):
    rng, dosages, rows, _ = example(seed, variants, samples)
    mask = rng.random(samples) < 0.7
    expected = [np.bincount(codes, minlength=4) for codes in codes_of(dosages[:, mask])]
    assert (packed.count_codes(rows, mask) == expected).all()
    assert (packed.count_missing_by_sample(rows, samples) == np.isnan(dosages).sum(axis=0)).all()


@given(st.integers(0, 2**32), st.integers(1, 400), st.sampled_from([0.05, 0.5, 0.99]))
def test_subsets_of_samples(seed, samples, share):
    rng = np.random.default_rng(seed)
    codes, mask = rng.integers(4, size=(3, samples), dtype=np.uint8), rng.random(samples) < share
    mask[rng.integers(samples)] = True
    assert (packed.SampleSubset(mask)(packed.pack(codes)) == packed.pack(codes[:, mask])).all()


@shapes
def test_swapping_alleles_and_dropping_haploid_heterozygotes(seed, variants, samples):
    rng, dosages, rows, _ = example(seed, variants, samples)
    which, male = rng.random(variants) < 0.5, rng.random(samples) < 0.5
    packed.swap_alleles(packed.words(rows), which)
    packed.drop_heterozygotes(rows, ~which, male)
    dosages[which] = 2 - dosages[which]
    dosages[(dosages == 1) & male & ~which[:, None]] = np.nan
    assert (rows == packed.pack(codes_of(dosages))).all()


@shapes
def test_products(seed, variants, samples):
    rng, dosages, rows, means = example(seed, variants, samples)
    for columns in (rng.normal(size=(samples, 19)), rng.integers(-127, 128, (samples, 35))):
        np.testing.assert_allclose(
            Columns(columns).centred_sums(Dosages.of(rows), means), centred(dosages) @ columns, atol=1e-3
        )
    weights = rng.normal(size=(variants, 17))
    np.testing.assert_allclose(
        combine_variants(Dosages.of(rows), means, weights, samples), centred(dosages).T @ weights, atol=1e-4
    )
    squares = Columns(np.ones((samples, 1)), squared=1).sums(Dosages.of(rows))[0]
    np.testing.assert_allclose(squares[:, 0], np.nansum(dosages**2, axis=1))
    lanes = to_lanes(np.zeros(samples))
    for row, levels, weight in zip(rows, packed.centred_levels(means), weights[:, 0], strict=True):
        add_variant(row, levels.astype(np.float32), weight, lanes)
    np.testing.assert_allclose(from_lanes(lanes, samples), weights[:, 0] @ centred(dosages), atol=1e-4)


def test_products_of_more_variants_than_a_tile_and_of_none():
    rng, dosages, rows, means = example(0, 7000, 70)
    columns = Columns(values := rng.integers(-127, 128, (70, 3)))
    np.testing.assert_allclose(
        columns.centred_sums(Dosages.of(rows), means), centred(dosages) @ values, atol=1e-3
    )
    assert columns.centred_sums(Dosages.of(rows[:0]), means[:0]).shape == (0, 3)


def test_integer_products_do_not_overflow():
    rows = packed.pack(np.repeat([[packed.TWO], [packed.MISSING]], 5000, axis=1))
    weighted, plain = Columns(np.full((5000, 1), LARGEST_INTEGER)).sums(Dosages.of(rows))
    assert weighted.ravel().tolist() == [2 * 5000 * LARGEST_INTEGER, 0]
    assert plain.ravel().tolist() == [5000 * LARGEST_INTEGER, 0]


@shapes
def test_gram_matrix_after_covariates(seed, variants, samples):
    rng, dosages, rows, means = example(seed, variants, samples)
    x, basis = centred(dosages), np.linalg.qr(rng.normal(size=(samples, 3)))[0]
    rest = x - x @ basis @ basis.T
    np.testing.assert_allclose(
        ld.residual_gram(packed.words(rows), means, x @ basis, np.arange(variants)), rest @ rest.T, atol=1e-8
    )


def test_sketch_removes_ancestry():
    rng = np.random.default_rng(0)
    ancestry = rng.integers(2, size=1000)
    dosages = rng.binomial(2, 0.1 + 0.7 * ancestry, (3, 1000)).astype(float)
    dosages[2, :800] = dosages[0, :800]
    sketch, r2 = ld.Sketcher(ancestry[:, None] * 1.0)(packed.pack(codes_of(dosages))), np.empty(2)
    ld.sketch_r2(sketch, 0, np.array([1, 2]), r2)
    within = dosages - np.where(
        ancestry, *(dosages[:, ancestry == k].mean(axis=1, keepdims=True) for k in (1, 0))
    )
    np.testing.assert_allclose(r2, np.corrcoef(within)[0, 1:] ** 2, atol=1e-3)


def test_equilibrium_allows_for_ancestry_but_not_for_lost_heterozygotes():
    rng = np.random.default_rng(0)
    population = rng.integers(2, size=5000)
    frequencies = np.full((200, 2), 0.4)
    frequencies[0] = 0.1, 0.8
    dosages = rng.binomial(2, frequencies[:, population]).astype(float)
    dosages[1, (dosages[1] == 1) & (rng.random(5000) < 0.3)] = 0
    counts = packed.count_codes(packed.pack(codes_of(dosages)), np.ones(5000, bool))
    axis = population - population.mean()
    explained = (centred(dosages) @ axis) ** 2 / (axis @ axis)
    assert np.flatnonzero(departs_from_equilibrium(counts, explained)).tolist() == [1]
    assert np.flatnonzero(departs_from_equilibrium(counts, 0 * explained)).tolist() == [0, 1]
