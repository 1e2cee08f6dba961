"""The one description of work that threads, array jobs and Dask all run.

A stage is a number of independent tasks. A task is a pure function of the inputs, the settings
and earlier stages' stored results, so it gives the same arrays wherever and whenever it runs.
"""

import hashlib
import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np

from contra_cli.arrays import Array, OrderedMap
from contra_cli.config import Settings
from contra_cli.outputs.store import Result, Store
from contra_cli.pipeline.cohort import Cohort

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")


@dataclass(frozen=True, eq=False)
class Stage:
    name: str
    title: str
    run: Callable[["Study", int], Result]
    tasks: Callable[["Study"], int]
    after: tuple["Stage", ...]
    reads: Callable[["Study"], tuple[Any, ...]]  # the settings and inputs that its results depend on
    # Raise it whenever the stage's results change, so that `run` does not reuse stored ones. A planned
    # run keeps its revisions, so a change in what the arrays mean needs a new format.
    revision: int

    def with_ancestors(self) -> list["Stage"]:
        """The stages to run for this one, in order."""
        return list(
            dict.fromkeys([*(stage for parent in self.after for stage in parent.with_ancestors()), self])
        )


def stage(
    title: str,
    *after: Stage,
    tasks: Callable[["Study"], int] = lambda _: 1,
    reads: Callable[["Study"], tuple[Any, ...]] = lambda _: (),
    revision: int = 1,
) -> Callable[[Callable[["Study", int], Result]], Stage]:
    return lambda run: Stage(run.__name__, title, run, tasks, after, reads, revision)


class Study:
    """What a task can see."""

    def __init__(self, settings: Settings, cohort: Cohort, store: Store) -> None:
        self.settings, self.cohort, self.store = settings, cohort, store
        self.planned_revisions: dict[str, int] = {}
        self.ordered_map: OrderedMap = map  # With this, a task that runs alone spreads its work.
        self.memo: dict[Any, tuple[threading.RLock, dict[Hashable, Any]]] = {}

    def load(self, stage: Stage, task: int = 0, part: int | None = None) -> Result:
        return self.store.load(key_of(self, stage), task, "" if part is None else f"{part}/")

    def load_parts(self, stage: Stage, task: int) -> dict[int, Result]:
        parts: dict[int, Result] = {}
        for path, array in self.load(stage, task).items():
            part, name = path.split("/")
            parts.setdefault(int(part), {})[name] = array
        return parts

    def gather(self, stage: Stage, tasks: range | None = None, part: int | None = None) -> Result:
        """The tasks' arrays, end to end."""
        return concatenate([self.load(stage, task, part) for task in tasks or range(stage.tasks(self))])

    def missing(self, stage: Stage) -> list[int]:
        return sorted(set(range(stage.tasks(self))) - self.store.finished(key_of(self, stage)))

    def complete(self, stage: Stage, task: int) -> None:
        self.store.save(key_of(self, stage), task, stage.run(self, task))


def concatenate(results: list[Result]) -> Result:
    results = [result for result in results if result]
    return {name: np.concatenate([result[name] for result in results]) for name in next(iter(results), ())}


def take(table: Result, rows: Array | slice) -> Result:
    return {name: column[rows] for name, column in table.items()}


def in_parts(parts: dict[int, Result]) -> Result:
    """One result that holds several, which `Study.load` can read one at a time."""
    return {f"{part}/{name}": array for part, result in parts.items() for name, array in result.items()}


def derived(
    function: Callable[Concatenate[Study, Arguments], Value], keep: int | None = None
) -> Callable[Concatenate[Study, Arguments], Value]:
    """Compute a function of a study once, however many threads ask."""

    @wraps(function)
    def cached(study: Study, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Value:
        lock, values = study.memo.get(function) or study.memo.setdefault(function, (threading.RLock(), {}))
        with suppress(KeyError):  # Do not wait while another thread computes another value.
            return values[args]
        with lock:
            if args not in values:
                if len(values) == keep:
                    del values[next(iter(values))]
                values[args] = function(study, *args, **kwargs)
            return values[args]

    return cached


def derived_briefly(
    function: Callable[Concatenate[Study, Arguments], Value],
) -> Callable[Concatenate[Study, Arguments], Value]:
    """The same for large values that only neighbouring tasks share: the latest two are kept."""
    return derived(function, keep=2)


@derived
def key_of(study: Study, stage: Stage) -> str:
    digest = hashlib.blake2b(digest_size=10)
    revision = study.planned_revisions.get(stage.name, stage.revision)
    for chunk in _as_bytes((revision, [key_of(study, parent) for parent in stage.after], stage.reads(study))):
        digest.update(chunk)
    return f"{stage.name}-{digest.hexdigest()}"


def _as_bytes(value: Any) -> Iterator[bytes]:
    if isinstance(value, tuple | list):
        for item in (len(value), *value):
            yield from _as_bytes(item)
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype}{value.shape}".encode()
        yield value.tobytes()
    else:
        yield f"{value!r},".encode()
