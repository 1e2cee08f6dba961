"""The stages of `stages.py` on one set of inputs: their values, their keys and their tasks.

A task is a pure function of what its stage names, so it stores the same result wherever and whenever it runs.
"""

import threading
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np

from contra_cli.arrays import OrderedMap
from contra_cli.errors import TraitRefusedError
from contra_cli.gwas.parts import Part
from contra_cli.pipeline.encoding import RECORD, Outcome, decode, decode_remarks, encode, fingerprint
from contra_cli.pipeline.graph import PART, THREADS, TRAIT, Each, Given, Node, Stage, Step, node
from contra_cli.pipeline.loaded import Inputs
from contra_cli.pipeline.stages import EVIDENCE, STAGES
from contra_cli.pipeline.store import MemoryStore, Store
from contra_cli.source import source_digest
from contra_cli.transcript import listening, pass_on

# With the code in every key, no change to a formula or a tuned number can meet an earlier result.
_CODE = source_digest(
    leaving_out=("cli", "commands", "execution", "outputs", "paper", "simulation", "tabular")
)
_MOST_TRAITS_A_PASS = 16
_MOST_SAMPLES_A_PASS = 2**20  # over its traits, each of which has arrays of samples and of variants in memory
_MOST_VARIANTS_A_PASS = 2**23


class _Slot:
    """One value, which one thread computes while any others wait."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.outcome: Outcome | None = None


class _Parts(Sequence[Any]):
    """A stage's results, each read when it is asked for."""

    def __init__(self, study: Study, stage: Stage, trait: int | None) -> None:
        self._study = study
        self._stage = stage
        self._trait = trait

    def __len__(self) -> int:
        return self._study.count_parts(self._stage)

    def __getitem__(self, part: Any) -> Any:
        return _unwrap(self._study.load(self._stage, self._trait, range(len(self))[part]))


def _unwrap(outcome: Outcome) -> Any:
    pass_on(outcome.messages)
    if outcome.refusal:
        raise TraitRefusedError(outcome.refusal)
    return outcome.value


class Study:
    """Traits are named by their place in `inputs.traits`."""

    def __init__(
        self, inputs: Inputs, store: Store, planned_evidence: Mapping[str, str] | None = None
    ) -> None:
        """`planned_evidence` has the keys of the traits' evidence that a plan holds, of whichever release."""
        self.inputs = inputs
        self.store = store
        self.ordered_map: OrderedMap = map
        self._whole: Study | None = None
        self._keys: dict[tuple[Node, int | None], str] = {
            (EVIDENCE, number): planned_evidence[trait.name]
            for number, trait in enumerate(inputs.traits)
            if planned_evidence and trait.name in planned_evidence
        }
        self._slots: dict[Node, dict[int | None, _Slot]] = defaultdict(dict)
        self._slots_lock = threading.Lock()
        by_samples = _MOST_SAMPLES_A_PASS // len(inputs.fileset.samples)
        by_variants = _MOST_VARIANTS_A_PASS // len(inputs.candidates)
        self.traits_a_pass = int(np.clip(min(by_samples, by_variants), 1, _MOST_TRAITS_A_PASS))

    def of_traits(self, traits: Sequence[int]) -> Study:
        """A study that keeps these traits' results in memory, and takes all else from this one."""
        own = Study(replace(self.inputs, traits=[self.inputs.traits[k] for k in traits]), MemoryStore())
        own.ordered_map, own._whole = self.ordered_map, self
        return own

    def get[Value](self, value: Value, trait: int | None = None) -> Value:
        """The real value of a line of `stages.py`. The stages that it needs must be complete."""
        return self._value(node(value), trait)

    def _value(self, source: Node, trait: int | None) -> Any:
        trait = trait if source.per_trait else None
        if self._whole and not source.per_trait:
            return self._whole._value(source, None)
        if source is THREADS:  # A step may outlive the pool that it was made under.
            return lambda function, items: self.ordered_map(function, items)
        if source is TRAIT:
            assert trait is not None
            return self.inputs.traits[trait]
        if isinstance(source, Given):
            return source.read(self.inputs)
        if isinstance(source, Stage) and source.parts:
            return _Parts(self, source, trait)
        if isinstance(source, Stage):
            return _unwrap(self.load(source, trait))
        assert isinstance(source, Step)
        slot = self._slot(source, trait)
        with slot.lock:
            if slot.outcome is None:
                with listening() as heard:
                    value = source.function(*(self._value(argument, trait) for argument in source.arguments))
                slot.outcome = Outcome(value, list(heard))
        return _unwrap(slot.outcome)

    def _slot(self, step: Step, trait: int | None) -> _Slot:
        """Only neighbouring tasks share a trait's values, so those of the latest two passes are kept."""
        with self._slots_lock:
            slots = self._slots[step]
            if trait not in slots:
                if len(slots) == 2 * self.traits_a_pass:
                    del slots[next(iter(slots))]
                slots[trait] = _Slot()
            return slots[trait]

    def _forget_spent_steps(self, stage: Stage) -> None:
        """Free the values that only earlier stages read."""
        with self._slots_lock:
            for step in list(self._slots):
                if not any(step in later.steps for later in STAGES[STAGES.index(stage) :]):
                    del self._slots[step]

    def key(self, source: Node, trait: int | None = None) -> str:
        """Differs whenever anything that the node reads does. No other trait is among that."""
        trait = trait if source.per_trait else None
        if self._whole and not source.per_trait:
            return self._whole.key(source)
        with suppress(KeyError):
            return self._keys[source, trait]
        if source is TRAIT or isinstance(source, Given):
            key = fingerprint(self._value(source, trait))
        else:
            key = fingerprint([self.key(argument, trait) for argument in source.arguments])
        if isinstance(source, Step):
            key = fingerprint(source.function.__qualname__, key)
        if isinstance(source, Stage):
            key = f"{source.name}-{fingerprint(_CODE, self.count_parts(source), key)}"
        return self._keys.setdefault((source, trait), key)

    def keys(self, stage: Stage) -> list[str]:
        traits = range(len(self.inputs.traits)) if stage.per_trait else [None]
        return [self.key(stage, trait) for trait in traits]

    def load(self, stage: Stage, trait: int | None, part: int = 0) -> Outcome:
        return decode(self.store.load(self.key(stage, trait), part), stage.result_type)

    def glance(self, stage: Stage, trait: int | None) -> Outcome:
        """The first part's messages and refusal, without its value."""
        return decode_remarks(self.store.load(self.key(stage, trait), 0, only=[RECORD]))

    def count_parts(self, stage: Stage) -> int:
        return self._value(stage.parts, None) if stage.parts else 1

    def _batch_size(self, stage: Stage) -> int:
        """A stage's tasks are its parts for one batch of traits, then for the next."""
        return self.traits_a_pass if stage.shares_passes else 1

    def _batch(self, stage: Stage, number: int) -> Sequence[int | None]:
        size = self._batch_size(stage)
        return range(len(self.inputs.traits))[number * size :][:size] if stage.per_trait else [None]

    def _count_batches(self, stage: Stage) -> int:
        return -(-len(self.inputs.traits) // self._batch_size(stage)) if stage.per_trait else 1

    def count_tasks(self, stage: Stage) -> int:
        return self._count_batches(stage) * self.count_parts(stage)

    def traits_of(self, stage: Stage, tasks: range) -> set[int]:
        batches = {task // self.count_parts(stage) for task in tasks}
        return {trait for batch in batches for trait in self._batch(stage, batch) if trait is not None}

    def _has_evidence(self, trait: int | None) -> bool:
        """Then nothing else is needed. The cohort's stages serve every trait."""
        if trait is None:
            return bool(self.inputs.traits) and all(map(self._has_evidence, range(len(self.inputs.traits))))
        return self.store.has(self.key(EVIDENCE, trait), 0)

    def missing(self, stage: Stage, traits: Collection[int] | None = None) -> list[int]:
        """The tasks that must still run, for these traits or for all."""
        parts = range(self.count_parts(stage))
        tasks = []
        for batch in range(self._count_batches(stage)):
            stored = [
                self.store.finished(self.key(stage, trait))
                for trait in self._batch(stage, batch)
                if (trait is None or traits is None or trait in traits) and not self._has_evidence(trait)
            ]
            tasks += [batch * len(parts) + part for part in parts if not all(part in own for own in stored)]
        return tasks

    def _pending(self, stage: Stage, task: int) -> list[int | None]:
        batch, number = divmod(task, self.count_parts(stage))
        return [
            trait
            for trait in self._batch(stage, batch)
            if not self.store.has(self.key(stage, trait), number) and not self._has_evidence(trait)
        ]

    def passes(self, stage: Stage, tasks: list[int]) -> list[list[int]]:
        """The tasks, grouped by the traits that they share, or in one group if none do."""
        n_parts = self.count_parts(stage)
        is_shared = stage.shares_passes and n_parts > 1
        return [list(own) for _, own in groupby(tasks, lambda task: task // n_parts if is_shared else 0)]

    def prepare(self, stage: Stage, task: int) -> None:
        """Spread the steps of a pass's traits over the threads, or all its tasks would wait for one."""
        self._forget_spent_steps(stage)
        sources = [source.arguments[0] for source in stage.arguments if isinstance(source, Each)]

        def compute(trait: int | None) -> None:
            with suppress(TraitRefusedError):  # Each task meets it again, and stores it.
                for source in sources:
                    self._value(source, trait)

        list(self.ordered_map(compute, self._pending(stage, task)))

    def complete(self, stage: Stage, task: int) -> None:
        self._forget_spent_steps(stage)
        part = Part(task % self.count_parts(stage), self.count_parts(stage))
        for trait, outcome in self._run(stage, part, self._pending(stage, task)).items():
            self.store.save(self.key(stage, trait), part.number, encode(outcome))

    def _run(self, stage: Stage, part: Part, traits: list[int | None]) -> dict[int | None, Outcome]:
        outcomes = {}
        arguments = {}
        messages = {}
        for trait in traits:
            try:
                with listening() as messages[trait]:
                    arguments[trait] = [self._argument(source, trait, part) for source in stage.arguments]
            except TraitRefusedError as refusal:
                outcomes[trait] = Outcome(refusal=str(refusal))
        if not arguments:
            return outcomes
        columns = zip(stage.arguments, zip(*arguments.values(), strict=True), strict=True)
        with listening() as heard:
            returned = stage.function(
                *(values if isinstance(source, Each) else values[0] for source, values in columns)
            )
        for trait, value in zip(arguments, returned if stage.shares_passes else [returned], strict=True):
            outcomes[trait] = Outcome(value, list(messages[trait] | heard))
        return outcomes

    def _argument(self, source: Node, trait: int | None, part: Part) -> Any:
        if source is PART:
            return part
        return self._value(source.arguments[0] if isinstance(source, Each) else source, trait)
