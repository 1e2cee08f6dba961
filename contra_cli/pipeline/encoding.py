"""Typed records as arrays and JSON, and as fingerprints. Never as pickles."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import cache
from types import NoneType
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np

from contra_cli import __version__
from contra_cli.arrays import Array
from contra_cli.transcript import Message

Arrays = dict[str, Array]
RECORD = "record"


@dataclass(frozen=True, eq=False)
class Outcome:
    """What a task leaves for one trait, or for the cohort."""

    value: Any = None
    messages: Sequence[Message] = ()  # its own, and those of all that it read
    refusal: str | None = None  # why the trait has no value
    release: str = __version__


def encode(outcome: Outcome) -> Arrays:
    """Each array under its path of fields, and the rest as the JSON text `record`."""
    arrays: Arrays = {}
    record = {
        "value": _plain(outcome.value, "value", arrays),
        "messages": outcome.messages,
        "refusal": outcome.refusal,
        "release": outcome.release,
    }
    return arrays | {RECORD: np.array(json.dumps(record))}


def _plain(value: Any, path: str, arrays: Arrays) -> Any:
    """Not nested in `encode`: a recursive closure is a cycle, and would keep the arrays alive."""
    if isinstance(value, np.ndarray):
        arrays[path] = value
        return {"array": path}
    if is_dataclass(value):
        names = (field.name for field in fields(value))
        return {name: _plain(getattr(value, name), f"{path}.{name}", arrays) for name in names}
    if isinstance(value, list):
        return [_plain(item, f"{path}.{k}", arrays) for k, item in enumerate(value)]
    return value.item() if isinstance(value, np.generic) else value


def decode(arrays: Arrays, value_type: Any) -> Outcome:
    outcome = decode_remarks(arrays)
    return replace(outcome, value=_typed(outcome.value, value_type, arrays))


def _typed(value: Any, kind: Any, arrays: Arrays) -> Any:
    if value is None:
        return None
    if NoneType in get_args(kind):
        kind = get_args(kind)[0]
    if kind is Array:
        return arrays[value["array"]]
    if get_origin(kind) is list:
        return [_typed(item, get_args(kind)[0], arrays) for item in value]
    if isinstance(kind, type) and is_dataclass(kind):
        types = _field_types(kind)  # A field that came with a later format takes its default.
        return kind(**{name: _typed(own, types[name], arrays) for name, own in value.items()})
    return value


def decode_remarks(arrays: Arrays) -> Outcome:
    """With the value left as plain JSON, so that `record` is all that it needs."""
    record = json.loads(arrays[RECORD].item())
    return Outcome(
        record["value"],
        [Message(*message) for message in record["messages"]],
        record["refusal"],
        record["release"],
    )


@cache
def _field_types(kind: type) -> dict[str, Any]:
    return get_type_hints(kind)


def fingerprint(*values: Any) -> str:
    digest = hashlib.sha256()
    for content in _as_bytes(values):
        digest.update(content)
    return digest.hexdigest()[:20]


def _as_bytes(value: Any) -> Iterator[bytes]:
    if isinstance(value, str | int | float | NoneType):
        yield f"{value!r},".encode()
    elif isinstance(value, tuple | list):
        for item in (len(value), *value):
            yield from _as_bytes(item)
    elif isinstance(value, dict):
        yield json.dumps(value, sort_keys=True).encode()
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype}{value.shape}".encode()
        yield json.dumps(value.tolist()).encode() if value.dtype == object else value.tobytes()
    elif is_dataclass(value):
        yield from _as_bytes([getattr(value, field.name) for field in fields(value)])
    else:  # Anything else must say what identifies it, as a fileset does.
        yield from _as_bytes(value.fingerprint())
