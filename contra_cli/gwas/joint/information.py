"""The scores and information of many variants under one mixed model."""

import numpy as np

from contra_cli.arrays import Array, spread_evenly
from contra_cli.genotypes.chunk import Chunk
from contra_cli.gwas.cohort.variant_qc import Passed
from contra_cli.gwas.joint.mixed import MixedModel, Scores

# Chosen:
_RATIO_VARIANTS = 64
_CHEAP_PRODUCTS = 2e11  # samples² × variants, up to which every value is exact,
_FEW_KIN = 0.05  # unless at most this share of the samples has kin


class Information:
    """Kin scale the information of most variants alike, so one ratio spares the exact sums."""

    def __init__(self, model: MixedModel, residuals: Array, passed: Passed) -> None:
        self._model = model
        self.columns = model.columns(residuals)
        has_many_kin = np.mean(model.regression.spectrum.values != 1) > _FEW_KIN
        self._is_cheap = has_many_kin and passed.n_samples**2 * len(passed) <= _CHEAP_PRODUCTS
        self._ratio = 1.0
        if not model.is_independent:
            rows = spread_evenly(np.arange(len(passed)), _RATIO_VARIANTS)
            chunk, means = passed.genotypes.read(rows), passed.means[rows]
            plain = model.plain_moments(chunk.sums(self.columns), means).information
            if (usable := ~np.isnan(plain)).any():
                self._ratio = model.information(chunk, means)[usable].sum() / plain[usable].sum()

    def of(
        self, chunk: Chunk, means: Array, least_exact: float, sums: tuple[Array, Array] | None = None
    ) -> Scores:
        """A score for each row of the residuals, and the information.

        It is exact for the variants whose last score is at least `least_exact` times its root.
        `sums` are those of `columns`, if the caller has them.
        """
        model = self._model
        scores = model.plain_moments(sums or chunk.sums(self.columns), means)
        information = scores.information
        information *= self._ratio
        least_exact = 0 if self._is_cheap else least_exact
        if least_exact < np.inf and not model.is_independent:
            rows = np.flatnonzero(scores.values[:, -1] ** 2 >= least_exact**2 * information)
            information[rows] = model.information(chunk.take(rows), means[rows])
        return scores
