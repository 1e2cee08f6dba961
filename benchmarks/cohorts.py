"""The simulated cohorts of the validation table. Each builder writes PREFIX.pheno and PREFIX.truth.tsv."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from contra_cli.commands import planting
from contra_cli.commands.prune import prune
from contra_cli.config import Settings
from contra_cli.genotypes.calls import ONE, TWO, ZERO
from contra_cli.genotypes.view import chunk_of
from contra_cli.genotypes.writing import write_bed
from contra_cli.outputs import plink_files
from contra_cli.simulation.cohort import CohortDesign, simulate_cohort
from contra_cli.simulation.traits import TraitDesign

USUAL = CohortDesign(snps=20_000)
STANDARD = CohortDesign(snps=300_000)


@dataclass(frozen=True)
class Request:
    prefix: Path
    design: TraitDesign
    seed: int
    real_data: Path | None


# Returns the genotypes' prefix, or None if they are not to be had.
Builder = Callable[[Request], Path | None]


def mosaic(cohort: CohortDesign = USUAL, **trait_fields: object) -> Builder:
    def build(request: Request) -> Path:
        simulate_cohort(request.prefix, cohort, replace(request.design, **trait_fields), request.seed)
        return request.prefix

    return build


def plant(request: Request, genotypes: Path, **trait_fields: object) -> Path:
    settings = Settings(bfile=str(genotypes), out=str(request.prefix), seed=request.seed)
    planting.plant(settings, replace(request.design, **trait_fields))
    return genotypes


def real(name: str, **trait_fields: object) -> Builder:
    return lambda request: request.real_data and plant(request, request.real_data / name, **trait_fields)


def skewed(request: Request) -> Path:
    """Log-normal, with one value in 200 a hundred times too large."""
    mosaic(cases=None, effect=(0.04, 0.11))(request)
    path = Path(f"{request.prefix}.pheno")
    table = pd.read_csv(path, sep="\t", index_col=[0, 1])
    outliers = np.random.default_rng(request.seed).random(table.shape) < 0.005
    (np.exp(table / 2) * np.where(outliers, 100, 1)).to_csv(path, sep="\t")
    return request.prefix


def pruned(request: Request) -> Path:
    """What `prune` leaves of a cohort, cut to the paper's 1,759 variants."""
    dense, thin = (request.prefix.with_suffix(suffix) for suffix in (".dense", ".thin"))
    simulate_cohort(dense, replace(USUAL, snps=9000), TraitDesign(), request.seed)
    prune(Settings(bfile=str(dense), maf=0.01, out=str(dense)))
    kept = Path(f"{dense}.prune.in")
    kept.write_text("\n".join(kept.read_text().split()[:1759]))
    prune(Settings(bfile=str(dense), extract=str(kept), make_bed=True, out=str(thin)))
    return plant(request, thin)


def scaffolds(request: Request) -> Path:
    """Cut into scaffolds of two variants, in random order, so that most LD runs between them."""
    mosaic()(request)
    bim, truth = Path(f"{request.prefix}.bim"), Path(f"{request.prefix}.truth.tsv")
    variants = pd.read_csv(bim, sep="\t", names=["CHROM", "ID", "CM", "POS", "ALT", "REF"], index_col="ID")
    numbers = np.random.default_rng(request.seed).permutation(len(variants))
    variants["CHROM"] = [f"scaffold_{numbers[k // 2]}" for k in range(len(variants))]
    plink_files.write_bim(bim, variants.reset_index())
    causal = pd.read_csv(truth, sep="\t")
    causal.assign(CHROM=causal["ID"].map(variants["CHROM"])).to_csv(truth, sep="\t", index=False)
    return request.prefix


def admixed(request: Request) -> Path:
    """A coalescent of two populations 2,000 generations apart, and a third that they formed 10 ago."""
    import msprime

    demography = msprime.Demography()
    for name in ("A", "B", "mixed", "ancestral"):
        demography.add_population(name=name, initial_size=10_000)
    demography.add_admixture(10, derived="mixed", ancestral=["A", "B"], proportions=[0.6, 0.4])
    demography.add_population_split(2000, derived=["A", "B"], ancestral="ancestral")
    sizes, rng = {"A": 1800, "B": 1200, "mixed": 3000}, np.random.default_rng(request.seed)
    n, chunks, tables = sum(sizes.values()), [], []
    for chromosome in range(1, 21):
        seed = int(rng.integers(1, 2**31))
        trees = msprime.sim_ancestry(
            sizes,
            demography=demography,
            sequence_length=5e6,
            recombination_rate=1e-8,
            random_seed=seed,
            model="smc_prime",
        )
        trees = msprime.sim_mutations(trees, 1.5e-9, model="binary", random_seed=seed)
        haplotypes = trees.genotype_matrix().astype(np.uint8)
        common = np.flatnonzero(np.abs(haplotypes.mean(axis=1) - 0.5) < 0.48)
        sites = np.sort(rng.permutation(common)[:1000])
        counts = haplotypes[sites, ::2] + haplotypes[sites, 1::2]
        chunks.append(chunk_of(np.array([ZERO, ONE, TWO], np.uint8)[counts]))
        tables.append(pd.DataFrame({"CHROM": chromosome, "POS": trees.sites_position[sites].astype(int) + 1}))
    variants = pd.concat(tables, ignore_index=True).assign(
        ID=lambda table: table.index, CM=0, ALT="A", REF="G"
    )
    write_bed(Path(f"{request.prefix}.bed"), chunks)
    plink_files.write_bim(Path(f"{request.prefix}.bim"), variants)
    plink_files.write_columns(
        Path(f"{request.prefix}.fam"), [range(1, n + 1), range(1, n + 1), *[[0] * n] * 4]
    )
    return plant(request, request.prefix, effect=(0.09, 0.23))


# Each has causal and null traits.
FDR_COHORTS: dict[str, Builder] = {
    "default": mosaic(),
    "untyped": mosaic(replace(USUAL, untyped=True)),
    "fst-0.1": mosaic(replace(USUAL, fst=0.1)),
    "cases-0.03": mosaic(cases=0.03, effect=(0.15, 0.35)),
    "samples-1500": mosaic(replace(USUAL, samples=1500), causal=20, effect=(0.2, 0.4)),
    "relatives-0.8": mosaic(replace(USUAL, relatives=0.8)),
    "missing-0.05": mosaic(replace(USUAL, missing=0.05)),
    "batch-errors": mosaic(replace(USUAL, batch_errors=0.005)),
    "admixed": admixed,
    "skewed": skewed,
    "pruned": pruned,
    "mice": real("mouse_hs1940", causal=10, effect=(0.3, 0.6), major=0, cases=None),
    "1000-genomes": real("EUR_subset", causal=4, effect=(0.6, 1.0), major=0, cases=None),
    "scaffolds": scaffolds,
}

# Each has causal traits only, at most this many.
POWER_COHORTS: dict[str, tuple[Builder, int]] = {
    "major": (mosaic(major=2), 20),
    "major-recessive": (mosaic(major=2, recessive=True), 20),
    "major-dense": (mosaic(replace(USUAL, snps=40_000, spacing=400, chromosomes=4), major=2, causal=8), 20),
    "standard": (mosaic(STANDARD, causal=100), 10),
    "polygenic": (mosaic(STANDARD, causal=1000, major=0), 4),
}

# For the credible sets. Each has at most this many causal traits, and this many null ones.
SET_COHORTS: dict[str, tuple[Builder, int, int]] = {
    "two-together": (mosaic(together=2, major=0, effect=(0.08, 0.2)), 20, 0),
    "three-together": (mosaic(causal=39, together=3, major=0, effect=(0.08, 0.2)), 20, 0),
    "rice": (real("rice", causal=4, effect=(0.7, 1.2), major=0, cases=None), 50, 100),
}
