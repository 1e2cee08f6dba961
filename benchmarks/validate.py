"""Realised FDR and power on hard cohorts, with default settings. Exits 1 if a promise is broken."""

import argparse
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from cohorts import FDR_COHORTS, POWER_COHORTS, SET_COHORTS, Builder, Request
from hard_cohorts import HARD_COHORTS
from timing import heading, row

from contra_cli.commands.calibrate import score_traits
from contra_cli.commands.calibration import summarise_scores, summarise_sets
from contra_cli.commands.results import tables_of
from contra_cli.commands.run import open_study, run_directory
from contra_cli.config import Settings
from contra_cli.pipeline import stages
from contra_cli.pipeline.study import Study
from contra_cli.resources import usable_cores
from contra_cli.simulation.traits import TraitDesign

LEVELS = [0.1, 0.05]
LEAST_COVERAGE = 0.92
REPORTING_SEED = 2027
NEIGHBOURHOOD = 2_000_000
# Here a locus is false only if no causal variant lies within 250 kb of its bounds.
ERROR_COLUMNS = {"major-untyped-large": "padded_fdp"}


def describe_strongest(study: Study, truth: pd.DataFrame) -> pd.DataFrame:
    """For each trait's strongest variant: its locus's P and Q, and the false selections near it."""
    rows = []
    for number, trait in enumerate(study.inputs.traits):
        if len(causal := truth[truth["TRAIT"] == trait.name]):
            major = causal.loc[causal["LOG_ODDS_PER_SD"].abs().idxmax()]
            loci = tables_of(study.inputs, study.get(stages.evidence, number)).loci
            near = loci[
                (loci["#CHROM"] == major["CHROM"]) & ((loci["POS"] - major["POS"]).abs() < NEIGHBOURHOOD)
            ]
            positions = causal.loc[causal["CHROM"] == major["CHROM"], "POS"].to_numpy()[:, None]
            empty = ~((near["START"].to_numpy() <= positions) & (positions <= near["END"].to_numpy())).any(
                axis=0
            )
            own = loci[
                (loci["#CHROM"] == major["CHROM"])
                & (loci["START"] <= major["POS"])
                & (major["POS"] <= loci["END"])
            ]
            leaks = (empty & (near["Q"] <= LEVELS[0])).sum()
            rows.append((trait.name, min(own["P"], default=1), min(own["Q"], default=1), leaks))
    return pd.DataFrame(rows, columns=["trait", "major_p", "major_q", "leaks"])


def analyse(genotypes: Path, traits: Path, scratch: Path) -> pd.DataFrame:
    settings = Settings(bfile=str(genotypes), pheno=f"{traits}.pheno", out=str(scratch / "run"), threads=1)
    study, truth = open_study(settings), pd.read_csv(f"{traits}.truth.tsv", sep="\t", dtype={"CHROM": str})
    run_directory(settings).create()
    return score_traits(study, truth, LEVELS).merge(describe_strongest(study, truth), how="left")


def excess(errors: pd.Series, level: float, null: bool) -> float:
    """In standard errors. A null trait's outcome is yes or no, so its error is binomial."""
    spread = np.sqrt(level * (1 - level)) if null else max(errors.std(), 0.01)
    return (errors.mean() - level) / spread * np.sqrt(len(errors))


def report(scores: pd.DataFrame) -> bool:
    """Print the tables, and return whether every cell holds its FDR."""
    holds, ours = True, scores[scores["method"] != "scan"]
    print("| Cohort | Found | Width, kb | FDR at 0.1 | FDR at 0.05 | Null at 0.1 | Null at 0.05 |")
    print("|---" * 7 + "|")
    for name, own in [*ours.groupby("cohort", sort=False), ("all null traits", ours[ours["causal"] == 0])]:
        cells = []
        for null in (False, True):
            for level in LEVELS:
                rows = own[(own["threshold"] == level) & ((own["causal"] == 0) == null)]
                errors = rows[ERROR_COLUMNS.get(name, "fdp" if "untyped" in name else "strict_fdp")]
                if not null and level == LEVELS[0]:
                    found = f"{rows['found'].mean():.1f} of {rows['causal'].max()}"
                    cells += [found, f"{rows['width_kb'].mean():.0f}"] if len(rows) else ["", ""]
                shown = (
                    f"{errors.sum():.0f} of {len(rows)}"
                    if null
                    else f"{errors.mean():.3f} ± {errors.sem():.3f}"
                )
                too_high = len(rows) > 1 and excess(errors, level, null) > (
                    2 if name == "all null traits" else 3
                )
                cells.append(shown + " TOO HIGH" * bool(too_high) if len(rows) else "")
                holds &= not too_high
        print("|", " | ".join([name, *cells]), "|")
    for name, own in scores[scores["causal"] > 0].groupby("cohort", sort=False):
        traits = own.drop_duplicates("trait")
        if "major" in name:
            worst, median = traits["major_p"].max(), traits["major_p"].median()
            leaks = traits["leaks"].sum()
            selected = (traits["major_q"] <= LEVELS[1]).sum()
            print(
                f"\n{name}: inside a locus selected at {LEVELS[1]} in {selected} of {len(traits)} traits; "
                f"P median {median:.0e}, worst {worst:.0e}; {leaks:.0f} false neighbours"
            )
        elif "standard" in name or "polygenic" in name:
            columns = ["METHOD", "THRESHOLD", "FOUND", "FDR", "STRICT_FDR"]
            print(f"\n{name}\n{summarise_scores(own)[columns].to_string(index=False)}")
    return holds


def report_sets(scores: pd.DataFrame) -> bool:
    """Print the credible sets' table, and return whether they cover. Untyped variants are in no set."""
    holds, ours = True, scores.query("method != 'scan' and causal > 0 and threshold == @LEVELS[0]")
    heading("Cohort", "Sets", "Coverage", "Median size", "Pinned", "Of them right")
    for name, own in ours[~ours["cohort"].str.contains("untyped")].groupby("cohort", sort=False):
        sets = summarise_sets(own)
        too_low = sets["COVERAGE_HIGH"] < LEAST_COVERAGE
        coverage = f"{sets['COVERAGE']:.3f}" + " TOO LOW" * bool(too_low)
        row(
            name,
            sets["SETS"],
            coverage,
            f"{sets['SET_SIZE']:g}",
            sets["PINNED"],
            f"{sets['PINNED_RIGHT']:.3f}",
        )
        holds &= not too_low
    return holds


def plans(args: argparse.Namespace) -> dict[str, tuple[Builder, TraitDesign]]:
    table = {name: (build, TraitDesign(args.traits, args.nulls)) for name, build in FDR_COHORTS.items()}
    for name, (build, most) in POWER_COHORTS.items():
        table[name] = build, TraitDesign(min(most, args.traits), args.nulls * (name == "standard"))
    for name, (build, traits, nulls) in (HARD_COHORTS | SET_COHORTS).items():
        table[name] = build, TraitDesign(min(traits, args.traits), min(nulls, args.nulls))
    return table


def scores_of(args: argparse.Namespace, name: str) -> pd.DataFrame | None:
    saved, known = args.out / f"{Path(name).name}.tsv", plans(args)
    if not saved.exists():
        print("Running", name, file=sys.stderr)
        with tempfile.TemporaryDirectory(dir=args.out) as scratch:
            traits = genotypes = Path(name)
            if name in known:
                build, design = known[name]
                traits, seed = Path(scratch) / "cohort", 100 * args.seed + list(known).index(name)
                genotypes = build(Request(traits, design, seed, args.real_data))
            if not genotypes:
                print(f"Skipped {name}: it needs --real-data.", file=sys.stderr)
                return None
            analyse(genotypes, traits, Path(scratch)).to_csv(saved, sep="\t", index=False)
    return pd.read_csv(saved, sep="\t").assign(cohort=Path(name).name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cohorts", nargs="*", help="names to run, or prefixes of cohorts made elsewhere")
    parser.add_argument(
        "--out", type=Path, default=Path("results/validation"), help="finished cohorts are kept here"
    )
    parser.add_argument("--real-data", type=Path, help="folder with mouse_hs1940, EUR_subset and rice")
    parser.add_argument("--seed", type=int, default=REPORTING_SEED, help="use another when tuning")
    parser.add_argument("--traits", type=int, default=50)
    parser.add_argument("--nulls", type=int, default=100)
    parser.add_argument("--jobs", type=int, default=usable_cores(), help="cohorts to run at once")
    args = parser.parse_args()
    known = plans(args)
    for name in args.cohorts:
        if name not in known and not Path(f"{name}.truth.tsv").exists():
            parser.error(f"{name} has no .truth.tsv, and is none of {', '.join(known)}")
    args.out.mkdir(parents=True, exist_ok=True)
    names = args.cohorts or sorted(known, key=lambda name: name in POWER_COHORTS)
    with ProcessPoolExecutor(args.jobs) as pool:  # The largest cohorts are last, and should start first.
        scores = list(pool.map(partial(scores_of, args), names[::-1]))[::-1]
    table = pd.concat(scores, ignore_index=True)
    sys.exit(0 if report(table) & report_sets(table) else 1)


if __name__ == "__main__":
    main()
