import numpy as np
import pandas as pd
import pytest
from studies import Files, read_tsv, refusal, succeed

from contra_cli.simulation.truth import score_first, score_selections


def test_a_cohort_from_nothing_is_as_asked(tmp_path):
    options = [
        "--samples",
        2000,
        "--snps",
        1000,
        "--relatives",
        0.5,
        "--missing",
        0.04,
        "--cases",
        0.2,
        "--causal",
        5,
    ]
    succeed("simulate", *options, "--untyped", "--traits", 2, "--nulls", 1, "--out", tmp_path / "s")
    files, traits, truth = (
        Files(tmp_path / "s"),
        read_tsv(tmp_path / "s.pheno"),
        read_tsv(tmp_path / "s.truth.tsv"),
    )
    assert files.dosages.shape == (1000 - truth["ID"].nunique(), 2000) and not set(truth["ID"]) & set(
        files.bim["ID"]
    )
    assert np.isnan(files.dosages).mean() == pytest.approx(0.04, abs=0.003)
    assert (traits[["T1", "T2", "NULL1"]] == 2).mean().tolist() == [0.2] * 3
    opposite = np.abs(files.dosages[:, :500] - files.dosages[:, 500:1000]) == 2
    assert not opposite.any()  # A parent and child share an allele everywhere.


def test_planted_effects_are_for_alt(small, tmp_path):
    options = ["--quantitative", "--causal", 6, "--effect", 0.8, 0.9, "--major", 0]
    files = Files(small)
    files.dosages[::2] = 2 - files.dosages[::2]
    succeed("simulate", "--bfile", files.write(tmp_path / "s"), *options, "--out", tmp_path / "p")
    truth, y = read_tsv(tmp_path / "p.truth.tsv"), read_tsv(tmp_path / "p.pheno")["T1"]
    x = pd.DataFrame(files.dosages.T, columns=files.bim["ID"])[truth["ID"]]
    x = ((x - x.mean()) / x.std()).fillna(0)
    np.testing.assert_allclose(
        np.linalg.lstsq(x, y - y.mean(), rcond=None)[0], truth["LOG_ODDS_PER_SD"], atol=0.2
    )
    assert "describes a new cohort" in refusal(
        "simulate", "--bfile", small, "--fst", 0.1, "--out", tmp_path / "p"
    )


def test_planted_traits_keep_ids_that_look_like_formulas(small, tmp_path):
    files = Files(small)
    files.fam["FID"] = "@" + files.fam["FID"]
    succeed("simulate", "--bfile", files.write(tmp_path / "s"), "--out", tmp_path / "p")
    assert read_tsv(tmp_path / "p.pheno")["FID"].tolist() == files.fam["FID"].tolist()


def test_calibrate_reports_fdr_and_power_beside_the_scan(small, tmp_path):
    result = succeed(
        "calibrate", "--bfile", small, "--traits", 8, "--nulls", 8, "--splits", 10, "--out", tmp_path / "c"
    )
    table = read_tsv(tmp_path / "c.calibration.tsv")
    assert [path.name for path in tmp_path.iterdir()] == ["c.calibration.tsv"]
    assert table["METHOD"].tolist() == ["contra", "scan matched to FDR 0.05", "scan", "contra", "scan"]
    assert "Their coverage is" in result.stdout.splitlines()[-1]
    assert len(result.stdout.splitlines()) == 7 and "cases=0.30" in result.stderr
    ours, matched, strict = (table.iloc[k] for k in range(3))
    assert ours["FOUND"] > strict["FOUND"] and matched["FDR"] <= ours["FDR"]
    assert (table["FDR_LOW"] <= table["FDR"]).all() and (table["FDR"] <= table["FDR_HIGH"]).all()
    assert (table["STRICT_FDR_LOW"] < 0.05).all()


def test_scoring():
    causal = pd.DataFrame({"CHROM": [1, 1, 2], "POS": [1_000_000, 1_050_000, 9_000_000]})
    rows = [
        (1, 1_010_000, 900_000, 1_100_000),
        (1, 1_200_000, 1_100_001, 1_300_001),
        (2, 1_000_000, 900_000, 1_100_000),
    ]
    picks = pd.DataFrame(rows, columns=["#CHROM", "POS", "START", "END"])
    none, first, score = score_first(causal, picks, [0, 1, 3])
    assert [(own["found"], own["strict_fdp"]) for own in (none, first)] == [(0, 0), (1, 0)]
    errors = {"fdp": 1 / 3, "strict_fdp": 2 / 3, "padded_fdp": 1 / 3}
    assert score == {"selected": 3, "found": 2, "width_kb": 200, **errors}
    beside = pd.DataFrame({"#CHROM": [2], "POS": 8_000_000, "START": 8_000_000, "END": 8_800_000})
    assert [score_selections(causal, beside)[name] for name in errors] == [1, 1, 0]
