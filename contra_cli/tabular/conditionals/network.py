"""A small network, which can follow a sharp, curved edge that fixed shapes blur.

scikit-learn's warns whenever L-BFGS stops at a set budget, and its other solvers fit edges far worse.
"""

from itertools import pairwise

import numpy as np
from scipy.optimize import minimize

from contra_cli.arrays import Array

# Tuned on noisy copies of eleven functions, of which benchmarks/tables.py has six, at other seeds.
_HIDDEN_LAYERS = (12, 6)
_WEIGHT_DECAY = 0.01
_STEPS = 200  # A budget, not a limit: the network only offers a column, so it need not converge.


def network_fit(space: Array, targets: Array, rng: np.random.Generator) -> Array:
    """The fitted values of least squares through two tanh layers."""
    widths = pairwise([space.shape[1], *_HIDDEN_LAYERS, targets.shape[1]])
    shapes = [(inputs + 1, outputs) for inputs, outputs in widths]  # The last row is the intercepts.
    # Glorot and Bengio, AISTATS 2010
    start = [rng.uniform(-1, 1, shape).ravel() * np.sqrt(6 / sum(shape)) for shape in shapes]
    edges = np.cumsum([len(weights) for weights in start])[:-1]

    def layers_of(flat: Array) -> list[Array]:
        return [part.reshape(shape) for part, shape in zip(np.split(flat, edges), shapes, strict=True)]

    def loss_and_gradient(flat: Array) -> tuple[float, Array]:
        layers = layers_of(flat)
        *inputs, fitted = _activations(space, layers)
        errors = fitted - targets
        loss = ((errors**2).sum() + _WEIGHT_DECAY * flat @ flat) / 2
        gradients = []
        for layer, given in zip(layers[::-1], inputs[::-1], strict=True):
            gradients.append(np.vstack([given.T @ errors, errors.sum(axis=0)]).ravel())
            errors = errors @ layer[:-1].T * (1 - given**2)
        return loss, np.concatenate(gradients[::-1]) + _WEIGHT_DECAY * flat

    options = {"maxiter": _STEPS}
    best = minimize(loss_and_gradient, np.concatenate(start), jac=True, method="L-BFGS-B", options=options)
    return _activations(space, layers_of(best.x))[-1]


def _activations(space: Array, layers: list[Array]) -> list[Array]:
    values = [space]
    for layer in layers[:-1]:
        values.append(np.tanh(values[-1] @ layer[:-1] + layer[-1]))
    return [*values, values[-1] @ layers[-1][:-1] + layers[-1][-1]]
