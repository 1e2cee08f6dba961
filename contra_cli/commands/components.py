"""`pca`, on the markers that `run` uses."""

import logging

from contra_cli.config import Settings
from contra_cli.errors import InputError
from contra_cli.execution.threads import run_stages, thread_pool
from contra_cli.gwas.cohort.pca import principal_components
from contra_cli.outputs import plink_files
from contra_cli.outputs.atomic import check_outputs, staged_files
from contra_cli.outputs.names import output_path
from contra_cli.pipeline import stages
from contra_cli.pipeline.loading import load_cohort
from contra_cli.pipeline.store import MemoryStore
from contra_cli.pipeline.study import Study

log = logging.getLogger(__name__)


def pca(settings: Settings) -> None:
    inputs = load_cohort(settings, whole_file=False)
    vectors, values, used = paths = [
        output_path(settings.out, name) for name in ("eigenvec", "eigenval", "pca.in")
    ]
    check_outputs(paths, inputs.paths)
    study = Study(inputs, MemoryStore())
    with thread_pool(study):
        run_stages(study, stages.stages_for(stages.markers))
        passed = study.get(stages.passed)
        markers = study.get(stages.markers)
        if not 1 <= settings.pcs <= (most := min(len(markers), passed.n_samples - 1)):
            raise InputError(
                f"--pcs {settings.pcs} is not between 1 and {most}, as {passed.n_samples} samples and "
                f"{len(markers)} pruned autosomal variants allow."
            )
        genotypes = passed.genotypes.take(markers)
        components = principal_components(genotypes, passed.means[markers], settings.pcs, study.ordered_map)
    with staged_files() as stage:
        plink_files.write_eigenvectors(
            stage(vectors), inputs.fileset.samples, genotypes.kept, components.vectors
        )
        plink_files.write_lines(stage(values), (f"{value:.6g}" for value in components.values))
        plink_files.write_lines(stage(used), inputs.variants(passed.rows[markers])["ID"].tolist())
    log.info("Wrote %s.", ", ".join(map(str, paths)))
