"""Whole runs on dosages, in each format."""

import json

import numpy as np
import pandas as pd
import pytest
from studies import Files, needs_plink, plink, read_tsv, refusal, succeed, table_bytes

from contra_cli import run_gwas
from contra_cli.config import Settings
from contra_cli.execution.threads import run_stages
from contra_cli.pipeline import stages
from contra_cli.pipeline.loading import load_cohort
from contra_cli.pipeline.stages import STAGES
from contra_cli.pipeline.store import MemoryStore
from contra_cli.pipeline.study import Study
from contra_cli.simulation.cohort import CohortDesign, simulate_cohort
from contra_cli.simulation.traits import TraitDesign

N = 1501
X_START = 1800
pytestmark = needs_plink


def write_vcf(path, files, dosages, haploid):
    header = [
        "##fileformat=VCFv4.2",
        '##FORMAT=<ID=GT,Number=1,Type=String,Description="">',
        '##FORMAT=<ID=DS,Number=A,Type=Float,Description="">',
        "\t".join(
            ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *files.fam["IID"]]
        ),
    ]
    two = np.array([f"{['0/0', '0/1', '1/1'][round(k / 100)]}:{k / 100:g}" for k in range(201)], object)
    one = np.array([f"{round(k / 200)}:{k / 200:g}" for k in range(201)], object)
    steps = np.rint(100 * dosages).astype(int)
    rows = [
        "\t".join([site.CHROM, str(site.POS), site.ID, site.REF, site.ALT, ".", ".", ".", "GT:DS", *cells])
        for site, cells in zip(files.bim.itertuples(), np.where(haploid, one[steps], two[steps]), strict=True)
    ]
    path.write_text("\n".join([*header, *rows, ""]))
    return path


def blurred(whole, rng):
    """Each variant is sure in its own share of the samples, and otherwise drawn toward its mean."""
    means = np.nanmean(whole, axis=1, keepdims=True)
    pull = rng.random(whole.shape) * (rng.random(whole.shape) < rng.random((len(whole), 1)) ** 2)
    return np.where(np.isnan(whole), means, whole + pull * (means - whole))


@pytest.fixture(scope="module")
def imputed(small, tmp_path_factory):
    """The folder of a study whose last chromosome is X, as a VCF and a .pgen, with a run on the latter."""
    folder, files, rng = tmp_path_factory.mktemp("imputed"), Files(small), np.random.default_rng(0)
    files.fam["IID"], males = files.fam["IID"].astype(str), np.arange(N) % 2 == 0
    files.bim.loc[X_START:, "CHROM"] = "X"
    files.bim.loc[X_START:, "POS"] += 10**7
    haploid = (np.arange(2400) >= X_START)[:, None] & males
    whole = np.where(haploid & (files.dosages == 1), 2 * rng.integers(2, size=haploid.shape), files.dosages)
    dosages = blurred(whole, rng)
    dosages[haploid & (np.abs(dosages - 1) < 0.12)] = 0.88  # Many that are nearer 1 would show two copies.
    dosages[7] = 0.4 + 0.3 * rng.random(N)
    write_vcf(folder / "s.vcf", files, dosages, haploid)
    on_x = X_START + 300 + np.argmax(np.abs(dosages[X_START + 300 :].mean(axis=1) - 1) < 0.4)
    table = {"#IID": files.fam["IID"], "B": files.fam["Y"], "Q": 0.4 * dosages[on_x] + rng.normal(size=N)}
    pd.DataFrame(table).to_csv(folder / "y", sep="\t", index=False)
    pd.DataFrame({"#IID": files.fam["IID"], "SEX": 2 - males}).to_csv(folder / "sex", sep="\t", index=False)
    plink(
        "--vcf",
        folder / "s.vcf",
        "dosage=DS",
        "--update-sex",
        folder / "sex",
        "--make-pgen",
        "--out",
        folder / "s",
    )
    succeed("run", "--pfile", folder / "s", *options(folder), "--out", folder / "o")
    return folder


def options(folder):
    return "--pheno", folder / "y", "--splits", 4, "--pcs", 0


def test_the_scan_and_info_agree_with_plink(imputed, tmp_path):
    plink("--pfile", imputed / "s", "--pheno", imputed / "y", "--pheno-name", "Q", "--freq", "cols=+machr2",
          "--glm", "sex", "hide-covar", "omit-ref", "allow-no-covars", "--out", tmp_path / "p")  # fmt: skip
    ours, theirs = read_tsv(imputed / "o.Q.snps.tsv"), read_tsv(tmp_path / "p.Q.glm.linear")
    tested, quality = ours["BETA"].notna(), read_tsv(tmp_path / "p.afreq")
    assert tested[:X_START].sum() > 1400 and tested[X_START:].sum() > 400
    np.testing.assert_allclose(ours["SE"][tested], theirs["SE"][tested], rtol=0.02)
    np.testing.assert_allclose((ours["BETA"] / ours["SE"])[tested], theirs["T_STAT"][tested], atol=0.15)
    np.testing.assert_allclose(ours["A1_FREQ"][tested], quality["ALT_FREQS"][tested], atol=1e-4)
    autosomal = tested & (ours["#CHROM"] != "X")
    np.testing.assert_allclose(
        ours["INFO"][autosomal], quality["MACH_R2"][autosomal].clip(upper=1), atol=1e-3
    )
    assert ours["STATUS"][7] == "info" and ours["INFO"][7] < 0.3


def test_both_tests_find_the_loci_and_the_report_says_dosages(small, imputed):
    loci = read_tsv(imputed / "o.B.loci.tsv").query("SELECTED == 1")
    assert (loci["SUPPORT"] == "both").sum() >= 2
    causal = read_tsv(f"{small}.truth.tsv").query("TRAIT == 'T1' and CHROM != '4'")["ID"]
    assert read_tsv(imputed / "o.B.snps.tsv").set_index("ID")["LOCUS"][causal].isin(loci["LOCUS"]).all()
    assert read_tsv(imputed / "o.Q.loci.tsv").query("SELECTED == 1")["#CHROM"].tolist() == ["X"]
    assert "Imputed dosages were used" in (imputed / "o.report.html").read_text()
    assert "They contradict the recorded sex of 0 samples" in (imputed / "o.log").read_text()


@pytest.mark.parametrize("form", ["vcf", "bcf", "bgen-1.2", "bgen-1.3"])
def test_every_format_gives_the_same(imputed, tmp_path, form):
    files = ["--vcf", imputed / "s.vcf"]
    if form != "vcf":
        how = "vcf-dosage=DS-force" if form == "bcf" else "ref-first"
        plink("--pfile", imputed / "s", "--export", form, how, "--out", tmp_path / "s")
        files = ["--vcf", tmp_path / "s.bcf"] if form == "bcf" else ["--bgen", tmp_path / "s.bgen"]
        files += ["--sample", tmp_path / "s.sample"] * (form == "bgen-1.3")
    succeed("run", *files, *options(imputed), "--out", tmp_path / "o")
    for trait in "BQ":
        ours, theirs = (read_tsv(folder / f"o.{trait}.snps.tsv") for folder in (tmp_path, imputed))
        assert ours[["ID", "A1", "SELECTED"]].equals(theirs[["ID", "A1", "SELECTED"]])
        # Only a .sample file has the sexes, and the calls make a few females pass for males.
        errors = (ours["BETA"] - theirs["BETA"]).abs() / theirs["SE"]
        assert errors.max() < (0.002 if "--sample" in files else 0.1) and errors.count() > 2000


def test_a_vcf_of_calls_changes_no_byte(small, reference_tables, tmp_path):
    plink("--bfile", small, "--export", "vcf", "bgz", "id-paste=iid", "--out", tmp_path / "s")
    pheno = (files := Files(small)).write_columns(tmp_path / "y", PHENO1=files.fam["Y"])
    succeed("run", "--vcf", tmp_path / "s.vcf.gz", "--pheno", pheno, "--out", tmp_path / "o")
    assert {
        name.removeprefix(".PHENO1"): own for name, own in table_bytes(tmp_path / "o").items()
    } == reference_tables


def test_array_jobs_on_a_file_for_each_chromosome(imputed, tmp_path):
    lines = (imputed / "s.vcf").read_text().splitlines(keepends=True)
    for name in "123X":
        (tmp_path / f"{name}.vcf").write_text("".join(line for line in lines if line[0] in f"#{name}"))
    (tmp_path / "list").write_text("1.vcf\n2.vcf\n3.vcf\nX.vcf\n")
    files = ("--vcf-list", tmp_path / "list", "--out", tmp_path / "o")
    succeed("decode", 0, "--of", 1, *files)
    assert "Decoding" not in succeed("plan", *files, *options(imputed)).stderr
    for stage in STAGES:
        succeed("task", tmp_path / "o.work", stage.name, 0, "--of", 1)
    succeed("finish", tmp_path / "o.work")
    succeed("run", "--vcf", imputed / "s.vcf", *options(imputed), "--out", tmp_path / "whole")
    assert table_bytes(tmp_path / "o") == table_bytes(tmp_path / "whole")


def test_dask_workers_give_the_same_bytes(imputed, tmp_path):
    distributed = pytest.importorskip("distributed")
    files = "--pfile", imputed / "s", *options(imputed), "--out", tmp_path / "o"
    with distributed.LocalCluster(n_workers=1, threads_per_worker=2, dashboard_address=None) as cluster:
        succeed("run", *files, "--scheduler", cluster.scheduler_address)
    assert table_bytes(tmp_path / "o") == table_bytes(imputed / "o")


def test_the_other_commands_take_dosages(imputed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert (
        len(run_gwas(vcf=imputed / "s.vcf", pheno=imputed / "y", pheno_name="B", splits=2)["B"].signals) >= 3
    )
    assert not list(tmp_path.iterdir())
    files = ("--vcf", imputed / "s.vcf", "--chr", "1-3", "--out", "o")
    succeed("prune", *files)
    succeed("prune", "--pfile", imputed / "s", "--chr", "1-3", "--out", "p")
    assert (tmp_path / "o.prune.in").read_text() == (tmp_path / "p.prune.in").read_text()
    succeed("pca", *files, "--pcs", 2)
    assert read_tsv("o.eigenvec").shape == (N, 4)
    succeed("calibrate", *files, "--traits", 2, "--nulls", 0, "--splits", 2, "--effect", 0.5, 0.6)
    assert read_tsv("o.calibration.tsv")["FOUND"][0] >= 1


def test_errors_that_a_whole_block_shares_in_one_batch_select_nothing(small, tmp_path):
    files, rng = Files(small), np.random.default_rng(0)
    files.fam["IID"], apart = files.fam["IID"].astype(str), rng.random(N) < 0.5
    dosages = np.where(np.isnan(files.dosages), 0, files.dosages)
    dosages[np.ix_(np.arange(2400) % 200 < 40, apart)] *= 0.7
    vcf = write_vcf(tmp_path / "s.vcf", files, dosages, False)
    pheno = files.write_columns(tmp_path / "y", Y=1 + (rng.random(N) < np.where(apart, 0.8, 0.2)))
    result = run_gwas(vcf=vcf, pheno=pheno, pcs=0, splits=3)["Y"]
    hits = result.snps.query("P_MARGINAL < 5e-8")
    assert len(hits) >= 3 and set(hits["STATUS"]) == {"imputation_batch"} and result.signals.empty


def test_doubtful_dosages_make_no_relatives_and_yield_to_sure_ones(tmp_path):
    cohort = CohortDesign(samples=600, snps=12_000, spacing=10**6, relatives=0.1, missing=0)
    simulate_cohort(tmp_path / "s", cohort, TraitDesign())
    files, rng = Files(tmp_path / "s"), np.random.default_rng(0)
    means = files.dosages.mean(axis=1, keepdims=True)
    dosages = np.where(rng.random(files.dosages.shape) < 0.1, means, files.dosages)
    twin = int(np.abs(means[:100] - 0.5).argmin())
    files.bim.loc[twin + 1, "POS"], dosages[twin + 1] = files.bim.loc[twin, "POS"], files.dosages[twin]
    vcf = write_vcf(tmp_path / "s.vcf", files, dosages, np.zeros(dosages.shape, bool))
    study = Study(load_cohort(Settings(vcf=str(vcf), out=str(tmp_path / "o"))), MemoryStore())
    run_stages(study, stages.stages_for(stages.families))
    related = study.get(stages.families).related
    assert (related.kinship > 0.17).sum() == 30 and len(related) < 60
    staying = study.get(stages.passed).rows[study.get(stages.pruned_in)]
    assert twin + 1 in staying and twin not in staying


def test_doubt_at_one_locus_is_no_batch(small, tmp_path):
    files, rng = Files(small), np.random.default_rng(0)
    files.fam["IID"], dosages = files.fam["IID"].astype(str), np.nan_to_num(files.dosages)
    first, second = 300 + np.flatnonzero(np.abs(dosages[300:].mean(axis=1) - 1) < 0.4)[[0, 5]]
    y = 0.6 * dosages[first] + 0.8 * dosages[second] + rng.normal(size=N)
    dosages[first] += 0.15 * dosages[second] * rng.random(N) * np.where(dosages[first] < 2, 1, -1)
    vcf, pheno = (
        write_vcf(tmp_path / "s.vcf", files, dosages, False),
        files.write_columns(tmp_path / "y", Y=y),
    )
    assert run_gwas(vcf=vcf, pheno=pheno, splits=2)["Y"].snps["SIGNAL"][[first, second]].notna().all()


def test_tables_of_variants_can_be_gzipped_or_left_out(small, tmp_path):
    run = ("run", "--bfile", small, "--splits", 2, "--out", tmp_path / "o")
    succeed(*run)
    plain = read_tsv(tmp_path / "o.snps.tsv")
    succeed(*run, "--snp-tables", "gzip")
    assert read_tsv(tmp_path / "o.snps.tsv.gz").equals(plain) and plain["INFO"].isna().all()
    assert not (tmp_path / "o.snps.tsv").exists() and (tmp_path / "o.stale" / "o.snps.tsv").exists()
    succeed("report", "--out", tmp_path / "o")
    succeed("export", "--out", tmp_path / "o")
    succeed(*run, "--snp-tables", "none")
    assert not list(tmp_path.glob("o.snps*")) and len(read_tsv(tmp_path / "o.signals.tsv"))
    assert "snps" not in json.loads((tmp_path / "o.summary.json").read_text())["traits"][0]
    assert "--snp-tables none" in refusal("report", "--out", tmp_path / "o")
