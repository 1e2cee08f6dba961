"""What the joint test and CONTRA select together, and what the tables say of it."""

import numpy as np
import pytest
from studies import Files, finished_study, read_tsv, refusal, succeed
from twin import simulated

from contra_cli import run_gwas
from contra_cli.pipeline import stages

N = 1501


def common_variant(files, start):
    return start + np.argmax(np.abs(np.nanmean(files.dosages[start:], axis=1) - 1) < 0.4)


def dosage(files, variant):
    return np.nan_to_num(files.dosages[variant], nan=1)


def selected(result):
    return result.loci.query("SELECTED == 1")


def holds(loci, files, variant):
    site = files.bim.iloc[variant]
    return (loci["#CHROM"] == site["CHROM"]) & (loci["START"] <= site["POS"]) & (site["POS"] <= loci["END"])


def test_the_tests_share_one_budget(small):
    both = run_gwas(small, splits=5, joint_share=0.6, fdr=0.01)["PHENO1"].loci.set_index("LOCUS")
    alone = run_gwas(small, splits=5, joint_share=0)["PHENO1"].loci.set_index("LOCUS")
    best = both.query("SELECTED == 1")
    assert len(best) >= 4
    by_contra = alone["P_WEIGHTED"][best.index] / 0.4
    np.testing.assert_allclose(best["P"], alone["P"][best.index], rtol=1e-4)
    np.testing.assert_allclose(best["P_WEIGHTED"], np.minimum(best["P_JOINT"] / 0.6, by_contra), rtol=1e-4)
    assert set(best["SUPPORT"][by_contra < 1e-4]) == {"both"}
    assert both.query("SELECTED == 0")["SUPPORT"].isna().all()
    assert set(run_gwas(small, splits=5, joint_share=1)["PHENO1"].loci["SUPPORT"].dropna()) == {"joint"}


@pytest.mark.parametrize(
    "options",
    [{"joint_share": 0}, {"method": "dcrt"}, {"resolution": "snp"}, {"splits": 1, "screen": False}],
)
def test_contra_alone_has_no_joint_column_to_fill(small, options):
    loci = run_gwas(small, **{"splits": 3} | options)["PHENO1"].loci
    assert loci["P_JOINT"].isna().all() and set(loci["SUPPORT"].dropna()) == {"contra"}


def test_a_share_outside_its_range_is_refused(small, tmp_path):
    assert "did you mean 0.75" in refusal(
        "run", "--bfile", small, "--joint-share", 75, "--out", tmp_path / "o"
    )


def test_a_signal_in_two_blocks_is_one_wide_locus(small, tmp_path):
    files, rng = Files(small), np.random.default_rng(0)
    cause = common_variant(files, 900)
    files.dosages[cause + 130] = files.dosages[cause]
    files.bim["POS"] *= 3
    files.fam["Y"] = dosage(files, cause) + rng.normal(size=N)
    study = finished_study(prefix := files.write(tmp_path / "s"), splits=5)
    rows = study.get(stages.passed).rows.searchsorted([cause, cause + 130])
    assert len(set(study.get(stages.loci).block_of[rows])) == 2
    result = run_gwas(prefix, splits=5)["PHENO1"]
    loci = selected(result).query("Q < 0.001")
    assert len(loci) == 1 and holds(loci, files, cause).all() and holds(loci, files, cause + 130).all()
    inside = result.snps.iloc[cause : cause + 131]
    assert set(inside["LOCUS"].dropna()) == set(loci["LOCUS"]) and (inside["STATUS"] == "lead").sum() == 1


def test_loci_never_overlap_and_each_has_one_lead(small):
    result = run_gwas(small, splits=5, fdr=0.9)["PHENO1"]
    for _, loci in result.loci.sort_values("START").groupby("#CHROM"):
        assert (loci["START"].to_numpy()[1:] > loci["END"].to_numpy()[:-1]).all()
    assert set(result.snps.groupby("LOCUS")["STATUS"].agg(lambda own: (own == "lead").sum())) == {1}


@pytest.mark.parametrize(("copied", "width", "why_not"), [(0.8, 1, "linkage"), (1, 9, "unplaced")])
def test_a_misplaced_marker_is_no_locus_and_the_reason_is_given(small, tmp_path, copied, width, why_not):
    """With its neighbours copied too, nothing tells the true place from the false."""
    files, rng = Files(small), np.random.default_rng(0)
    cause, proxy = common_variant(files, 900), 2100
    calls = files.dosages[cause]
    files.dosages[cause + 1 : cause + 5] = np.where(rng.random((4, N)) < 0.8, calls, rng.permutation(calls))
    files.dosages[proxy : proxy + width] = files.dosages[cause : cause + width]
    files.dosages[proxy] = np.where(rng.random(N) < copied, calls, rng.permutation(calls))
    files.fam["Y"] = dosage(files, cause) + rng.normal(size=N)
    log = succeed(
        "run", "--bfile", files.write(tmp_path / "s"), "--splits", 5, "--out", tmp_path / "o"
    ).stderr
    loci = read_tsv(tmp_path / "o.loci.tsv")
    assert not holds(loci.query("SELECTED == 1"), files, proxy).any()
    assert loci["SELECTED"].sum() == (width == 1)
    assert why_not in set(loci["WHY_NOT"][holds(loci, files, proxy) | holds(loci, files, cause)])
    words = (
        f"LD with a stronger locus explains it ({files.bim['ID'][cause]})"
        if width == 1
        else "cannot be placed"
    )
    assert words in log
    succeed("report", "--out", tmp_path / "o")
    assert words[1:] in (tmp_path / "o.report.html").read_text()


def test_a_lone_copy_elsewhere_does_not_cost_a_locus(small, tmp_path):
    files, rng = Files(small), np.random.default_rng(0)
    cause, copy = common_variant(files, 1500), 300
    files.dosages[copy] = calls = files.dosages[cause]
    files.dosages[cause + 1 : cause + 5] = np.where(rng.random((4, N)) < 0.8, calls, rng.permutation(calls))
    files.fam["Y"] = dosage(files, cause) + rng.normal(size=N)
    result = run_gwas(files.write(tmp_path / "s"), splits=5, fdr=0.01)["PHENO1"]
    assert holds(selected(result), files, cause).tolist() == [True]
    assert result.snps["LOCUS"][copy] == result.snps["LOCUS"][cause]


def test_a_hit_that_outliers_drive_is_said_to_be_so(small, tmp_path):
    files, rng = Files(small), np.random.default_rng(0)
    rare = np.flatnonzero(np.abs(np.nanmean(files.dosages, axis=1) - 0.03) < 0.005)[0]
    y = rng.normal(size=N)
    y[np.flatnonzero(files.dosages[rare] == 1)[:3]] = 40
    files.fam["Y"] = y
    result = run_gwas(files.write(tmp_path / "s"), splits=5)["PHENO1"]
    assert result.snps["P_MARGINAL"][rare] < 5e-8 and not len(selected(result))
    assert list(result.loci["WHY_NOT"][holds(result.loci, files, rare)]) == ["outliers"]


def test_a_selection_that_no_neighbour_confirms_says_so(small, tmp_path):
    files, rng = Files(small), np.random.default_rng(0)
    lone, linked = 300, common_variant(files, 900)
    files.dosages[lone] = rng.binomial(2, 0.4, N)
    files.dosages[linked + 1] = np.where(rng.random(N) < 0.9, files.dosages[linked], 0)
    files.fam["Y"] = 0.5 * (dosage(files, lone) + dosage(files, linked)) + rng.normal(size=N)
    loci = selected(run_gwas(files.write(tmp_path / "s"), splits=5)["PHENO1"])
    assert [loci["UNCONFIRMED"][holds(loci, files, own)].item() for own in (lone, linked)] == [1, 0]


def test_a_miscalled_variant_does_not_cost_its_block_a_true_signal(small, tmp_path):
    files, rng = Files(small), np.random.default_rng(0)
    cause = common_variant(files, 900)
    cases = 0.7 * dosage(files, cause) + rng.logistic(size=N) > 0.7
    files.fam["Y"] = 1 + cases
    files.dosages[cause + 1 : cause + 3] = rng.binomial(2, 0.4, N)
    files.dosages[cause + 1, cases & (rng.random(N) < 0.5)] = 2
    result = run_gwas(files.write(tmp_path / "s"), splits=5)["PHENO1"]
    assert result.snps["STATUS"][cause + 1] in ("ld_contradicted", "hwe_ancestry")
    assert holds(selected(result), files, cause).tolist() == [True]


@pytest.mark.parametrize("is_real", [False, True])
def test_dominance_must_be_borne_out_by_the_neighbours(small, tmp_path, is_real):
    files, rng = Files(small), np.random.default_rng(0)
    true = rng.binomial(2, 0.5, N)
    files.dosages[900:904] = np.where(rng.random((4, N)) < 0.9, true, rng.binomial(2, 0.5, (4, N)))
    cases = rng.random(N) < 0.45 + 0.05 * true - 0.22 * is_real * (true == 1)
    files.dosages[900] = true
    if not is_real:  # Heterozygotes go to both sides in cases, and come from both in controls.
        wrong = np.where(cases, true == 1, true != 1) & (rng.random(N) < 0.22)
        files.dosages[900, wrong] = np.where(cases, rng.choice([0, 2], N), 1)[wrong]
    files.fam["Y"] = 1 + cases
    (tmp_path / "list").write_text(files.bim["ID"][900])
    result = run_gwas(files.write(tmp_path / "s"), extract=tmp_path / "list", splits=10)["PHENO1"]
    assert result.snps["STATUS"][900] == ("lead" if is_real else "ld_contradicted")
    assert holds(selected(result), files, 900).sum() == is_real


def test_a_variant_that_separates_the_classes_is_one_locus(small, tmp_path):
    files = Files(small).take(samples=slice(400))
    cause = common_variant(files, 900)
    files.fam["Y"] = 1 + (files.dosages[cause] >= 1)
    loci = selected(run_gwas(files.write(tmp_path / "s"), splits=5)["PHENO1"])
    assert holds(loci, files, cause).tolist() == [True]


@pytest.mark.parametrize("binary", [False, True])
def test_conditionals_follow_the_samples_that_carry_the_trait(tmp_path, binary):
    """Two variants are in LD in the minority alone, which has the trait or nearly all of its cases."""
    rng = np.random.default_rng(0)
    study = simulated.people(rng, {1: 3000}, n_runs=100)
    minority = np.arange(3000) % 5 == 0
    study.calls[[30, 60]] = rng.binomial(2, 0.4, (2, 3000))
    copied = minority & (rng.random(3000) < 0.9)
    study.calls[60, copied] = study.calls[30, copied]
    value = study.calls[30] - study.calls[60] / 2 + rng.normal(size=3000)
    study.binary, study.covariates = binary, 1.0 * minority[:, None]
    study.trait = 1.0 * np.where(minority, value > 0.4, rng.random(3000) < 0.01)
    if not binary:
        study.trait = np.where(minority, value.round(4), np.nan)
    options = study.write(tmp_path / "s")
    loci = run_gwas(tmp_path / "s", **options, pcs=0, splits=5, joint_share=0)["TRAIT"].loci
    assert loci.set_index("ID")["FLANK_R2"]["snp30"] > 0.5  # In everyone it is 0.03.


def test_single_snps_cannot_share_the_budget(small, tmp_path):
    options = ["--resolution", "snp", "--joint-share", 0.5, "--out", tmp_path / "o"]
    assert "needs --joint-share 0" in refusal("run", "--bfile", small, *options)


def test_traits_that_are_nearly_all_ties_hold_the_fdr(small, tmp_path):
    files, rng = Files(small), np.random.default_rng(0)
    nulls = {f"N{k}": np.where(rng.random(N) < 0.99, 0.5, rng.integers(1, 5, N)) for k in range(20)}
    results = run_gwas(small, pheno=files.write_columns(tmp_path / "y", **nulls), splits=2)
    assert sum(result.snps["P_MARGINAL"].min() < 1e-5 for result in results.values()) >= 5
    assert sum(len(selected(result)) > 0 for result in results.values()) <= 3


def test_a_trait_that_a_variant_determines_has_one_locus(small, tmp_path):
    files, rng = Files(small), np.random.default_rng(0)
    causes = [common_variant(files, start) for start in range(100, 2400, 300)]
    traits = {f"T{k}": dosage(files, cause) + 0.5 for k, cause in enumerate(causes)}
    files.dosages[causes] = np.where(
        rng.random((8, N)) < 0.003, np.nan, np.array(list(traits.values())) - 0.5
    )
    results = run_gwas(
        files.write(tmp_path / "s"), pheno=files.write_columns(tmp_path / "y", **traits), splits=2
    )
    loci = list(map(selected, results.values()))
    assert all(holds(own, files, cause).any() for own, cause in zip(loci, causes, strict=True))
    assert sum(map(len, loci)) <= len(causes) + 1


def test_the_scale_of_a_trait_changes_only_its_effects(small, tmp_path):
    files = Files(small)
    y = dosage(files, 900) + np.random.default_rng(0).normal(size=N)
    pheno = files.write_columns(tmp_path / "y", PLAIN=y, HUGE=1e45 * (y + 1000), TINY=1e-45 * y)
    plain, huge, tiny = (result.snps for result in run_gwas(small, pheno=pheno, splits=2).values())
    for own, scale in ((huge, 1e45), (tiny, 1e-45)):
        np.testing.assert_allclose(own["SE"] / scale, plain["SE"], rtol=1e-3)
        assert own["SELECTED"].equals(plain["SELECTED"])


def test_effects_that_were_fitted_to_an_error_go_with_it(small, tmp_path):
    """A sound copy and a miscalled one, with opposite effects, isolate the error. CONTRA tests another."""
    files, rng = Files(small), np.random.default_rng(0)
    cases = rng.random(N) < 0.5
    files.fam["Y"] = 1 + cases
    true = rng.binomial(2, 0.4, N)
    files.dosages[900:904] = np.where(rng.random((4, N)) < 0.99, true, 0)
    files.dosages[904] = true + (cases & (true < 2) & (rng.random(N) < 0.3))
    files.dosages[905] = true + (cases & (true < 2) & (rng.random(N) < 0.5))
    result = run_gwas(files.write(tmp_path / "s"), splits=5)["PHENO1"]
    assert set(result.snps["STATUS"][[904, 905]]) == {"ld_contradicted"} and not len(selected(result))


@pytest.mark.parametrize("is_real", [True, False])
def test_a_recessive_locus_needs_no_additive_trace_but_must_be_borne_out(small, tmp_path, is_real):
    files, rng = Files(small), np.random.default_rng(0)
    true = rng.binomial(2, 0.15, N)
    files.dosages[900:904] = np.where(rng.random((4, N)) < 0.95, true, rng.binomial(2, 0.15, (4, N)))
    cases = rng.random(N) < np.where(true == 1, 0.3, 0.4)
    files.dosages[900] = true
    if is_real:
        cases |= true == 2
    else:  # Controls' homozygotes are called heterozygous.
        files.dosages[900, ~cases & (true == 2)] = 1
        files.dosages[900, cases & (true == 1) & (rng.random(N) < 0.15)] = 2
    files.fam["Y"] = 1 + cases
    result = run_gwas(files.write(tmp_path / "s"), splits=2, joint_share=1)["PHENO1"]
    assert result.snps["P_MARGINAL"][900] > 0.01
    assert holds(selected(result), files, 900).sum() == is_real
