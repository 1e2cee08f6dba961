"""Eigendecompositions of relationship matrices."""

import ctypes

import numpy as np
from numba.extending import get_cython_function_address

from contra_cli.arrays import Array

_LARGEST_STACKED = 64  # Chosen: rows.


def decompose(matrices: Array) -> tuple[Array, Array]:
    """As `numpy.linalg.eigh` of a stack, which it may overwrite. A large matrix must come alone."""
    if matrices.shape[1] <= _LARGEST_STACKED:
        return np.linalg.eigh(matrices)
    (matrix,) = np.ascontiguousarray(matrices, np.float32)
    return _in_place(matrix)[None], matrix.T[None]


def _in_place(matrix: Array) -> Array:
    """Returns the eigenvalues, and leaves each one's vector in a row.

    numpy's double precision would triple the time, and scipy's wrapper would stop all other threads.
    """
    n = len(matrix)
    values, status = np.empty(n, np.float32), np.zeros(1, np.intc)
    # Cited, from LAPACK's manual: the least work space.
    floats, integers = np.empty(1 + 6 * n + 2 * n**2, np.float32), np.empty(3 + 5 * n, np.intc)
    size, n_floats, n_integers = np.array([[n], [len(floats)], [len(integers)]], np.intc)
    with_vectors, lower = np.array([[b"V"], [b"L"]])
    arguments = [
        with_vectors,
        lower,
        size,
        matrix,
        size,
        values,
        floats,
        n_floats,
        integers,
        n_integers,
        status,
    ]
    signature = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * len(arguments))
    ssyevd = signature(get_cython_function_address("scipy.linalg.cython_lapack", "ssyevd"))
    ssyevd(*(argument.ctypes.data for argument in arguments))
    if status:
        raise np.linalg.LinAlgError(f"ssyevd ended with status {status[0]}")
    return values
