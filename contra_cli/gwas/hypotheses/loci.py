"""The hypotheses: LD blocks, or at `--resolution snp` the single variants that pruning keeps."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from contra_cli.arrays import Array, Columnar
from contra_cli.genotypes.ld import Sketcher
from contra_cli.gwas.cohort.variant_qc import Passed
from contra_cli.gwas.hypotheses.blocks import find_blocks
from contra_cli.gwas.parts import Part
from contra_cli.wording import counted

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Blocks(Columnar):
    """Each is the passed variants from its start up to its stop."""

    starts: Array
    stops: Array
    n_tests: Array  # the distinct tests among its variants in scope

    @classmethod
    def none(cls) -> Blocks:
        return cls(*np.zeros((3, 0), np.int64))


@dataclass(frozen=True, eq=False)
class Loci:
    blocks: Blocks
    in_scope: Array  # of the passed variants; the others only flank

    def __len__(self) -> int:
        return len(self.blocks)

    @cached_property
    def block_of(self) -> Array:
        """Each passed variant's block, or -1."""
        variants = np.arange(len(self.in_scope))
        block = np.searchsorted(self.blocks.starts, variants, "right") - 1
        return np.where((block >= 0) & (variants < np.r_[self.blocks.stops, 0][block]), block, -1)

    @cached_property
    def testable(self) -> Array:
        return self.in_scope & (self.block_of >= 0)

    @property
    def n_testable(self) -> int:
        """The blocks that hold a variant to test."""
        return int(np.count_nonzero(self.blocks.n_tests))

    @property
    def n_tests(self) -> int:
        return max(int(self.blocks.n_tests.sum()), 1)


def cut_blocks(
    part: Part,
    groups: list[Array],
    passed: Passed,
    in_scope: Array,
    sketcher: Sketcher,
    single_variants: bool,
    uses_joint: bool,
) -> Blocks:
    spans = [span for span in passed.sites.spans(groups[part.number]) if in_scope[span].any()]
    if single_variants or not spans:
        return Blocks.none()
    first = spans[0].start
    whole = sketcher.of_all(passed.genotypes.take(slice(first, spans[-1].stop)))
    found = []
    for span in spans:
        sketch = whole.where(slice(span.start - first, span.stop - first))
        starts, tags = find_blocks(sketch, passed.positions[span], merge=not uses_joint)
        tags_in_scope = tags[np.logical_or.reduceat(in_scope[span], tags)]
        edges = np.append(starts, span.stop - span.start)
        n_tests = np.diff(np.searchsorted(tags_in_scope, edges))
        found.append(Blocks(span.start + edges[:-1], span.start + edges[1:], n_tests))
    return Blocks.joined(found)


def define_loci(blocks: Sequence[Blocks], pruned_in: Array, in_scope: Array, single_variants: bool) -> Loci:
    if single_variants:
        loci = Loci(Blocks(pruned_in, pruned_in + 1, n_tests=in_scope[pruned_in]), in_scope)
    else:
        loci = Loci(Blocks.joined(blocks), in_scope)
    log.info(
        "%s, with about %s.",
        counted(loci.n_testable, "locus", "loci"),
        counted(loci.n_tests, "distinct test"),
    )
    return loci
