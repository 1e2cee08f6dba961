"""Products with the same markers, again and again."""

from dataclasses import replace

from contra_cli.arrays import Array
from contra_cli.genotypes.twobit.digits import Digits
from contra_cli.genotypes.twobit.products import Columns, centre_sums, column_sums, combine_variants
from contra_cli.genotypes.view import Genotypes

MOST_KEPT = 2**26  # Chosen: bytes. Much more costs as much in fresh pages as it saves.


class RepeatedProducts:
    """Of the nearest calls. Reading and laying them out costs as much as a product, so the first are kept."""

    def __init__(self, genotypes: Genotypes, means: Array) -> None:
        self._genotypes = replace(genotypes, rounds=True)
        self._means = means
        self.spans = genotypes.chunks()
        self._kept: dict[int, Digits] = {}

    def _digits(self, span: slice) -> Digits:
        if (digits := self._kept.get(span.start)) is None:
            digits = Digits.of(self._genotypes.read(span).hard_calls())
            if (len(self._kept) + 1) * (digits.digits.nbytes + digits.missing.nbytes) <= MOST_KEPT:
                self._kept[span.start] = digits
        return digits

    def centred_sums(self, columns: Columns, span: slice) -> Array:
        return centre_sums(*column_sums(self._digits(span), columns), self._means[span])

    def image(self, columns: Columns, weights: Array, span: slice) -> Array:
        """(samples, columns): Σ weight × x xᵀ over the span's centred variants x, times the columns."""
        digits, means = self._digits(span), self._means[span]
        scores = centre_sums(*column_sums(digits, columns), means) * weights[span, None]
        return combine_variants(digits, means, scores, self._genotypes.n_samples)
