"""Sex and ploidy from the calls, whatever the labels say."""

import itertools

import numpy as np
import pytest
from studies import chunk_from

from contra_cli.genotypes.view import Genotypes
from contra_cli.gwas.cohort.ploidy import find_ploidy

N, SIZE, CHROMOSOMES = 300, 400, 6
LAST = np.arange(SIZE * CHROMOSOMES) >= SIZE * (CHROMOSOMES - 1)
NOWHERE = np.zeros_like(LAST)
RECORDS = {
    "right": lambda male: 2 - male,
    "swapped": lambda male: 1 + male,
    "0/1": lambda male: 1 * male,
    "all female": lambda male: np.full(len(male), 2),
    "all male": lambda male: np.full(len(male), 1),
    "unknown": lambda male: np.full(len(male), 0),
    "a few wrong": lambda male: 2 - (male ^ (np.arange(len(male)) < 9)),
}


class InMemory:
    def __init__(self, dosages):
        self.rows = chunk_from(dosages).hard_calls()

    def read(self, indices):
        return self.rows[indices]


def ploidy_of(dosages, recorded, named_x=NOWHERE, sequences=None):
    untouched = np.zeros(len(dosages), bool)
    everyone, variants = np.ones(dosages.shape[1], bool), np.arange(len(dosages))
    genotypes = Genotypes(
        InMemory(dosages), everyone, recorded.astype(np.int8), variants, untouched, untouched
    )
    return find_ploidy(genotypes, variants // SIZE if sequences is None else sequences, named_x, map)


def outbred(rng, n=N):
    return rng.binomial(2, rng.uniform(0.02, 0.5, (len(LAST), 1)), (len(LAST), n)).astype(float)


def with_one_copy(dosages, variants, samples, rng, miscalled=0.02):
    lone = np.outer(variants, samples) & (dosages == 1) & (rng.random(dosages.shape) > miscalled)
    dosages = np.where(lone, 2 * rng.integers(2, size=dosages.shape), dosages)
    return np.where(rng.random(dosages.shape) < 0.02, np.nan, dosages)


@pytest.mark.parametrize("record", RECORDS)
@pytest.mark.parametrize(
    ("male_share", "named", "diploid"),
    [*itertools.product([0.05, 0.5, 0.95], [True, False], [0, 20]), (0.5, True, 180), (0.95, True, 180)],
)
def test_sex_and_ploidy_follow_the_calls(record, male_share, named, diploid):
    rng = np.random.default_rng(0)
    male, haploid = rng.random(N) < male_share, LAST & (np.cumsum(LAST) > diploid)
    found = ploidy_of(with_one_copy(outbred(rng), haploid, male, rng), RECORDS[record](male), LAST & named)
    assert (found.sex == 2 - male).all() and (found.sex_linked == LAST).all()
    assert (found.haploid != haploid).sum() <= 2


@pytest.mark.parametrize("record", RECORDS)
def test_sex_linked_scaffolds_of_a_few_variants(record):
    rng = np.random.default_rng(0)
    sequences = np.arange(len(LAST)) // 8
    male, haploid = rng.random(N) < 0.5, sequences % 10 == 3
    found = ploidy_of(
        with_one_copy(outbred(rng), haploid, male, rng), RECORDS[record](male), NOWHERE, sequences
    )
    assert (found.sex == 2 - male).all() and (found.haploid == haploid).all()


@pytest.mark.parametrize("record", RECORDS)
@pytest.mark.parametrize("rows", [LAST, np.arange(len(LAST)) < len(LAST) - SIZE + 60])
def test_an_unnamed_sex_chromosome_that_is_alone_or_short(record, rows):
    rng = np.random.default_rng(0)
    male = rng.random(N) < 0.5
    dosages = with_one_copy(outbred(rng), LAST, male, rng)[rows]
    found = ploidy_of(dosages, RECORDS[record](male), NOWHERE[rows])
    assert (found.sex == 2 - male).mean() > 0.98 and (found.haploid == LAST[rows]).all()


@pytest.mark.parametrize("design", ["outbred", "inbred", "inbred, with miscalls", "F2", "backcross"])
def test_no_lone_autosome_or_small_scaffold_passes_for_a_sex_chromosome(design):
    dosages, recorded = WITHOUT_SEX_CHROMOSOMES[design](np.random.default_rng(0)), 1 + np.arange(N) % 2
    assert not ploidy_of(dosages[LAST], recorded, NOWHERE[LAST]).sex_linked.any()
    assert not ploidy_of(dosages, recorded, NOWHERE, np.arange(len(LAST)) // 8).sex_linked.any()


def test_a_cohort_of_one_sex_under_the_others_code():
    rng, everyone = np.random.default_rng(0), np.ones(N, bool)
    males = ploidy_of(with_one_copy(outbred(rng), LAST, everyone, rng), np.full(N, 2), LAST)
    assert (males.sex == 1).all() and (males.haploid == LAST).all()
    assert not ploidy_of(outbred(rng), np.full(N, 1), LAST).haploid.any()


def test_one_miscalled_variant_makes_no_diploid_region():
    rng = np.random.default_rng(0)
    male = rng.random(N) < 0.5
    dosages = with_one_copy(outbred(rng), LAST, male, rng)
    dosages[-200] = 1
    assert (ploidy_of(dosages, 2 - male, LAST).haploid == LAST).all()


def gametes(rng, morgans):
    crossovers = rng.random((CHROMOSOMES, SIZE, N)) < morgans / SIZE
    return ((crossovers.cumsum(axis=1) + rng.integers(2, size=(CHROMOSOMES, 1, N))) % 2).reshape(-1, N)


def partly_selfed(rng):
    homozygous = (rng.random((CHROMOSOMES, N)) < 0.6).repeat(SIZE, axis=0)
    dosages = outbred(rng)
    return np.where(homozygous & (dosages == 1), 2 * rng.integers(2, size=dosages.shape), dosages)


WITHOUT_SEX_CHROMOSOMES = {
    "outbred": outbred,
    "inbred": lambda rng: with_one_copy(outbred(rng), ~NOWHERE, np.ones(N, bool), rng, miscalled=0),
    "inbred, with miscalls": lambda rng: with_one_copy(outbred(rng), ~NOWHERE, np.ones(N, bool), rng, 0.08),
    "inbred males": lambda rng: with_one_copy(outbred(rng), ~NOWHERE, np.arange(N) % 2 == 0, rng),
    "F2": lambda rng: gametes(rng, 0.2) + gametes(rng, 0.2),
    "backcross": lambda rng: gametes(rng, 0.2),
    "partly selfed": partly_selfed,
}


@pytest.mark.parametrize("design", WITHOUT_SEX_CHROMOSOMES)
@pytest.mark.parametrize("n", [30, N])
def test_no_autosome_passes_for_a_sex_chromosome(design, n):
    recorded = 1 + np.arange(n) % 2
    for seed in range(5):
        found = ploidy_of(WITHOUT_SEX_CHROMOSOMES[design](np.random.default_rng(seed))[:, :n], recorded)
        assert not found.sex_linked.any() and (found.sex == recorded).all()


def test_inbred_lines_keep_their_recorded_sex():
    recorded = 1 + np.arange(N) % 2
    found = ploidy_of(WITHOUT_SEX_CHROMOSOMES["inbred"](np.random.default_rng(0)), recorded, LAST)
    assert (found.sex == recorded).all() and (found.haploid == LAST).all()


def test_females_homozygous_along_x_stay_female():
    rng = np.random.default_rng(0)
    male, dosages = rng.random(N) < 0.5, outbred(rng)
    shared = np.arange(SIZE)[:, None] < rng.uniform(-1, 1.2, (CHROMOSOMES, 1, N)) * SIZE
    alike = shared.reshape(-1, N) & (dosages == 1)
    dosages[alike] = 2 * rng.integers(2, size=alike.sum())
    found = ploidy_of(with_one_copy(dosages, LAST, male, rng), 2 - male, LAST)
    assert (found.sex == 2 - male).all()
