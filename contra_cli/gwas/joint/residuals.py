"""What the sparse effects leave of a trait, under a mixed model that is refitted as they change."""

import numpy as np

from contra_cli.arrays import Array
from contra_cli.genotypes.chunk import Chunk, arrange
from contra_cli.gwas.cohort.variant_qc import Passed
from contra_cli.gwas.joint.information import Information
from contra_cli.gwas.joint.mixed import MixedModel, Regression

# Chosen:
_LEAST_LEFT = 0.5
_LEAST_VARIANCE = 0.02  # of the first; what a variant leaves of a trait that it determines is no noise
_LARGEST_DRIFT = 0.4  # in log odds, as a root mean square
_MOST_KEPT_BYTES = 2**26


class Residuals:
    def __init__(self, regression: Regression, passed: Passed) -> None:
        self.passed = passed
        self.spent = 0.0  # the degrees of freedom of the sparse effects
        self.inflation = 1.0
        self._regression = regression
        self._kept: dict[bytes, Chunk] = {}
        self._kept_bytes = 0
        self._genetic = np.zeros(passed.n_samples)
        self._information = np.full(len(passed), np.nan)
        self._blank = arrange(self._genetic)
        self._use(MixedModel(regression, self._genetic))
        self._least_variance = _LEAST_VARIANCE * self._dispersion

    def read(self, variants: Array) -> Chunk:
        """An effect's variants are read at each sweep, so they are kept until there is no more room."""
        key = variants.astype(np.int64).tobytes()
        if (chunk := self._kept.get(key)) is None:
            size = len(variants) * self.passed.genotypes.row_bytes
            if self._kept_bytes + size > _MOST_KEPT_BYTES:
                self._kept, self._kept_bytes = {}, 0
            chunk = self._kept[key] = self.passed.genotypes.read(variants)
            self._kept_bytes += size
        return chunk

    def refit(self) -> None:
        self._use(MixedModel(self._regression, self._genetic, self.model.start))

    def _use(self, model: MixedModel) -> None:
        self.model = model
        self.values = model.residuals.astype(np.float32)
        self._squares = model.squares
        self._fitted_at = self._genetic.copy()
        self._dispersion = model.dispersion
        if self._regression.family.binary:
            # Fitted effects shrink the errors. No more of that is believed than their number accounts for.
            errors = self._regression.known * (self._regression.y - model.mean)
            self._dispersion *= max(errors @ errors / model.weights.sum(), self.left() ** 2)
        self._informer = Information(model, model.residuals[None], self.passed)
        self._information[:] = np.nan

    @property
    def has_drifted(self) -> bool:
        """Whether a binary trait's effects have moved too far for the model's weights to hold."""
        if not self._regression.family.binary:
            return False
        weights = self.model.weights
        return bool(weights @ (self._genetic - self._fitted_at) ** 2 > _LARGEST_DRIFT**2 * weights.sum())

    @property
    def variance(self) -> float:
        """Of a null score, for each unit of information."""
        variance = self._dispersion * self._squares / self.model.squares
        return max(variance, self._least_variance) * self.inflation

    def errors(self) -> Array:
        """A quantitative trait less the covariates and the sparse effects, with the random effect left in."""
        return self._regression.y - self.model.eta - (self._genetic - self._fitted_at)

    def left(self, own_spent: float = 0.0) -> float:
        """The share of a change to the trait that the other effects would not take up.

        This is Onsager's correction. Without it, an effect that is put back looks larger than it is.
        """
        return max(1 - (self.spent - own_spent) / self.model.freedom, _LEAST_LEFT)

    def information(self, variants: Array) -> Array:
        """Infinite where the covariates leave nothing. Ask for many at once: it is far cheaper."""
        if len(rows := variants[np.isnan(self._information[variants])]):
            rows = np.unique(rows)
            least_exact = 0 if self._regression.spectrum.measured else np.inf
            genotypes, means = self.passed.genotypes.take(rows), self.passed.means[rows]
            for span in genotypes.chunks():
                found = self._informer.of(genotypes.read(span), means[span], least_exact).information
                self._information[rows[span]] = np.nan_to_num(found, nan=np.inf)
        return self._information[variants]

    def known_information(self, variants: Array) -> Array:
        """NaN for those that were not asked for since the last refit."""
        return self._information[variants]

    def predict(self, chunk: Chunk, variants: Array, sizes: Array) -> tuple[Array, Array]:
        """Some effects' part in the predictor, and what that takes from the residuals."""
        if not len(rows := np.flatnonzero(sizes)):
            return (nothing := np.zeros_like(self.values)), nothing
        predictor = chunk.predictor(self._blank.copy(), rows, self.passed.means[variants], sizes[rows])
        return predictor, self.model.residuals_of(predictor)

    def subtract(self, predictor: Array, taken: Array) -> None:
        self._squares -= float(predictor.dot(2 * self.values - taken))
        self.values -= taken
        self._genetic += predictor
