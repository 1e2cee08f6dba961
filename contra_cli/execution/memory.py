"""Fitting a run into its memory cap, by running fewer tasks at once.

Chunk sizes never depend on the cap, so results do not either.
"""

import logging

from contra_cli.errors import InputError
from contra_cli.execution.resources import usable_cores, usable_memory_mb
from contra_cli.genotypes.king import MOST_MARKERS
from contra_cli.genotypes.view import chunk_rows, variant_bytes
from contra_cli.gwas.cohort.candidates import count_shards
from contra_cli.gwas.cohort.structure import MOST_PCS
from contra_cli.pipeline.study import Study

log = logging.getLogger(__name__)

_MB = 2**20
_LIBRARIES = 450 * _MB


def estimate_bytes(study: Study) -> tuple[int, int]:
    """Upper estimates of what all threads share and of what each adds, before any genotype is read."""
    inputs, settings = study.inputs, study.inputs.settings
    n = len(inputs.fileset.samples)
    variants = len(inputs.fileset.variants)
    pcs = min(MOST_PCS, n) if settings.pcs is None else settings.pcs
    columns = pcs + len(inputs.covariates.names) + 2
    chunk = min(chunk_rows(n), variants) * variant_bytes(n)
    shared = _LIBRARIES + 300 * variants + n * (600 + 8 * len(inputs.traits))
    # The basis of some 12 iterations, and working copies of a block.
    components = 8 * n * 18 * (pcs + 20) if pcs else 0
    if not inputs.traits:
        return shared + components, 6 * chunk
    live_traits = min(len(inputs.traits), 2 * study.traits_a_pass)
    planes = n * min(variants, MOST_MARKERS) // (2 if inputs.kinship else 3)  # Its check holds a copy.
    per_trait = n * (24 * settings.splits + 40 * columns) + 20 * variants
    shared += columns * (24 * n + 8 * variants) + max(components, planes, live_traits * per_trait)
    if inputs.candidates.sites.on_scaffold.any():
        shared += 1200 * variants  # every variant's sketch, as it is joined
    # With more threads than shards, more than two passes are under way.
    own_traits = min(len(inputs.traits), study.traits_a_pass) * per_trait // count_shards(inputs.candidates)
    return shared, 4 * chunk + 400 * variants + 16 * n * columns + own_traits


def affordable_threads(study: Study) -> int:
    wanted = study.inputs.settings.threads or usable_cores()
    cap = study.inputs.settings.memory or usable_memory_mb()
    shared, each = estimate_bytes(study)
    possible = (cap * _MB - shared) // each
    if possible < 1:
        raise InputError(
            f"This run needs {-(-(shared + each) // _MB)} MB and may use {cap} MB; "
            "raise --memory and the job's limit."
        )
    if possible < wanted:
        needed = -(-(shared + wanted * each) // _MB)
        log.warning("%d MB allows %d of the %d threads; all would need %d MB.", cap, possible, wanted, needed)
    return min(wanted, possible)
