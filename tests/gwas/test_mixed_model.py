"""The relationship matrix, the scan and the null of the joint test, each against plain arithmetic."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special
from studies import finished_study
from twin import simulated

from contra_cli import run_gwas
from contra_cli.genotypes import calls
from contra_cli.genotypes.view import chunk_of
from contra_cli.gwas.glm import Family
from contra_cli.gwas.joint import random_effect
from contra_cli.gwas.joint.eigen import decompose
from contra_cli.gwas.joint.mixed import Regression
from contra_cli.gwas.joint.prior import Prior, frequency_classes
from contra_cli.gwas.joint.random_effect import Groups, Kin, Spectrum
from contra_cli.gwas.joint.scan import Scan
from contra_cli.pipeline import stages


@given(st.integers(0, 2**32 - 1), st.floats(0.2, 1), st.sampled_from([0, 0.5]))
def test_a_spectrum_is_that_of_the_matrix_among_the_samples(seed, share_known, family_share):
    rng, n = np.random.default_rng(seed), 40
    order, labels, dense, groups = rng.permutation(n), rng.integers(6, size=n), np.eye(n), []
    for members in (order[:12].reshape(4, 3), order[12:32].reshape(2, 10)):
        roots = rng.normal(size=(*members.shape, 12)).astype(np.float32)
        groups.append(Groups(members, roots @ roots.swapaxes(1, 2) / 12))
        for own, matrix in zip(members, groups[-1].matrices, strict=True):
            homes = labels[own, None] == labels[own]
            dense[np.ix_(own, own)] = (1 - family_share) * matrix + family_share * homes
    known = rng.random(n) < share_known
    dense = np.where(np.outer(known, known), dense, np.eye(n))
    alone = (dense != 0).sum(axis=1) == 1
    dense[alone, alone] = 1
    spectrum = Spectrum(Kin(groups, measured=True, families=labels), known, family_share)
    rebuilt = spectrum.rotate(spectrum.rotate(np.eye(n)) * spectrum.values, back=True)
    np.testing.assert_allclose(rebuilt, dense, atol=1e-4)


@given(st.integers(0, 2**32 - 1), st.integers(60, 150), st.integers(5, 200))
def test_eigenvalues_are_numpys_and_their_vectors_rebuild_the_matrix(seed, n, rank):
    roots = np.random.default_rng(seed).normal(size=(n, rank)).astype(np.float32)
    matrix = roots @ roots.T / rank
    (values,), (vectors,) = decompose(matrix[None].copy())
    np.testing.assert_allclose(values, np.linalg.eigvalsh(matrix), atol=1e-4)
    np.testing.assert_allclose(vectors * values @ vectors.T, matrix, atol=1e-4)
    np.testing.assert_allclose(vectors.T @ vectors, np.eye(n), atol=1e-4)


def test_a_pedigree_too_large_for_one_block_is_divided_between_families(tmp_path, monkeypatch):
    study = simulated.pedigree(seed=5)
    monkeypatch.setattr(random_effect, "MOST_ENTRIES", 800 * 250)
    run = finished_study(tmp_path / "s", **study.write(tmp_path / "s"), splits=2)
    members = [groups.members[0] for groups in run.get(stages.kin).groups]
    assert sorted(np.concatenate(members)) == list(range(800)) and max(map(len, members)) <= 250
    assert sum(len(set(study.households[own])) for own in members) == len(set(study.households))
    assert (run.get(stages.joint, 0).signals.p < 1e-5).sum() == 4


class Unrelated(list):
    n_samples = 0


def scan_of(y, codes, rng):
    everyone = np.ones(len(y), bool)
    design = np.stack([np.ones(len(y)), rng.normal(size=len(y))]).astype(np.float32)
    spectrum = Spectrum(Kin([], measured=False, families=np.arange(len(y))), everyone, 0)
    scan = Scan(Regression(Family(True), y, everyone, design, spectrum), y, Unrelated())
    return scan.effects(chunk := chunk_of(codes), chunk.counts(), calls.mean_dosage(chunk.counts()))


def test_with_few_cases_the_scan_is_calibrated_and_its_columns_agree():
    rng, n, m = np.random.default_rng(0), 4000, 20_000
    y, carries = 1.0 * (np.arange(n) < 40), rng.random((m, n), np.float32) < 0.03
    carries[0, :25] = True
    result = scan_of(y, np.where(carries, np.uint8(calls.ONE), np.uint8(calls.ZERO)), rng)
    assert (2 * special.ndtr(-np.abs(result.z)) < 1e-3).sum() > 60  # the plain score test, where 20 are due
    assert (result.p < 1e-3).sum() < 35
    np.testing.assert_allclose(2 * special.ndtr(-np.abs(result.beta / result.se)), result.p, rtol=1e-6)
    odds = [y[side].mean() / (1 - y[side].mean()) for side in (carries[0], ~carries[0])]
    assert result.beta[0] == pytest.approx(np.log(odds[0] / odds[1]), rel=0.02)


@pytest.mark.parametrize("households", [{8: 100}, {4: 275}, {14: 80}])
def test_intervals_cover_in_families(tmp_path, households):
    rng = np.random.default_rng(1)
    study = simulated.people(rng, households, n_runs=600)
    study.trait = simulated.liability(rng, study, {}, shared=0.6).round(4)
    study.covariates = rng.normal(size=(len(study.trait), 1)).round(4)
    snps = run_gwas(tmp_path / "s", **study.write(tmp_path / "s"), splits=1)["TRAIT"].snps
    assert 0.93 <= (snps["BETA"].abs() < 1.96 * snps["SE"]).mean() <= 0.975


def test_intervals_cover_where_only_the_markers_show_the_structure(tmp_path):
    """Without the correction they cover 89%. It errs low where the genome's halves agree little."""
    rng = np.random.default_rng(2)
    study = simulated.people(rng, {1: 1500}, n_runs=600, n_populations=60, drift=0.2)
    study.trait = (rng.normal(size=1500) + rng.normal(size=60)[study.populations]).round(4)
    study.covariates = rng.normal(size=(1500, 1)).round(4)
    snps = run_gwas(tmp_path / "s", **study.write(tmp_path / "s"), splits=1, pcs=0)["TRAIT"].snps
    assert 0.93 <= (snps["BETA"].abs() < 1.96 * snps["SE"]).mean() <= 0.975


def test_null_p_values_are_uniform_over_the_blocks_of_noise(small):
    study, rng = finished_study(small, splits=1), np.random.default_rng(0)
    passed, basis = study.get(stages.passed), study.get(stages.design).basis
    x = passed.genotypes.read(slice(None)).centred(passed.means)
    x -= x @ basis.T @ basis
    z = x / np.linalg.norm(x, axis=1, keepdims=True) @ rng.standard_normal((x.shape[1], 3000), np.float32)
    prior = Prior(rates=np.array([1, 5, 2, 0.5, 0.5]) / len(x), weights=np.array([0.3, 1, 1.3]))
    classes, starts = frequency_classes(passed.means), study.get(stages.loci).blocks.starts
    odds = [np.logaddexp.reduceat(prior.log_odds(prior.log_factors(own, classes)), starts) for own in z.T]
    p = study.get(stages.null_draws).p_values(np.concatenate(odds), prior)
    for level, tolerance in ((0.1, 0.1), (0.01, 0.15), (0.001, 0.3)):
        assert (p < level).mean() == pytest.approx(level, rel=tolerance)


@pytest.mark.parametrize("n_people", [600, 1000])
def test_duplicates_that_share_their_trait_do_not_inflate_the_scan(tmp_path, n_people):
    rng = np.random.default_rng(1)
    study = simulated.people(rng, {1: n_people + 300}, n_runs=600)
    study.trait, study.covariates = rng.normal(size=n_people + 300).round(4), np.zeros((n_people + 300, 1))
    study.calls[:, -300:], study.trait[-300:] = study.calls[:, :300], study.trait[:300]
    snps = run_gwas(tmp_path / "s", **study.write(tmp_path / "s"), splits=1)["TRAIT"].snps
    assert 0.8 < ((snps["BETA"] / snps["SE"]) ** 2).mean() < 1.1


def test_covariates_stay_whole_when_later_pcs_are_left_out(tmp_path):
    rng = np.random.default_rng(1)
    study = simulated.people(rng, {1: 600}, n_runs=600, n_populations=8, drift=0.5)
    study.trait = rng.normal(size=600).round(4)
    study.covariates = (rng.normal(size=8)[study.populations] + rng.normal(size=600)).round(4)[:, None]
    run = finished_study(tmp_path / "s", **study.write(tmp_path / "s"), splits=1)
    used = run.get(stages.regression, 0).design
    assert len(used) == 5 < len(run.get(stages.design).basis)
    assert np.linalg.lstsq(used.T, study.covariates, rcond=None)[1] < 1e-6
