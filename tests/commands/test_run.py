"""What `run` writes, and what must not change it."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from studies import Files, finished_study, invoke, needs_plink, plink, read_tsv, succeed, table_bytes

from contra_cli import InputError, run_gwas
from contra_cli.config import METHOD_NAMES
from contra_cli.gwas import splits
from contra_cli.gwas.testing import contra
from contra_cli.inference.methods import METHODS
from contra_cli.pipeline import stages
from contra_cli.simulation.truth import score_selections

SNP_COLUMNS = (
    "#CHROM POS ID REF ALT A1 A1_FREQ OBS_CT BETA SE P_MARGINAL LOCUS LOCUS_Q STATUS P P_WEIGHTED Q SELECTED"
    " PIP SIGNAL INFO"
)


def causal(small, name="T1"):
    return read_tsv(f"{small}.truth.tsv").query("TRAIT == @name")


def scored(small, loci):
    return score_selections(causal(small), loci[loci["SELECTED"] == 1])


def test_finds_the_causal_loci(small, reference):
    score = scored(small, read_tsv(f"{reference}.loci.tsv"))
    assert score["found"] >= 4 and score["strict_fdp"] <= 0.2


@pytest.mark.parametrize("correction", ["bh", "by"])
def test_tables_are_as_documented(small, tmp_path, correction):
    succeed("run", "--bfile", small, "--correction", correction, "--splits", 5, "--out", tmp_path / "o")
    snps, loci, files = read_tsv(tmp_path / "o.snps.tsv"), read_tsv(tmp_path / "o.loci.tsv"), Files(small)
    assert list(snps) == SNP_COLUMNS.split() and list(snps["ID"]) == list(files.bim["ID"])
    leads, kept = snps[snps["STATUS"] == "lead"], snps["STATUS"].isin(["lead", "pruned"])
    assert sorted(leads["LOCUS"]) == sorted(snps["LOCUS"].dropna().unique())
    q = stats.false_discovery_control(leads["P_WEIGHTED"], method=correction)
    np.testing.assert_allclose(leads["Q"], q, rtol=1e-5)
    assert (
        snps["SELECTED"].sum()
        == leads["SELECTED"][q <= 0.05].sum()
        == (q <= 0.05).sum()
        == loci["SELECTED"].sum()
    )
    assert snps.loc[snps["STATUS"] != "lead", ["P", "P_WEIGHTED", "Q"]].isna().all(axis=None)
    assert (snps["LOCUS_Q"][kept] == snps["LOCUS"][kept].map(leads.set_index("LOCUS")["Q"])).all()
    np.testing.assert_allclose(snps["A1_FREQ"][kept], np.nanmean(files.dosages[kept], axis=1) / 2, rtol=1e-5)
    assert loci["Q"].is_monotonic_increasing and loci["POS"].between(loci["START"], loci["END"]).all()


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_threads_change_no_byte(small, reference_tables, tmp_path, threads):
    succeed("run", "--bfile", small, "--threads", threads, "--out", tmp_path / "o")
    assert table_bytes(tmp_path / "o") == reference_tables


def test_variant_order_changes_no_byte(small, reference_tables, tmp_path):
    shuffled = Files(small).take(np.random.default_rng(0).permutation(2400)).write(tmp_path / "study")
    succeed("run", "--bfile", shuffled, "--out", tmp_path / "o")
    assert table_bytes(tmp_path / "o") == reference_tables


@needs_plink
def test_pgen_changes_no_byte(small, reference_tables, tmp_path):
    plink("--bfile", small, "--make-pgen", "--out", tmp_path / "study")
    succeed("run", "--pfile", tmp_path / "study", "--out", tmp_path / "o")
    assert table_bytes(tmp_path / "o") == reference_tables


def test_keep_equals_a_smaller_fileset(small, tmp_path):
    files = Files(small).take(samples=np.random.default_rng(0).random(1501) < 0.7)
    succeed("run", "--bfile", files.write(tmp_path / "study"), "--splits", 5, "--out", tmp_path / "a")
    succeed("run", "--bfile", small, "--keep", tmp_path / "study.fam", "--splits", 5, "--out", tmp_path / "b")
    assert table_bytes(tmp_path / "a") == table_bytes(tmp_path / "b")


def test_written_settings_rerun_it_from_anywhere(reference, reference_tables, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    succeed("run", "--config", f"{reference}.config.yaml", "--out", "o")
    succeed("run", "--config", "o.config.yaml")
    assert table_bytes(tmp_path / "o") == reference_tables


def test_swapping_alleles_flips_effects_and_nothing_else(small, reference, tmp_path):
    files, swapped = Files(small), np.random.default_rng(0).random(2400) < 0.5
    files.dosages[swapped] = 2 - files.dosages[swapped]
    files.bim.loc[swapped, ["ALT", "REF"]] = files.bim.loc[swapped, ["REF", "ALT"]].to_numpy()
    succeed("run", "--bfile", files.write(tmp_path / "study"), "--out", tmp_path / "o")
    before, after = read_tsv(f"{reference}.snps.tsv"), read_tsv(tmp_path / "o.snps.tsv")
    np.testing.assert_array_equal(after["BETA"], np.where(swapped, -1, 1) * before["BETA"])
    same = ["SE", "P_MARGINAL", "LOCUS", "STATUS", "P", "Q", "SELECTED"]
    pd.testing.assert_frame_equal(after[same], before[same])


def test_a_trait_is_unaffected_by_the_others(small, reference_tables, tmp_path):
    succeed("run", "--bfile", small, "--pheno", f"{small}.pheno", "--out", tmp_path / "o")
    tables = table_bytes(tmp_path / "o")
    assert len(tables) == 7
    assert all(tables[f".T1{name}"] == reference_tables[name] for name in (".snps.tsv", ".loci.tsv"))


def test_test_samples_traits_do_not_choose_the_tests(small, tmp_path, monkeypatch):
    held = np.arange(1501) % 5 == 0
    monkeypatch.setattr(splits, "held_out_samples", lambda *_: held)
    files = Files(small)
    files.fam.loc[held, "Y"] = 3 - files.fam["Y"][held]
    studies = [finished_study(prefix, splits=1) for prefix in (small, files.write(tmp_path / "flipped"))]
    first, second = (study.get(stages.models, 0)[0][0] for study in studies)
    assert len(first.tested) >= 4
    for name in ("tested", "shares", "effects", "eta"):
        np.testing.assert_array_equal(getattr(first, name), getattr(second, name))


@pytest.mark.parametrize("method", METHOD_NAMES)
@pytest.mark.parametrize("resolution", ["locus", "snp"])
def test_every_method_ranks_a_causal_locus_first(small, method, resolution):
    assert tuple(METHODS) == METHOD_NAMES
    loci = run_gwas(small, method=method, resolution=resolution, splits=5, r2=0.5)["PHENO1"].loci
    assert score_selections(causal(small), loci.head(1))["found"] == 1
    assert (loci["N_SNPS"] == 1).all() == (resolution == "snp")


def test_paper_recipe_tests_every_snp_and_warns_first(small, tmp_path):
    recipe = [
        "--resolution",
        "snp",
        "--splits",
        1,
        "--train-fraction",
        0.7,
        "--resamples",
        500,
        "--no-screen",
    ]
    log = succeed("run", "--bfile", small, *recipe, "--out", tmp_path / "o").stderr
    assert log.index("selects either nothing or at least") < log.index("Randomization tests")
    leads = read_tsv(tmp_path / "o.snps.tsv").query("STATUS == 'lead'")
    assert len(read_tsv(tmp_path / "o.loci.tsv")) == len(leads) > 500
    assert leads["P"].min() == pytest.approx(1 / 501, rel=1e-5)
    np.testing.assert_allclose(leads["P_WEIGHTED"], leads["P"], rtol=0.01)


def test_conditioning_removes_a_locus(small, reference, tmp_path):
    strongest = causal(small).iloc[0]
    (tmp_path / "list").write_text(strongest["ID"])
    result = run_gwas(small, condition_list=tmp_path / "list", splits=10)["PHENO1"]
    before, after = read_tsv(f"{reference}.loci.tsv"), result.loci
    found = [
        score_selections(causal(small).head(1), loci[loci["Q"] < 0.01])["found"] for loci in (before, after)
    ]
    assert found == [1, 0]
    assert result.snps.set_index("ID").loc[strongest["ID"], "STATUS"] == "conditioned"


def test_python_api_gives_the_files_tables(small, reference):
    result = run_gwas(small)["PHENO1"]
    for table, name in ((result.snps, "snps"), (result.loci, "loci")):
        written = read_tsv(f"{reference}.{name}.tsv")
        assert list(table) == list(written) and list(table["ID"]) == list(written["ID"])
        np.testing.assert_allclose(table["Q"], written["Q"])
    with pytest.raises(InputError, match=r"did you mean 0\.05"):
        run_gwas(small, fdr=5)


def test_python_api_takes_a_pandas_plink_array(small):
    array = pytest.importorskip("pandas_plink").read_plink1_bin(f"{small}.bed", verbose=False)
    ours, theirs = (run_gwas(source, splits=5)["PHENO1"].snps for source in (small, array))
    columns = ["A1_FREQ", "BETA", "P", "SELECTED"]
    pd.testing.assert_frame_equal(ours[columns], theirs[columns])


def test_one_unusable_trait_does_not_stop_the_others(small, tmp_path):
    files = Files(small)
    rare = 1 + (np.arange(1501) < 4)
    pheno = files.write_columns(tmp_path / "y", **{"../../up": files.fam["Y"], "RARE": rare})
    result = invoke("run", "--bfile", small, "--pheno", pheno, "--splits", 2, "--out", tmp_path / "sub" / "o")
    assert result.exit_code == 1 and "RARE has 4 cases and 1497 controls" in result.stderr.splitlines()[-1]
    assert [path.parent.name for path in tmp_path.parent.rglob("*up.snps.tsv")] == ["sub"]


@pytest.mark.parametrize("method", ["ll-hrt", "corr-crt", "dcrt"])
def test_splits_tested_together_give_what_each_gives_alone(small, tmp_path, monkeypatch, method):
    (tmp_path / "kin0").write_text(
        "#IID1 IID2 KINSHIP\n"
        + "".join(f"{a} {b} 0.25\n" for a, b in pairwise(Files(small).fam["IID"][:400]))
    )
    options = {"method": method, "splits": 7, "kinship": tmp_path / "kin0"}
    together = run_gwas(small, **options)["PHENO1"].loci
    monkeypatch.setattr(contra, "_SAMPLES_AT_ONCE", 1)
    np.testing.assert_allclose(run_gwas(small, **options)["PHENO1"].loci["P"], together["P"], rtol=1e-6)
    assert together["TESTED_SHARE"].max() == 1


def test_a_trait_s_result_does_not_depend_on_the_traits_beside_it(small):
    options = {"pheno": f"{small}.pheno", "splits": 3}
    alone, beside = (run_gwas(small, pheno_name=names, **options)["T2"].loci for names in ("T2", ()))
    pd.testing.assert_frame_equal(alone, beside)
