"""Bit-level kernels against plain numpy."""

from unittest.mock import MagicMock

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from studies import centred, chunk_from, codes_of, random_dosages

from contra_cli.genotypes import calls, ld
from contra_cli.genotypes.chunk import LARGEST_INTEGER, Columns, arrange, restore, sums_of_each
from contra_cli.genotypes.king import MOST_MARKERS, King, sample_planes
from contra_cli.genotypes.twobit import packed
from contra_cli.genotypes.view import chunk_of
from contra_cli.gwas.cohort.hardy_weinberg import departs_from_equilibrium
from contra_cli.gwas.cohort.kinship import THIRD_DEGREE

shapes = given(st.integers(0, 2**32), st.integers(1, 12), st.integers(20, 400))


def example(seed, variants, samples):
    rng = np.random.default_rng(seed)
    dosages = random_dosages(rng, variants, samples)
    return rng, dosages, chunk_from(dosages), np.nanmean(dosages, axis=1)


@shapes
def test_counts(seed, variants, samples):
    rng, dosages, chunk, _ = example(seed, variants, samples)
    mask = rng.random(samples) < 0.7
    expected = [np.bincount(codes, minlength=4) for codes in codes_of(dosages[:, mask])]
    assert (chunk.counts(mask) == expected).all()
    groups = rng.integers(2, size=variants)
    assert (
        chunk.missing_by_sample(groups, 2) == [np.isnan(dosages[groups == k]).sum(axis=0) for k in (0, 1)]
    ).all()
    assert (chunk.hiding(~mask).calls(0) == np.where(mask, codes_of(dosages[0]), calls.MISSING)).all()
    assert not chunk.without_heterozygotes().counts()[:, calls.ONE].any()


@given(st.integers(0, 2**32), st.integers(1, 400), st.sampled_from([0.05, 0.5, 0.99]))
def test_subsets_of_samples(seed, samples, share):
    rng = np.random.default_rng(seed)
    codes, mask = rng.integers(4, size=(3, samples), dtype=np.uint8), rng.random(samples) < share
    mask[rng.integers(samples)] = True
    assert (packed.SampleSubset(mask)(packed.pack(codes)) == packed.pack(codes[:, mask])).all()


@shapes
def test_swapping_alleles_and_dropping_haploid_heterozygotes(seed, variants, samples):
    rng, dosages, chunk, _ = example(seed, variants, samples)
    which, male = rng.random(variants) < 0.5, rng.random(samples) < 0.5
    rows = chunk.hard_calls()
    packed.swap_alleles(packed.words(rows), which)
    packed.drop_heterozygotes(rows, ~which, male)
    dosages[which] = 2 - dosages[which]
    dosages[(dosages == 1) & male & ~which[:, None]] = np.nan
    assert (rows == packed.pack(codes_of(dosages))).all()


@shapes
def test_products(seed, variants, samples):
    rng, dosages, chunk, means = example(seed, variants, samples)
    for columns in (rng.normal(size=(samples, 19)), rng.integers(-127, 128, (samples, 35))):
        np.testing.assert_allclose(
            chunk.centred_sums(Columns(columns), means), centred(dosages) @ columns, atol=1e-3
        )
    weights = rng.normal(size=(variants, 17))
    np.testing.assert_allclose(chunk.combine(means, weights), centred(dosages).T @ weights, atol=1e-4)
    squares = chunk.sums(Columns(np.ones((samples, 1)), squared=1))[0]
    np.testing.assert_allclose(squares[:, 0], np.nansum(dosages**2, axis=1))
    start = rng.normal(size=samples)
    np.testing.assert_allclose(restore(arrange(start), samples), start, rtol=1e-6)
    predictor = chunk.predictor(arrange(start), np.arange(variants), means, weights[:, 0].copy())
    np.testing.assert_allclose(predictor, start + weights[:, 0] @ centred(dosages), atol=1e-4)
    by_sample = chunk.sum_by_sample(calls.DOSAGE, means)
    np.testing.assert_allclose(by_sample, means @ np.nan_to_num(dosages), atol=1e-4)


def test_products_of_more_variants_than_a_tile_and_of_none():
    rng, dosages, chunk, means = example(0, 7000, 70)
    columns = Columns(values := rng.integers(-127, 128, (70, 3)))
    np.testing.assert_allclose(chunk.centred_sums(columns, means), centred(dosages) @ values, atol=1e-3)
    assert chunk.take(np.arange(0)).centred_sums(columns, means[:0]).shape == (0, 3)


def test_integer_products_do_not_overflow():
    chunk = chunk_of(np.repeat([[calls.TWO], [calls.MISSING]], 5000, axis=1))
    weighted, plain = chunk.sums(Columns(np.full((5000, 1), LARGEST_INTEGER)))
    assert weighted.ravel().tolist() == [2 * 5000 * LARGEST_INTEGER, 0]
    assert plain.ravel().tolist() == [5000 * LARGEST_INTEGER, 0]


@shapes
def test_gram_matrix_after_covariates(seed, variants, samples):
    rng, dosages, chunk, means = example(seed, variants, samples)
    x, basis = centred(dosages), np.linalg.qr(rng.normal(size=(samples, 3)))[0]
    rest = x - x @ basis @ basis.T
    np.testing.assert_allclose(chunk.gram(np.arange(variants), means, x @ basis), rest @ rest.T, atol=1e-8)


@given(st.integers(0, 2**32), st.sampled_from([0, 0.005, 0.03, 0.2]), st.booleans())
def test_correlation_is_exact_wherever_calls_are_missing(seed, missing, on_carriers):
    rng = np.random.default_rng(seed)
    dosages = rng.binomial(2, rng.uniform(0.05, 0.95), (2, 1000)).astype(float)
    dosages[1] = np.where(rng.random(1000) < rng.random(), dosages[0], dosages[1])
    for own, other in ((0, 1), (1, 0)):
        oddness = np.abs(dosages[other] - np.nanmean(dosages[other])) if on_carriers else rng.random(1000)
        dosages[own, np.argsort(-oddness)[: int(1000 * missing * rng.random())]] = np.nan
    both = dosages[:, ~np.isnan(dosages).any(axis=0)]
    assume(both.std(axis=1).all())
    r2 = np.corrcoef(both)[0, 1] ** 2
    table = ld.PairTable.of([chunk_from(np.r_[dosages, np.ones((1, 1000))])])
    assert ld.is_correlated(table, 0, 1, r2 - 1e-9) and not ld.is_correlated(table, 0, 1, r2 + 1e-9)


@pytest.mark.parametrize("missing", [0, 0.1])
def test_the_screens_of_kinship_miss_no_first_cousins(missing):
    rng, n, m = np.random.default_rng(0), 75, MOST_MARKERS
    alleles = rng.random((2, m, 2 * n)) < rng.uniform(0.2, 0.5, (m, 1))
    alleles[0, :, n:] = np.where(rng.random((m, n)) < 0.3, alleles[0, :, :n], alleles[0, :, n:])
    dosages = np.where(rng.random((m, 2 * n)) < missing, np.nan, alleles.sum(axis=0))
    markers = MagicMock(n_samples=2 * n, read=lambda rows: chunk_from(dosages[rows]), __len__=lambda _: m)
    found = King(sample_planes(markers, map)).related_pairs(0, 2 * n, THIRD_DEGREE)
    assert found.pairs.tolist() == [[k, n + k] for k in range(n)]
    assert found.kinship.mean() == pytest.approx(0.3 / 4, abs=0.01)


def test_sketch_removes_ancestry():
    rng = np.random.default_rng(0)
    ancestry = rng.integers(2, size=1000)
    dosages = rng.binomial(2, 0.1 + 0.7 * ancestry, (3, 1000)).astype(float)
    dosages[2, :800] = dosages[0, :800]
    sketch, r2 = ld.Sketcher(ancestry[:, None] * 1.0)(chunk_from(dosages)), np.empty(2)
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
    counts = chunk_from(dosages).counts()
    axis = population - population.mean()
    explained = (centred(dosages) @ axis) ** 2 / (axis @ axis)
    assert np.flatnonzero(departs_from_equilibrium(counts, explained)).tolist() == [1]
    assert np.flatnonzero(departs_from_equilibrium(counts, 0 * explained)).tolist() == [0, 1]


@shapes
def test_joined_columns_give_each_its_own_sums_to_the_bit(seed, variants, samples):
    rng, _, chunk, _ = example(seed, variants, samples)
    shared = rng.normal(size=(samples, 5))
    parts = [
        Columns(np.c_[shared, rng.normal(size=(samples, k)), shared[:, 0]], squared=2) for k in (1, 9, 14)
    ]
    assert Columns.joined(parts)[0].width == 5 + 24 + 1
    for joined, part in zip(sums_of_each(chunk, parts), parts, strict=True):
        np.testing.assert_array_equal(joined, chunk.sums(part))
