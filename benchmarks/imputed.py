"""FDR and power on a cohort that is masked to an array and imputed: imputed.py FOLDER [rows].

Needs minimac4, bcftools and plink2. Files and finished rows are kept in FOLDER.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scans import call
from timing import heading, row
from validate import LEVELS, REPORTING_SEED

from contra_cli.arrays import Array
from contra_cli.commands.calibrate import score_traits
from contra_cli.commands.calibration import summarise_sets
from contra_cli.commands.run import open_study, run_directory
from contra_cli.config import Settings
from contra_cli.genotypes.calls import ONE, TWO, ZERO
from contra_cli.outputs.tsv import write_tsv
from contra_cli.simulation.genealogy import N_FOUNDERS, founder_alleles
from contra_cli.simulation.haplotypes import genetic_gaps
from contra_cli.simulation.traits import Backdrop, TraitDesign, choose_effects, draw_traits, truth_table

PEOPLE, PANEL, CHROMOSOMES, SITES = 5000, 1000, 10, 2000
TYPED_SHARE = 0.3
SWITCHES_PER_CM = 0.6
BATCH_LOG_ODDS = 2.2
EVEN = TraitDesign(traits=50, nulls=100, causal=30, effect=(0.1, 0.25))
UNEVEN = TraitDesign(traits=20, nulls=40, causal=30, effect=(0.1, 0.25))
# Each row's genotypes, traits and further settings.
ROWS = {
    "dosages": ("together", "even", {}),
    "hard-calls": ("called", "even", {}),
    "array": ("array", "even", {}),
    "contra-alone": ("together", "even", {"joint_share": 0, "pheno_name": "T1-T30"}),
    "apart": ("apart", "uneven", {}),
    "apart-with-covariate": ("apart", "uneven", {"covar": "batch.covar"}),
}


def haplotypes(rng: np.random.Generator) -> Iterator[tuple[Array, Array]]:
    """For each chromosome, its positions and (sites, copies) alleles: the cohort's, then the panel's."""
    n = 2 * (PEOPLE + PANEL)
    for _ in range(CHROMOSOMES):
        positions = np.cumsum(1 + rng.exponential(6000, SITES).astype(int))
        gaps = genetic_gaps(positions, rng)
        copied, rows = rng.integers(N_FOUNDERS, size=n), []
        for alleles, gap in zip(founder_alleles(gaps, rng), gaps, strict=True):
            switching = rng.integers(n, size=rng.poisson(n * SWITCHES_PER_CM * gap))
            copied[switching] = rng.integers(N_FOUNDERS, size=len(switching))
            rows.append(alleles[copied])
        yield positions, np.array(rows)


def write_phased(path: Path, sites: pd.DataFrame, alleles: Array, people: Array) -> Path:
    """As an indexed BCF."""
    cells = np.tile(np.frombuffer(b"\t0|0", np.uint8), (len(sites), len(people), 1))
    cells[..., 1::2] += alleles.reshape(len(sites), -1, 2)[:, people]
    names = "\t".join(f"person{k}" for k in people)
    with path.with_suffix(".vcf").open("wb") as file:
        file.write(
            f"##fileformat=VCFv4.2\n##contig=<ID={sites['CHROM'].iloc[0]}>\n"
            '##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">\n'
            f"#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t{names}\n".encode()
        )
        for site, own in zip(sites.itertuples(), cells, strict=True):
            file.write(
                f"{site.CHROM}\t{site.POS}\t{site.ID}\tC\tA\t.\t.\t.\tGT".encode() + own.tobytes() + b"\n"
            )
    call("bcftools", "view", "-Ob", "-o", path, path.with_suffix(".vcf"))
    call("bcftools", "index", "-f", path)
    return path


def impute(folder: Path, number: int, sites: pd.DataFrame, alleles: Array, rng: np.random.Generator) -> None:
    """Everyone from one array, and the second half also from another, which shares half of its variants."""
    panel = write_phased(folder / "panel.bcf", sites, alleles, np.arange(PEOPLE, PEOPLE + PANEL))
    call("minimac4", "--compress-reference", panel, "-o", folder / "panel.msav")
    typed = int(TYPED_SHARE * len(sites))
    order = rng.permutation(len(sites))
    first, second = np.sort(order[:typed]), np.sort(order[typed // 2 :][:typed])
    halves = np.array_split(np.arange(PEOPLE), 2)
    write_phased(folder / f"array{number}.bcf", sites.iloc[first], alleles[first], np.arange(PEOPLE))
    for name, array, people in (("a", first, halves[0]), ("b", first, halves[1]), ("c", second, halves[1])):
        target = write_phased(folder / "target.bcf", sites.iloc[array], alleles[array], people)
        call("minimac4", folder / "panel.msav", target, "-f", "GT,DS", "-t", 2, "-o", folder / f"{name}.bcf")
        call("bcftools", "index", "-f", folder / f"{name}.bcf")
    for name, other in (("together", "b"), ("apart", "c")):
        out = folder / f"{name}{number}.bcf"
        call("bcftools", "merge", "-m", "id", "-Ob1", "-o", out, folder / "a.bcf", folder / f"{other}.bcf")


def build(folder: Path, seed: int) -> None:
    rng, tables, counts = np.random.default_rng(seed), [], []
    for number, (positions, alleles) in enumerate(haplotypes(rng), 1):
        ids = [f"snp{number}_{position}" for position in positions]
        tables.append(pd.DataFrame({"CHROM": number, "POS": positions, "ID": ids}))
        counts.append(alleles[:, : 2 * PEOPLE : 2] + alleles[:, 1 : 2 * PEOPLE : 2])
        impute(folder, number, tables[-1], alleles, rng)
    for name in ("together", "apart", "array"):
        parts = [folder / f"{name}{number}.bcf" for number in range(1, len(tables) + 1)]
        call("bcftools", "concat", "-Ou", "-o", folder / "all.bcf", *parts)
        call("plink2", "--bcf", folder / "all.bcf", "dosage=DS", "--make-pgen", "--out", folder / name)
    call("plink2", "--pfile", folder / "together", "--make-pgen", "erase-dosage", "--out", folder / "called")

    calls = np.array([ZERO, ONE, TWO], np.uint8)[np.vstack(counts)]
    common = np.flatnonzero(np.abs(np.vstack(counts).mean(axis=1) / 2 - 0.5) < 0.45)
    batch = 1.0 * (np.arange(PEOPLE) >= PEOPLE // 2)
    people = pd.DataFrame({"IID": [f"person{k}" for k in range(PEOPLE)]})
    write_tsv(people.assign(BATCH=batch), folder / "batch.covar")
    for name, design, risk in (("even", EVEN, 0), ("uneven", UNEVEN, BATCH_LOG_ODDS)):
        effects = choose_effects(design, common, seed, design.names)
        traits = draw_traits(
            design, effects, calls.__getitem__, Backdrop(risk * batch, []), seed, design.names
        )
        write_tsv(pd.concat([people, pd.DataFrame(traits) + 1], axis=1), folder / f"{name}.pheno")
        write_tsv(truth_table(effects, pd.concat(tables)), folder / f"{name}.truth.tsv")


def scores_of(folder: Path, name: str) -> pd.DataFrame:
    if not (saved := folder / f"{name}.scores.tsv").exists():
        genotypes, traits, further = ROWS[name]
        further = {key: str(folder / value) if key == "covar" else value for key, value in further.items()}
        files = {"pfile": genotypes, "pheno": f"{traits}.pheno", "out": name}
        settings = Settings(**{key: str(folder / value) for key, value in files.items()}, **further)
        truth = pd.read_csv(folder / f"{traits}.truth.tsv", sep="\t", dtype={"CHROM": str})
        study = open_study(settings)
        run_directory(settings).create()
        score_traits(study, truth, LEVELS).to_csv(saved, sep="\t", index=False)
    return pd.read_csv(saved, sep="\t").query("method != 'scan'")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("rows", nargs="*", default=list(ROWS), help="of: " + ", ".join(ROWS))
    parser.add_argument("--seed", type=int, default=REPORTING_SEED, help="use another when tuning")
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    if not (args.folder / "uneven.truth.tsv").exists():
        build(args.folder, args.seed)
    heading("Input", "At", "Found", "FDR", "Null traits with a selection", "Coverage of sets")
    for name in args.rows:
        for level, own in scores_of(args.folder, name).groupby("threshold", sort=False):
            causal, null = own[own["causal"] > 0], own[own["causal"] == 0]
            # Most causal variants are missing from the array, so there a lead within 250 kb counts.
            errors = causal["fdp" if name == "array" else "strict_fdp"]
            row(
                name,
                f"{level:g}",
                causal["found"].mean(),
                f"{errors.mean():.3f} ± {errors.sem():.3f}",
                f"{null['strict_fdp'].sum():.0f} of {len(null)}",
                f"{summarise_sets(causal)['COVERAGE']:.2f}",
            )


if __name__ == "__main__":
    main()
