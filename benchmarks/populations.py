"""Genotypes held in memory, for cohorts that `simulate` cannot make. Counts are (variants, people)."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from contra_cli.arrays import Array
from contra_cli.genotypes.calls import DOSAGE, ONE, TWO, ZERO
from contra_cli.genotypes.view import chunk_of
from contra_cli.genotypes.writing import write_bed
from contra_cli.outputs import plink_files
from contra_cli.simulation.genealogy import founder_alleles
from contra_cli.simulation.haplotypes import genetic_gaps, mosaic_codes

CALL_OF_COUNT = np.array([ZERO, ONE, TWO], np.uint8)
MORGANS_A_BASE_PAIR = 1e-8  # Chosen, for meioses: 1 cM a Mb.


@dataclass(frozen=True)
class Chromosome:
    positions: Array
    gaps: Array  # centimorgans before each variant, in the population's history
    founders: Array  # (variants, haplotypes)


Genome = list[Chromosome]


def draw_genome(
    rng: np.random.Generator, chromosomes: int = 20, variants: int = 1000, spacing: int = 6000
) -> Genome:
    genome = []
    for _ in range(chromosomes):
        positions = np.cumsum(1 + rng.exponential(spacing, variants).astype(int))
        gaps = genetic_gaps(positions, rng)
        genome.append(Chromosome(positions, gaps, founder_alleles(gaps, rng)))
    return genome


def variant_table(genome: Genome) -> pd.DataFrame:
    tables = [pd.DataFrame({"CHROM": str(k), "POS": own.positions}) for k, own in enumerate(genome, 1)]
    variants = pd.concat(tables, ignore_index=True)
    return variants.assign(ID=[f"snp{k + 1}" for k in variants.index], CM=0, ALT="A", REF="G")


def unrelated(
    genome: Genome, population: Array, fst: float, rng: np.random.Generator, age: float = 1
) -> Array:
    """Mosaics of the founders. A population of greater `age` has recombined more, and has shorter LD."""
    return np.vstack(
        [
            DOSAGE.astype(np.int8)[codes]
            for own in genome
            for codes in mosaic_codes(own.founders, age * own.gaps, population, fst, 0, rng)
        ]
    )


def gametes(genome: Genome, haplotypes: Array, rng: np.random.Generator) -> Array:
    """A meiosis of each parent, whose two founder haplotypes are a column of `haplotypes`."""
    parts = []
    for own in genome:
        morgans = np.diff(own.positions, prepend=0) * MORGANS_A_BASE_PAIR
        chance = np.r_[0.5, (1 - np.exp(-2 * morgans[1:])) / 2]  # Haldane's map function
        crossed = rng.random((len(chance), haplotypes.shape[1])) < chance[:, None]
        copied = np.where(np.logical_xor.accumulate(crossed), *haplotypes)
        parts.append(np.take_along_axis(own.founders, copied, axis=1))
    return np.vstack(parts).astype(np.int8)


def write_fileset(prefix: Path, variants: pd.DataFrame, counts: Array) -> None:
    """People are numbered from 1, and no family is declared."""
    n = counts.shape[1]
    write_bed(Path(f"{prefix}.bed"), [chunk_of(CALL_OF_COUNT[counts])])
    plink_files.write_bim(Path(f"{prefix}.bim"), variants)
    plink_files.write_columns(Path(f"{prefix}.fam"), [range(1, n + 1), range(1, n + 1), *[[0] * n] * 4])
