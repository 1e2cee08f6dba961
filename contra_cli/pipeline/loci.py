"""The hypotheses: LD blocks, or at `--resolution snp` the single variants that pruning keeps."""

import logging
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from contra_cli.arrays import Array
from contra_cli.genetics.blocks import find_blocks
from contra_cli.genetics.genotypes import Genotypes
from contra_cli.genetics.ld import Sketch, Sketcher
from contra_cli.inference.splits import Screen
from contra_cli.outputs.store import Result
from contra_cli.pipeline import covariates, qc, structure
from contra_cli.pipeline.stage import Study, concatenate, derived, stage

log = logging.getLogger(__name__)


@derived
def sketcher(study: Study) -> Sketcher:
    design = covariates.design(study)
    return Sketcher(design.basis[1 : 1 + design.n_ancestry].T)


def sketch_of(study: Study, genotypes: Genotypes) -> Sketch:
    sketches = [sketcher(study)(genotypes.read(rows)) for rows in genotypes.chunks()]
    return Sketch(*(np.concatenate(parts) for parts in zip(*sketches, strict=True)))


def _block_inputs(study: Study) -> tuple[object, ...]:
    ancestry = None if study.settings.pcs else study.cohort.covariates.values
    return study.settings.resolution, ancestry, np.flatnonzero(study.cohort.background)


@stage("LD blocks", structure.pca, tasks=qc.chromosome_group_count, reads=_block_inputs)
def blocks(study: Study, group: int) -> Result:
    if study.settings.resolution == "snp":
        return {}
    passed = qc.passed(study)
    spans = [
        span for span in passed.chromosomes(qc.chromosome_groups(study)[group]) if passed.in_scope[span].any()
    ]
    if not spans:
        return {}
    first, positions, found = spans[0].start, passed.positions, []
    whole = sketch_of(study, passed.genotypes.take(slice(first, spans[-1].stop)))
    for span in spans:
        sketch = Sketch(*(part[span.start - first : span.stop - first] for part in whole))
        starts, tags = find_blocks(sketch, positions[span])
        edges = np.append(span.start + starts, span.stop)
        n_tests = len(np.unique(np.searchsorted(tags, np.flatnonzero(passed.in_scope[span]), "right")))
        found.append({"starts": edges[:-1], "stops": edges[1:], "tags": np.array([n_tests])})
    return concatenate(found)


@dataclass(frozen=True)
class Loci:
    """Block b is the passed variants from `starts[b]` up to `stops[b]`."""

    starts: Array
    stops: Array
    in_scope: Array  # of the passed variants; the others only flank
    screen: Screen

    def __len__(self) -> int:
        return len(self.starts)

    @cached_property
    def block_of(self) -> Array:
        """Each passed variant's block, or -1."""
        variants = np.arange(len(self.in_scope))
        block = np.searchsorted(self.starts, variants, "right") - 1
        return np.where((block >= 0) & (variants < np.r_[self.stops, 0][block]), block, -1)

    @cached_property
    def testable(self) -> Array:
        return self.in_scope & (self.block_of >= 0)

    @cached_property
    def n_testable(self) -> int:
        """The blocks that hold a variant to test."""
        return len(np.unique(self.block_of[self.testable]))


@derived
def loci(study: Study) -> Loci:
    if study.settings.resolution == "snp":
        starts = structure.pruned_in(study)
        stops, n_tests = starts + 1, int(qc.passed(study).in_scope[starts].sum())
    else:
        stored = study.gather(blocks)
        starts, stops, n_tests = stored["starts"], stored["stops"], int(stored["tags"].sum())
    screen = Screen(max(n_tests, 1), study.settings.train_fraction)
    found = Loci(starts, stops, qc.passed(study).in_scope, screen)
    log.info("%s loci hold about %s distinct tests.", f"{found.n_testable:,}", f"{n_tests:,}")
    return found
