"""Whether chromosomes 23 to 26 are a person's X, Y, XY and MT, or another species' autosomes."""

import numpy as np

from contra_cli.arrays import Array
from contra_cli.genotypes.calls import called
from contra_cli.genotypes.view import Genotypes
from contra_cli.gwas.cohort.heterozygosity import Heterozygotes, spread_over
from contra_cli.observations import FEMALE, HUMAN_AUTOSOMES, MALE

_X, _Y, _MT = 23, 24, 26
# Chosen:
_PROBES = 256
_LEAST_EXPECTED = 30  # heterozygous calls
# Shares of the autosomes' heterozygosity, or of their call rate:
_DIPLOID_IN_SOME = 0.3  # No Y or MT comes near, but an X does.
_DIPLOID_THROUGHOUT = 0.85  # An X with its pseudoautosomal regions stays below this in males.
_CALLED_IN_BOTH_SEXES = 0.8
_INBRED = 0.25  # of Hardy-Weinberg's heterozygosity, which no human cohort comes near


def autosomes_by_calls(genotypes: Genotypes, numbers: Array, has_named_x: bool) -> int | None:
    """The highest chromosome number, if the calls show that the numbers are not human ones.

    `numbers` has each variant's chromosome, or 0 where that has a name.
    """
    if numbers.max() <= HUMAN_AUTOSOMES:
        return None
    sex = genotypes.sex

    def measure(low: int, high: int, samples: Array) -> tuple[float, float]:
        """Heterozygotes seen over expected, or NaN if few are expected; and the call rate."""
        probes = spread_over(np.flatnonzero((low <= numbers) & (numbers <= high)), _PROBES)
        counts = genotypes.read(probes).counts(samples)
        found = Heterozygotes.by_variant(counts)
        share = found.pooled_share() if found.expected.sum() >= _LEAST_EXPECTED else np.nan
        return share, called(counts).sum() / max(counts.sum(), 1)

    everyone = np.ones(len(sex), bool)
    usual, usual_call_rate = measure(1, HUMAN_AUTOSOMES, everyone)
    is_inbred = usual < _INBRED
    # Inbred lines have no heterozygotes to go by, but PLINK's codes would leave a gap after their autosomes.
    contradicted = is_inbred and HUMAN_AUTOSOMES in numbers and _X in numbers
    if not is_inbred:
        usual = 1 if np.isnan(usual) else usual
        for number in (_Y, _MT):
            share, call_rate = measure(number, number, everyone)
            contradicted |= (
                share > _DIPLOID_IN_SOME * usual and call_rate > _CALLED_IN_BOTH_SEXES * usual_call_rate
            )
        # Females alone would not show it, unless the file has another X.
        groups = [everyone] if has_named_x else [sex == MALE, sex == FEMALE]
        shares = [measure(_X, _X, group)[0] for group in groups]
        contradicted |= all(share > _DIPLOID_THROUGHOUT * usual for share in shares)
    return int(numbers.max()) if contradicted else None
