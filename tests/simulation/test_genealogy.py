"""The genealogy, which mends its branches after each move, against one that measures them all again."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from contra_cli.simulation.genealogy import N_FOUNDERS, _recombine


def plain_lengths(times):
    lengths = []
    for gap in range(1, N_FOUNDERS):
        later = np.flatnonzero(times > times[gap])
        parent = min(times[later[later < gap][-1]], times[later[later > gap][0]])
        lengths.append(parent - times[gap] if parent < np.inf else 0)
    return lengths


@settings(max_examples=10)
@given(st.integers(0, 2**32 - 1), st.integers(1, 2000))
def test_moves_keep_every_founder_and_every_branch_length(seed, moves):
    rng = np.random.default_rng(seed)
    order, times = np.arange(N_FOUNDERS), np.r_[np.inf, rng.exponential(size=N_FOUNDERS - 1), np.inf]
    first, lengths = times.copy(), np.r_[0, plain_lengths(times), 0]
    for _ in range(moves):
        _recombine(order, times, lengths, rng)
    assert sorted(order) == list(range(N_FOUNDERS)) and set(times) != set(first)
    assert lengths[1:-1].tolist() == plain_lengths(times)
