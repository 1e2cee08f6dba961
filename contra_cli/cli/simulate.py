"""`simulate` and `calibrate`."""

from dataclasses import fields
from typing import Any

import click

from contra_cli.cli.analysis import ANALYSIS
from contra_cli.cli.logs import start_logging
from contra_cli.cli.options import (
    COMMON,
    FILTERS,
    GENOTYPE_SOURCES,
    GENOTYPES,
    Command,
    Decorator,
    GroupedCommand,
    settings_from,
    settings_options,
)
from contra_cli.errors import InputError


def _options(*specs: tuple[str, Any, str]) -> Decorator:
    """Options that default to None, so that the designs' own defaults hold."""

    def decorate(command: Command) -> Command:
        for flag, kind, help in reversed(specs):
            metavar = None if kind is bool else "LOW HIGH" if isinstance(kind, tuple) else "X"
            command = click.option(
                flag, type=kind, is_flag=kind is bool or None, default=None, metavar=metavar, help=help
            )(command)
        return command

    return decorate


_SHARE, _EFFECT = click.FloatRange(0, 1), click.FloatRange(0, 100)
_trait_options = _options(
    ("--traits", click.IntRange(0, 5000), "Traits with causal variants."),
    ("--nulls", click.IntRange(0, 5000), "Traits with ancestry and family effects only."),
    ("--causal", click.IntRange(1, 10**6), "Causal variants of a trait."),
    ("--together", click.IntRange(1, 10), "How many of them lie side by side, at each locus."),
    ("--effect", (_EFFECT, _EFFECT), "Range of effects, in log odds per standard deviation."),
    ("--major", _EFFECT, "Effect of one strong variant among them; 0 for none."),
    ("--recessive", bool, "Make that variant recessive."),
    ("--cases", click.FloatRange(0, 1, min_open=True, max_open=True), "Share of cases."),
    ("--quantitative", bool, "Give the liability itself, not case status."),
)
_cohort_options = _options(
    ("--samples", click.IntRange(2, 5 * 10**6), "People in a new cohort."),
    ("--snps", click.IntRange(1, 10**7), "Its variants."),
    ("--spacing", click.FloatRange(1, 10**6), "Mean base pairs between them."),
    ("--chromosomes", click.IntRange(1, 22), "Its autosomes."),
    ("--fst", click.FloatRange(1e-6, 0.5), "Differentiation of its three populations."),
    ("--relatives", _SHARE, "Share of people in undeclared parent-child pairs."),
    ("--missing", click.FloatRange(0, 0.5), "Share of missing calls."),
    ("--untyped", bool, "Leave the causal variants out of the fileset."),
    ("--batch-errors", _SHARE, "Share of variants miscalled in a batch of mostly cases."),
)


def _given(design: type, options: dict[str, Any]) -> dict[str, Any]:
    return {field.name: options[field.name] for field in fields(design) if options[field.name] is not None}


def _trait_choices(options: dict[str, Any]) -> dict[str, Any]:
    from contra_cli.simulation.traits import TraitDesign

    if options["traits"] == 0 and options["nulls"] == 0:
        raise InputError("--traits and --nulls are both 0; ask for at least one trait.")
    chosen = _given(TraitDesign, options) | ({"cases": None} if options["quantitative"] else {})
    return chosen | ({"effect": tuple(sorted(options["effect"]))} if "effect" in chosen else {})


@click.command(cls=GroupedCommand)
@_trait_options
@_cohort_options
@settings_options(*GENOTYPES, *FILTERS, "kinship", "seed", "work_dir", *COMMON)
def simulate(**options: Any) -> None:
    """Simulate a cohort, or traits on your own genotypes.

    Writes OUT.pheno and the causal variants, OUT.truth.tsv. Without --bfile it also writes
    OUT.bed/.bim/.fam, by default 11,900 people at 50,000 variants.

    \b
    Examples:
      contra-gwas simulate --samples 5000 --snps 20000 --out toy
      contra-gwas simulate --bfile study --traits 10 --causal 50 --out planted
    """
    settings = settings_from(options)
    start_logging(settings.quiet)
    from contra_cli.commands.planting import plant
    from contra_cli.simulation.cohort import CohortDesign, simulate_cohort
    from contra_cli.simulation.traits import TraitDesign

    design, cohort = TraitDesign(**_trait_choices(options)), _given(CohortDesign, options)
    if not any(getattr(settings, source) for source in GENOTYPE_SOURCES):
        simulate_cohort(settings.out, CohortDesign(**cohort), design, settings.seed)
    elif cohort:
        raise InputError(
            f"--{next(iter(cohort)).replace('_', '-')} describes a new cohort; drop it or the genotypes."
        )
    else:
        plant(settings, design)


@click.command(cls=GroupedCommand)
@_trait_options
@settings_options(*(name for name in ANALYSIS if name not in ("scheduler", "genes", "snp_tables")))
def calibrate(**options: Any) -> None:
    """Measure the FDR, power and credible sets that `run` has on your genotypes.

    Plants 20 traits with known causal variants and 20 without, and runs the real analysis on
    them. They imitate each of your traits in turn, and have environments that relatives and
    genetically similar people share. Effects are sized to your sample unless you set them.
    Prints the result, warns if the FDR is exceeded, and writes OUT.calibration.tsv.

    \b
    Example:
      contra-gwas calibrate --bfile study --fdr 0.05
    """
    settings = settings_from(options)
    start_logging(settings.quiet)
    from contra_cli.commands import calibrate

    table = calibrate.calibrate(settings, {"traits": 20, "nulls": 20, **_trait_choices(options)})
    click.echo(
        f"{'Simulated traits':<22}{'Method':<26}{'At':<9}{'Loci found (95% CI)':<22}{'FDR':<20}Strict FDR"
    )
    for row in table.to_dict("records"):
        found, fdr, strict = (
            f"{row[name]:.{digits}f} ({row[f'{name}_LOW']:.{digits}f}-{row[f'{name}_HIGH']:.{digits}f})"
            for name, digits in (("FOUND", 1), ("FDR", 2), ("STRICT_FDR", 2))
        )
        kind = f"{row['N_TRAITS']} with {row['CAUSAL'] or 'no'} causal"
        click.echo(
            f"{kind:<22}{row['METHOD']:<26}{row['THRESHOLD']:<9.2g}"
            f"{found if row['CAUSAL'] else '':<22}{fdr:<20}{strict}"
        )
    for row in table[(table["CAUSAL"] > 0) & (table["SETS"] > 0)].to_dict("records"):
        click.echo(
            f"Credible sets: {row['SETS']:.1f} a trait, of median size {row['SET_SIZE']:g}. "
            f"Their coverage is {row['COVERAGE']:.2f} ({row['COVERAGE_LOW']:.2f}-{row['COVERAGE_HIGH']:.2f})."
        )
