"""The pass in which the tests and the guards' checks share one read of the genotypes, and nothing else."""

from collections.abc import Sequence
from dataclasses import dataclass

from contra_cli.arrays import Array, OrderedMap, union
from contra_cli.gwas.conditionals.neighbourhoods import Genome, Neighbourhoods
from contra_cli.gwas.joint.marginal import Marginals, TraitScan
from contra_cli.gwas.parts import Part
from contra_cli.gwas.recipe import Recipe, Statistic
from contra_cli.gwas.selection.checks import Checker, Checks
from contra_cli.gwas.testing.contra import HeldOutTests, run_tests
from contra_cli.gwas.testing.held_out import HeldOutModels


@dataclass(frozen=True, eq=False)
class Examiner:
    models: HeldOutModels
    checker: Checker
    carriers: Array  # a mask of the samples that carry the trait's statistic

    @classmethod
    def of(
        cls, models: HeldOutModels, scan: TraitScan, marginals: Marginals, unbalanced: Array, carriers: Array
    ) -> Examiner:
        return cls(models, Checker(scan.scan, marginals, unbalanced, models), carriers)


@dataclass(frozen=True, eq=False)
class Examination:
    tests: HeldOutTests
    checks: Checks


def examine_variants(
    part: Part,
    traits: Sequence[Examiner],
    genome: Genome,
    recipe: Recipe,
    statistic: Statistic,
    ordered_map: OrderedMap,
) -> list[Examination]:
    span = part.of(len(genome.passed))
    tested = [trait.models.shares.between(span.start, span.stop).variant for trait in traits]
    nearby = Neighbourhoods(
        genome,
        tested=union(tested),
        checked=union(trait.checker.variants(span) for trait in traits),
        others=union(trait.models.block_mates(own) for trait, own in zip(traits, tested, strict=True)),
    )
    alike: dict[bytes, list[Examiner]] = {}
    for trait in traits:
        alike.setdefault(trait.carriers.tobytes(), []).append(trait)
    found = {}
    for group in alike.values():
        region = nearby.on_samples(group[0].carriers)
        tests = run_tests(
            [trait.models for trait in group], span, nearby, region, recipe, statistic, ordered_map
        )
        for trait, own in zip(group, tests, strict=True):
            found[trait] = Examination(own, trait.checker.check(span, nearby, region))
    return [found[trait] for trait in traits]
