"""Exponentials as polynomials, which compile to vector instructions where libm's calls do not.

They are good to about 1e-11, relative.
"""

import math

import numpy as np

from contra_cli.jit import inlined

LOG_2 = math.log(2)
_LARGEST_POWER = 700.0
_EXP_SERIES = tuple(1 / math.factorial(k) for k in range(9, -1, -1))
_ARTANH_SERIES = tuple(2 / (2 * k + 1) for k in range(10, -1, -1))


@inlined
def exp(x: float) -> float:
    power = min(max(np.float64(x), -_LARGEST_POWER), _LARGEST_POWER)
    twos = np.rint(power * (1 / LOG_2))
    rest, total = power - twos * LOG_2, 0.0
    for coefficient in _EXP_SERIES:
        total = total * rest + coefficient
    return total * np.int64((np.int32(twos) + 1023) << 52).view(np.float64)


@inlined
def softplus(x: float) -> float:
    """log(1 + exp(x))."""
    odds = exp(-abs(x))
    ratio, total = odds / (2 + odds), 0.0
    for coefficient in _ARTANH_SERIES:
        total = total * (ratio * ratio) + coefficient
    return max(x, 0.0) + ratio * total
