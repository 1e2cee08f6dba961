import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from contra_cli.inference.exponentials import exp, softplus


@given(st.floats(-700, 700) | st.floats(-3, 3))
def test_polynomials_match_the_library(x):
    assert exp(x) == pytest.approx(np.exp(x), rel=2e-11, abs=0)
    assert softplus(x) == pytest.approx(np.logaddexp(0, x), rel=2e-11, abs=0)


def test_extreme_powers_saturate():
    assert 0 <= exp(-np.inf) < 1e-300 < 1e300 < exp(1e9)
    assert softplus(1e9) == 1e9
