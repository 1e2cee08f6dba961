"""The product gives what its plain twin gives.

The twin's fits converge, while the product's L1 fits, saddlepoints and PCs stop within 0.02 of a
standard deviation or a radian. At the saddlepoint that moves a p-value by up to about 2%, which is
the tolerance. The L1 fits could move one split's weight by 12%, but mostly stop far closer.

A solver's error can also tip a close call, such as a z-score at the threshold, and then a block's
values jump. The seeds are ones where no such call matters, even with noise of 1e-5 in the
covariates. If a change to a solver moves one or two blocks, tighten its stopping rule: a close
call then goes away, and a fault does not.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from studies import finished_study
from threadpoolctl import threadpool_limits

from contra_cli import run_gwas
from contra_cli.pipeline import stages
from contra_cli.status import Status
from twin import borrowed, guards, joint, method, screen, simulated

TOLERANCE = 0.02  # on the logarithm
SEED = 1


class Comparison(NamedTuple):
    study: simulated.Study
    product: pd.DataFrame
    twin: method.Result
    pcs: int | None


def compare(study, folders, pcs):
    prefix = folders.mktemp("twin") / "study"
    results = run_gwas(prefix, **study.write(prefix), pcs=pcs, seed=SEED, joint_share=0, threads=1)
    with threadpool_limits(1):
        return Comparison(study, results["TRAIT"].snps, method.analyse(study, pcs=pcs, seed=SEED), pcs)


@pytest.fixture(scope="module")
def case_control(tmp_path_factory):
    return compare(simulated.case_control(seed=52), tmp_path_factory, pcs=None)


@pytest.fixture(scope="module")
def quantitative(tmp_path_factory):
    return compare(simulated.quantitative(seed=2), tmp_path_factory, pcs=0)


@pytest.fixture(scope="module")
def pedigree(tmp_path_factory):
    return compare(simulated.pedigree(seed=5), tmp_path_factory, pcs=0)


@pytest.fixture(scope="module")
def ascertained(tmp_path_factory):
    return compare(simulated.ascertained(seed=9), tmp_path_factory, pcs=0)


@pytest.fixture(scope="module")
def villages(tmp_path_factory):
    return compare(simulated.villages(seed=1), tmp_path_factory, pcs=0)


@pytest.fixture(params=["case_control", "quantitative", "pedigree", "ascertained", "villages"])
def each(request):
    return request.getfixturevalue(request.param)


def test_blocks_agree(each):
    assert each.product["LOCUS"].fillna(0).tolist() == each.twin.variants["LOCUS"].tolist()


def test_statuses_agree(each):
    assert each.product["STATUS"].tolist() == each.twin.variants["STATUS"].tolist()


@pytest.mark.parametrize("column", ["P", "P_WEIGHTED", "Q"])
def test_values_agree(each, column):
    ours = each.product.query("STATUS == 'lead'").set_index("LOCUS")[column]
    plain = each.twin.blocks[column]
    assert (plain < 0.05).sum() >= 3
    assert np.log(ours).to_dict() == pytest.approx(np.log(plain).to_dict(), abs=TOLERANCE)


def test_a_round_of_splits_holds_out_each_household_once_and_whole(case_control):
    """The twin borrows its splits, so it would share a fault of theirs."""
    trait, households = case_control.study.trait, case_control.study.households
    known = ~np.isnan(trait)
    tests = np.array(
        [borrowed.held_out(trait, households, screen.TRAIN_FRACTION, SEED, split) for split in range(5)]
    )
    assert (tests.sum(axis=0) == known).all()
    folds = pd.Series(tests.argmax(axis=0)[known])
    assert (folds.groupby(households[known]).nunique() == 1).all()
    assert [trait[test].mean() for test in tests] == pytest.approx([trait[known].mean()] * 5, abs=0.02)


# Agreement says little about a step that no study reaches.


def test_the_case_control_study_reaches_each_guard_and_has_relatives(case_control):
    twin = case_control.twin
    reasons = {"differential_missingness", "hwe_ancestry", "ld_contradicted", "ld_unconfirmed"}
    assert set(twin.variants["STATUS"]) >= {"geno", "monomorphic", "maf", *reasons}
    assert not twin.cohort.pedigreed
    assert all(model.inflation > 1.02 and model.resemblance > 0.1 for model in twin.models)


def test_the_quantitative_study_has_dominance_and_two_signals_in_a_block(quantitative):
    twin = quantitative.twin
    assert twin.cohort.blocks[300] == twin.cohort.blocks[301]
    assert any({300, 301} <= {term.variant for term in model.terms} for model in twin.models)
    assert any(term.dominance for model in twin.models for term in model.terms)
    assert "collinear" in set(twin.variants["STATUS"])


def test_the_pedigree_has_households_that_straddle_splits(pedigree):
    cohort = pedigree.twin.cohort
    assert cohort.pedigreed
    assert pd.Series(cohort.families).groupby(pedigree.study.households).nunique().max() > 1


def test_the_villages_have_inflation_that_only_markers_show(villages):
    assert not villages.twin.cohort.pedigreed
    assert sum(model.inflation > 1.05 for model in villages.twin.models) >= 10


def test_the_ascertained_study_keeps_a_departure_that_controls_lack(ascertained):
    twin = ascertained.twin
    assert guards.out_of_equilibrium(twin.cohort)[500]
    assert twin.variants["STATUS"][500] == "lead"


@pytest.mark.parametrize("name", ["quantitative", "pedigree", "villages"])
def test_the_scan_of_a_quantitative_trait_agrees(name, request):
    each = request.getfixturevalue(name)
    ours = each.product.iloc[each.twin.passed]
    beta, se, p = each.twin.scan.least_squares()
    assert (each.twin.scan.model.h > 0.1) == (name != "quantitative")
    np.testing.assert_allclose(ours["SE"], se, rtol=0.002)
    np.testing.assert_allclose(ours["BETA"].abs() / se, np.abs(beta / se), atol=0.01)
    np.testing.assert_allclose(np.log(ours["P_MARGINAL"]), np.log(p), rtol=0.005, atol=0.01)


def test_the_joint_model_agrees(each, tmp_path):
    """The product stops sooner, and draws its null from a sample of the blocks."""
    prefix = tmp_path / "study"
    study = finished_study(prefix, **each.study.write(prefix), pcs=each.pcs, seed=SEED, threads=1)
    ours = study.get(stages.joint, 0)
    with threadpool_limits(1):
        plain, fit = joint.analyse(each.twin.cohort, each.twin.trait, sound=ours.status == Status.pruned)
    plain = plain[plain["p"] < 1e-3]
    assert len(plain) >= 3
    additive = ours.signals.where(ours.signals.correction != 1)  # A recessive signal has none.
    assert set(additive.lead[additive.p < 5e-4]) <= set(plain.index) <= set(additive.lead)
    rows = additive.lead.searchsorted(plain.index)
    assert (ours.inflation, ours.h) == pytest.approx((fit.inflation, fit.model.h), abs=0.02)
    np.testing.assert_allclose(ours.signals.z[rows], plain["z"], rtol=0.02)
    best = np.maximum.reduceat(ours.places.share, np.flatnonzero(np.diff(ours.places.signal, prepend=-1)))
    np.testing.assert_allclose((best * ours.signals.chance)[rows], plain["pip"], atol=0.04)
    reached = plain["p"] > 1e-15  # The product extrapolates beyond its draws, on the safe side.
    np.testing.assert_allclose(
        np.log(ours.signals.p[rows][reached]), np.log(plain["p"][reached]), rtol=0.04, atol=0.15
    )
