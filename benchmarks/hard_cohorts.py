"""Cohorts built to break one assumption each. Their numbers are chosen, and docs/validation.md lists them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from cohorts import USUAL, Builder, Request, mosaic
from populations import CALL_OF_COUNT, draw_genome, gametes, unrelated, variant_table, write_fileset

from contra_cli.arrays import Array, random_stream
from contra_cli.outputs.tsv import write_tsv
from contra_cli.simulation.genealogy import N_FOUNDERS
from contra_cli.simulation.traits import (
    LEAST_CAUSAL_MAF,
    Backdrop,
    Environment,
    as_plink_codes,
    choose_effects,
    draw_traits,
    truth_table,
)

PEOPLE = 5000
NO_STRUCTURE = 1e-4  # an Fst
QUANTITATIVE = {"cases": None, "major": 0}


def common(counts: Array) -> Array:
    return np.abs(counts.mean(axis=1) / 2 - 0.5) < 0.5 - LEAST_CAUSAL_MAF


def shared(groups: Array, share: float) -> Sequence[Environment]:
    return [Environment(groups, np.full(len(groups), share))]


def write_study(
    request: Request,
    variants: pd.DataFrame,
    counts: Array,
    backdrop: Backdrop,
    eligible: Array | None = None,
    called: Array | None = None,
    **trait_fields: object,
) -> Path:
    """Traits follow `counts`, and the fileset has `called` where that differs."""
    write_fileset(request.prefix, variants, counts if called is None else called)
    design = replace(request.design, **trait_fields)
    effects = choose_effects(
        design, np.flatnonzero(common(counts) if eligible is None else eligible), request.seed, design.names
    )
    traits = draw_traits(
        design, effects, lambda variant: CALL_OF_COUNT[counts[variant]], backdrop, request.seed, design.names
    )
    ids = np.arange(1, counts.shape[1] + 1)
    columns = {name: as_plink_codes(design, values) for name, values in traits.items()}
    write_tsv(pd.DataFrame({"FID": ids, "IID": ids} | columns), Path(f"{request.prefix}.pheno"))
    write_tsv(truth_table(effects, variants), Path(f"{request.prefix}.truth.tsv"))
    return request.prefix


def with_minority(majority_log_odds: float, **trait_fields: object) -> Builder:
    """4,800 people, and 1,200 of another ancestry with shorter LD, whose log odds are 0."""

    def build(request: Request) -> Path:
        rng = random_stream(request.seed, "minority")
        genome = draw_genome(rng)
        many = unrelated(genome, np.zeros(4800, int), 0.05, rng)
        few = unrelated(genome, np.zeros(1200, int), 0.05, rng, age=16)
        counts = np.hstack([many, few])
        backdrop = Backdrop(np.repeat([majority_log_odds, 0.0], [4800, 1200]), [])
        eligible = common(counts) & common(few)
        return write_study(request, variant_table(genome), counts, backdrop, eligible, **trait_fields)

    return build


def miscalled_heterozygotes(request: Request) -> Path:
    """In a batch of mostly cases, one variant in 20 has up to 15% of its heterozygotes called homozygous."""
    rng = random_stream(request.seed, "miscalls")
    genome = draw_genome(rng)
    counts = unrelated(genome, np.zeros(PEOPLE, int), NO_STRUCTURE, rng)
    batch = rng.random(PEOPLE) < 0.4
    called = counts.copy()
    for variant in np.flatnonzero(rng.random(len(counts)) < 0.05):
        misread = batch & (rng.random(PEOPLE) < rng.uniform(0, 0.15))
        called[variant, misread & (counts[variant] == 1)] = 2 * rng.integers(2)
    traits = {"causal": 20, "effect": (0.2, 0.45), "major": 0, "cases": 0.4}
    return write_study(
        request, variant_table(genome), counts, Backdrop(4.0 * batch, []), called=called, **traits
    )


def many_demes(request: Request) -> Path:
    """40 populations at Fst 0.02, which explain a tenth of the noise."""
    rng = random_stream(request.seed, "demes")
    genome = draw_genome(rng)
    deme = rng.integers(40, size=PEOPLE)
    counts = unrelated(genome, deme, 0.02, rng)
    backdrop = Backdrop(np.zeros(PEOPLE), shared(deme, 0.1))
    return write_study(
        request, variant_table(genome), counts, backdrop, causal=20, effect=(0.09, 0.2), **QUANTITATIVE
    )


def nested_families(request: Request) -> Path:
    """25 families of 120 doubled haploids, with one parent in common. Family is 30% of the noise."""
    rng = random_stream(request.seed, "nested")
    genome = draw_genome(rng, chromosomes=10, spacing=150_000)
    family = np.arange(3000) // 120
    counts = 2 * gametes(genome, np.stack([np.zeros_like(family), 1 + family]), rng)
    backdrop = Backdrop(np.zeros(len(family)), shared(family, 0.3))
    return write_study(
        request, variant_table(genome), counts, backdrop, causal=8, effect=(0.18, 0.54), **QUANTITATIVE
    )


def half_sibs(request: Request) -> Path:
    """300 undeclared families of 8 half sibs, which explain a third of the noise, at 600 markers."""
    rng = random_stream(request.seed, "half sibs")
    genome = draw_genome(rng, variants=30, spacing=3_300_000)
    genome = [
        replace(own, founders=rng.permuted(own.founders, axis=1)) for own in genome
    ]  # No LD is so long.
    family = np.arange(2400) // 8
    counts = np.vstack(
        [
            gametes([own], rng.integers(N_FOUNDERS, size=(2, 300))[:, family], rng)
            + rng.binomial(1, own.founders.mean(axis=1, keepdims=True), (len(own.positions), len(family)))
            for own in genome
        ]
    )
    backdrop = Backdrop(np.zeros(len(family)), shared(family, 1 / 3))
    return write_study(
        request, variant_table(genome), counts, backdrop, causal=5, effect=(0.22, 0.36), **QUANTITATIVE
    )


def inversion(request: Request) -> Path:
    """The one causal variant is an inversion of 600 variants, on 30% of haplotypes, with a z near 20."""
    rng = random_stream(request.seed, "inversion")
    genome = draw_genome(rng)
    first = genome[0]
    inside = slice(200, 800)
    marker = 500
    copies = rng.binomial(2, 0.3, PEOPLE)
    counts = unrelated(genome, np.zeros(PEOPLE, int), NO_STRUCTURE, rng)
    # Inverted haplotypes descend from one founder, but for 2% of alleles that came by gene conversion.
    upright = first.founders[inside][:, rng.integers(N_FOUNDERS, size=(2, PEOPLE))]
    inverted = (np.arange(2)[:, None] < copies) & (rng.random(upright.shape) > 0.02)
    counts[inside] = np.where(inverted, first.founders[inside, :1, None], upright).sum(axis=1)
    counts[marker] = copies
    backdrop = Backdrop(np.zeros(PEOPLE), [])
    eligible = np.arange(len(counts)) == marker
    traits = {"causal": 1, "effect": (0.45, 0.6), **QUANTITATIVE}
    return write_study(request, variant_table(genome), counts, backdrop, eligible, **traits)


def unanchored(request: Request) -> Path:
    """A fifth of the variants lie on one chrUn, in pieces of 5 and in random order, far from their LD."""
    rng = random_stream(request.seed, "unanchored")
    genome = draw_genome(rng)
    variants = variant_table(genome)
    pieces = rng.permutation(np.arange(len(variants)).reshape(-1, 5))
    moved = pieces[: len(pieces) // 5].ravel()
    variants.loc[moved, "CHROM"] = "chrUn"
    variants.loc[moved, "POS"] = 6000 * np.arange(1, len(moved) + 1)
    order = np.r_[np.setdiff1d(variants.index, moved), moved]
    counts = unrelated(genome, np.zeros(PEOPLE, int), NO_STRUCTURE, rng)[order]
    backdrop = Backdrop(np.zeros(PEOPLE), [])
    return write_study(
        request, variants.iloc[order], counts, backdrop, causal=20, effect=(0.12, 0.3), **QUANTITATIVE
    )


# Each has at most this many causal traits, and this many null ones.
HARD_COHORTS: dict[str, tuple[Builder, int, int]] = {
    "minority-trait": (with_minority(np.nan, causal=10, effect=(0.18, 0.42), **QUANTITATIVE), 50, 100),
    "minority-cases": (with_minority(-2.8, causal=10, effect=(0.2, 0.4), major=0, cases=0.12), 50, 100),
    "miscalled-heterozygotes": (miscalled_heterozygotes, 50, 100),
    "many-demes": (many_demes, 50, 100),
    "nested-families": (nested_families, 50, 100),
    "half-sibs": (half_sibs, 50, 100),
    "major-inversion": (inversion, 50, 100),
    "unanchored": (unanchored, 50, 100),
    "major-untyped-large": (mosaic(replace(USUAL, samples=119_000, untyped=True), major=2), 6, 0),
}
