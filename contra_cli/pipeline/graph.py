"""The three kinds of node that `stages.py` is written in.

A node names all that it reads, so its key follows from that, and it can read nothing else. The builders
return nodes but are typed as the nodes' values, so that mypy checks the table as it would a plain program.
`Study.get` gives a node's real value.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, cast, get_args, get_type_hints

from contra_cli.arrays import OrderedMap
from contra_cli.gwas.parts import Part
from contra_cli.observations import Trait
from contra_cli.pipeline.loaded import Inputs


@dataclass(frozen=True, eq=False)
class Node:
    arguments: Sequence[Node] = field(default=(), kw_only=True)

    @cached_property
    def per_trait(self) -> bool:
        return self is TRAIT or any(argument.per_trait for argument in self.arguments)

    def stages(self) -> list[Stage]:
        """Those that it needs and, last, itself if it is one."""
        return self._stages

    @cached_property
    def _stages(self) -> list[Stage]:
        earlier = dict.fromkeys(stage for argument in self.arguments for stage in argument.stages())
        return [*earlier, self] if isinstance(self, Stage) else list(earlier)

    @cached_property
    def steps(self) -> set[Step]:
        """Those that it reads, other than through a stored result."""
        direct = [argument for argument in self.arguments if not isinstance(argument, Stage)]
        own = {argument for argument in direct if isinstance(argument, Step)}
        return own.union(*(argument.steps for argument in direct))


@dataclass(frozen=True, eq=False)
class Given(Node):
    """Taken from the settings and files. Its key is its value."""

    read: Callable[[Inputs], Any]


@dataclass(frozen=True, eq=False)
class Step(Node):
    """Computed in memory by each process that needs it."""

    function: Callable[..., Any]


@dataclass(frozen=True, eq=False)
class Each(Node):
    """A list with its argument's value for each trait of a task."""


@dataclass(frozen=True, eq=False)
class Stage(Node):
    """Computed by independent tasks, which store a result for each part and, if it reads one, each trait."""

    name: str
    title: str
    function: Callable[..., Any]
    parts: Node | None  # their number; None for a single one, whose result is then the stage's value

    @cached_property
    def shares_passes(self) -> bool:
        return any(isinstance(argument, Each) for argument in self.arguments)

    @cached_property
    def result_type(self) -> Any:
        returned = get_type_hints(self.function)["return"]
        return get_args(returned)[0] if self.shares_passes else returned


TRAIT = cast(Trait, Node())
PART = cast(Part, Node())
THREADS = cast(OrderedMap, Node())  # With this, a task or step that runs alone spreads its work.


def node(value: object) -> Node:
    assert isinstance(value, Node), f"{value!r} is no node; constants belong in the function that uses them"
    return value


def _nodes(values: Sequence[object], keywords: dict[str, object]) -> list[Node]:
    assert not keywords, "give a node's arguments by position"
    return list(map(node, values))


def given[Value](read: Callable[[Inputs], Value]) -> Value:
    return cast(Value, Given(read))


def step[**Arguments, Value](
    function: Callable[Arguments, Value], *args: Arguments.args, **kwargs: Arguments.kwargs
) -> Value:
    return cast(Value, Step(function, arguments=_nodes(args, kwargs)))


def each[Value](value: Value) -> Sequence[Value]:
    return cast(Sequence[Value], Each(arguments=[node(value)]))


class StageOf:
    """Names a stage. One of its methods then says what the tasks do."""

    def __init__(self, name: str, title: str, parts: int | None = None) -> None:
        self._name = name
        self._title = title
        self._parts = None if parts is None else node(parts)

    def _build(self, function: Callable[..., Any], arguments: list[Node]) -> Any:
        return Stage(self._name, self._title, function, self._parts, arguments=arguments)

    def whole[**Arguments, Value](
        self, function: Callable[Arguments, Value], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Value:
        return self._build(function, _nodes(args, kwargs))

    def in_parts[**Arguments, Value](
        self, function: Callable[Arguments, Value], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Sequence[Value]:
        return self._build(function, _nodes(args, kwargs))

    def shared_by_traits[**Arguments, Value](
        self, function: Callable[Arguments, list[Value]], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Sequence[Value]:
        """In parts, where one task serves `each` of several traits and returns a result for each."""
        return self._build(function, _nodes(args, kwargs))
