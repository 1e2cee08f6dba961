"""LD across the ends of scaffolds, whose true neighbours may lie anywhere in the assembly."""

import math

import numpy as np

from contra_cli.arrays import Array
from contra_cli.genetics.ld import SKETCH_SAMPLES, Sketch, strongest_proxies
from contra_cli.pipeline import loci, qc
from contra_cli.pipeline.stage import Study, derived

_END_BASE_PAIRS = 10**6
_MOST_PROXIES = 128


@derived
def _near_an_end(study: Study) -> Array:
    """Which passed variants are near a scaffold's end."""
    passed = qc.passed(study)
    positions, own = passed.table["POS"], passed.table.groupby("CODE")["POS"]
    distance = np.minimum(positions - own.transform("min"), own.transform("max") - positions).to_numpy()
    return study.cohort.on_scaffold[passed.rows] & (distance <= _END_BASE_PAIRS)


@derived
def _genome(study: Study) -> Sketch:
    return loci.sketch_of(study, qc.passed(study).genotypes)


def proxies(study: Study, variants: Array, pool: Array) -> dict[int, Array]:
    """Each variant's proxies on other sequences, in the pool or untested, where either is near an end."""
    loose = _near_an_end(study)
    if not loose.any() or not len(variants):
        return {}
    sketch, sequences = _genome(study), qc.passed(study).table["CODE"].to_numpy()
    # At --resolution snp, what pruning removed is no flank.
    usable = ~qc.passed(study).in_scope & (study.settings.resolution != "snp")
    usable[pool] = True
    n_sketched = min(qc.passed(study).genotypes.n_samples, SKETCH_SAMPLES)
    found: dict[int, Array] = {}
    for own, others in ((variants[loose[variants]], usable), (variants[~loose[variants]], usable & loose)):
        # One variant in some 30 has a chance correlation this strong.
        noise = (2 * math.log(others.sum() + 1) + 4) / n_sketched
        table = strongest_proxies(sketch, sequences, own, np.flatnonzero(others), noise, _MOST_PROXIES)
        found |= {variant: row[row >= 0] for variant, row in zip(own.tolist(), table, strict=True)}
    return found
