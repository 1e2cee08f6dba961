"""Nothing is dropped in silence, nothing outdated looks current, and nothing personal gets out."""

import html
import json

import numpy as np
import pandas as pd
import pytest
from studies import Files, invoke, read_tsv, refusal, succeed

from contra_cli import InputError, run_gwas


@pytest.fixture
def run(small, tmp_path):
    return lambda *options, bfile=small: invoke(
        "run", "--bfile", bfile, "--splits", 2, *options, "--out", tmp_path / "o"
    )


def summary_in(folder):
    return json.loads((folder / "o.summary.json").read_text())


def test_lists_add_up(small, run, tmp_path):
    files, options = Files(small), []
    lists = {
        "--keep": [files.fam["IID"][:700], files.fam["IID"][600:1000]],
        "--remove": [files.fam["IID"][:10], files.fam["IID"][20:25], pd.Series(["nobody"])],
        "--extract": [files.bim["ID"][:100], files.bim["ID"][1000:1100]],
        "--exclude": [files.bim["ID"][:5], files.bim["ID"][1000:1002], pd.Series(["1:100", "1:200"])],
    }
    for option, parts in lists.items():
        for k, ids in enumerate(parts):
            (tmp_path / f"{option[2:]}{k}").write_text("\n".join(ids))
            options += [option, tmp_path / f"{option[2:]}{k}"]
    assert run(*options).exit_code == 0
    summary = summary_in(tmp_path)
    assert (summary["samples"]["passed QC"], summary["variants"]["left out: excluded"]) == (985, 2207)
    for page in ("log", "report.html"):
        text = (tmp_path / f"o.{page}").read_text()
        assert "remove2: 0 of 1,501 samples found" in text and "exclude2: 0 of its 2 IDs" in text
        assert "keep1: 400 of 1,501 samples found" in text


@pytest.mark.parametrize(
    "command", ["run", "plan", "prune", "pca", "report", "calibrate", "simulate", "table"]
)
def test_any_other_option_given_twice_is_refused(command, tmp_path):
    assert "--out is given 2 times" in refusal(command, "--out", tmp_path / "a", f"--out={tmp_path}/b")


@pytest.mark.parametrize("failed", [0, 20, 250])
def test_after_a_merge_of_arrays_the_variants_go(small, run, tmp_path, failed):
    files, rng = Files(small), np.random.default_rng(0)
    absent = rng.random(2400) < 0.4
    files.dosages[np.ix_(absent, rng.random(1501) < 0.7)] = np.nan
    files.dosages[:, :failed][rng.random((2400, failed)) < 0.8] = np.nan
    assert run(bfile=files.write(tmp_path / "s")).exit_code == 0
    assert summary_in(tmp_path)["samples"]["removed by --mind"] == failed
    assert ((read_tsv(tmp_path / "o.snps.tsv")["STATUS"] == "geno") == absent).all()


def test_mind_tells_bad_dna_from_calls_missed_at_poor_variants(small, run, tmp_path):
    files, rng = Files(small), np.random.default_rng(0)
    files.dosages[:, :5][rng.random((2400, 5)) < 0.15] = np.nan
    files.dosages[np.ix_(rng.random(2400) < 0.15, np.arange(5, 65))] = np.nan
    said = run(bfile=files.write(tmp_path / "s")).stderr
    assert summary_in(tmp_path)["samples"]["removed by --mind"] == 5
    assert "--mind keeps 60 samples" in (tmp_path / "o.log").read_text() + said


def test_samples_that_have_every_tested_variant_stay(small, run, tmp_path):
    files = Files(small)
    files.dosages[1800:, :100] = np.nan
    prefix = files.write(tmp_path / "s")
    for options, removed in (([], 100), (["--chr", "1-3"], 0)):
        run(*options, bfile=prefix)
        assert summary_in(tmp_path)["samples"]["removed by --mind"] == removed


def test_both_sides_of_a_lopsided_merge_with_little_overlap_stay(small, run, tmp_path):
    files = Files(small)
    files.dosages[100:1200, :130] = files.dosages[1200:, 130:] = np.nan
    run(bfile=files.write(tmp_path / "s"))
    assert summary_in(tmp_path)["samples"]["removed by --mind"] < 5  # by chance, on so few variants


def test_tables_of_traits_that_a_rerun_lacks_are_named(small, run, tmp_path):
    run("--pheno", f"{small}.pheno", "--pheno-name", "T1")
    run("--pheno", f"{small}.pheno", "--pheno-name", "T2")
    assert "'o.T1.loci.tsv'" in summary_in(tmp_path)["warnings"][0] and (tmp_path / "o.T1.loci.tsv").exists()


def test_every_warning_stands_in_the_report_also_after_resuming(small, run, tmp_path):
    options, prefix = ["--resamples", 20], Files(small).take(slice(150)).write(tmp_path / "s")
    warnings = [
        line[9:] for line in run(*options, bfile=prefix).stderr.splitlines() if line.startswith("Warning: ")
    ]
    topics = ["one region", "to find relatives", "With 20 draws", "cannot be pooled"]
    assert all(any(topic in warning for warning in warnings) for topic in topics)
    succeed("plan", "--config", tmp_path / "o.config.yaml")
    for command in (
        ["run", "--config", tmp_path / "o.config.yaml"],
        ["finish", tmp_path / "o.work"],
        ["report", "--out", tmp_path / "o"],
    ):
        succeed(*command)
        page = html.unescape((tmp_path / "o.report.html").read_text())
        assert [warning for warning in warnings if warning not in page] == []


def test_only_part_of_a_genome_brings_the_warning_against_pooling(run):
    assert "cannot be pooled" in run("--chr", "2-3").stderr
    assert "Warning" not in run().stderr


def test_a_refused_traits_old_files_are_set_aside(small, run, tmp_path):
    files = Files(small)
    pheno = files.write_columns(tmp_path / "y", A=files.fam["Y"], B=files.fam["Y"])
    run("--pheno", pheno)
    succeed("report", "--out", tmp_path / "o", "--figures", "png")
    before = {path.name: path.read_bytes() for path in tmp_path.glob("o.[AB].*")}
    files.write_columns(pheno, A=files.fam["Y"], B=1)
    assert run("--pheno", pheno).exit_code == 1
    assert not list(tmp_path.glob("o.B.*")) and (tmp_path / "o.A.qq.png").exists()
    aside = {path.name: path.read_bytes() for path in (tmp_path / "o.stale").iterdir()}
    assert aside == {name: content for name, content in before.items() if name.startswith("o.B.")}
    run("--pheno", pheno, "--seed", 2)
    assert not list(tmp_path.glob("*.png"))


def test_no_cell_of_a_persons_row_reaches_a_shared_file(small, run, tmp_path):
    files, people = Files(small), np.arange(1501)
    pheno = files.write_columns(
        tmp_path / "y",
        Y=files.fam["Y"],
        NAME=[f"Secret{k}" for k in people],
        BORN=[f"{1 + k % 28}.{1 + k % 12}.1987" for k in people],
        DIAGNOSIS=np.where(people % 2, "SecretA", "SecretB"),
        WEIGHT=np.where(people == 7, "Secret", people / 7),
    )
    town = np.select([people == 3, people % 2 == 0], ["Secretville", "Secretton"], "Secretham")
    result = run("--pheno", pheno, "--covar", files.write_columns(tmp_path / "c", TOWN=town, SAME=town))
    assert len(summary_in(tmp_path)["failed_traits"]) == 4 and "Dropped as constant" in result.stderr
    texts = [
        result.stderr,
        *((tmp_path / f"o.{name}").read_text() for name in ("log", "summary.json", "report.html")),
    ]
    assert not any(secret in text for text in texts for secret in ("Secret", ".1987"))


@pytest.mark.parametrize(
    "arrange",
    [
        lambda frame: frame,
        lambda frame: frame.set_index(["FID", "IID"]),
        lambda frame: frame.drop(columns="FID").set_index("IID").rename_axis(None),
        lambda frame: (
            frame.drop(columns="FID").rename(columns={"IID": "Plant"}).sample(frac=1, random_state=0)
        ),
    ],
)
def test_dataframes_give_what_files_do(small, tmp_path, arrange):
    files, rng = Files(small), np.random.default_rng(0)
    traits = {"Y": files.fam["Y"].where(files.fam.index > 9), "Q": rng.normal(size=1501)}
    age, site = rng.normal(size=1501), rng.integers(3, size=1501)
    paths = (
        files.write_columns(tmp_path / "y", **traits),
        files.write_columns(tmp_path / "c", AGE=age, SITE=[f"s{k}" for k in site]),
    )
    expected = run_gwas(small, pheno=paths[0], covar=paths[1], splits=2)
    ids = files.fam[["FID", "IID"]]
    pheno, covar = ids.assign(**traits), ids.assign(AGE=age, SITE=pd.Categorical(site))
    found = run_gwas(small, pheno=arrange(pheno), covar=arrange(covar), splits=2)
    assert list(found) == ["Y", "Q"]
    for name, result in found.items():
        pd.testing.assert_frame_equal(result.snps, expected[name].snps)


def test_a_dataframes_row_numbers_are_no_ids(small, tmp_path):
    files = Files(small)
    files.fam["FID"] = files.fam["IID"] = np.arange(1501) + 1
    for pheno in (files.fam["Y"], files.fam[["SEX", "Y"]]):
        with pytest.raises(InputError, match="needs IDs"):
            run_gwas(files.write(tmp_path / "s"), pheno=pheno)
    with pytest.raises(InputError, match="of type dict"):
        run_gwas(small, pheno={"Y": [1, 2]})
