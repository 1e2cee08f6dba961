"""A thread pool whose size is all the cores that it uses."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

from threadpoolctl import ThreadpoolController


@contextmanager
def limited_pool(threads: int) -> Iterator[ThreadPoolExecutor]:
    """OpenMP's limit holds only in the thread that sets it, so each worker sets its own."""
    limit = partial(ThreadpoolController().limit, limits=1)
    with limit(), ThreadPoolExecutor(threads, initializer=limit) as pool:
        yield pool
