"""The simulated tables of the CONTRA paper."""

from dataclasses import dataclass

import numpy as np

from contra_cli.arrays import Array

_CORRELATION = 0.2
_MIXTURE_DECAYS = np.array([0.6, 0.4, 0.2])
_MIXTURE_MEANS = np.array([0.0, 5.0, 10.0])
_MIXTURE_WEIGHTS = (0.4, 0.2, 0.4)


@dataclass(frozen=True)
class SimulatedTable:
    features: Array  # (samples, features)
    response: Array  # 0 or 1
    n_important: int  # They are the first columns.


def simulate_table(name: str, n_samples: int, n_features: int, rng: np.random.Generator) -> SimulatedTable:
    """Draw `orng`, `orng-c`, `xor`, `xor-c`, `mixture` or `mixture-centred`.

    `mixture` applies the rule of `orng` to the features as they are, which makes the response 1
    almost everywhere outside the first component. `mixture-centred` removes each component's mean first.
    """
    x = rng.standard_normal((n_samples, n_features))
    if name.endswith("-c"):
        x = np.sqrt(1 - _CORRELATION) * x + np.sqrt(_CORRELATION) * rng.standard_normal((n_samples, 1))
    if name in ("orng", "orng-c"):
        return SimulatedTable(x, _outside_sphere(x), 4)
    if name in ("xor", "xor-c"):
        shifts = rng.choice([-4.0, 4.0], (n_samples, 2))
        x[:, :2] += shifts
        return SimulatedTable(x, (shifts.prod(axis=1) > 0).astype(np.int64), 2)

    component = rng.choice(len(_MIXTURE_WEIGHTS), n_samples, p=_MIXTURE_WEIGHTS)
    centred = autoregressive(x, _MIXTURE_DECAYS[component])
    x = centred + _MIXTURE_MEANS[component, None]
    return SimulatedTable(x, _outside_sphere({"mixture": x, "mixture-centred": centred}[name]), 4)


def autoregressive(noise: Array, decay: Array | float) -> Array:
    """Give independent standard normal columns the covariance decay^|i - j|."""
    x = noise.copy()
    for j in range(1, x.shape[1]):
        x[:, j] = decay * x[:, j - 1] + np.sqrt(1 - decay**2) * noise[:, j]
    return x


def _outside_sphere(x: Array) -> Array:
    return ((x[:, :4] ** 2).sum(axis=1) - 4 > np.log(0.5)).astype(np.int64)
