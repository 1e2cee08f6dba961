"""A run's messages, kept for its log and its report."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple


class Message(NamedTuple):
    text: str
    is_warning: bool


_heard: ContextVar[dict[Message, None] | None] = ContextVar("heard", default=None)


def report(log: logging.Logger, text: str, *, warn: bool = False) -> None:
    """Log a message that the report shows too, even if this task runs in another job."""
    pass_on([Message(text, bool(warn))])
    log.log(logging.WARNING if warn else logging.INFO, "%s", text, extra={"for_report": True})


def report_limit(log: logging.Logger, solver: str, steps: int) -> None:
    report(log, f"{solver} did not converge in {steps} steps, so some results are approximate.", warn=True)


@contextmanager
def listening() -> Iterator[dict[Message, None]]:
    """Collects, in order and once each, what the block reports or passes on."""
    heard: dict[Message, None] = {}
    token = _heard.set(heard)
    try:
        yield heard
    finally:
        _heard.reset(token)


def pass_on(messages: Iterable[Message]) -> None:
    if (heard := _heard.get()) is not None:
        heard.update(dict.fromkeys(messages))


def _printable(record: logging.LogRecord) -> str:
    return "".join(letter if letter.isprintable() else "?" for letter in record.getMessage())


def _is_for_report(record: logging.LogRecord) -> bool:
    return record.levelno >= logging.WARNING or hasattr(record, "for_report")


class PlainHandler(logging.Handler):
    """Says each of the report's messages once, however many tasks repeat it."""

    def __init__(self, level: int = logging.NOTSET) -> None:
        super().__init__(level)
        self.messages: dict[str, logging.LogRecord] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        return not _is_for_report(record) or self.messages.setdefault(_printable(record), record) is record

    def format(self, record: logging.LogRecord) -> str:
        return f"Warning: {_printable(record)}" if record.levelno >= logging.WARNING else _printable(record)


class Transcript(PlainHandler):
    def __init__(self) -> None:
        super().__init__()
        self._lines: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self._lines.append(self.format(record) + "\n")

    def text(self) -> str:
        return "".join(self._lines)

    def warnings(self) -> list[str]:
        return [text for text, record in self.messages.items() if record.levelno >= logging.WARNING]

    def notes(self) -> list[str]:
        return [text for text, record in self.messages.items() if record.levelno < logging.WARNING]
