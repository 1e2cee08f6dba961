"""Planted confounding follows the genotypes and the real traits, not what the analysis has found."""

import numpy as np
import pandas as pd
import pytest
from studies import chunk_from, read_tsv, succeed

from contra_cli.commands import planting
from contra_cli.commands.calibrate import plant_like
from contra_cli.config import Settings
from contra_cli.execution.threads import run_stages, thread_pool
from contra_cli.genotypes.writing import write_bed
from contra_cli.gwas.cohort import relationship
from contra_cli.observations import Trait
from contra_cli.outputs.plink_files import write_columns
from contra_cli.pipeline import stages
from contra_cli.pipeline.loading import load_cohort
from contra_cli.pipeline.store import MemoryStore
from contra_cli.pipeline.study import Study
from contra_cli.simulation.clusters import NO_CLUSTER, _Relationships
from contra_cli.simulation.traits import TraitDesign

PEOPLE, VARIANTS = 800, 2000
IDS = range(1, PEOPLE + 1)
DEME = np.arange(PEOPLE) % 20


def write_demes(prefix, deme, fst=0.03):
    """Independent variants, with 1% of calls missing."""
    rng = np.random.default_rng(5)
    ancestral = rng.uniform(0.2, 0.8, (VARIANTS, 1))
    drift = rng.normal(size=(VARIANTS, deme.max() + 1)) * np.sqrt(fst * ancestral * (1 - ancestral))
    dosages = rng.binomial(2, (ancestral + drift).clip(0, 1)[:, deme]).astype(float)
    dosages[rng.random(dosages.shape) < 0.01] = np.nan
    write_bed(prefix.with_suffix(".bed"), [chunk_from(dosages)])
    rows = np.arange(VARIANTS)
    columns = [1 + rows // 200, rows, 0 * rows, 10**6 * (1 + rows % 200), "A" * VARIANTS, "G" * VARIANTS]
    write_columns(prefix.with_suffix(".bim"), columns)
    write_columns(prefix.with_suffix(".fam"), [IDS, IDS, *[[0] * PEOPLE] * 3, [-9] * PEOPLE])


def prepared(prefix, **options):
    study = Study(load_cohort(Settings(bfile=str(prefix), **options)), MemoryStore())
    with thread_pool(study):
        run_stages(study, stages.stages_for(*planting.NEEDS, stages.loci))
    return study


def share_between(values, groups):
    return pd.Series(values).groupby(groups).transform("mean").var() / np.var(values)


def test_products_are_those_of_the_plain_matrix(tmp_path):
    write_demes(tmp_path / "s", DEME)
    study = prepared(tmp_path / "s", pcs=3)
    passed, design, markers = study.get(stages.passed), study.get(stages.design), np.arange(300)
    calls = passed.genotypes.read(markers).calls(markers)
    x = np.nan_to_num(np.array([2, np.nan, 1, 0])[calls] - passed.means[markers, None])
    x -= x @ design.basis.T @ design.basis
    x /= x.std(axis=1, keepdims=True)
    matrix = x.T @ x / len(x)
    np.fill_diagonal(matrix, 0)
    members = DEME[:, None] == np.arange(5)
    fast = _Relationships(passed, design, study.get(stages.projections), markers, map)
    np.testing.assert_allclose(fast.times(members), matrix @ members, atol=0.01)


@pytest.mark.parametrize("pcs", [0, 3])
def test_clusters_are_the_demes_that_the_pcs_miss(tmp_path, pcs):
    write_demes(tmp_path / "s", DEME)
    fine = planting.clusters_of(prepared(tmp_path / "s", pcs=pcs))[1]
    table = pd.crosstab(fine, DEME).drop(index=NO_CLUSTER, errors="ignore")
    assert table.max(axis=1).sum() > 0.85 * PEOPLE and len(table) < 30


@pytest.mark.parametrize(("deme", "pcs"), [(0 * DEME, 0), (DEME % 2, 1)])
def test_no_cluster_is_cut_from_noise(tmp_path, deme, pcs):
    write_demes(tmp_path / "s", deme)
    assert (planting.clusters_of(prepared(tmp_path / "s", pcs=pcs)) == NO_CLUSTER).all()


def test_simulated_traits_differ_between_demes_on_any_threads(tmp_path):
    write_demes(tmp_path / "s", DEME)
    for threads in (1, 2):
        settings = Settings(bfile=tmp_path / "s", pcs=0, threads=threads, out=tmp_path / f"p{threads}")
        planting.plant(settings, TraitDesign(traits=0, nulls=5, cases=None))
    assert (tmp_path / "p1.pheno").read_bytes() == (tmp_path / "p2.pheno").read_bytes()
    traits = read_tsv(tmp_path / "p1.pheno").filter(like="NULL")
    assert np.mean([share_between(values, DEME) for _, values in traits.items()]) > 0.12


@pytest.mark.parametrize("pcs", [0, 1])
def test_planted_traits_imitate_each_real_one_in_turn(tmp_path, pcs):
    minority, smoker = DEME < 5, np.arange(PEOPLE) // 20 % 2
    write_demes(tmp_path / "s", minority.astype(int))
    write_columns(tmp_path / "s.covar", [IDS, IDS, smoker], ["FID", "IID", "smoker"])
    rng = np.random.default_rng(2)
    risk = 1 / (1 + np.exp(3 - 2.5 * minority - 1.5 * smoker))
    models = [
        Trait("height", np.where(minority, rng.normal(size=PEOPLE), np.nan), binary=False),
        Trait("too few", np.where(np.arange(PEOPLE) < 5, 1.0, np.nan), binary=False),
        Trait("disease", 1.0 * (rng.random(PEOPLE) < risk), binary=True),
    ]
    study = prepared(tmp_path / "s", pcs=pcs, covar=str(tmp_path / "s.covar"))
    traits, truth = plant_like(study, models, {"traits": 2, "nulls": 40})
    assert [trait.binary for trait in traits] == [False, True] * 21 and set(truth["TRAIT"]) == {"T1", "T2"}
    assert all((np.isnan(trait.values) == ~minority).all() for trait in traits[::2])
    planted = np.mean([trait.values for trait in traits[1::2]], axis=0)
    for group in (minority, ~minority, smoker == 1, smoker == 0):
        assert planted[group].mean() == pytest.approx(models[2].values[group].mean(), abs=0.12)


def test_calibrate_warns_where_structure_is_not_allowed_for(tmp_path, monkeypatch):
    for name in ("_MATERIAL", "_MATERIAL_IN_TRAINING"):
        monkeypatch.setattr(relationship, name, np.inf)
    write_demes(tmp_path / "s", DEME)
    options = [
        "--traits",
        0,
        "--nulls",
        8,
        "--quantitative",
        "--pcs",
        0,
        "--splits",
        5,
        "--method",
        "corr-crt",
    ]
    result = succeed("calibrate", "--bfile", tmp_path / "s", *options, "--out", tmp_path / "c")
    assert "The FDR is not held: on null traits" in result.stderr
