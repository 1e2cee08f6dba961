"""The markers' z-scores against residuals, and how much of their excess can be confounding."""

import numpy as np

from contra_cli.arrays import MAD_TO_DEVIATION, Array, OrderedMap
from contra_cli.genotypes.calls import mean_dosage
from contra_cli.genotypes.repeated import RepeatedProducts
from contra_cli.gwas.cohort.design import Design, Projections, deviations_of_calls
from contra_cli.gwas.cohort.segments import find_segments, is_one_sequence
from contra_cli.gwas.cohort.variant_qc import Passed

# Chosen:
_OUTLYING = 3.5  # robust standard deviations; leaving such markers out costs a null variance 0.6%
_LEAST_WORTH = 100  # independent markers; with fewer, a lone chromosome's excess is mostly its own signals
# Tuned, on seed 1 of a design of small half-sib families:
_DOUBT = 1.28  # standard errors of agreement, which are put down to chance
# Derived: structure that explains a share w of the residuals adds √(agreement × w / (1 - w)) to variances.
_MOST_ODDS = 4  # Chosen: w = 0.8, where the halves agree,
_HIDDEN_ODDS = 1 / 9  # and w = 0.1, with a standard error of agreement, where they do not.


def median_inflation(z: Array) -> float:
    """Genomic control's lambda."""
    return float(MAD_TO_DEVIATION * np.nanmedian(np.abs(z))) ** 2


def ordinary_markers(z: Array) -> Array:
    """A mask like `z`, which has a column for each split, without the clear signals."""
    sizes = np.abs(z)
    return sizes <= _OUTLYING * np.maximum(MAD_TO_DEVIATION * np.median(sizes, axis=0), 1)


class MarkerScores:
    """Its arguments are residuals of unit length, with a row for each split. It reads the nearest calls."""

    def __init__(
        self, passed: Passed, rows: Array, design: Design, projections: Projections, ordered_map: OrderedMap
    ) -> None:
        self.passed = passed
        self.rows = rows
        self.design = design
        self._ordered_map = ordered_map
        self._deviations = deviations_of_calls(passed, projections, rows)
        self._products = self._of(slice(None))
        starts = [segment.start for segment in find_segments(passed, rows)[1:]]
        middle = min(starts, key=lambda at: abs(2 * at - len(rows)), default=None)
        self._halves = [(own, self._of(own)) for own in (slice(middle), slice(middle, None)) if starts]

    def _of(self, markers: slice) -> RepeatedProducts:
        rows = self.rows[markers]
        return RepeatedProducts(
            self.passed.genotypes.take(rows), mean_dosage(self.passed.counts[rows]), self._ordered_map
        )

    def z_scores(self, residuals: Array) -> Array:
        """(markers, splits)."""
        return self._products.centred_sums(self._adjusted(residuals).T) / self._deviations[:, None]

    def most_confounding(self, residuals: Array) -> Array:
        """The largest excess variance of z-scores that structure could explain, in each split.

        Polygenic signal raises z-scores as structure does. But only structure makes one half of the genome
        predict what the other does, beyond the residuals that both were fitted to.
        """
        if not self._halves:
            return np.zeros(len(residuals))
        first, second = (self._predicted(*half, residuals) for half in self._halves)
        error = np.sqrt((first**2 * second**2).sum(axis=1))
        agreement = (first * second).sum(axis=1) - _DOUBT * error
        most = np.sqrt(np.maximum(_MOST_ODDS * agreement, _HIDDEN_ODDS * error))
        if is_one_sequence(self.passed, self.rows):
            # Each half's noise has a squared length of samples / markers, were those independent.
            most[((first - second) ** 2).sum(axis=1) > 4 * self.passed.n_samples / _LEAST_WORTH] = 0
        return most

    def _predicted(self, markers: slice, products: RepeatedProducts, residuals: Array) -> Array:
        """These markers' relationship matrix times the residuals, less the part along them."""
        adjusted = self._adjusted(residuals)
        weights = 1 / (self._deviations[markers] ** 2 * len(self.rows[markers]))
        image = self._adjusted(products.image(adjusted.T, weights).T)
        slopes = (image * adjusted).sum(axis=1) / (adjusted**2).sum(axis=1).clip(1e-12)
        return image - slopes[:, None] * adjusted

    def _adjusted(self, rows: Array) -> Array:
        return rows - rows @ self.design.basis.T @ self.design.basis
