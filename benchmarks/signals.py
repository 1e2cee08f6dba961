"""Credible sets and PIPs on traits with known causal variants, beside a scan followed by susieR.

Each cohort is NAME=PREFIX, or NAME=GENOTYPES,PREFIX if the traits lie apart from the genotypes. PREFIX has
a .pheno and a .truth.tsv. The peer needs Rscript with susieR, and is given our scan and covariates.
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from timing import heading, row, timed

from contra_cli.commands.results import tables_of
from contra_cli.commands.run import run_analysis
from contra_cli.config import Settings
from contra_cli.execution.threads import thread_pool
from contra_cli.pipeline import stages
from contra_cli.pipeline.loading import load_analysis
from contra_cli.pipeline.store import MemoryStore
from contra_cli.pipeline.study import Study
from contra_cli.simulation.truth import mark_causal, score_sets

PEER_THRESHOLDS = (5e-8, 1e-5)
FLANK = 500_000  # each side of a scan hit
PIP_EDGES = [0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 1]


def regions_of(snps: pd.DataFrame, threshold: float) -> Iterator[pd.DataFrame]:
    """Windows around the scan's hits, joined where they overlap."""
    for _, own in snps.groupby("#CHROM", observed=True):
        hits = own["POS"][own["P_MARGINAL"] < threshold].to_numpy()
        for run in np.split(hits, 1 + np.flatnonzero(np.diff(hits) > 2 * FLANK)) if len(hits) else []:
            yield own[own["POS"].between(run[0] - FLANK, run[-1] + FLANK)]


def susie(study: Study, trait: int, snps: pd.DataFrame, threshold: float) -> tuple[pd.DataFrame, float]:
    """The variants with its PIP and SIGNAL, and its seconds. It sees every sample, so LD is exact."""
    passed, phenotype = study.get(stages.passed), study.get(stages.phenotype, trait)
    snps = snps.iloc[study.inputs.listing.candidates[passed.rows]].reset_index(drop=True)
    basis = np.linalg.qr(study.get(stages.design).basis[:, phenotype.known].T)[0]
    regions = list(regions_of(snps.dropna(subset="P_MARGINAL"), threshold))
    with tempfile.TemporaryDirectory() as folder:
        for k, rows in enumerate(region.index.to_numpy() for region in regions):
            columns = np.vstack([phenotype.values, passed.genotypes.read(rows).centred(passed.means[rows])])
            columns = columns[:, phenotype.known]
            columns -= columns @ basis @ basis.T
            gram = columns @ columns.T
            np.r_[gram[0], gram[1:, 1:].ravel()].tofile(Path(folder) / f"{k}.in")
        seconds = timed("Rscript", Path(__file__).with_name("susie.R"), folder, len(basis)).seconds
        fits = [pd.read_csv(Path(folder) / f"{k}.out", sep="\t") for k in range(len(regions))]
    scored = [
        region.assign(PIP=fit["PIP"].to_numpy(), SIGNAL=100 * k + fit["SET"].to_numpy())
        for k, (region, fit) in enumerate(zip(regions, fits, strict=True))
    ]
    return pd.concat([snps[:0], *scored]), seconds


def analyse(genotypes: str, traits: str, with_peer: bool, **options: object) -> pd.DataFrame:
    """A row for each method, trait and variant with a PIP."""
    truth = pd.read_csv(f"{traits}.truth.tsv", sep="\t")
    names = list(truth["TRAIT"].unique())
    settings = Settings(bfile=genotypes, pheno=f"{traits}.pheno", pheno_name=names, **options)
    study = Study(load_analysis(settings), MemoryStore())
    with thread_pool(study):
        run_analysis(study)
    marked = []
    for number, trait in enumerate(study.inputs.traits):
        snps = tables_of(study.inputs, study.get(stages.evidence, number)).snps
        found = {"`run`": (snps, np.nan)}
        for threshold in PEER_THRESHOLDS if with_peer else ():
            found[f"Scan at {threshold:g}, then susieR"] = susie(study, number, snps, threshold)
        for method, (table, seconds) in found.items():
            own = mark_causal(truth[truth["TRAIT"] == trait.name], table)[["ID", "PIP", "SIGNAL", "CAUSAL"]]
            marked.append(own.assign(METHOD=method, TRAIT=trait.name, TRAITS=len(names), SECONDS=seconds))
    return pd.concat(marked)


def print_sets(name: str, marked: pd.DataFrame) -> None:
    for method, own in marked.groupby("METHOD", sort=False):
        n, in_sets = own["TRAITS"].iloc[0], own.dropna(subset="SIGNAL")
        totals = pd.DataFrame([score_sets(table) for _, table in own.groupby("TRAIT")]).sum()
        size = in_sets.groupby(["TRAIT", "SIGNAL"]).size().median()
        seconds = own.groupby("TRAIT")["SECONDS"].first().mean()
        row(
            f"{name}, {n} traits",
            method,
            totals["sets"] / n,
            f"{totals['true_sets'] / totals['sets']:.3f}",
            f"{size:g}",
            in_sets["CAUSAL"].sum() / n,
            totals["pinned"] / n,
            f"{totals['true_pinned'] / max(totals['pinned'], 1):.3f}",
            "" if np.isnan(seconds) else seconds,
        )


def plot_calibration(cohorts: dict[str, pd.DataFrame], path: Path) -> None:
    figure = Figure((5.5, 4.5), layout="constrained")
    axes = figure.add_subplot(
        xlabel="Mean PIP", ylabel="Share that is causal", xlim=(0, 1.02), ylim=(0, 1.02)
    )
    axes.plot([0, 1], [0, 1], color="0.6", linewidth=0.8)
    for name, marked in cohorts.items():
        ours = marked[marked["METHOD"] == "`run`"]
        bins = ours.groupby(pd.cut(ours["PIP"], PIP_EDGES), observed=True)
        error = bins["CAUSAL"].sem()
        axes.errorbar(bins["PIP"].mean(), bins["CAUSAL"].mean(), error, marker="o", ms=4, lw=1, label=name)
    axes.legend(frameon=False)
    figure.savefig(path, dpi=110, metadata={"Software": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cohorts", nargs="+", metavar="NAME=PREFIX")
    parser.add_argument("--peer", action="append", default=[], metavar="NAME", help="run susieR on it too")
    parser.add_argument("--plot", type=Path, help="draw PIP against the share that is causal")
    parser.add_argument("--fdr", type=float, default=0.1)
    parser.add_argument("--threads", type=int)
    args = parser.parse_args()
    counts = ("Sets", "Coverage", "Median size", "Causal variants in sets", "Pinned", "Of them right")
    heading("Cohort", "Method", *counts, "susieR's seconds a trait")
    cohorts = {}
    for name, _, files in (cohort.partition("=") for cohort in args.cohorts):
        genotypes, _, traits = files.partition(",")
        options = {"fdr": args.fdr, "threads": args.threads}
        cohorts[name] = analyse(genotypes, traits or genotypes, name in args.peer, **options)
        print_sets(name, cohorts[name])
    if args.plot:
        plot_calibration(cohorts, args.plot)


if __name__ == "__main__":
    main()
