"""A survey of the genome for sequences that one sex carries once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from contra_cli.arrays import Array, OrderedMap
from contra_cli.genotypes.view import Genotypes
from contra_cli.gwas.cohort.heterozygosity import Heterozygotes, count_heterozygotes, spread_over
from contra_cli.gwas.cohort.sex import count_one_copy, has_outbred_samples, has_two_sexes
from contra_cli.observations import FEMALE, MALE

# Chosen, and checked as those of `sex` are.
DECISIVE = 15  # log odds of one copy against two
_LEAST_VARIANTS = 100  # of a sequence that is surveyed by itself; smaller ones are pooled
_MOST_SURVEYED = 64
_PROBES = 1024
_POOLED_PROBES = 4096
_LEAST_REFERENCE = 30  # heterozygous calls expected elsewhere in a sample's genome
_MISCALLED = 0.05  # heterozygous calls of one copy, as a share of those of two
_LACKING_Z = 3  # of a variant's heterozygotes, as a Poisson count
_LEAST_HAPLOID_SHARE = 0.25  # of a sex chromosome


def log_odds_of_one_copy(found: Heterozygotes, diploid_share: Array | float) -> Array:
    """For each variant, with its heterozygotes a Poisson count."""
    return found.seen * np.log(_MISCALLED) + (1 - _MISCALLED) * found.expected * diploid_share


def log_odds_beside(own: Heterozygotes, other_sex: Heterozygotes, outbreeding: float) -> Array:
    """The same, where a lack of heterozygotes counts only as far as the other sex has them."""
    return log_odds_of_one_copy(own, np.minimum(other_sex.shares(), outbreeding))


@dataclass(frozen=True, eq=False)
class Stretch:
    """A chromosome, or all the small sequences together."""

    variants: Array
    is_pooled: bool
    is_named_x: bool

    @cached_property
    def probes(self) -> Array:
        return spread_over(self.variants, _POOLED_PROBES if self.is_pooled else _PROBES)


def divide_genome(sequences: Array, named_x: Array) -> list[Stretch]:
    _, starts, sizes = np.unique(sequences, return_index=True, return_counts=True)
    rank = np.argsort(np.argsort(-sizes, kind="stable"))
    alone = ((sizes >= _LEAST_VARIANTS) & (rank < _MOST_SURVEYED)) | named_x[starts]
    chromosomes = [
        Stretch(start + np.arange(size), is_pooled=False, is_named_x=bool(named_x[start]))
        for start, size in zip(starts[alone], sizes[alone], strict=True)
    ]
    return [*chromosomes, Stretch(np.flatnonzero(~alone.repeat(sizes)), is_pooled=True, is_named_x=False)]


class Survey:
    """What each stretch's probes show, given a sex for each sample that may be wrong or unknown."""

    def __init__(
        self, genotypes: Genotypes, stretches: list[Stretch], sex: Array, ordered_map: OrderedMap
    ) -> None:
        self._genotypes = genotypes
        self._stretches = stretches
        self._sex = sex
        groups = sex == MALE, sex == FEMALE, np.ones(len(sex), bool)
        counted = ordered_map(
            lambda stretch: count_heterozygotes(genotypes.take(stretch.probes), *groups), stretches
        )
        self._by_sample: dict[Stretch, Heterozygotes] = {}
        self._by_variant: dict[Stretch, list[Heterozygotes]] = {}
        for stretch, (by_sample, by_variant) in zip(stretches, counted, strict=True):
            self._by_sample[stretch], self._by_variant[stretch] = by_sample, by_variant

    @cached_property
    def _unless_named_x(self) -> Array:
        return np.sum(
            [self._by_sample[stretch] for stretch in self._stretches if not stretch.is_named_x], axis=0
        )

    def _elsewhere(self, *stretches: Stretch) -> Heterozygotes:
        own = sum(np.array(self._by_sample[stretch]) for stretch in stretches if not stretch.is_named_x)
        return Heterozygotes(*(self._unless_named_x - own))

    def _outbreeding(self, *without: Stretch) -> Array:
        reference = self._elsewhere(*without)
        return np.where(reference.expected >= _LEAST_REFERENCE, reference.shares().clip(max=1), 1)

    @cached_property
    def outbreeding(self) -> Array:
        """How heterozygous each sample's autosomes are: 0 in an inbred line, and 1 where that is unknown."""
        linked = [
            stretch
            for stretch in self._stretches
            if not stretch.is_pooled and any(self.is_sex_linked(stretch, sex) for sex in (MALE, FEMALE))
        ]
        return self._outbreeding(*linked)

    def is_sex_linked(self, stretch: Stretch, haploid_sex: int) -> bool:
        return (
            stretch.is_named_x
            or self._shows_two_sexes(stretch)
            or len(self._haploid_probes(stretch, haploid_sex)) > 0
        )

    def _shows_two_sexes(self, stretch: Stretch) -> bool:
        found = self._beside_the_rest(stretch)
        has_reference = self._elsewhere(stretch).expected.max() >= _LEAST_REFERENCE
        if stretch.is_pooled or not (stretch.is_named_x or has_reference or has_outbred_samples(found)):
            return False
        return has_two_sexes(found, self.usual_count(stretch) or 0)

    def usual_count(self, *without: Stretch) -> float | None:
        """How many samples look haploid on a typical one of the other chromosomes, if there are any."""
        counts = self._one_copy_counts
        others = [counts[stretch] for stretch in counts if stretch not in without and not stretch.is_named_x]
        return float(np.median(others)) if others else None

    def _beside_the_rest(self, stretch: Stretch) -> Heterozygotes:
        """With what each sample's other chromosomes lead one to expect."""
        seen, expected = self._by_sample[stretch]
        return Heterozygotes(seen, expected * self._outbreeding(stretch))

    @cached_property
    def _one_copy_counts(self) -> dict[Stretch, int]:
        return {
            stretch: count_one_copy(self._beside_the_rest(stretch))
            for stretch in self._stretches
            if not stretch.is_pooled
        }

    def _haploid_probes(self, stretch: Stretch, sex: int) -> Array:
        """Those that this sex surely carries once, if they are enough to be a sex chromosome's."""
        if not (self._sex == sex).any():
            return stretch.probes[:0]
        males, females, _ = self._by_variant[stretch]
        own, other_sex = (males, females) if sex == MALE else (females, males)
        log_odds = log_odds_beside(own, other_sex, self._outbreeding(stretch)[self._sex == sex].mean())
        sure = log_odds > DECISIVE
        enough = stretch.is_pooled or sure.sum() >= _LEAST_HAPLOID_SHARE * (np.abs(log_odds) > DECISIVE).sum()
        return stretch.probes[sure & enough]

    def telling_variants(self) -> Array:
        """Variants to read the sexes from, or none where the genome shows no sex chromosome."""
        if evident := [stretch.variants for stretch in self._stretches if self._shows_two_sexes(stretch)]:
            return np.concatenate(evident)
        by_sex = [
            [self._haploid_probes(stretch, sex) for stretch in self._stretches] for sex in (MALE, FEMALE)
        ]
        probes = np.sort(max((np.concatenate(found) for found in by_sex), key=len))
        x = next((stretch for stretch in self._stretches if stretch.is_named_x), None)
        if len(probes):
            return probes
        if x is None:
            return self._lacking_in_one_group()
        # The half with the fewest heterozygotes is clear of pseudoautosomal regions.
        overall = self._by_variant[x][-1]
        shares = np.where(overall.expected > 0, overall.shares(), np.inf)
        return x.probes[shares <= np.sort(shares)[(len(shares) - 1) // 2]]

    def _lacking_in_one_group(self) -> Array:
        """The small sequences' probes that lack heterozygotes, if they all do so in the same samples."""
        pooled = self._stretches[-1]
        seen, expected = self._by_variant[pooled][-1]
        expected = expected * self.outbreeding.mean()
        lacking = pooled.probes[expected - seen > _LACKING_Z * np.sqrt(expected)]
        (seen, expected), _ = count_heterozygotes(self._genotypes.take(lacking))
        found = Heterozygotes(seen, expected * self.outbreeding)
        return lacking if has_outbred_samples(found) and has_two_sexes(found, usual_count=0) else lacking[:0]
