"""Stretches of LD that take a PC for themselves, as inversions do."""

import numpy as np

from contra_cli.arrays import Array
from contra_cli.gwas.cohort.agreement import Agreement

# Chosen:
_DENSER = 4  # times the mean, for a stretch's squared loadings
_LEAST_SHARE = 0.4  # of the squared loadings; under a half, since two like regions mix in two PCs
_STANDS_OUT = 1.5  # times the largest eigenvalue of ordinary LD and noise


def find_stretches(sequences: Array, values: Array, floor: float, agreement: Agreement) -> list[slice]:
    """Among the markers, in order and apart. `floor` is an eigenvalue below those given."""
    densest = {pc: _densest_stretch(sequences, shares) for pc, shares in agreement.shares.items()}
    local = [pc for pc, stretch in densest.items() if agreement.shares[pc][stretch].sum() > _LEAST_SHARE]
    ordinary = ~agreement.clear
    ordinary[local] = False
    noise = values[ordinary].max(initial=floor)
    stretches: list[slice] = []
    strong = [densest[pc] for pc in local if values[pc] > _STANDS_OUT * noise]
    for stretch in sorted(strong, key=lambda stretch: stretch.start):
        if stretches and stretch.start < stretches[-1].stop:
            stretches[-1] = slice(stretches[-1].start, max(stretches[-1].stop, stretch.stop))
        else:
            stretches.append(stretch)
    return stretches


def _densest_stretch(sequences: Array, shares: Array) -> slice:
    """The run within a sequence whose shares most exceed `_DENSER` times the mean."""
    gains = shares.astype(float) - _DENSER / len(shares)
    # A step into another sequence costs more than any run can gain.
    after = gains.cumsum() - 2 * np.cumsum(np.diff(sequences, prepend=sequences[0]) != 0)
    before = after - gains
    last = int(np.argmax(after - np.minimum.accumulate(before)))
    return slice(int(before[: last + 1].argmin()), last + 1)
