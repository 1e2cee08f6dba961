"""A survey of the genome for sequences that one sex carries once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from contra_cli.arrays import Array, OrderedMap
from contra_cli.genetics.genotypes import FEMALE, MALE, Genotypes
from contra_cli.genetics.heterozygosity import Heterozygotes, count_heterozygotes, spread_over
from contra_cli.genetics.sex import count_one_copy, has_two_sexes

DECISIVE = 15  # log odds of one copy against two
_LEAST_VARIANTS = 100  # of a sequence that is surveyed by itself; smaller ones are pooled
_MOST_SURVEYED = 64
_PROBES = 1024
_POOLED_PROBES = 4096
_LEAST_REFERENCE = 30  # heterozygous calls expected elsewhere in a sample's genome
_MISCALLED = 0.05  # heterozygous calls of one copy, as a share of those of two
_LEAST_HAPLOID_SHARE = 0.25  # of a sex chromosome


def log_odds_of_one_copy(found: Heterozygotes, diploid_share: Array | float) -> Array:
    """For each variant, with its heterozygotes a Poisson count."""
    return found.seen * np.log(_MISCALLED) + (1 - _MISCALLED) * found.expected * diploid_share


def log_odds_beside(own: Heterozygotes, other_sex: Heterozygotes, outbreeding: float) -> Array:
    """The same, where a lack of heterozygotes counts only as far as the other sex has them."""
    return log_odds_of_one_copy(own, np.minimum(other_sex.shares(), outbreeding))


@dataclass(frozen=True, eq=False)
class Part:
    """A chromosome, or all the small sequences together."""

    variants: Array
    is_pooled: bool
    is_named_x: bool

    @cached_property
    def probes(self) -> Array:
        return spread_over(self.variants, _POOLED_PROBES if self.is_pooled else _PROBES)


def divide_genome(sequences: Array, named_x: Array) -> list[Part]:
    _, starts, sizes = np.unique(sequences, return_index=True, return_counts=True)
    rank = np.argsort(np.argsort(-sizes, kind="stable"))
    alone = ((sizes >= _LEAST_VARIANTS) & (rank < _MOST_SURVEYED)) | named_x[starts]
    chromosomes = [
        Part(start + np.arange(size), is_pooled=False, is_named_x=bool(named_x[start]))
        for start, size in zip(starts[alone], sizes[alone], strict=True)
    ]
    return [*chromosomes, Part(np.flatnonzero(~alone.repeat(sizes)), is_pooled=True, is_named_x=False)]


class Survey:
    """What each part's probes show, given a sex for each sample that may be wrong or unknown."""

    def __init__(self, genotypes: Genotypes, parts: list[Part], sex: Array, ordered_map: OrderedMap) -> None:
        self._parts, self._sex = parts, sex
        groups = sex == MALE, sex == FEMALE, np.ones(len(sex), bool)
        counted = ordered_map(lambda part: count_heterozygotes(genotypes.take(part.probes), *groups), parts)
        self._by_sample: dict[Part, Heterozygotes] = {}
        self._by_variant: dict[Part, list[Heterozygotes]] = {}
        for part, (by_sample, by_variant) in zip(parts, counted, strict=True):
            self._by_sample[part], self._by_variant[part] = by_sample, by_variant

    @cached_property
    def _unless_named_x(self) -> Array:
        return np.sum([self._by_sample[part] for part in self._parts if not part.is_named_x], axis=0)

    def _elsewhere(self, *parts: Part) -> Heterozygotes:
        own = sum(np.array(self._by_sample[part]) for part in parts if not part.is_named_x)
        return Heterozygotes(*(self._unless_named_x - own))

    def _outbreeding(self, *without: Part) -> Array:
        reference = self._elsewhere(*without)
        return np.where(reference.expected >= _LEAST_REFERENCE, reference.shares().clip(max=1), 1)

    @cached_property
    def outbreeding(self) -> Array:
        """How heterozygous each sample's autosomes are: 0 in an inbred line, and 1 where that is unknown."""
        linked = [
            part
            for part in self._parts
            if not part.is_pooled and any(self.is_sex_linked(part, sex) for sex in (MALE, FEMALE))
        ]
        return self._outbreeding(*linked)

    def is_sex_linked(self, part: Part, haploid_sex: int) -> bool:
        return (
            part.is_named_x or self._shows_two_sexes(part) or len(self._haploid_probes(part, haploid_sex)) > 0
        )

    def _shows_two_sexes(self, part: Part) -> bool:
        """Without other chromosomes, inbred lines among outbred ones would pass for a sex."""
        has_reference = self._elsewhere(part).expected.max() >= _LEAST_REFERENCE
        if part.is_pooled or not (part.is_named_x or has_reference):
            return False
        others = [count for other, count in self._one_copy_counts.items() if other is not part]
        return has_two_sexes(self._beside_the_rest(part), usual_count=float(np.median(others or [0])))

    def _beside_the_rest(self, part: Part) -> Heterozygotes:
        """With what each sample's other chromosomes lead one to expect."""
        seen, expected = self._by_sample[part]
        return Heterozygotes(seen, expected * self._outbreeding(part))

    @cached_property
    def _one_copy_counts(self) -> dict[Part, int]:
        return {
            part: count_one_copy(self._beside_the_rest(part)) for part in self._parts if not part.is_pooled
        }

    def _haploid_probes(self, part: Part, sex: int) -> Array:
        """Those that this sex surely carries once, if they are enough to be a sex chromosome's."""
        if not (self._sex == sex).any():
            return part.probes[:0]
        males, females, _ = self._by_variant[part]
        own, other_sex = (males, females) if sex == MALE else (females, males)
        log_odds = log_odds_beside(own, other_sex, self._outbreeding(part)[self._sex == sex].mean())
        sure = log_odds > DECISIVE
        enough = part.is_pooled or sure.sum() >= _LEAST_HAPLOID_SHARE * (np.abs(log_odds) > DECISIVE).sum()
        return part.probes[sure & enough]

    def telling_variants(self) -> Array:
        """Variants to read the sexes from, or none where the genome shows no sex chromosome."""
        if evident := [part.variants for part in self._parts if self._shows_two_sexes(part)]:
            return np.concatenate(evident)
        by_sex = [[self._haploid_probes(part, sex) for part in self._parts] for sex in (MALE, FEMALE)]
        probes = np.sort(max((np.concatenate(found) for found in by_sex), key=len))
        x = next((part for part in self._parts if part.is_named_x), None)
        if len(probes) or x is None:
            return probes
        # The half with the fewest heterozygotes is clear of pseudoautosomal regions.
        overall = self._by_variant[x][-1]
        shares = np.where(overall.expected > 0, overall.shares(), np.inf)
        return x.probes[shares <= np.sort(shares)[(len(shares) - 1) // 2]]
