"""From the traits' stored evidence to a run's files."""

import json
import logging
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from contra_cli import __version__
from contra_cli.config import Settings
from contra_cli.errors import InputError
from contra_cli.gwas.selection.discoveries import TraitResult, q_of, select_loci
from contra_cli.gwas.selection.evidence import Evidence
from contra_cli.inference.reach import warn_if_out_of_reach
from contra_cli.inputs.genes import Genes
from contra_cli.outputs.annotation import plotted_genes, stored_genes, stored_partners, with_genes
from contra_cli.outputs.atomic import check_outputs, staged_files
from contra_cli.outputs.closing import describe_selection
from contra_cli.outputs.names import output_path, possible_tables, trait_labels, trait_tables
from contra_cli.outputs.provenance import write_config
from contra_cli.outputs.report.findings import Findings, TraitDigest, most_to_show
from contra_cli.outputs.saved import SUMMARY_FORMAT
from contra_cli.outputs.stale import earlier_tables, outdated_files, set_aside, stale_folder
from contra_cli.outputs.tsv import write_tsv
from contra_cli.pipeline.loaded import Inputs
from contra_cli.pipeline.loading import describe_refusals
from contra_cli.pipeline.stages import EVIDENCE
from contra_cli.pipeline.study import Study
from contra_cli.status import Status
from contra_cli.transcript import Transcript, report
from contra_cli.wording import counted, listed

log = logging.getLogger(__name__)

_TYPICAL_TESTS = 50  # that a screened split spreads its budget over


class RunFiles(NamedTuple):
    signals: Path
    report: Path
    summary: Path
    config: Path
    log: Path


def run_files(out: str) -> RunFiles:
    return RunFiles(
        *(
            output_path(out, name)
            for name in ("signals.tsv", "report.html", "summary.json", "config.yaml", "log")
        )
    )


def _trait_stems(inputs: Inputs) -> dict[str, str]:
    """The prefix of each trait's files, whether or not it is refused."""
    out = inputs.settings.out
    names = [*(trait.name for trait in inputs.traits), *inputs.refused_traits]
    if not inputs.settings.pheno and len(names) == 1:
        return {names[0]: out}
    return {name: f"{out}.{label}" for name, label in zip(names, trait_labels(names), strict=True)}


def result_paths(inputs: Inputs) -> list[Path]:
    tables = [path for stem in _trait_stems(inputs).values() for path in possible_tables(stem)]
    return [*run_files(inputs.settings.out), *tables]


def check_result_paths(inputs: Inputs) -> None:
    check_outputs(result_paths(inputs), inputs.paths)


def warn_of_few_draws(settings: Settings, n_loci: int) -> None:
    n_tests = min(_TYPICAL_TESTS, n_loci) if settings.screen else n_loci
    warn_if_out_of_reach(settings, n_hypotheses=n_loci, n_tests=n_tests)


def warn_against_pooling(inputs: Inputs, evidence: Evidence) -> None:
    tested = evidence.variants.place[evidence.variants.status <= Status.lead]
    sequences = inputs.fileset.variants["CODE"].to_numpy()[tested]
    if inputs.settings.chr or (sequences == sequences[:1]).all():
        log.warning(
            "This run tests only part of a genome. Selections of separate runs cannot be pooled, as their "
            "joint FDR can be several times --fdr. For one FDR, give all the chromosomes to one run, without "
            "--chr: repeat --bfile or use --bfile-list, and on a cluster use `contra-gwas plan`."
        )


def tables_of(inputs: Inputs, evidence: Evidence, genes: Genes | None = None) -> TraitResult:
    result = select_loci(evidence, inputs.fileset.variants, inputs.settings.fdr, inputs.settings.correction)
    return replace(result, signals=with_genes(result.signals, genes))


def _sort_traits(study: Study) -> tuple[list[int], dict[str, InputError]]:
    """The traits that have evidence, and why the others do not. Repeats what their tasks had to say."""
    analysed = []
    refused = dict(study.inputs.refused_traits)
    for number, trait in enumerate(study.inputs.traits):
        outcome = study.glance(EVIDENCE, number)
        for message in outcome.messages:
            report(log, message.text, warn=message.is_warning)
        if outcome.release != __version__:
            log.warning(
                "The plan keeps evidence from contra-gwas %s. `contra-gwas run` would compute it again.",
                outcome.release,
            )
        if outcome.refusal:
            refused[trait.name] = InputError(outcome.refusal)
        else:
            analysed.append(number)
    if not analysed:
        raise InputError(describe_refusals(refused))
    return analysed, refused


@dataclass(frozen=True, eq=False)
class _Written:
    entry: dict[str, Any]  # for the summary
    digest: TraitDigest
    closing_lines: list[str]
    signals: pd.DataFrame
    partners: dict[str, dict[str, list]]
    plotted_genes: list[pd.DataFrame]


def _write_trait(
    inputs: Inputs, evidence: Evidence, genes: Genes | None, paths: dict[str, Path], *, drawn: bool
) -> _Written:
    result = tables_of(inputs, evidence, genes)
    for kind, path in paths.items():
        write_tsv(getattr(result, kind), path)
    partners, fdr = stored_partners(evidence.partners), inputs.settings.fdr
    findings = Findings.of(result.snps, result.loci, fdr, result.signals, partners, genes)
    return _Written(
        entry=asdict(evidence.trait) | {kind: path.name for kind, path in paths.items()},
        digest=TraitDigest.of(findings, drawn),
        closing_lines=describe_selection(evidence.trait, findings, fdr),
        signals=result.signals,
        partners=partners,
        plotted_genes=plotted_genes(result.loci, genes) if genes else [],
    )


def write_results(
    study: Study, genes: Genes | None, transcript: Transcript, last_check: Callable[[], object] = lambda: None
) -> dict[str, InputError]:
    """Write every file under a temporary name, and only then replace earlier results."""
    started = time.perf_counter()
    inputs, settings = study.inputs, study.inputs.settings
    stems = _trait_stems(inputs)
    analysed, refused = _sort_traits(study)
    first: Evidence = study.load(EVIDENCE, analysed[0]).value
    files = run_files(settings.out)

    def evidence_of(number: int) -> Evidence:
        return first if number == analysed[0] else study.load(EVIDENCE, number).value

    q = study.ordered_map(lambda number: q_of(evidence_of(number).loci, settings.correction), analysed)
    in_full = most_to_show(dict(zip(analysed, q, strict=True)), settings.fdr)
    with staged_files() as stage:

        def write_trait(number: int) -> _Written:
            tables = trait_tables(stems[inputs.traits[number].name], settings.snp_tables)
            paths = {kind: stage(path) for kind, path in tables.items()}
            return _write_trait(inputs, evidence_of(number), genes, paths, drawn=number in in_full)

        writing = study.ordered_map(write_trait, iter(analysed))  # on the pool, even one, while this draws
        from contra_cli.outputs.report.page import DrawnReport

        summary = {
            "format": SUMMARY_FORMAT,
            "version": __version__,
            "settings": asdict(replace(settings, splits=inputs.recipe.splits)),
        }
        summary |= asdict(first.cohort) | {"dosages": first.info is not None}
        drawn = DrawnReport(summary, len(in_full))
        traits = []
        for written in writing:
            drawn.add_trait(written.entry, written.digest)
            traits.append(written)
        write_tsv(pd.concat([trait.signals for trait in traits]), stage(files.signals))
        entries = [trait.entry for trait in traits]
        closing_lines = [line for trait in traits for line in trait.closing_lines]
        log.info("Tables and report: %.2f s", time.perf_counter() - started)

        failed = {name: error.shareable for name, error in refused.items()}
        for line in [*closing_lines, *(f"Not analysed: {reason}" for reason in failed.values())]:
            log.info("%s", line)
        warn_of_few_draws(settings, first.cohort.blocks)
        warn_against_pooling(inputs, first)
        new_stems = [stems[entry["name"]] for entry in entries]
        stale = _find_stale(settings, new_stems, [stems[name] for name in refused], stage)
        summary |= {"traits": entries, "failed_traits": failed}
        summary |= {"warnings": transcript.warnings(), "notes": transcript.notes()}
        summary |= {"signals": files.signals.name, **_for_regional_plots(traits, genes, inputs)}
        drawn.write(settings.out, stage(files.report), summary, settings.fdr)
        stage(files.summary).write_text(json.dumps(summary) + "\n")
        write_config(stage(files.config), settings)
        tables = trait_tables(
            new_stems[0] if len(new_stems) == 1 else f"{settings.out}.TRAIT", settings.snp_tables
        )
        names = ", ".join(map(str, [files.signals, *tables.values()]))
        log.info("Results: %s. Report: %s. Log: %s.", names, files.report, files.log)
        stage(files.log).write_text(transcript.text(), encoding="utf-8")
        last_check()
        set_aside(settings.out, stale)
    return refused


def _for_regional_plots(traits: list[_Written], genes: Genes | None, inputs: Inputs) -> dict[str, Any]:
    plotted = [table for trait in traits for table in trait.plotted_genes]
    return {
        "ld": {trait.entry["name"]: trait.partners for trait in traits},
        "genes": stored_genes(genes, plotted) if genes else None,
        "autosomes": inputs.fileset.autosomes,
    }


def _find_stale(
    settings: Settings, written: list[str], refused: list[str], stage: Callable[[Path], Path]
) -> list[Path]:
    """The earlier files to set aside. Tables of traits that this run was not asked for stay."""
    out = settings.out
    staged = {
        stem: {path: stage(path) for path in trait_tables(stem, settings.snp_tables).values()}
        for stem in written
    }
    stale = outdated_files(out, refused, staged)
    if stale:
        log.info("Moved %s of an earlier run to %s.", counted(len(stale), "outdated file"), stale_folder(out))
    own = {path for stem in (*written, *refused) for path in possible_tables(stem)}
    if others := [path.name for path in earlier_tables(run_files(out).summary) if path not in own]:
        log.warning("Tables of an earlier run's other traits stay as they were: %s.", listed(others))
    return stale
