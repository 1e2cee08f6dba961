"""Simulated traits with known causal variants, on any genotypes."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from contra_cli.arrays import Array, random_stream
from contra_cli.errors import InputError
from contra_cli.genotypes.calls import DOSAGE, MISSING, TWO

LEAST_CAUSAL_MAF = 0.05
_NOISE_SD = np.pi / np.sqrt(3)  # of the logistic distribution
_FAMILY_SHARE = 0.4  # of the noise's variance, which relatives have in common


@dataclass(frozen=True)
class TraitDesign:
    """Effects are log odds for one standard deviation of dosage, on a liability with logistic noise."""

    traits: int = 1
    nulls: int = 1  # traits with ancestry and family effects only
    causal: int = 40
    effect: tuple[float, float] = (0.06, 0.16)
    major: float = 0.9  # the effect of one strong variant among them, or 0
    recessive: bool = False  # whether that one needs two copies
    cases: float | None = 0.31  # None gives the liability itself, as a quantitative trait

    @property
    def names(self) -> list[str]:
        return [f"T{k + 1}" for k in range(self.traits)] + [f"NULL{k + 1}" for k in range(self.nulls)]


def choose_effects(design: TraitDesign, eligible: Array, seed: int) -> pd.DataFrame:
    """A row for each trait's causal variant: TRAIT, VARIANT, LOG_ODDS_PER_SD and RECESSIVE."""
    if design.traits and design.causal > len(eligible):
        raise InputError(
            f"--causal {design.causal} is more than the {len(eligible)} common variants; lower it."
        )
    rows = []
    for name in design.names[: design.traits]:
        rng = random_stream(seed, "effects", name)
        sizes = rng.uniform(*design.effect, design.causal)
        sizes[:1] = design.major or sizes[:1]
        signed = sizes * rng.choice([-1, 1], design.causal)
        for k, variant in enumerate(rng.choice(eligible, design.causal, replace=False)):
            rows.append((name, variant, signed[k], design.recessive and k == 0))
    return pd.DataFrame(rows, columns=["TRAIT", "VARIANT", "LOG_ODDS_PER_SD", "RECESSIVE"]).astype(
        {"VARIANT": int}
    )


def draw_traits(
    design: TraitDesign,
    effects: pd.DataFrame,
    codes_of: Callable[[int], Array],
    background: Array,
    families: Array,
    seed: int,
) -> dict[str, Array]:
    """Each trait's values, 0/1 if binary. `background` is the liability from ancestry and the like."""
    liabilities = {name: background.copy() for name in design.names}
    for name, variant, size, recessive in effects.itertuples(index=False):
        codes = codes_of(variant)
        x, called = (codes == TWO) * 1.0 if recessive else DOSAGE[codes], codes != MISSING
        liabilities[name] += size * called * (x - x[called].mean()) / max(x[called].std(), 1e-9)
    share = _FAMILY_SHARE * (np.bincount(families)[families] > 1)
    for name, liability in liabilities.items():
        rng = random_stream(seed, "noise", name)
        shared = rng.normal(0, _NOISE_SD, families.max() + 1)[families]
        liability += np.sqrt(share) * shared + np.sqrt(1 - share) * rng.logistic(size=len(liability))
        if design.cases is not None:
            liability[:] = liability > np.quantile(liability, 1 - design.cases)
    return liabilities


def truth_table(effects: pd.DataFrame, variants: pd.DataFrame) -> pd.DataFrame:
    """The effects, with each variant described by its row of `variants`."""
    described = variants[["CHROM", "POS", "ID"]].iloc[effects["VARIANT"]].reset_index(drop=True)
    return pd.concat([effects["TRAIT"], described, effects["LOG_ODDS_PER_SD"]], axis=1)


def as_plink_codes(design: TraitDesign, values: Array) -> Array:
    return values if design.cases is None else values + 1
