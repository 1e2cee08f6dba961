"""`run` beside GEMMA and a plain scan on real rice, mice and people. Needs gemma and plink2.

Options that are not listed here, such as --fdr 0.1 or --threads 1, are passed to `run`.
"""

import argparse
import json
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scans import GENOME_WIDE, PLAIN_PCS, Scans, call
from scipy import special
from timing import PROGRAM, heading, row

from contra_cli.commands import planting
from contra_cli.config import Settings
from contra_cli.execution.threads import run_stages, thread_pool
from contra_cli.observations import Trait
from contra_cli.pipeline import stages
from contra_cli.pipeline.loading import load_analysis
from contra_cli.pipeline.store import MemoryStore
from contra_cli.pipeline.study import Study
from contra_cli.simulation.traits import TraitDesign
from contra_cli.simulation.truth import score_selections

PLANTING_SEED = 2027
NEAR_GENE = 500_000  # Chosen: LD in rice reaches some hundreds of kb.
# The trait, its known gene, and the gene's chromosome and approximate position.
RICE_GENES = [
    ("Amylose_content", "Waxy", "6", 1_770_000),
    ("Flowering_time_at_Aberdeen", "Hd1", "6", 9_336_000),
    ("Pericarp_color", "Rc", "7", 6_060_000),
    ("Seed_length", "GS3", "3", 16_700_000),
    ("Plant_height", "SD1", "1", 38_400_000),
    ("Seed_width", "GW5", "5", 5_360_000),
]


@dataclass(frozen=True)
class Panel:
    name: str
    options: tuple[str, ...]
    planted_loci: int = 0
    planted_share: float = 0  # Chosen: of the variance, for each locus.

    @property
    def planted_effect(self) -> float:
        """Derived, against noise with the logistic distribution's variance."""
        total = np.pi**2 / 3 / (1 - self.planted_loci * self.planted_share)
        return float(np.sqrt(self.planted_share * total))


RICE = Panel("rice", (), 4, 0.15)
MICE = Panel("mouse_hs1940", (), 10, 0.02)
EUROPEANS = Panel("EUR_subset", ("--pheno-name", "PHENO"))
# Each panel with a file of its traits. Those of the people were simulated by the sets' authors.
TRAIT_FILES = [
    (RICE, "rice.pheno"),
    (MICE, "mouse_hs1940.pheno"),
    (EUROPEANS, "EUR_subset.pheno.covars"),
    (EUROPEANS, "EUR_subset.pheno2.covars"),
    (Panel("n3", ()), "n3.pheno"),
]
INTERVAL_TRAITS = 400


class Analysis:
    """One run of ours, and the peers on its samples and variants."""

    def __init__(self, args: argparse.Namespace, panel: Panel, pheno: Path, label: str) -> None:
        print("Running", panel.name, label, file=sys.stderr)
        self.panel = panel
        self._out = args.out / f"{panel.name}-{label}"
        files = ("--bfile", args.folder / panel.name, "--pheno", pheno, "--out", self._out)
        call(PROGRAM, "run", *files, *panel.options, *args.run_options)
        self.settings = Settings(**json.loads(Path(f"{self._out}.summary.json").read_text())["settings"])
        study = Study(load_analysis(self.settings), MemoryStore())
        with thread_pool(study):
            run_stages(study, stages.stages_for(stages.design))
        self.design = study.get(stages.design)
        self.traits = {trait.name: trait for trait in study.inputs.traits}
        self.scans = Scans(study, args.out / "peers")

    def table(self, trait: Trait, kind: str) -> pd.DataFrame:
        return pd.read_csv(f"{self._out}.{trait.name}.{kind}.tsv", sep="\t", dtype={"#CHROM": str, "ID": str})

    def selected(self, trait: Trait) -> pd.DataFrame:
        return self.table(trait, "loci").query("SELECTED == 1")

    def with_peers(self, trait: Trait) -> pd.DataFrame:
        """`snps.tsv`, with the P of GEMMA alone, of GEMMA with our covariates, and of the plain scan."""
        snps = self.table(trait, "snps")
        return snps.assign(
            GEMMA=snps["ID"].map(self.scans.gemma(trait)),
            GEMMA_ALIKE=snps["ID"].map(self.scans.gemma(trait, self.design.basis)),
            PLAIN=snps["ID"].map(self.scans.plain(trait)),
        )


def inflation(p: pd.Series) -> float:
    return special.chdtri(1, p.median()) / special.chdtri(1, 0.5)


def hits_outside(snps: pd.DataFrame, loci: pd.DataFrame) -> tuple[int, pd.DataFrame]:
    """How many variants either of GEMMA's scans has at 5e-8, and those that lie in none of the loci."""
    hits = snps[snps[["GEMMA", "GEMMA_ALIKE"]].min(axis=1) < GENOME_WIDE]
    outside = np.ones(len(hits), bool)
    for chromosome, start, end in loci[["#CHROM", "START", "END"]].to_numpy():
        outside &= ~((hits["#CHROM"] == chromosome) & hits["POS"].between(start, end)).to_numpy()
    return len(hits), hits[outside]


def print_known_loci(rice: Analysis) -> None:
    print(f"\nKnown rice genes. Each cell is the best within {NEAR_GENE // 1000} kb of the gene.")
    peers = ("GEMMA's P", "With our covariates", f"P of a scan with {PLAIN_PCS} PCs")
    heading("Trait", "Gene", "Our Q", "Width, Mb", "Holds the gene", *peers)
    for name, gene, chromosome, position in RICE_GENES:
        trait = rice.traits[name]
        loci, snps = (
            own[own["#CHROM"] == chromosome] for own in (rice.table(trait, "loci"), rice.with_peers(trait))
        )
        near = loci[(loci["START"] - NEAR_GENE <= position) & (position <= loci["END"] + NEAR_GENE)]
        ours = ["untested", "", ""]
        for q, start, end in near.nsmallest(1, "Q")[["Q", "START", "END"]].to_numpy():
            ours = [f"{q:.2g}", f"{(end - start) / 1e6:.1f}", "yes" if start <= position <= end else "no"]
        best = snps.loc[(snps["POS"] - position).abs() <= NEAR_GENE, ["GEMMA", "GEMMA_ALIKE", "PLAIN"]].min()
        row(name, gene, *ours, *(f"{p:.0e}" for p in best))


def print_measured(analyses: list[Analysis]) -> None:
    print(
        f"\nMeasured traits, at --fdr {analyses[0].settings.fdr:g}. Lambda is on the variants common to all."
    )
    lambdas = ("Our lambda", "GEMMA's", "With our covariates", "Plain scan's")
    heading("Panel", "Trait", "Covariates", "Our loci", *lambdas, "GEMMA's hits", "Outside our loci")
    missed = []
    for analysis in analyses:
        for name, trait in analysis.traits.items():
            snps = analysis.with_peers(trait)
            loci = analysis.selected(trait)
            n_hits, outside = hits_outside(snps, loci)
            reasons = analysis.table(trait, "loci")[["LOCUS", "WHY_NOT", "LD_WITH"]]
            missed += [(name, hit) for hit in outside.merge(reasons, "left", "LOCUS").to_dict("records")]
            tested = snps[["P_MARGINAL", "GEMMA", "GEMMA_ALIKE", "PLAIN"]].dropna()
            cells = [f"{inflation(p):.2f}" for _, p in tested.items()]
            row(
                analysis.panel.name, name, len(analysis.design.names), len(loci), *cells, n_hits, len(outside)
            )
    print("\nGEMMA's hits at 5e-8, with or without our covariates, that lie outside our selected loci.")
    heading("Trait", "Variant", "At", "GEMMA's P", "With our covariates", "P_MARGINAL", "WHY_NOT", "STATUS")
    for name, hit in missed:
        p = (f"{hit[column]:.0e}" for column in ("GEMMA", "GEMMA_ALIKE", "P_MARGINAL"))
        row(name, hit["ID"], f"{hit['#CHROM']}:{hit['POS']}", *p, str(hit["WHY_NOT"]), hit["STATUS"])


def plant(args: argparse.Namespace, panel: Panel) -> Path:
    """Traits are planted once, so that the peers' results hold however our PCs change."""
    prefix = args.out / f"{panel.name}-truth-{args.traits}-{args.seed}"
    if not Path(f"{prefix}.truth.tsv").exists():
        effect = panel.planted_effect
        loci = ("--causal", panel.planted_loci, "--effect", effect, effect, "--major", 0)
        traits = ("--traits", args.traits, "--nulls", 0, "--quantitative", "--seed", args.seed)
        call(
            PROGRAM,
            "simulate",
            "--bfile",
            args.folder / panel.name,
            *panel.options,
            *loci,
            *traits,
            "--out",
            prefix,
        )
    return prefix


def print_planted(args: argparse.Namespace) -> None:
    print(f"\nPlanted traits: means over {args.traits}. A locus is true if a causal variant is inside it or")
    print("within 250 kb of its lead. GEMMA has no covariates. The scans are clumped at 5e-8.")
    heading("Panel", "Method", "Causal variants found", "True loci", "False loci", "Width, Mb")
    for panel in (RICE, MICE):
        prefix = plant(args, panel)
        analysis = Analysis(args, panel, Path(f"{prefix}.pheno"), "planted")
        truth = pd.read_csv(f"{prefix}.truth.tsv", sep="\t", dtype={"CHROM": str})
        scans = analysis.scans
        scores = [
            {"method": method, **score_selections(truth[truth["TRAIT"] == name], picks)}
            for name, trait in analysis.traits.items()
            for method, picks in (
                (f"`run --fdr {analysis.settings.fdr:g}`", analysis.selected(trait)),
                ("GEMMA", scans.clumps(scans.gemma(trait))),
                (f"Scan with {PLAIN_PCS} PCs", scans.clumps(scans.plain(trait))),
            )
        ]
        for method, own in pd.DataFrame(scores).groupby("method", sort=False):
            false = (own["selected"] * own["fdp"]).mean()
            found = f"{own['found'].mean():.1f} of {panel.planted_loci}"
            row(
                panel.name,
                method,
                found,
                own["selected"].mean() - false,
                false,
                own["width_kb"].mean() / 1000,
            )


def print_intervals(args: argparse.Namespace) -> None:
    """With one causal variant, its effect in a scan is the planted one, and other chromosomes' are 0."""
    prefix, genotypes = args.out / "intervals", str(args.folder / MICE.name)
    design = TraitDesign(INTERVAL_TRAITS, 0, causal=1, effect=(0.1, 0.4), major=0, cases=None)
    planting.plant(Settings(bfile=genotypes, out=str(prefix), seed=args.seed), design)
    truth = pd.read_csv(f"{prefix}.truth.tsv", sep="\t")
    study = Study(load_analysis(Settings(bfile=genotypes, pheno=f"{prefix}.pheno")), MemoryStore())
    with thread_pool(study):
        run_stages(study, stages.stages_for(stages.marginals))
    passed = study.get(stages.passed)
    rows = pd.Index(study.inputs.variants(passed.rows)["ID"]).get_indexer(truth["ID"])
    deviations = passed.genotypes.read(rows).centred(passed.means[rows]).std(axis=1)
    effects = truth["LOG_ODDS_PER_SD"] * np.where(passed.genotypes.swapped[rows], -1, 1) / deviations
    covered = []
    for trait, (variant, effect) in enumerate(zip(rows, effects, strict=True)):
        scan = study.get(stages.marginals, trait)
        unlinked = (passed.sites.sequence != passed.sites.sequence[variant]) & ~np.isnan(scan.se)
        errors = (scan.beta[variant] - effect) / scan.se[variant], (scan.beta / scan.se)[unlinked]
        covered.append([np.mean(np.abs(own) < special.ndtri(0.975)) for own in errors])
    causal, null = np.mean(covered, axis=0)
    print(f"\nIn {len(rows)} traits planted on the mice, BETA's 95% interval covers {causal:.1%} of the")
    print(f"causal variants' effects, and 0 at {null:.1%} of the variants of other chromosomes.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("folder", type=Path, help="with the sets that docs/validation.md lists")
    parser.add_argument("--out", type=Path, default=Path("results/real"), help="peers' results are kept here")
    parser.add_argument("--traits", type=int, default=10, help="to plant on each panel; 0 for none")
    parser.add_argument("--planting-seed", dest="seed", type=int, default=PLANTING_SEED)
    args, run_options = parser.parse_known_args()
    args.run_options = run_options
    for program in ("gemma", "plink2"):
        if not shutil.which(program):
            sys.exit(f"{program} is not installed; Debian has a package of that name.")
    for _, name in TRAIT_FILES:
        if not (path := args.folder / name).exists():
            sys.exit(f"There is no {path}; docs/validation.md says where the data are from.")
    args.out.mkdir(parents=True, exist_ok=True)
    analyses = [Analysis(args, panel, args.folder / name, name) for panel, name in TRAIT_FILES]
    print("GEMMA's P is its Wald test. With the run's covariates, it is its score test at REML's variances.")
    print_known_loci(analyses[0])
    print_measured(analyses)
    if args.traits:
        print_planted(args)
        print_intervals(args)


if __name__ == "__main__":
    main()
