import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from contra_cli.arrays import first_in_each


@given(st.lists(st.tuples(st.integers(-1, 4), st.integers(0, 2), st.integers(0, 3)), max_size=40))
def test_first_in_each_group_matches_a_sort(rows):
    expected = {}
    for index in sorted(range(len(rows)), key=rows.__getitem__):
        expected.setdefault(rows[index][0], index)
    assert first_in_each(*np.array(rows, int).reshape(-1, 3).T).tolist() == list(expected.values())
