"""The variants that an effect could be at: those of its block and those in LD with it, wherever they lie."""

import numpy as np

from contra_cli.arrays import Array
from contra_cli.genotypes.ld import SKETCH_SAMPLES, Sketch, Sketcher, sketch_r2
from contra_cli.gwas.cohort.variant_qc import Passed

# Chosen:
_LEAST_R2 = 0.2
_NOISE = 30  # the chi-squared of a correlation that counts


class Pool:
    """The variants whose z-scores have at some time been large enough for them to hold an effect."""

    def __init__(self, passed: Passed, sketcher: Sketcher) -> None:
        self._passed = passed
        self._sketcher = sketcher
        self._least_r2 = max(_LEAST_R2, _NOISE / min(passed.n_samples, SKETCH_SAMPLES))
        self._sketch: Sketch | None = None
        self._partners: dict[int, tuple[int, Array]] = {}  # among so many of the variants
        self._row_of = np.full(len(passed), -1, np.int32)
        self.variants = np.zeros(0, np.int64)  # in the order that they came

    def holds(self, variants: Array | slice) -> Array:
        return self._row_of[variants] >= 0

    def add(self, variants: Array) -> None:
        if len(new := variants[~self.holds(variants)]):
            sketch = self._sketcher.of_all(self._passed.genotypes.take(new))
            self._sketch = Sketch.joined([self._sketch, sketch]) if self._sketch else sketch
            self._row_of[new] = len(self.variants) + np.arange(len(new))
            self.variants = np.r_[self.variants, new]

    def r2(self, variant: int, others: Array) -> Array:
        assert self._sketch
        r2 = np.empty(len(others))
        sketch_r2(self._sketch, int(self._row_of[variant]), self._row_of[others].astype(np.int64), r2)
        return r2

    def partners(self, variant: int) -> Array:
        n_searched, found = self._partners.get(variant, (0, self.variants[:0]))
        new = self.variants[n_searched:]
        found = np.r_[found, new[self.r2(variant, new) > self._least_r2]]
        self._partners[variant] = len(self.variants), found
        return found
