"""Sex from a sex chromosome's heterozygosity, whatever the sample file says.

Such a chromosome reveals sex, so without sex in the model it would predict any trait that differs by sex.
Here MALE is the sex with one copy, which in birds is the hens.
"""

import numpy as np

from contra_cli.arrays import Array
from contra_cli.gwas.cohort.heterozygosity import Heterozygotes
from contra_cli.observations import FEMALE, MALE, UNKNOWN_SEX

# Chosen, and checked on simulated sexes, crosses and inbred lines, and on mice and rice.
_LEAST_EXPECTED = 10  # heterozygous calls, to judge one sample
_LEAST_EXPECTED_OF_A_GROUP = 30
# Shares of the heterozygous calls that two copies would give:
_ONE_COPY = 0.25  # Miscalls and a pseudoautosomal region give one copy a few.
_TWO_COPIES = 0.75
_TWO_COPIES_IN_ALL = 0.9
_GAP = (0.15, 0.4)
_MOST_IN_THE_GAP = 0.1  # for each sample below it
_LEAST_OF_A_SEX = 5
_LEAST_OUTBRED = 0.05  # of the samples
_TIMES_THE_USUAL = 4  # samples that look haploid, against those on a typical chromosome
_LEAST_DEFICIT = 2 / 3  # of what those samples alone would cause
_LEAST_DEFICIT_Z = 3
_USUAL_VARIATION = 0.05  # in heterozygosity, between chromosomes


def count_one_copy(found: Heterozygotes) -> int:
    return int((found.shares()[found.expected >= _LEAST_EXPECTED] < _ONE_COPY).sum())


def has_two_sexes(found: Heterozygotes, usual_count: float) -> bool:
    """Whether some samples have one copy of a chromosome and the others two.

    In a cross or a partly inbred panel, many are homozygous along a whole autosome too. But so they are
    along other chromosomes, `usual_count` of them, and the other samples make up for their heterozygotes.
    """
    shares, count = found.shares()[found.expected >= _LEAST_EXPECTED], count_one_copy(found)
    if count < _least_count(usual_count) or len(shares) - count < _LEAST_OF_A_SEX:
        return False
    least_deficit = max(
        _LEAST_DEFICIT * count / len(shares), _LEAST_DEFICIT_Z * shares.std() / np.sqrt(len(shares))
    )
    return _has_gap(shares) and bool(1 - shares.mean() > least_deficit - _USUAL_VARIATION)


def _least_count(usual_count: float) -> float:
    return _LEAST_OF_A_SEX + _TIMES_THE_USUAL * usual_count


def has_outbred_samples(found: Heterozygotes) -> bool:
    """Whether a fair part have two copies' heterozygotes, which a panel of inbred lines would lack."""
    return bool((found.shares() > _TWO_COPIES).mean() >= _LEAST_OUTBRED)


def _has_gap(shares: Array) -> bool:
    below, between, _ = np.bincount(np.digitize(shares, _GAP), minlength=3)
    return bool(between <= _MOST_IN_THE_GAP * below)


def sex_by_calls(recorded: Array, found: Heterozygotes, usual_count: float | None) -> Array:
    """Each sample's own calls decide. Where they are too few, those of all with its recorded sex do.

    `usual_count` is how many samples look haploid on a typical autosome, if the fileset has any.
    """
    by_group = recorded.copy()
    for code in np.unique(recorded):
        group = recorded == code
        if found.expected[group].sum() >= _LEAST_EXPECTED_OF_A_GROUP:
            share = found.pooled_share(group)
            by_group[group] = MALE if share < _ONE_COPY else FEMALE if share > _TWO_COPIES else UNKNOWN_SEX
    shares = found.shares()
    decided = found.expected >= _LEAST_EXPECTED
    females = by_group == FEMALE
    records_tell = MALE in by_group or found.pooled_share(females) > _TWO_COPIES_IN_ALL
    too_many = usual_count is not None and (shares[decided & females] < _ONE_COPY).sum() >= _least_count(
        usual_count * females.mean()
    )
    if records_tell and not too_many and not _has_gap(shares[decided & females]):
        # Two copies can be alike from end to end, where the chromosome is short or the parents are kin.
        decided &= ~females
    return np.where(decided, np.where(shares < _ONE_COPY, MALE, FEMALE), by_group).astype(np.int8)
