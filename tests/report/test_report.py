import html
import re
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from scipy.stats import chi2

from contra_cli.cli.report import report
from contra_cli.config import METHOD_NAMES
from contra_cli.errors import InputError
from contra_cli.outputs.report import canvas, scan_figures
from contra_cli.outputs.report.findings import most_to_show
from contra_cli.outputs.report.redrawing import SavedFindings
from contra_cli.outputs.saved import SavedRun


def redraw(prefix, *options):
    """The report's words."""
    result = CliRunner().invoke(report, ["--out", prefix, *options], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    page = Path(f"{prefix}.report.html").read_text("utf-8")
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", page)).split())


def test_summary_in_words(saved_run):
    words = redraw(saved_run(failed_traits={"rare": "has one class only"}))
    for phrase in (
        "3 loci selected at a false discovery rate of 5%",
        "at 2 of them, and misses 1",
        "500 samples (200 cases, 300 controls)",
        "1 selected locus has a conditional that fits poorly",
        "Too rare (--maf) 40",
        "rare : has one class only",
        "each of 20 random splits, 60% of samples",
        "harmonic mean, and the Benjamini-Hochberg procedure",
    ):
        assert phrase in words


def test_another_fdr_leaves_the_tables(saved_run, tmp_path):
    prefix = saved_run()
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    words = redraw(prefix, "--fdr", "0.08")
    assert "4 loci selected at a false discovery rate of 8%" in words
    assert "The run used 5%" in words
    assert before == {path: path.read_bytes() for path in before}


@pytest.mark.parametrize(("variants", "q_values"), [(2000, [0.3]), (2000, []), (1, [1.0])])
def test_nothing_selected(saved_run, variants, q_values):
    no_pcs = {"eigenvalues": [], "densities": []}
    words = redraw(saved_run(variants=variants, q_values=q_values, scan_p=q_values, pcs=no_pcs))
    assert "No locus selected" in words
    assert ("best candidate has Q = 0.3" in words) == (q_values == [0.3])
    assert "principal component" not in words


@pytest.mark.parametrize("method", METHOD_NAMES)
def test_methods_follow_the_settings(saved_run, method):
    settings = {"method": method, "resolution": "snp", "splits": 1, "resamples": 500, "correction": "by"}
    words = redraw(saved_run(q_values=[], scan_p=[], settings=settings))
    assert re.search("The statistic was the .* with 500 draws.* The Benjamini-Yekutieli", words)
    assert ("CONTRA; Sudarshan" in words) == (method == "contra")
    assert "harmonic" not in words


def test_many_traits_and_loci_stay_small(saved_run):
    names = [f"trait{i}" for i in range(30)]
    prefix = saved_run(variants=20_000, q_values=[0.01] * 1500, scan_p=[1e-9] * 1500, names=names)
    words = redraw(prefix)
    assert words.count("1,500 loci selected") == 6
    assert "trait29 500 200 1,500" in words
    assert Path(f"{prefix}.report.html").stat().st_size < 4_000_000
    words = redraw(prefix, "--pheno-name", "trait29")
    assert words.count("loci selected") == 1
    assert "trait29 500 samples" in words


@pytest.mark.parametrize(("kind", "start"), [("png", b"\x89PNG"), ("pdf", b"%PDF")])
def test_figures_are_exported_the_same_each_time(saved_run, tmp_path, kind, start):
    prefix = saved_run(lead_id=r"$\nosuchsymbol{$ 基因")
    exports = []
    for _ in range(2):
        redraw(prefix, "--figures", kind)
        exports.append({path.name: path.read_bytes() for path in tmp_path.glob(f"*.{kind}")})
    stems = ["pcs", "t.fit", "t.manhattan", "t.qq", "t.regions"]
    assert sorted(exports[0]) == [f"run.{stem}.{kind}" for stem in stems]
    assert all(content.startswith(start) for content in exports[0].values())
    assert exports[0] == exports[1]


def test_significant_artefacts_are_explained(saved_run, tmp_path):
    prefix = saved_run(q_values=[], scan_p=[])
    with (tmp_path / "run.t.snps.tsv").open("a") as snps:
        snps.write("22\t50000000\trs_bad\t1e-20\tNA\tld_contradicted\n")
    words = redraw(prefix)
    assert "1 SNP that the scan finds significant was set aside" in words
    assert "its LD neighbours contradict it 1" in words


def test_inflation(saved_run):
    findings = SavedFindings(SavedRun(saved_run()), 0.05).of("asthma")
    statistics = 1.3 * chi2.ppf(np.linspace(0, 1, len(findings.scan) + 2)[1:-1], 1)
    findings = replace(findings, snps={"P_MARGINAL": np.r_[np.nan, chi2.sf(statistics, 1)]})
    assert findings.inflation == pytest.approx(1.3, 1e-4)


def test_manhattan_marks_sit_on_their_snps(saved_run):
    with canvas.report_style():
        figure = scan_figures.manhattan(SavedFindings(SavedRun(saved_run()), 0.05).of("asthma"))
    odd, even, _, blue, orange = (set(zip(*line.get_data(), strict=True)) for line in figure.axes[0].lines)
    assert (len(blue), [height for _, height in orange]) == (2, [pytest.approx(6)])
    assert blue | orange <= odd | even


def test_peaks_are_named_where_there_is_room(saved_run):
    prefix = saved_run(q_values=[0.01] * 150, scan_p=np.logspace(-20, -8, 150))
    with canvas.report_style():
        (axes,) = scan_figures.manhattan(SavedFindings(SavedRun(prefix), 0.05).of("asthma")).axes
        boxes = {text.get_text(): text.get_window_extent() for text in axes.texts if "rs" in text.get_text()}
    assert "rs_best" in boxes and 8 <= len(boxes) <= 12
    assert not any(a.overlaps(b) for a, b in combinations(boxes.values(), 2))


def test_one_chromosome_has_an_axis_in_megabases(saved_run):
    findings = SavedFindings(SavedRun(saved_run(q_values=[], scan_p=[])), 0.05).of("asthma")
    scan = findings.scan.query("CHROM == '2'")
    snps = {name: column[scan.index] for name, column in findings.snps.items()}
    (axes,) = scan_figures.manhattan(replace(findings, snps=snps)).axes
    ticks = {tick.get_text(): tick.get_position()[0] for tick in axes.get_xticklabels()}
    assert axes.get_xlabel() == "Chromosome 2 (Mb)"
    assert ticks["3"] - axes.lines[0].get_xdata().min() == pytest.approx(3e6 - scan["POS"].min())


def test_the_traits_with_most_to_show_are_drawn():
    q = {name: np.array([0.5]) for name in "abcdefg"} | {"h": np.array([0.04, 0.04]), "i": np.array([0.2])}
    assert most_to_show(q | {"j": np.zeros(0)}, 0.05) == set("hiabcd")


def test_thinning_keeps_lone_points():
    x, y = np.random.default_rng(1).random((2, 500_000))
    y[[7, 99]] = 5, 9
    kept = canvas.thinned(x, y)
    assert {7, 99} <= set(kept)
    assert len(kept) < 10_000


def test_refusals_leave_the_earlier_report(saved_run, tmp_path):
    prefix = saved_run(q_values=[], scan_p=[])
    redraw(prefix)
    before = Path(f"{prefix}.report.html").read_bytes()

    def refused(message, *options):
        with pytest.raises(InputError, match=message):
            redraw(prefix, *options)

    refused("did you mean 0.05", "--fdr", "5")
    refused("has no trait 'height'", "--pheno-name", "height")
    (tmp_path / "run.t.loci.tsv").write_text("#CHROM\tPOS\n")
    refused("has no column 'ID'")
    (tmp_path / "run.summary.json").write_text('{"format": 2}')
    refused("no run summary of format 1")
    (tmp_path / "run.summary.json").unlink()
    refused("was not found")
    assert Path(f"{prefix}.report.html").read_bytes() == before
    assert not list(tmp_path.glob(".*"))
