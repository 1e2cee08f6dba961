import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import false_discovery_control

from contra_cli.inference.fdr import q_values

p_values = st.lists(st.floats(0, 1) | st.sampled_from([0.01, 0.5, 1.0]), min_size=1, max_size=60)


@pytest.mark.parametrize("correction", ["bh", "by"])
@settings(derandomize=True, deadline=None, database=None)
@given(p=p_values)
def test_q_values_match_scipy(correction, p):
    expected = false_discovery_control(p, method=correction)
    np.testing.assert_allclose(q_values(np.array(p), correction), expected, rtol=1e-12, atol=1e-300)


def test_no_tests_give_no_q_values():
    assert q_values(np.array([]), "by").shape == (0,)
