"""PIPs, credible sets and genes, in the tables, the log and the report."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from studies import Files, read_tsv, refusal, succeed

from contra_cli import run_gwas

N = 1501
COLUMNS = (
    "#CHROM POS ID TRAIT A1 A1_FREQ BETA SE P_MARGINAL LOCUS Q SIGNAL PIP SET_SIZE START END GENE CHANCE"
)


def common_variants(files, start):
    return start + np.flatnonzero(np.abs(np.nanmean(files.dosages[start:], axis=1) - 1) < 0.5)


def analyse(files, folder, y, **options):
    pheno = files.write_columns(folder / "y", Y=y)
    return run_gwas(files.write(folder / "s"), pheno=pheno, splits=3, **options)["Y"]


def noise():
    return np.random.default_rng(0).normal(size=N)


def test_the_tables_agree_and_the_sets_hold_the_causal_variants(small, reference):
    snps, loci, signals = (read_tsv(f"{reference}.{kind}.tsv") for kind in ("snps", "loci", "signals"))
    assert list(signals) == COLUMNS.split() and list(snps)[-3:] == ["PIP", "SIGNAL", "INFO"]
    selected = loci.query("SELECTED == 1").set_index("LOCUS")
    assert signals["LOCUS"].unique().tolist() == selected.index.tolist()
    assert (snps["PIP"].notna() == snps["LOCUS"].isin(selected.index)).all()
    sets = signals.dropna(subset="SIGNAL")
    assert sets["SIGNAL"].tolist() == list(range(1, len(sets) + 1))
    log = Path(f"{reference}.log").read_text()
    for row in sets.itertuples():
        members = snps[snps["SIGNAL"] == row.SIGNAL].set_index("ID")
        assert (len(members), members["POS"].min(), members["POS"].max()) == (
            row.SET_SIZE,
            row.START,
            row.END,
        )
        assert members["PIP"].sum() >= 0.95 and members["PIP"].max() == pytest.approx(row.PIP, abs=1e-3)
        assert (members.at[row.ID, "BETA"], selected.at[row.LOCUS, "Q"]) == (row.BETA, row.Q)
        assert selected.at[row.LOCUS, "START"] <= row.START <= row.END <= selected.at[row.LOCUS, "END"]
        assert f"signal {row.SIGNAL:.0f}: {row.ID}, PIP {row.PIP:.2f}, in a set of {len(members)} var" in log
    causal = read_tsv(f"{small}.truth.tsv").query("TRAIT == 'T1'")["ID"]
    assert snps["SIGNAL"][snps["ID"].isin(causal)].nunique() == 5


def test_one_table_has_every_trait_as_python_gives_them(small, tmp_path):
    succeed("run", "--bfile", small, "--pheno", f"{small}.pheno", "--splits", 2, "--out", tmp_path / "o")
    written = read_tsv(tmp_path / "o.signals.tsv")
    given = pd.concat(own.signals for own in run_gwas(small, pheno=f"{small}.pheno", splits=2).values())
    assert {"T1", "T2"} <= set(written["TRAIT"])
    assert written[["TRAIT", "ID"]].to_numpy().tolist() == given[["TRAIT", "ID"]].to_numpy().tolist()
    np.testing.assert_allclose(written["PIP"], given["PIP"], rtol=1e-5)


@pytest.mark.parametrize("copies", [3, 600])
def test_variants_in_perfect_ld_share_their_probability(small, tmp_path, copies):
    files = Files(small)
    files.bim["CHROM"], files.bim["POS"] = 1 + np.arange(2400) // 800, 3000 * (1 + np.arange(2400))
    causal = common_variants(files, 900)[0]
    files.dosages[causal : causal + copies] = files.dosages[causal]
    files.dosages[causal + 1] = 2 - files.dosages[causal]
    result = analyse(files, tmp_path, 0.8 * np.nan_to_num(files.dosages[causal], nan=1) + noise())
    own = result.snps[causal : causal + copies]
    np.testing.assert_allclose(own["PIP"], 1 / copies, rtol=0.05)
    assert own["SIGNAL"].tolist() == [1] * copies and result.signals["SET_SIZE"][0] == copies


def test_causal_variants_side_by_side_get_a_set_each(small, tmp_path):
    files = Files(small)
    causal = common_variants(files, 300)[[0, 3, 6]]
    result = analyse(
        files, tmp_path, [0.6, -0.6, 0.6] @ np.nan_to_num(files.dosages[causal], nan=1) + noise()
    )
    assert sorted(result.snps["SIGNAL"][causal]) == [1, 2, 3]


def test_a_recessive_signal_has_a_set(small, tmp_path):
    files = Files(small)
    frequency = np.nanmean(files.dosages, axis=1) / 2
    causal = 300 + np.argmax(np.abs(frequency[300:] - 0.3) < 0.05)
    x = np.nan_to_num(files.dosages[causal], nan=0)
    result = analyse(files, tmp_path, (x == 2) - np.polyfit(x, x == 2, 1)[0] * x + 0.6 * noise())
    assert result.snps["P_MARGINAL"][causal] > 1e-3 and result.snps["SIGNAL"][causal] == 1


def test_recessive_signals_side_by_side_keep_their_own_variants(small, tmp_path):
    files, rng = Files(small), np.random.default_rng(1)
    y = 0.6 * noise()
    starts = np.flatnonzero(files.bim["CHROM"] == "2")[0] + np.array([-8, 4])
    for start in starts:
        x = rng.binomial(2, 0.3, N)
        files.dosages[start : start + 4] = np.where(rng.random((4, N)) < 0.9, x, rng.binomial(2, 0.3, (4, N)))
        files.dosages[start] = x
        y += (x == 2) - np.polyfit(x, x == 2, 1)[0] * x
    assert sorted(analyse(files, tmp_path, y).snps["SIGNAL"][starts]) == [1, 2]


def test_a_weak_signal_has_a_row_and_no_set(small, tmp_path):
    files = Files(small)
    x = np.nan_to_num(files.dosages[common_variants(files, 300)[0]], nan=1)
    x, errors = (x - x.mean()) / x.std(), noise()
    result = analyse(files, tmp_path, errors + (3.6 / np.sqrt(N) - x @ errors / N) * x, fdr=0.5)
    loci, signals = result.loci.query("SELECTED == 1"), result.signals
    assert len(loci) and signals[["SIGNAL", "SET_SIZE"]].isna().all(axis=None)
    assert (
        signals[["ID", "START", "END"]].to_numpy().tolist()
        == loci[["ID", "START", "END"]].to_numpy().tolist()
    )
    assert result.snps["PIP"].max() < 0.95


def test_contra_alone_lists_its_loci_without_pips(small):
    result = run_gwas(small, splits=3, joint_share=0)["PHENO1"]
    assert result.signals["ID"].tolist() == result.loci.query("SELECTED == 1")["ID"].tolist() != []
    assert result.snps[["PIP", "SIGNAL"]].isna().all(axis=None)


def test_genes_reach_the_table_and_the_report_and_stay_text(small, reference, tmp_path):
    first, second = read_tsv(f"{reference}.signals.tsv").drop_duplicates("#CHROM")[:2].to_dict("records")
    genes = tmp_path / "genes.bed"
    genes.write_text(
        f"chr{first['#CHROM']}\t{first['POS'] - 1}\t{first['POS']}\t=1+<img/src=x>$\\frac{{$\n"
        f"chr{second['#CHROM']}\t{second['END'] + 1499}\t{second['END'] + 1600}\tNEAR\n"
    )
    succeed("run", "--bfile", small, "--genes", genes, "--out", tmp_path / "o")
    named = read_tsv(tmp_path / "o.signals.tsv").set_index("ID")["GENE"]
    assert (named[first["ID"]], named[second["ID"]]) == ("'=1+<img/src=x>$\\frac{$", "NEAR(1500bp)")
    page = tmp_path / "o.report.html"
    drawn = page.read_text()
    assert "&lt;img/src=x&gt;" in drawn and "<img/src" not in drawn and "NEAR (2" in drawn

    genes.write_text(genes.read_text().replace("NEAR", "OTHER"))
    succeed("report", "--out", tmp_path / "o")
    assert "NEAR (2" in page.read_text()
    assert "NEAR" in json.loads((tmp_path / "o.summary.json").read_text())["genes"]["NAME"]
    succeed("report", "--out", tmp_path / "o", "--genes", genes)
    assert "OTHER (2" in page.read_text() and "NEAR" not in page.read_text()


@pytest.mark.parametrize("command", ["run", "plan"])
def test_genes_of_other_chromosomes_are_refused_before_any_work(small, tmp_path, command):
    (genes := tmp_path / "genes.bed").write_text("chr9\t10\t20\tA\n")
    assert "chromosome" in refusal(command, "--bfile", small, "--genes", genes, "--out", tmp_path / "o")
    assert list(tmp_path.iterdir()) == [genes]


def test_regional_plots_keep_each_variants_ld_with_the_lead(small, reference):
    files, lead = Files(small), read_tsv(f"{reference}.loci.tsv").iloc[0]
    kept = json.loads(Path(f"{reference}.summary.json").read_text())["ld"]["PHENO1"][str(lead["LOCUS"])]
    dosages = pd.DataFrame(files.dosages.T)
    r2 = dosages.corrwith(dosages[files.bim["ID"].tolist().index(lead["ID"])]) ** 2
    np.testing.assert_allclose(kept["r2"], r2[kept["rows"]], atol=0.12)
    assert set(np.flatnonzero(r2 > 0.35)) <= set(kept["rows"])


def test_a_pc_outlier_shows_without_an_id(small, tmp_path):
    files = Files(small)
    files.dosages[:, :6] = np.random.default_rng(0).binomial(2, 0.5, (2400, 1))
    files.dosages[:, :6][np.random.default_rng(1).random((2400, 6)) < 0.3] = 1
    files.fam["IID"] = [f"person_{k}" for k in range(N)]
    succeed("run", "--bfile", files.write(tmp_path / "s"), "--pcs", 4, "--splits", 1, "--out", tmp_path / "o")
    summary, page = ((tmp_path / f"o.{name}").read_text() for name in ("summary.json", "report.html"))
    pcs = json.loads(summary)["pcs"]
    assert max(pcs["outliers"]) == 6 and any(density["outliers"] for density in pcs["densities"])
    assert f"6 on PC{1 + np.argmax(pcs['outliers'])}" in page and "person_" not in page + summary
