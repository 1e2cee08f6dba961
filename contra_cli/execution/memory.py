"""Fitting a run into its memory cap, by running fewer tasks at once.

Chunk sizes never depend on the cap, so results do not either.
"""

import logging

import numpy as np

from contra_cli.errors import InputError
from contra_cli.genotypes.king import MOST_MARKERS
from contra_cli.genotypes.repeated import MOST_KEPT
from contra_cli.genotypes.view import chunk_rows, dosage_bytes, variant_bytes
from contra_cli.gwas.cohort.candidates import count_shards
from contra_cli.gwas.cohort.structure import MOST_PCS
from contra_cli.gwas.joint.random_effect import MOST_ENTRIES
from contra_cli.pipeline import stages
from contra_cli.pipeline.study import Study
from contra_cli.resources import usable_cores, usable_memory_mb

log = logging.getLogger(__name__)

_MB = 2**20
_LIBRARIES = 450 * _MB
_DOSAGE_TERMS = 500  # of a sparse model
_KEPT_A_VARIANT, _KEPT_A_SPLIT = 160, 20  # bytes of a trait's results; the latter for each sample
_MATRIX_COPIES = 12  # the matrix, recent eigenvectors, and the work space of finding them


def estimate_bytes(study: Study) -> tuple[int, int]:
    """Upper estimates of what all threads share and of what each adds, before any genotype is read."""
    inputs, settings = study.inputs, study.inputs.settings
    n = len(inputs.fileset.samples)
    variants = len(inputs.fileset.variants)
    pcs = min(MOST_PCS, n) if settings.pcs is None else settings.pcs
    columns = pcs + len(inputs.covariates.names) + 2
    chunk = min(chunk_rows(n), variants) * variant_bytes(n)
    if inputs.fileset.has_dosages:  # Over a thread's four chunks: two whole ones, and a model's terms.
        chunk += dosage_bytes(min(chunk_rows(n), variants), n) // 2 + n * _DOSAGE_TERMS // 2
    shared = _LIBRARIES + 300 * variants + n * (600 + 8 * len(inputs.traits))
    # The basis of some 12 iterations, and working copies of a block.
    components = 8 * n * 18 * (pcs + 20) + min(variants * variant_bytes(n), MOST_KEPT) if pcs else 0
    if not inputs.traits:
        return shared + components, 6 * chunk
    live_traits = min(len(inputs.traits), 2 * study.traits_a_pass)
    planes = n * min(variants, MOST_MARKERS) // (2 if inputs.kinship else 3)  # Its check holds a copy.
    per_trait = n * (24 * inputs.recipe.splits + 40 * columns) + 40 * variants
    shared += columns * (24 * n + 8 * variants) + max(components, planes, live_traits * per_trait)
    # Those that measure inflation: all together, and each half.
    shared += min(2 * min(variants, MOST_MARKERS) * variant_bytes(n), 3 * MOST_KEPT)
    if inputs.candidates.sites.on_scaffold.any():
        shared += 1200 * variants  # every variant's sketch, as it is joined
    # With more threads than shards, more than two passes are under way.
    own_traits = min(len(inputs.traits), study.traits_a_pass) * per_trait // count_shards(inputs.candidates)
    return shared, 4 * chunk + 400 * variants + 16 * n * columns + own_traits


def _too_little(needed: int, cap: int) -> InputError:
    return InputError(
        f"This run needs {-(-needed // _MB)} MB and may use {cap} MB; raise --memory and the job's limit."
    )


def _pedigree_bytes(study: Study) -> int:
    if not study.get(stages.families).pedigreed:
        return 0
    patterns = {np.isnan(trait.values).tobytes() for trait in study.inputs.traits}
    copies = _MATRIX_COPIES + min(len(patterns), 2 * study.traits_a_pass)
    return copies * 4 * min(study.get(stages.passed).n_samples ** 2, MOST_ENTRIES)


def require_memory_for_pedigree(study: Study) -> None:
    """Its dense relationship matrix is not foreseen, since only the search for relatives shows the need."""
    cap = study.inputs.settings.memory or usable_memory_mb()
    if (needed := sum(estimate_bytes(study)) + _pedigree_bytes(study)) > cap * _MB:
        raise _too_little(needed, cap)


def affordable_threads(study: Study) -> int:
    wanted = study.inputs.settings.threads or usable_cores()
    cap = study.inputs.settings.memory or usable_memory_mb()
    shared, each = estimate_bytes(study)
    possible = (cap * _MB - shared) // each
    if possible < 1:
        raise _too_little(shared + each, cap)
    if possible < wanted:
        needed = -(-(shared + wanted * each) // _MB)
        log.warning("%d MB allows %d of the %d threads; all would need %d MB.", cap, possible, wanted, needed)
    return min(wanted, possible)


def affordable_processes(study: Study) -> int:
    """For batches of traits. More than 1 run beside this one, and 0 means that not even this one can."""
    settings = study.inputs.settings
    shared, each = estimate_bytes(study)
    results = _KEPT_A_VARIANT * len(study.inputs.fileset.variants)
    results += _KEPT_A_SPLIT * study.inputs.recipe.splits * len(study.inputs.fileset.samples)
    own = shared + _pedigree_bytes(study) + study.traits_a_pass * results
    cap, cores = (settings.memory or usable_memory_mb()) * _MB, settings.threads or usable_cores()
    return max(min(cores, (cap - shared) // (own + each)), int(own + cores * each <= cap))
