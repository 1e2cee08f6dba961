import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from studies import chunk_from

from contra_cli.genotypes.ld import Sketcher
from contra_cli.gwas.cohort.families import family_labels
from contra_cli.gwas.hypotheses.blocks import find_blocks
from contra_cli.gwas.splits import held_out_samples
from contra_cli.observations import RelatedPairs


def starts_of(dosages, positions, merge=True):
    sketch = Sketcher(np.zeros((dosages.shape[1], 0)))(chunk_from(dosages))
    return find_blocks(sketch, positions, merge=merge)[0].tolist()


def haplotype_blocks(rng, n_blocks, size):
    """Noisy copies of one genotype for each block."""
    shared = np.repeat(rng.binomial(2, 0.4, (n_blocks, 2000)), size, axis=0)
    return np.where(rng.random(shared.shape) < 0.15, rng.binomial(2, 0.4, shared.shape), shared).astype(float)


def test_cuts_fall_between_ld_blocks_at_any_density():
    dosages = haplotype_blocks(np.random.default_rng(0), 6, 40)
    assert starts_of(dosages, 10_000 * np.arange(240)) == list(range(0, 240, 40))
    assert starts_of(np.repeat(dosages, 10, axis=0), 1000 * np.arange(2400)) == list(range(0, 2400, 400))


def test_long_range_ld_stays_in_one_block_only_for_contra_alone():
    dosages = haplotype_blocks(np.random.default_rng(0), 2, 100)
    assert starts_of(dosages, 500_000 * np.arange(200)) == [0, 100]
    assert len(starts_of(dosages, 500_000 * np.arange(200), merge=False)) > 4


def test_unlinked_variants_are_their_own_blocks():
    assert starts_of(haplotype_blocks(np.random.default_rng(0), 300, 1), 5000 * np.arange(300)) == list(
        range(300)
    )


@given(st.integers(0, 2**32))
def test_a_circle_of_splits_tests_everyone_once_and_keeps_families_whole(seed):
    rng = np.random.default_rng(seed)
    y, families = (
        np.where(rng.random(2000) < 0.1, np.nan, rng.random(2000) < 0.1),
        rng.integers(1500, size=2000),
    )
    masks = np.array([held_out_samples(y, families, 0.8, seed, split) for split in range(5)])
    assert (masks.sum(axis=0) == ~np.isnan(y)).all()
    for mask in masks:
        assert not set(families[mask]) & set(families[~mask & ~np.isnan(y)])
        assert abs(y[mask].sum() - np.nansum(y) / 5) < 12


def test_large_families_are_cut_at_their_weakest_link():
    related = RelatedPairs(np.array([[0, 1], [1, 2], [2, 3]]), np.array([0.25, 0.06, 0.25]))
    assert family_labels(5, related, 5).tolist() == [0, 0, 0, 0, 1]
    assert family_labels(5, related, 3).tolist() == [0, 0, 1, 1, 2]


def test_few_controls_are_balanced_and_a_lone_family_is_split():
    y = 1.0 * (np.arange(400) >= 15)
    for families in (np.arange(400), np.zeros(400, int)):
        assert [(y[held_out_samples(y, families, 0.8, 1, split)] == 0).sum() for split in range(5)] == [3] * 5
