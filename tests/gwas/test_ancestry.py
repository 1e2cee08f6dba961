"""How many PCs are used, which markers they rest on, and the inflation that they leave."""

import numpy as np
import pandas as pd
import pytest
from studies import BIM_COLUMNS, chunk_from, succeed

from contra_cli.config import Settings
from contra_cli.execution.threads import run_stages, thread_pool
from contra_cli.genotypes.writing import write_bed
from contra_cli.pipeline import stages
from contra_cli.pipeline.loading import load_cohort
from contra_cli.pipeline.store import MemoryStore
from contra_cli.pipeline.study import Study

N = 1200


def demes(rng, count, fst, variants=2000):
    """Dosages with no LD. A sample's deme is its number modulo `count`."""
    common = rng.uniform(0.2, 0.8, (variants, 1))
    own = common + np.sqrt(fst * common * (1 - common)) * rng.normal(size=(variants, count))
    return rng.binomial(2, own.clip(0.01, 0.99)[:, np.arange(N) % count]).astype(float)


def copy_haplotypes(rng, dosages, rows, haplotypes):
    """Ties these variants to a few haplotypes, loosely enough that pruning keeps them."""
    alleles = rng.random((len(dosages[rows]), haplotypes)) < 0.5
    copies = alleles[:, rng.integers(haplotypes, size=(2, N))]
    dosages[rows] = (copies ^ (rng.random(copies.shape) < 0.2)).sum(axis=1)


def write(folder, dosages, chromosomes=10, spacing=100_000):
    prefix = folder / "study"
    write_bed(prefix.with_suffix(".bed"), [chunk_from(dosages)])
    chromosome, place = np.divmod(np.arange(len(dosages)), len(dosages) // chromosomes)
    bim = (12 + chromosome, [f"v{k}" for k in range(len(dosages))], 0, spacing * (1 + place), "A", "C")
    fam = {"FID": range(N), "IID": range(N), "PAT": 0, "MAT": 0, "SEX": 1, "Y": 1 + np.arange(N) // 7 % 2}
    for suffix, columns in (".bim", dict(zip(BIM_COLUMNS, bim, strict=True))), (".fam", fam):
        pd.DataFrame(columns).to_csv(prefix.with_suffix(suffix), sep="\t", header=False, index=False)
    return prefix


def described(prefix, **options):
    study = Study(
        load_cohort(Settings(bfile=str(prefix), threads=1, **options), whole_file=True), MemoryStore()
    )
    with thread_pool(study):
        run_stages(study, stages.stages_for(stages.relationship))
    return study


def count_pcs(study):
    return len(study.get(stages.components).values)


@pytest.mark.parametrize("count", [1, 3, 18])
def test_there_is_a_pc_for_each_deme_but_one(tmp_path, count):
    prefix = write(tmp_path, demes(np.random.default_rng(count), count, fst=0.05))
    assert count_pcs(described(prefix)) == count - 1
    assert count_pcs(described(prefix, pcs=5)) == 5


def test_a_run_needs_no_pcs(tmp_path):
    prefix = write(tmp_path, demes(np.random.default_rng(1), 1, fst=0))
    succeed("run", "--bfile", prefix, "--splits", 1, "--threads", 1, "--out", tmp_path / "o")
    assert "are adjusted for: 0." in (tmp_path / "o.report.html").read_text()


@pytest.mark.parametrize("pcs", [None, 2])
def test_an_inversion_is_kept_out_of_the_pcs_and_kinship(tmp_path, pcs):
    rng = np.random.default_rng(2)
    dosages = demes(rng, 2, fst=0.02)
    copy_haplotypes(rng, dosages, slice(450, 550), haplotypes=2)
    study = described(write(tmp_path, dosages), pcs=pcs)
    left_out = np.setdiff1d(study.get(stages.offered_markers), study.get(stages.markers))
    assert len(left_out) > 80 and left_out.min() >= 450 and left_out.max() < 550
    assert not np.isin(left_out, study.get(stages.kinship_markers).rows).any()
    assert count_pcs(study) == (pcs or 1)
    assert np.isfinite(study.get(stages.projections).deviations).all()


def test_one_chromosome_shows_its_structure_and_not_its_ld(tmp_path, caplog):
    rng = np.random.default_rng(3)
    dosages = demes(rng, 3, fst=0.05, variants=1000)
    for start in range(0, 1000, 50):
        copy_haplotypes(rng, dosages, slice(start, start + 25), haplotypes=3)
    assert count_pcs(described(write(tmp_path, dosages, chromosomes=1))) == 2
    assert "one chromosome" in caplog.text


def test_the_haplotypes_of_one_region_are_neither_ancestry_nor_kinship(tmp_path, caplog):
    rng = np.random.default_rng(4)
    alleles = rng.random((600, 12)) < 0.5
    dosages = alleles[:, rng.integers(12, size=(2, N))].sum(axis=1).astype(float)
    study = described(write(tmp_path, dosages, chromosomes=1, spacing=2000))
    assert count_pcs(study) == 0
    families = study.get(stages.families)
    assert not families.pedigreed and len(families.related) == 0
    assert "--covar" in caplog.text and "--kinship" in caplog.text


def moments_of(study, trait):
    held_out = np.random.default_rng(0).integers(5, size=N) == np.arange(5)[:, None]
    trait = trait - trait.mean()
    relationship = study.get(stages.relationship)
    assert not relationship.families.pedigreed
    return relationship.train_variance(trait * ~held_out), relationship.moments(
        trait * ~held_out, trait * held_out
    )


def test_structure_that_no_pc_takes_is_measured_on_markers(tmp_path):
    rng = np.random.default_rng(5)
    study = described(write(tmp_path, demes(rng, 100, fst=0.04)), pcs=0)
    trait = rng.normal(size=100)[np.arange(N) % 100] + rng.normal(size=N)
    in_training, moments = moments_of(study, trait)
    excess = 11 * 2 * 0.04 * 0.5  # the others of a deme × their relationship × the trait's correlation
    assert in_training.mean() == pytest.approx(1 + 0.8 * excess, abs=0.1)
    assert moments.covariance.mean() == pytest.approx(0.4 * excess, abs=0.05)


def test_polygenic_signal_is_not_taken_for_confounding(tmp_path):
    rng = np.random.default_rng(6)
    dosages = demes(rng, 1, fst=0, variants=4000)
    in_training, moments = moments_of(described(write(tmp_path, dosages)), rng.normal(size=4000) @ dosages)
    assert in_training.max() < 1.01  # The markers' mean squared z-score is 1.24.
    assert moments.covariance.max() < 0.03


def test_a_splits_inflation_ignores_the_other_splits(tmp_path):
    rng = np.random.default_rng(7)
    relationship = described(write(tmp_path, demes(rng, 100, fst=0.04)), pcs=0).get(stages.relationship)
    residuals = rng.normal(size=(3, 100))[:, np.arange(N) % 100] + rng.normal(size=(3, N))
    alone = relationship.train_variance(residuals[:1])[0]
    assert relationship.train_variance(residuals)[0] == pytest.approx(alone, rel=1e-5)
