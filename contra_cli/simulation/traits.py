"""Simulated traits with known causal variants, on any genotypes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from contra_cli.arrays import Array, random_stream
from contra_cli.errors import InputError
from contra_cli.genotypes.calls import DOSAGE, MISSING, TWO

LEAST_CAUSAL_MAF = 0.05
_NOISE_SD = np.pi / np.sqrt(3)  # of the logistic distribution
_RUN = 16  # Chosen: common variants in a row, among which those of one locus lie.
_FAMILY_SHARE = 0.4  # Chosen: of the noise's variance, which relatives have in common.


@dataclass(frozen=True)
class TraitDesign:
    """Effects are log odds for one standard deviation of dosage, on a liability with logistic noise."""

    traits: int = 1
    nulls: int = 1  # traits with confounding only
    causal: int = 40
    together: int = 1  # causal variants at each locus
    effect: tuple[float, float] = (0.06, 0.16)
    major: float = 0.9  # the effect of one strong variant among them, or 0
    recessive: bool = False  # whether that one needs two copies
    cases: float | None = 0.31  # None gives the liability itself, as a quantitative trait

    @property
    def names(self) -> list[str]:
        return [f"T{k + 1}" for k in range(self.traits)] + [f"NULL{k + 1}" for k in range(self.nulls)]


@dataclass(frozen=True, eq=False)
class Environment:
    """Noise that the members of a group have in common."""

    groups: Array  # each person's, from 0
    share: Array  # for each person, of the variance that earlier environments leave

    @classmethod
    def of_families(cls, families: Array) -> Environment:
        return cls(families, _FAMILY_SHARE * (np.bincount(families)[families] > 1))


@dataclass(frozen=True, eq=False)
class Backdrop:
    """All of a trait but its causal variants."""

    log_odds: Array  # from ancestry and the like; NaN for those whose trait is to be missing
    environments: Sequence[Environment]


def choose_effects(design: TraitDesign, eligible: Array, seed: int, names: Sequence[str]) -> pd.DataFrame:
    """A row for each causal variant of the named traits: TRAIT, VARIANT, LOG_ODDS_PER_SD and RECESSIVE."""
    if design.traits and design.causal > len(eligible):
        raise InputError(
            f"--causal {design.causal} is more than the {len(eligible)} common variants; lower it."
        )
    rows = []
    for name in [name for name in design.names[: design.traits] if name in names]:
        rng = random_stream(seed, "effects", name)
        sizes = rng.uniform(*design.effect, design.causal)
        sizes[:1] = design.major or sizes[:1]
        signed = sizes * rng.choice([-1, 1], design.causal)
        for k, variant in enumerate(_choose_variants(design, eligible, rng)):
            rows.append((name, variant, signed[k], design.recessive and k == 0))
    return pd.DataFrame(rows, columns=["TRAIT", "VARIANT", "LOG_ODDS_PER_SD", "RECESSIVE"]).astype(
        {"VARIANT": int}
    )


def _choose_variants(design: TraitDesign, eligible: Array, rng: np.random.Generator) -> Array:
    if design.together == 1:
        return rng.choice(eligible, design.causal, replace=False)
    runs = eligible[: len(eligible) // _RUN * _RUN].reshape(-1, _RUN)
    if (n_loci := -(-design.causal // design.together)) > len(runs):
        raise InputError(f"The common variants have room for {len(runs)} loci; lower --causal.")
    chosen = rng.permuted(rng.choice(runs, n_loci, replace=False), axis=1)
    return chosen[:, : design.together].ravel()[: design.causal]


def draw_traits(
    design: TraitDesign,
    effects: pd.DataFrame,
    codes_of: Callable[[int], Array],
    backdrop: Backdrop,
    seed: int,
    names: Sequence[str],
) -> dict[str, Array]:
    """The named traits' values, 0/1 if binary."""
    liabilities = {name: backdrop.log_odds.copy() for name in names}
    for name, variant, size, recessive in effects.itertuples(index=False):
        codes = codes_of(variant)
        x, called = (codes == TWO) * 1.0 if recessive else DOSAGE[codes], codes != MISSING
        liabilities[name] += size * called * (x - x[called].mean()) / max(x[called].std(), 1e-9)
    known = ~np.isnan(backdrop.log_odds)
    for name, liability in liabilities.items():
        liability += _draw_noise(backdrop.environments, len(liability), seed, name)
        if design.cases is not None:
            liability[known] = liability[known] > np.quantile(liability[known], 1 - design.cases)
    return liabilities


def _draw_noise(environments: Sequence[Environment], n_samples: int, seed: int, name: str) -> Array:
    """With the logistic distribution's variance, however much of it is shared."""
    rng = random_stream(seed, "noise", name)
    noise = np.zeros(n_samples)
    left = np.ones(n_samples)
    for environment in environments:
        shared = rng.normal(0, _NOISE_SD, environment.groups.max() + 1)[environment.groups]
        noise += np.sqrt(left * environment.share) * shared
        left *= 1 - environment.share
    return noise + np.sqrt(left) * rng.logistic(size=n_samples)


def truth_table(effects: pd.DataFrame, variants: pd.DataFrame) -> pd.DataFrame:
    """The effects, with each variant described by its row of `variants`."""
    described = variants[["CHROM", "POS", "ID"]].iloc[effects["VARIANT"]].reset_index(drop=True)
    return pd.concat([effects["TRAIT"], described, effects["LOG_ODDS_PER_SD"]], axis=1)


def as_plink_codes(design: TraitDesign, values: Array) -> Array:
    return values if design.cases is None else values + 1
