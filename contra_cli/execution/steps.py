"""`prune` and `pca` on their own, through the stages that `run` uses."""

import logging
from pathlib import Path

import numpy as np

from contra_cli.config import Settings
from contra_cli.errors import InputError
from contra_cli.execution.local import run_stages, thread_pool
from contra_cli.genetics.genotypes import Genotypes
from contra_cli.outputs import plink_files
from contra_cli.outputs.atomic import check_outputs, output_path, staged_files
from contra_cli.outputs.store import MemoryStore
from contra_cli.pipeline import qc, structure
from contra_cli.pipeline.cohort import Cohort, Status, input_paths, load_cohort
from contra_cli.pipeline.stage import Study

log = logging.getLogger(__name__)


def _prepare(settings: Settings, cohort: Cohort, *suffixes: str) -> tuple[Study, list[Path]]:
    paths = [output_path(settings.out, suffix) for suffix in suffixes]
    check_outputs(paths, input_paths(settings, cohort))
    return Study(settings, cohort, MemoryStore()), paths


def prune(settings: Settings) -> None:
    cohort = load_cohort(settings, like_plink=True)
    study, paths = _prepare(
        settings, cohort, "prune.in", "prune.out", *("bed", "bim", "fam") * settings.make_bed
    )
    ids = cohort.variants["ID"]
    candidates = ids.iloc[cohort.candidates]
    if len(repeated := candidates[candidates.duplicated()]):
        raise InputError(
            f"{cohort.fileset.paths[1]} repeats the ID {repeated.iloc[0]}, so a list of IDs would be "
            "ambiguous; name the variants with plink2 --set-all-var-ids."
        )
    with thread_pool(study), staged_files() as stage:
        run_stages(study, structure.prune.with_ancestors())
        passed, kept_samples = qc.passed(study), qc.kept_samples(study)
        kept = passed.rows[structure.pruned_in(study)]
        dropped = passed.status == Status.pruned
        dropped[kept] = False
        plink_files.write_lines(stage(paths[0]), ids.iloc[kept].tolist())
        plink_files.write_lines(stage(paths[1]), ids[dropped].tolist())
        if settings.make_bed:
            untouched = np.zeros(len(kept), bool)
            calls = Genotypes(
                cohort.fileset,
                kept_samples,
                cohort.fileset.samples.sex,
                cohort.variants.index.to_numpy()[kept],
                untouched,
                untouched,
            )
            plink_files.write_bed(stage(paths[2]), map(calls.read, calls.chunks()), calls.n_samples)
            plink_files.write_bim(stage(paths[3]), cohort.variants.iloc[kept])
            plink_files.write_fam(stage(paths[4]), cohort.fileset.samples, kept_samples)
    log.info("Wrote %s.", ", ".join(map(str, paths)))


def pca(settings: Settings) -> None:
    study, paths = _prepare(settings, load_cohort(settings), "eigenvec", "eigenval", "pca.in")
    with thread_pool(study):
        run_stages(study, structure.prune.with_ancestors())
        rows, kept = structure.marker_rows(study), qc.kept_samples(study)
        if not 1 <= settings.pcs <= (most := min(len(rows), kept.sum() - 1)):
            raise InputError(
                f"--pcs {settings.pcs} is not between 1 and {most}, as {kept.sum()} samples and "
                f"{len(rows)} pruned autosomal variants allow."
            )
        components = structure.top_components(study, settings.pcs)
    with staged_files() as stage:
        plink_files.write_eigenvectors(
            stage(paths[0]), study.cohort.fileset.samples, kept, components["vectors"]
        )
        plink_files.write_lines(stage(paths[1]), (f"{value:.6g}" for value in components["values"]))
        plink_files.write_lines(
            stage(paths[2]), study.cohort.variants["ID"].iloc[qc.passed(study).rows[rows]].tolist()
        )
    log.info("Wrote %s.", ", ".join(map(str, paths)))
