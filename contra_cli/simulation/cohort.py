"""A whole simulated study, written as a PLINK fileset with its traits and their causal variants."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from contra_cli.arrays import Array, random_stream
from contra_cli.errors import InputError
from contra_cli.genotypes.calls import MISSING, ONE, TWO, ZERO
from contra_cli.genotypes.chunk import Chunk
from contra_cli.genotypes.view import chunk_of
from contra_cli.genotypes.writing import write_bed
from contra_cli.outputs import plink_files
from contra_cli.outputs.atomic import check_outputs, staged_files
from contra_cli.outputs.names import output_path
from contra_cli.outputs.tsv import write_tsv
from contra_cli.simulation.genealogy import founder_alleles
from contra_cli.simulation.haplotypes import genetic_gaps, mosaic_codes
from contra_cli.simulation.traits import (
    LEAST_CAUSAL_MAF,
    Backdrop,
    Environment,
    TraitDesign,
    as_plink_codes,
    choose_effects,
    draw_traits,
    truth_table,
)

_POPULATION_SHARES = (0.5, 0.3, 0.2)
_POPULATION_LOG_ODDS = np.array([0.0, 0.3, -0.3])
_BATCH_SHARE, _BATCH_LOG_ODDS = 0.25, 3.5


@dataclass(frozen=True)
class CohortDesign:
    samples: int = 11_900
    snps: int = 50_000
    spacing: float = 6000  # mean base pairs between variants
    chromosomes: int = 22
    fst: float = 0.005  # between three populations, which also differ in risk
    relatives: float = 0.0  # the share of people in undeclared parent-child pairs
    missing: float = 0.002
    untyped: bool = False  # whether causal variants are left out of the fileset
    batch_errors: float = 0.0  # the share of variants miscalled in a batch of mostly cases


def simulation_paths(prefix: str | Path, *suffixes: str) -> list[Path]:
    """These files, then the traits and the truth. Real data has such names, and is never replaced."""
    paths = [output_path(prefix, suffix) for suffix in (*suffixes, "pheno", "truth.tsv")]
    check_outputs(paths, [])
    simulated = paths[-1].exists()
    for path in paths:
        if path.exists() and not (
            simulated and (path.suffix in (".pheno", ".tsv") or _has_simulated_people(prefix))
        ):
            raise InputError(f"{path} may be real data and would be overwritten; choose another --out.")
    return paths


def _has_simulated_people(prefix: str | Path) -> bool:
    fam = output_path(prefix, "fam")
    return fam.exists() and fam.read_bytes().startswith(b"person1\tperson1\t")


def simulate_cohort(prefix: str | Path, cohort: CohortDesign, design: TraitDesign, seed: int = 1) -> None:
    """Write PREFIX.bed, .bim and .fam (with the first trait), .pheno (with all) and .truth.tsv."""
    paths = simulation_paths(prefix, "bed", "bim", "fam")

    n, rng = cohort.samples, random_stream(seed, "cohort")
    pairs, population = int(cohort.relatives * n / 2), rng.choice(3, n, p=_POPULATION_SHARES)
    families = np.arange(n)
    families[pairs : 2 * pairs], population[pairs : 2 * pairs] = families[:pairs], population[:pairs]
    batch = (rng.random(n) < _BATCH_SHARE) & bool(cohort.batch_errors)

    sizes = [
        len(part) for part in np.array_split(np.arange(cohort.snps), min(cohort.chromosomes, cohort.snps))
    ]
    positions = [np.cumsum(1 + rng.exponential(cohort.spacing, size).astype(int)) for size in sizes]
    gaps = [genetic_gaps(own, rng) for own in positions]
    founders = [founder_alleles(own, rng) for own in gaps]
    frequency = np.concatenate([alleles.mean(axis=1) for alleles in founders])
    common = np.flatnonzero(np.abs(frequency - 0.5) < 0.5 - LEAST_CAUSAL_MAF)
    effects = choose_effects(design, common, seed, design.names)
    causal = np.isin(np.arange(cohort.snps), effects["VARIANT"])
    typed = ~(causal & cohort.untyped)
    true_calls: dict[int, Chunk] = {}

    def chunks() -> Iterator[Chunk]:
        start = 0
        for alleles, own_gaps in zip(founders, gaps, strict=True):
            for codes in mosaic_codes(alleles, own_gaps, population, cohort.fst, pairs, rng):
                sites = start + np.arange(len(codes))
                true_calls.update(
                    {sites[row]: chunk_of(codes[[row]]) for row in np.flatnonzero(causal[sites])}
                )
                for row in np.flatnonzero((rng.random(len(codes)) < cohort.batch_errors) & ~causal[sites]):
                    miscall(codes[row], batch, rng)
                codes.ravel()[rng.integers(codes.size, size=rng.poisson(cohort.missing * codes.size))] = (
                    MISSING
                )
                yield chunk_of(codes).take(typed[sites])
                start += len(codes)

    variants = pd.DataFrame(
        {
            "CHROM": np.repeat(1 + np.arange(len(sizes)), sizes),
            "ID": [f"snp{k + 1}" for k in range(cohort.snps)],
            "CM": 0,
            "POS": np.concatenate(positions),
            "ALT": rng.choice(["A", "T"], cohort.snps),
            "REF": rng.choice(["C", "G"], cohort.snps),
        }
    )
    with staged_files() as stage:
        bed, bim, fam, pheno, truth = map(stage, paths)
        write_bed(bed, chunks())
        background = _POPULATION_LOG_ODDS[population] + _BATCH_LOG_ODDS * batch
        backdrop = Backdrop(background, [Environment.of_families(families)])
        traits = draw_traits(
            design, effects, lambda site: true_calls[site].calls(0), backdrop, seed, design.names
        )
        ids = [f"person{k + 1}" for k in range(n)]
        table = pd.DataFrame(
            {"FID": ids, "IID": ids} | {name: as_plink_codes(design, y) for name, y in traits.items()}
        )
        first = np.char.mod("%.6g", table.iloc[:, 2].to_numpy())
        plink_files.write_columns(fam, [ids, ids, [0] * n, [0] * n, rng.integers(1, 3, n), first])
        plink_files.write_bim(bim, variants[typed])
        write_tsv(table, pheno)
        write_tsv(truth_table(effects, variants), truth)


def miscall(codes: Array, batch: Array, rng: np.random.Generator) -> None:
    """Spoil one variant in the batch: heterozygotes read as homozygous or dropped, or calls at random."""
    spoilt, kind = batch & (rng.random(len(codes)) < rng.uniform(0.05, 0.4)), rng.integers(3)
    if kind == 2:
        codes[spoilt] = rng.choice([ZERO, ONE, TWO], spoilt.sum())
    else:
        codes[spoilt & (codes == ONE)] = MISSING if kind else ZERO
