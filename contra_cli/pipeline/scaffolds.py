"""LD across the ends of scaffolds, whose true neighbours may lie anywhere in the assembly."""

import math

import numpy as np

from contra_cli.arrays import Array
from contra_cli.genetics.ld import SKETCH_SAMPLES, Sketch, join_sketches, strongest_proxies
from contra_cli.inputs.chromosomes import FIRST_SCAFFOLD
from contra_cli.pipeline import loci, qc
from contra_cli.pipeline.cohort import Cohort
from contra_cli.pipeline.stage import Study, derived

_MOST_CHROMOSOMES = 99  # PLINK's limit. Named scaffolds have higher codes too.
_END_BASE_PAIRS = 10**6
_MOST_PROXIES = 128


def has_scaffolds(cohort: Cohort) -> bool:
    return bool(cohort.variants["CODE"].to_numpy()[cohort.candidates].max() > _MOST_CHROMOSOMES)


@derived
def _near_an_end(study: Study) -> Array:
    """Over the passed variants. Where numbers run past any species' chromosomes, all are scaffolds."""
    table = qc.passed(study).table
    own = table.groupby("CODE")["POS"]
    distance = np.minimum(table["POS"] - own.transform("min"), own.transform("max") - table["POS"])
    numbered = table["CODE"].between(_MOST_CHROMOSOMES + 1, FIRST_SCAFFOLD - 1).any()
    return (((table["CODE"] >= FIRST_SCAFFOLD) | numbered) & (distance <= _END_BASE_PAIRS)).to_numpy()


@derived
def _genome(study: Study) -> Sketch:
    genotypes = qc.passed(study).genotypes
    return join_sketches([loci.sketcher(study)(genotypes.read(rows)) for rows in genotypes.chunks()])


def proxies(study: Study, variants: Array, pool: Array) -> dict[int, Array]:
    """The pool's variants on other sequences that are in LD with each, where either is near an end."""
    loose = _near_an_end(study)
    if not loose.any() or not len(variants):
        return {}
    sketch, sequences = _genome(study), qc.passed(study).table["CODE"].to_numpy()
    found: dict[int, Array] = {}
    for own, others in ((variants[loose[variants]], pool), (variants[~loose[variants]], pool[loose[pool]])):
        # One variant in some 30 has a chance correlation this strong.
        noise = (2 * math.log(len(others) + 1) + 4) / min(
            qc.passed(study).genotypes.n_samples, SKETCH_SAMPLES
        )
        table = strongest_proxies(sketch, sequences, own, others, noise, _MOST_PROXIES)
        found |= {variant: row[row >= 0] for variant, row in zip(own.tolist(), table, strict=True)}
    return found
