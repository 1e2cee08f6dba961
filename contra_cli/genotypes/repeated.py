"""Products with the same markers, again and again."""

from dataclasses import replace

import numpy as np

from contra_cli.arrays import Array, OrderedMap
from contra_cli.genotypes.twobit.digits import Digits
from contra_cli.genotypes.twobit.products import Columns, centre_sums, column_sums, combine_variants
from contra_cli.genotypes.view import Genotypes

MOST_KEPT = 2**26  # Chosen: bytes. Much more costs as much in fresh pages as it saves.


class RepeatedProducts:
    """Of the nearest calls. Reading and laying them out costs as much as a product, so the first are kept."""

    def __init__(self, genotypes: Genotypes, means: Array, ordered_map: OrderedMap) -> None:
        self._genotypes = replace(genotypes, rounds=True)
        self._means = means
        self._ordered_map = ordered_map
        self._kept: dict[int, Digits] = {}

    def _digits(self, span: slice) -> Digits:
        if (digits := self._kept.get(span.start)) is None:
            digits = Digits.of(self._genotypes.read(span).hard_calls())
            if (len(self._kept) + 1) * (digits.digits.nbytes + digits.missing.nbytes) <= MOST_KEPT:
                self._kept[span.start] = digits
        return digits

    def _sums(self, digits: Digits, columns: Columns, span: slice) -> Array:
        return centre_sums(*column_sums(digits, columns), self._means[span])

    def centred_sums(self, values: Array) -> Array:
        """(markers, k), for k columns of values."""
        columns = Columns(values)
        spans = self._genotypes.chunks()
        return np.vstack(
            list(self._ordered_map(lambda own: self._sums(self._digits(own), columns, own), spans))
        )

    def image(self, values: Array, weights: Array) -> Array:
        """(samples, k): Σ weight × x xᵀ over the centred markers x, times k columns of values."""
        columns = Columns(values)

        def of_span(span: slice) -> Array:
            digits = self._digits(span)
            scores = self._sums(digits, columns, span) * weights[span, None]
            return combine_variants(digits, self._means[span], scores, self._genotypes.n_samples)

        return np.asarray(sum(self._ordered_map(of_span, self._genotypes.chunks())))
