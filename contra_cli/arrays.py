"""The array type of signatures, and keyed random streams."""

import hashlib
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]


def random_stream(seed: int, *purpose: str | int) -> np.random.Generator:
    """A stream keyed by what it is for, so that no result depends on threads or on task order."""
    key = hashlib.blake2b("\0".join(map(str, (seed, *purpose))).encode(), digest_size=16).digest()
    return np.random.default_rng(int.from_bytes(key, "little"))
