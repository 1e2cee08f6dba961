"""Sex from X heterozygosity, where the sample file does not give it.

Heterozygosity on X reveals sex, so without it in the model X would predict any trait that differs by sex.
"""

import numpy as np

from contra_cli.arrays import Array
from contra_cli.genetics import packed
from contra_cli.genetics.genotypes import FEMALE, MALE

_LEAST_EXPECTED = 15  # heterozygous calls in a female
_MALE_SHARE = 0.25  # of those; an unsplit pseudoautosomal region gives a male a few


def count_x_heterozygotes(rows: Array, sex: Array) -> Array:
    """(2, samples): each sample's heterozygous calls, and the number expected in a female."""
    means = packed.mean_dosage(packed.count_codes(rows, np.ones(len(sex), bool)))
    counts = np.zeros((2, len(sex)))
    for row, mean in zip(rows, means, strict=True):
        codes = packed.unpack(row, len(sex))
        counts += codes == packed.ONE, (codes != packed.MISSING) * mean * (1 - mean / 2)
    return counts


def infer_sex(sex: Array, counts: Array) -> Array:
    seen, expected = counts
    inferred = np.where(seen < _MALE_SHARE * expected, MALE, FEMALE)
    return np.where((sex == 0) & (expected >= _LEAST_EXPECTED), inferred, sex)
