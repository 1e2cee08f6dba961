"""`prune`, through the stages that `run` uses."""

import logging

import numpy as np

from contra_cli.config import Settings
from contra_cli.errors import InputError
from contra_cli.execution.threads import run_stages, thread_pool
from contra_cli.genotypes.writing import write_bed
from contra_cli.outputs import plink_files
from contra_cli.outputs.atomic import check_outputs, staged_files
from contra_cli.outputs.names import output_path
from contra_cli.pipeline import stages
from contra_cli.pipeline.loading import load_cohort
from contra_cli.pipeline.store import MemoryStore
from contra_cli.pipeline.study import Study
from contra_cli.wording import shown

log = logging.getLogger(__name__)


def prune(settings: Settings) -> None:
    inputs = load_cohort(settings, whole_file=False, like_plink=True)
    suffixes = ["prune.in", "prune.out", *(["bed", "bim", "fam"] if settings.make_bed else [])]
    paths = {suffix: output_path(settings.out, suffix) for suffix in suffixes}
    check_outputs(paths.values(), inputs.paths)
    ids = inputs.variants()["ID"]
    if len(repeated := ids[ids.duplicated()]):
        raise InputError(
            f"The list of variants repeats the ID {repeated.iloc[0]}, so a list of IDs would be "
            "ambiguous; name the variants with plink2 --set-all-var-ids."
        )
    spaced = [name for name in inputs.fileset.samples.iid if settings.make_bed and len(name.split()) != 1]
    if spaced:
        raise InputError(f"A .fam cannot hold the ID {shown(spaced[0])}; rename it with bcftools reheader.")
    study = Study(inputs, MemoryStore())
    with thread_pool(study), staged_files() as stage:
        run_stages(study, stages.stages_for(stages.pruned_in))
        passed = study.get(stages.passed).rows
        pruned_in = study.get(stages.pruned_in)
        plink_files.write_lines(stage(paths["prune.in"]), ids.iloc[passed[pruned_in]].tolist())
        plink_files.write_lines(stage(paths["prune.out"]), ids.iloc[np.delete(passed, pruned_in)].tolist())
        if settings.make_bed:
            samples = study.get(stages.kept).mask
            variants = inputs.variants(passed[pruned_in])
            genotypes = inputs.fileset.as_stored(variants.index.to_numpy(), samples).as_called()
            write_bed(stage(paths["bed"]), map(genotypes.read, genotypes.chunks()))
            plink_files.write_bim(stage(paths["bim"]), variants)
            plink_files.write_fam(stage(paths["fam"]), inputs.fileset.samples, samples)
    log.info("Wrote %s.", ", ".join(map(str, paths.values())))
