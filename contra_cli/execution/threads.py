"""Running stages in this process, on threads."""

import logging
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from functools import partial
from typing import Any

from threadpoolctl import threadpool_limits
from tqdm import tqdm

from contra_cli.execution.memory import affordable_threads
from contra_cli.pipeline.graph import Stage
from contra_cli.pipeline.study import Study

log = logging.getLogger(__name__)

# Runs some of a stage's tasks, yielding as each ends.
TaskRunner = Callable[[Study, Stage, list[int]], Iterable[object]]
_SECONDS_BETWEEN_LINES = 60


@contextmanager
def thread_pool(study: Study) -> Iterator[None]:
    """Give the study its threads. BLAS gets one each, so that sums do not depend on their number."""
    threads = affordable_threads(study)
    pool = ThreadPoolExecutor(threads)
    owner = threading.current_thread()

    def ordered_map(function: Callable[[Any], Any], items: Iterable[Any]) -> Iterable[Any]:
        """A task on the pool keeps its work to itself, since waiting on the pool could deadlock.

        A list of one stays on this thread, and so has the whole pool for its own work.
        """
        is_lone = isinstance(items, list) and len(items) == 1
        if threads == 1 or is_lone or threading.current_thread() is not owner:
            return map(function, items)
        context = copy_context()  # What the work reports belongs to the task that spread it.
        return pool.map(lambda item: context.copy().run(function, item), items)

    study.ordered_map = ordered_map
    try:
        with threadpool_limits(1):
            yield
    finally:
        pool.shutdown(cancel_futures=True)
        study.ordered_map = map


def on_threads(study: Study, stage: Stage, tasks: list[int]) -> Iterable[object]:
    running: Iterable[object] = ()
    for own in study.passes(stage, tasks):
        study.prepare(stage, own[0])  # as the pass before it ends
        earlier, running = running, study.ordered_map(partial(study.complete, stage), own)
        yield from earlier
    yield from running


def show_progress(study: Study, title: str, endings: Iterable[object], count: int, total: int) -> None:
    """Wait for `count` tasks, out of `total` with those that are not run here."""
    started = reported = time.perf_counter()
    bar = sys.stderr.isatty() and log.isEnabledFor(logging.INFO) and not study.inputs.settings.quiet
    with tqdm(endings, title, count, leave=False, disable=not bar) as finishing:
        for done, _ in enumerate(finishing, 1):
            if not bar and time.perf_counter() - reported > _SECONDS_BETWEEN_LINES:
                reported = time.perf_counter()
                log.info("%s: %d of %d tasks done.", title, done, count)
    note = f" ({total - count} of {total} tasks were not run here)" if total > count else ""
    log.info("%s: %.2f s%s", title, time.perf_counter() - started, note)


def run_tasks(study: Study, stage: Stage, tasks: list[int], runner: TaskRunner = on_threads) -> None:
    show_progress(study, stage.title, runner(study, stage, tasks), len(tasks), study.count_tasks(stage))


def run_stages(study: Study, stages: list[Stage], runner: TaskRunner = on_threads) -> None:
    """Run whatever the store lacks."""
    for stage in stages:
        run_tasks(study, stage, study.missing(stage), runner)
