"""Many traits, a batch at a time, with only their evidence stored.

In a small cohort a trait's time goes to Python, which threads cannot share, and to storing what each stage
leaves. So a batch goes through all its stages in memory, and in a process of its own where there are cores.
"""

import logging
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Iterator
from functools import partial

from threadpoolctl import threadpool_limits

from contra_cli.arrays import runs
from contra_cli.execution.memory import affordable_processes
from contra_cli.execution.threads import on_threads, show_progress
from contra_cli.pipeline.encoding import Arrays
from contra_cli.pipeline.loaded import Inputs
from contra_cli.pipeline.stages import EVIDENCE, STAGES
from contra_cli.pipeline.store import Store
from contra_cli.pipeline.study import Study
from contra_cli.resources import tune_process

# Chosen:
_TRAITS_A_PROCESS = 6  # at least, to repay its start
_MOST_GENOTYPES = 2**32  # Beyond, kernels take the time, and a batch is too much to lose.

_worker: dict[str, Study] = {}


def suits_batches(study: Study) -> bool:
    genotypes = study.inputs.candidates.genotypes
    is_small = genotypes.n_samples * len(genotypes) <= _MOST_GENOTYPES
    return (
        is_small and len(study.missing(EVIDENCE)) >= 2 * _TRAITS_A_PROCESS and affordable_processes(study) > 0
    )


def run_batches(study: Study) -> None:
    """The stages of the cohort must be complete."""
    traits = study.missing(EVIDENCE)
    processes = min(affordable_processes(study), len(traits) // _TRAITS_A_PROCESS)
    if multiprocessing.current_process().daemon:  # A caller's own pool, whose workers may start no process.
        processes = 1
    rounds = -(-len(traits) // (processes * study.traits_a_pass))
    batches = [traits[own] for own in runs(len(traits), -(-len(traits) // (processes * rounds)))]
    found = (
        _in_processes(study, batches, processes) if processes > 1 else map(partial(_analyse, study), batches)
    )

    def store_each() -> Iterator[None]:
        for evidence in found:
            for key, arrays in evidence.items():
                study.store.save(key, 0, arrays)
                yield None

    show_progress(study, "Traits", store_each(), len(traits), total=len(study.inputs.traits))


def _analyse(study: Study, traits: list[int]) -> dict[str, Arrays]:
    own = study.of_traits(traits)
    for stage in STAGES:
        if stage.per_trait:
            list(on_threads(own, stage, own.missing(stage)))
    return {key: own.store.load(key, 0) for key in own.keys(EVIDENCE)}


def _in_processes(study: Study, batches: list[list[int]], processes: int) -> Iterator[dict[str, Arrays]]:
    # Unlike the standard library's, these processes do not run the caller's script again.
    from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor, as_completed

    pool = ProcessPoolExecutor(
        processes,
        initializer=_start,
        initargs=(study.inputs, study.store, os.getpid()),
        env={"OPENBLAS_NUM_THREADS": "1"},
    )
    try:
        for future in as_completed(pool.submit(_analyse_here, batch) for batch in batches):
            yield future.result()
    except BrokenProcessPool:
        raise MemoryError from None
    finally:
        pool.shutdown(kill_workers=True)


def _start(inputs: Inputs, store: Store, parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent reports it, and ends this process.
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
    logging.disable()  # What a trait has to say is stored with its evidence.
    tune_process()
    threadpool_limits(1)
    _worker["study"] = Study(inputs, store)


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)


def _analyse_here(traits: list[int]) -> dict[str, Arrays]:
    return _analyse(_worker["study"], traits)
