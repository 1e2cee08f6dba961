"""Which variants one sex carries once, found from the calls under any chromosome name."""

from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np

from contra_cli.arrays import Array, OrderedMap
from contra_cli.genotypes.view import Genotypes
from contra_cli.gwas.cohort.heterozygosity import Heterozygotes, count_heterozygotes, spread_over
from contra_cli.gwas.cohort.sex import sex_by_calls
from contra_cli.gwas.cohort.sex_linkage import (
    DECISIVE,
    Survey,
    divide_genome,
    log_odds_beside,
    log_odds_of_one_copy,
)
from contra_cli.observations import FEMALE, MALE

_MOST_FOR_SEXES = 4096  # Chosen: variants, far more than one sample's sex needs.
# Chosen, as log odds. Two switches cost more than one variant can give,
# so a miscalled one makes no diploid region.
_SWITCH = 12
_MOST_FROM_ONE_VARIANT = 20
_AT_THE_ENDS = 6  # for one copy


@dataclass(frozen=True, eq=False)
class Ploidy:
    sex: Array  # of each sample, where MALE is the sex with one copy
    haploid: Array  # for each variant, whether that sex has one copy
    sex_linked: Array  # for each variant, whether it is on a sex chromosome, pseudoautosomal or not


def find_ploidy(genotypes: Genotypes, sequences: Array, named_x: Array, ordered_map: OrderedMap) -> Ploidy:
    """`genotypes` are as stored, in genome order, with the recorded sexes."""
    stretches = divide_genome(sequences, named_x)
    as_recorded = Survey(genotypes, stretches, genotypes.sex, ordered_map)

    def sex_from(variants: Array) -> Array:
        (seen, expected), _ = count_heterozygotes(genotypes.take(spread_over(variants, _MOST_FOR_SEXES)))
        autosomes = as_recorded.usual_count(
            *(stretch for stretch in stretches if variants[0] in stretch.variants)
        )
        return sex_by_calls(genotypes.sex, Heterozygotes(seen, expected * as_recorded.outbreeding), autosomes)

    def ploidy_given(sex: Array) -> Ploidy:
        ploidy = Ploidy(sex, haploid=np.zeros_like(named_x), sex_linked=named_x.copy())
        if MALE not in sex:
            return ploidy
        survey = Survey(genotypes, stretches, sex, ordered_map)
        outbreeding = as_recorded.outbreeding[sex == MALE].mean()
        for stretch in stretches:
            if survey.is_sex_linked(stretch, haploid_sex=MALE):
                _, (males, females) = count_heterozygotes(
                    genotypes.take(stretch.variants), sex == MALE, sex == FEMALE
                )
                if stretch.is_pooled:
                    log_odds = log_odds_beside(males, females, outbreeding)
                    haploid = _haploid_sequences(log_odds, sequences[stretch.variants])
                else:
                    haploid = _haploid_regions(log_odds_of_one_copy(males, outbreeding))
                ploidy.haploid[stretch.variants] = haploid
                ploidy.sex_linked[stretch.variants] = haploid if stretch.is_pooled else True
        return ploidy

    telling = as_recorded.telling_variants()
    if not len(telling):
        return Ploidy(genotypes.sex, haploid=named_x, sex_linked=named_x)
    ploidy = ploidy_given(sex_from(telling))
    if ploidy.haploid.any():  # The first variants may have included a pseudoautosomal region.
        sex = sex_from(np.flatnonzero(ploidy.haploid))
        ploidy = ploidy if (sex == ploidy.sex).all() else ploidy_given(sex)
    # With two copies in everyone, the calls say nothing of sex.
    return ploidy if ploidy.haploid.any() else replace(ploidy, sex=genotypes.sex)


def _haploid_regions(log_odds: Array) -> Array:
    """The likeliest path along a sex chromosome, by Viterbi's algorithm for two states."""

    def step(carried: float, evidence: float) -> float:
        return min(max(carried + evidence, -_SWITCH), _SWITCH)

    def from_before(evidence: Array) -> Array:
        return np.array(list(accumulate(evidence.tolist(), step, initial=float(_AT_THE_ENDS))))[:-1]

    log_odds = log_odds.clip(-_MOST_FROM_ONE_VARIANT, _MOST_FROM_ONE_VARIANT)
    return from_before(log_odds) + log_odds + from_before(log_odds[::-1])[::-1] > 0


def _haploid_sequences(log_odds: Array, sequences: Array) -> Array:
    """Small sequences are judged whole. Variants in LD repeat one another, so one must be decisive."""
    _, starts, sizes = np.unique(sequences, return_index=True, return_counts=True)
    is_haploid = (np.add.reduceat(log_odds, starts) > 0) & (np.maximum.reduceat(log_odds, starts) > DECISIVE)
    return is_haploid.repeat(sizes)
