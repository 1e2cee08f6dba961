"""Data that would mislead a plain analysis."""

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from studies import Files, finished_study, read_tsv, succeed

from contra_cli import InputError, run_gwas
from contra_cli.commands.results import tables_of
from contra_cli.pipeline import stages


def common_variant(files, start):
    return start + np.flatnonzero(np.abs(np.nanmean(files.dosages[start:], axis=1) - 1) < 0.3)[0]


@pytest.mark.parametrize(
    ("wrong_call", "statuses"),
    [(0, {"hwe_ancestry", "ld_contradicted"}), (np.nan, {"differential_missingness"})],
)
def test_a_variant_miscalled_in_cases_is_flagged_and_not_selected(small, tmp_path, wrong_call, statuses):
    files, rng = Files(small), np.random.default_rng(0)
    files.fam["Y"], variant = rng.integers(1, 3, 1501), common_variant(files, 900)
    spoilt = (files.fam["Y"] == 2) & (files.dosages[variant] == 2) & (rng.random(1501) < 0.95)
    files.dosages[variant, spoilt] = wrong_call
    prefix = files.write(tmp_path / "study")
    log = succeed("run", "--bfile", prefix, "--geno", 0.3, "--out", tmp_path / "o").stderr
    snps = read_tsv(tmp_path / "o.snps.tsv")
    assert snps["P_MARGINAL"][variant] < 5e-8 and snps["STATUS"][variant] in statuses
    assert snps["SELECTED"].sum() == 0
    assert "may be a calling error" in log


def test_a_recessive_mendelian_trait_in_an_ascertained_sample(small, tmp_path):
    files, rng = Files(small), np.random.default_rng(0)
    variant = common_variant(files, 900)
    affected = files.dosages[variant] == 2
    files.fam["Y"] = 1 + affected
    files.take(samples=affected | (rng.random(1501) < 0.4))
    result = run_gwas(files.write(tmp_path / "study"))["PHENO1"]
    assert result.loci["SELECTED"].sum() == 1 and result.snps["LOCUS_Q"][variant] < 1e-15


def test_x_is_tested_with_sex_in_the_model(small, tmp_path):
    files, rng = Files(small), np.random.default_rng(0)
    male, on_x = (files.fam["SEX"] == 1).to_numpy(), (files.bim["CHROM"] == "4").to_numpy()
    files.bim.loc[on_x, "CHROM"] = "23"
    files.dosages[np.outer(on_x, male) & (files.dosages == 1)] = (
        0  # This also makes frequencies differ by sex.
    )
    variant = common_variant(files, 2000)
    files.fam["Y"] = 1 + (np.nan_to_num(files.dosages[variant]) + 2 * male + rng.logistic(size=1501) > 2)
    files.dosages[variant, np.flatnonzero(male)[:10]] = 1
    result = run_gwas(files.write(tmp_path / "study"))["PHENO1"]
    assert result.loci["SELECTED"].sum() == 1 and result.snps["LOCUS_Q"][variant] < 0.01
    calls = np.where(male & (files.dosages[variant] == 1), np.nan, files.dosages[variant])
    copies = np.where(male, 1, 2) * ~np.isnan(calls)
    assert result.snps["A1_FREQ"][variant] == pytest.approx(np.nansum(calls * copies / 2) / copies.sum())
    assert result.snps["OBS_CT"][variant] == (copies > 0).sum()


def test_outliers_do_not_mask_a_quantitative_locus(small, tmp_path):
    files, rng = Files(small), np.random.default_rng(0)
    variant = common_variant(files, 300)
    y = np.exp(0.5 * np.nan_to_num(files.dosages[variant]) + rng.normal(size=1501))
    y[:3] = 1e6
    result = run_gwas(small, pheno=files.write_columns(tmp_path / "y", Y=y))["Y"]
    assert result.snps["LOCUS_Q"][variant] < 0.01 < result.snps["P_MARGINAL"][variant]


def test_every_left_out_variant_has_its_reason(small, tmp_path):
    files = Files(small)
    reasons = [
        "unplaced",
        "unplaced",
        "y_or_mt",
        "y_or_mt",
        "monomorphic",
        "geno",
        "maf",
        "monomorphic",
        "excluded",
    ]
    files.bim.loc[[0, 2, 3], "CHROM"], files.bim.loc[1, "POS"] = ["0", "Y", "MT"], -9
    files.dosages[4], files.dosages[5], files.dosages[6] = 2, np.nan, np.arange(1501) < 3
    files.dosages[7], files.fam.loc[:99, "Y"] = (
        np.arange(1501) < 100,
        -9,
    )  # It varies only where the trait is unknown.
    files.bim.loc[10:, "ID"] = "."
    files.bim.loc[9, "ID"] = "=1+1"
    (tmp_path / "list").write_text("snp9")
    succeed(
        "run",
        "--bfile",
        files.write(tmp_path / "s"),
        "--exclude",
        tmp_path / "list",
        "--splits",
        2,
        "--out",
        tmp_path / "o",
    )
    status = read_tsv(tmp_path / "o.snps.tsv").set_index("ID")["STATUS"]
    assert [status[f"snp{k + 1}"] for k in range(9)] == reasons
    assert "'=1+1" in status.index


def test_covariates_of_any_scale_or_redundancy_give_one_result(small, tmp_path):
    files, age = Files(small), np.random.default_rng(0).integers(0, 80, 1501)
    plain = files.write_columns(tmp_path / "plain", AGE=age)
    messy = files.write_columns(tmp_path / "messy", AGE=age * 1e12 + 1e15, SAME=7, TWICE=2 * age)
    log = succeed("run", "--bfile", small, "--covar", messy, "--splits", 5, "--out", tmp_path / "o").stderr
    assert "Dropped as constant or collinear: SAME, TWICE." in log
    expected = run_gwas(small, covar=plain, splits=5)["PHENO1"].snps
    np.testing.assert_allclose(read_tsv(tmp_path / "o.snps.tsv")["Q"], expected["Q"], rtol=1e-3)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    variants=st.sampled_from([1, 2, 7, 70, 700]),
    samples=st.sampled_from([12, 45, 64, 130]),
    quantitative=st.booleans(),
    chromosome=st.sampled_from(["1", "X", "scaffold_9"]),
    options=st.fixed_dictionaries(
        {
            "pcs": st.sampled_from([0, 10, 200]),
            "resolution": st.sampled_from(["locus", "snp"]),
            "screen": st.booleans(),
        }
    ),
)
def test_tiny_cohorts_finish_or_are_refused(
    small, tmp_path, variants, samples, quantitative, chromosome, options
):
    files = Files(small).take(slice(100, 100 + variants), slice(samples))
    files.bim["CHROM"], files.fam["Y"] = chromosome, np.arange(samples) % (11 if quantitative else 2) + 1
    try:
        snps = run_gwas(files.write(tmp_path / "study"), splits=3, mind=1, geno=0.5, **options)["PHENO1"].snps
    except InputError as error:
        assert samples == 12 or "No variant passes QC" in str(error)
    else:
        assert len(snps) == variants and snps.query("STATUS == 'lead'")["P"].between(0, 1, "right").all()


def test_unknown_sex_is_inferred_so_x_does_not_stand_in_for_it(small, tmp_path):
    files, rng = Files(small), np.random.default_rng(0)
    male, on_x = (files.fam["SEX"] == 1).to_numpy(), (files.bim["CHROM"] == "4").to_numpy()
    files.bim.loc[on_x, "CHROM"] = "X"
    haploid = np.outer(on_x, male) & (files.dosages == 1)
    files.dosages[haploid] = 2 * rng.integers(2, size=haploid.sum())
    files.fam["Y"] = 2 * male + rng.normal(size=1501)
    files.fam["SEX"] = 0
    study = finished_study(files.write(tmp_path / "study"), splits=10)
    assert ((study.get(stages.passed).genotypes.sex == 1) == male).mean() > 0.98
    assert tables_of(study.inputs, study.get(stages.evidence, 0)).loci["SELECTED"].sum() == 0


def test_oversampled_cases_do_not_make_a_lone_variant_look_miscalled(small, tmp_path):
    files, rng = Files(small).take(slice(0, 2400, 100)), np.random.default_rng(0)
    files.fam["Y"] = 1 + np.arange(1501) % 2
    files.dosages[3] = rng.binomial(2, np.where(files.fam["Y"] == 2, 0.7, 0.15))
    snps = run_gwas(files.write(tmp_path / "study"), pcs=0)["PHENO1"].snps
    assert snps["STATUS"][3] == "lead" and snps["SELECTED"][3] == 1


def test_one_chromosome_is_tested_with_the_whole_genomes_pcs(small, reference):
    whole, snps = read_tsv(f"{reference}.snps.tsv"), run_gwas(small, chr="2", splits=5)["PHENO1"].snps
    chosen = whole["#CHROM"] == "2"
    np.testing.assert_allclose(snps["P_MARGINAL"][chosen], whole["P_MARGINAL"][chosen], rtol=1e-5)
    assert (snps["STATUS"][~chosen] == "excluded").all()
    assert (
        snps.loc[~chosen, ["BETA", "LOCUS", "Q"]].isna().all(axis=None)
        and snps["SELECTED"].isin([0, 1]).all()
    )


def test_samples_uncalled_at_a_conditioned_variant_are_left_out(small, tmp_path):
    files = Files(small)
    variant = common_variant(files, 900)
    (tmp_path / "list").write_text(files.bim["ID"][variant])
    options = ["--condition-list", tmp_path / "list", "--splits", 2, "--out", tmp_path / "o"]
    log, called = succeed("run", "--bfile", small, *options).stderr, np.isfinite(files.dosages[variant]).sum()
    assert f"{1501 - called} samples lack a covariate" in log and f"on {called:,} samples" in log


def test_replicated_inbred_lines_with_few_variants_hold_the_fdr(small, tmp_path):
    files, rng = Files(small).take(slice(0, 2400, 13), slice(900)), np.random.default_rng(0)
    files.dosages = np.repeat(2.0 * (files.dosages[:, :150] >= 1), 6, axis=1)
    nulls = {f"N{k}": np.repeat(rng.normal(size=150), 6) + rng.normal(0, 0.5, 900) for k in range(10)}
    results = run_gwas(
        files.write(tmp_path / "study"), pheno=files.write_columns(tmp_path / "y", **nulls), splits=10
    )
    assert sum(result.loci["SELECTED"].any() for result in results.values()) <= 2


@pytest.mark.parametrize(
    "names", [("scaffold_a", "scaffold_b"), ("2", "scaffold_b"), ("scaffold_a", "2"), ("150", "4")]
)
@pytest.mark.parametrize("left_out", [False, True])
def test_a_proxy_on_another_scaffold_is_conditioned_on(small, tmp_path, names, left_out):
    files, rng = Files(small), np.random.default_rng(0)
    cause, proxy = common_variant(files, 900), 2100
    calls = files.dosages[cause]
    files.dosages[proxy] = np.where(rng.random(1501) < 0.8, calls, rng.permutation(calls))
    files.bim.loc[[cause, proxy], "CHROM"] = names
    files.fam["Y"] = np.nan_to_num(files.dosages[[cause, proxy]], nan=1).sum(axis=0) + rng.normal(size=1501)
    tested = {*files.bim["CHROM"], "scaffold_c"} - {names[0]} if left_out else ()
    files.bim.loc[0, "CHROM"] = "scaffold_c"
    loci = run_gwas(files.write(tmp_path / "study"), splits=5, chr=sorted(tested))["PHENO1"].loci
    expected = files.bim["ID"][[proxy] if left_out else [cause, proxy]]
    assert (loci.set_index("ID")["FLANK_R2"][expected] > 0.5).all()
