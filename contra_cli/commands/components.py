"""`pca`, on the markers that `run` uses."""

import logging
from dataclasses import replace

from contra_cli.config import PCA_COMMAND_PCS, Settings
from contra_cli.errors import InputError
from contra_cli.execution.threads import run_stages, thread_pool
from contra_cli.gwas.cohort.structure import fit_structure
from contra_cli.outputs import plink_files
from contra_cli.outputs.atomic import check_outputs, staged_files
from contra_cli.outputs.names import output_path
from contra_cli.pipeline import stages
from contra_cli.pipeline.loading import load_cohort
from contra_cli.pipeline.store import MemoryStore
from contra_cli.pipeline.study import Study

log = logging.getLogger(__name__)


def pca(settings: Settings) -> None:
    count = PCA_COMMAND_PCS if settings.pcs is None else settings.pcs
    settings = replace(settings, pcs=count)
    inputs = load_cohort(settings, whole_file=False)
    vectors, values, used = paths = [
        output_path(settings.out, name) for name in ("eigenvec", "eigenval", "pca.in")
    ]
    check_outputs(paths, inputs.paths)
    study = Study(inputs, MemoryStore())
    with thread_pool(study):
        run_stages(study, stages.stages_for(stages.offered_markers))
        passed = study.get(stages.passed)
        markers = study.get(stages.offered_markers)
        if not 1 <= count <= (most := min(len(markers), passed.n_samples - 1)):
            raise InputError(
                f"--pcs {count} is not between 1 and {most}, as {passed.n_samples} samples and "
                f"{len(markers)} pruned autosomal variants allow."
            )
        structure = fit_structure(inputs.candidates, passed, markers, [count], study.ordered_map)
    components = structure.found
    with staged_files() as stage:
        plink_files.write_eigenvectors(
            stage(vectors), inputs.fileset.samples, passed.genotypes.kept, components.vectors
        )
        plink_files.write_lines(stage(values), (f"{value:.6g}" for value in components.values))
        plink_files.write_lines(stage(used), inputs.variants(passed.rows[structure.markers])["ID"].tolist())
    log.info("Wrote %s.", ", ".join(map(str, paths)))
