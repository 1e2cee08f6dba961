"""A run's messages, kept for its log and its report."""

import logging


def printable(record: logging.LogRecord) -> str:
    return "".join(letter if letter.isprintable() else "?" for letter in record.getMessage())


class PlainFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return f"Warning: {printable(record)}" if record.levelno >= logging.WARNING else printable(record)


class Transcript(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.setFormatter(PlainFormatter())
        self._records: list[logging.LogRecord] = []

    def emit(self, record: logging.LogRecord) -> None:
        self._records.append(record)

    def text(self) -> str:
        return "".join(f"{self.format(record)}\n" for record in self._records)

    def warnings(self) -> list[str]:
        return _distinct([record for record in self._records if record.levelno >= logging.WARNING])

    def notes(self) -> list[str]:
        marked = [record for record in self._records if hasattr(record, "for_report")]
        return _distinct([record for record in marked if record.levelno < logging.WARNING])


def _distinct(records: list[logging.LogRecord]) -> list[str]:
    return list(dict.fromkeys(map(printable, records)))


def report(log: logging.Logger, message: str, *, warn: bool = False) -> None:
    """Log a message that the report shows too."""
    log.log(logging.WARNING if warn else logging.INFO, "%s", message, extra={"for_report": True})
