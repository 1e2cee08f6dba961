"""The pass in which the tests and the guards' checks share one read of the genotypes, and nothing else."""

from collections.abc import Sequence
from dataclasses import dataclass

from contra_cli.arrays import Array, OrderedMap, union
from contra_cli.gwas.conditionals.neighbourhoods import Genome, Neighbourhoods
from contra_cli.gwas.joint.marginal import Marginals
from contra_cli.gwas.parts import Part
from contra_cli.gwas.recipe import Recipe, Statistic
from contra_cli.gwas.selection.guards import Checker, Checks
from contra_cli.gwas.testing.contra import HeldOutTests, run_tests
from contra_cli.gwas.testing.held_out import HeldOutModels


@dataclass(frozen=True, eq=False)
class Examiner:
    models: HeldOutModels
    checker: Checker

    @classmethod
    def of(cls, models: HeldOutModels, marginals: Sequence[Marginals], unbalanced: Array) -> "Examiner":
        return cls(models, Checker(Marginals.joined(marginals), unbalanced, tested=models.shares.variant))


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
    models = [trait.models for trait in traits]
    tested = [own.shares.between(span.start, span.stop).variant for own in models]
    nearby = Neighbourhoods(
        genome,
        tested=union(tested),
        checked=union(trait.checker.variants(span) for trait in traits),
        others=union(map(HeldOutModels.block_mates, models, tested)),
    )
    tests = run_tests(models, span, nearby, recipe, statistic, ordered_map)
    return [
        Examination(own, trait.checker.check(span, nearby)) for own, trait in zip(tests, traits, strict=True)
    ]
