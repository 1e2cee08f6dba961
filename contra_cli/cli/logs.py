"""Messages go to stderr, and into a transcript for OUT.log."""

import io
import logging
import sys
from collections.abc import Callable

import click


class _Stderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        try:
            tqdm.write(self.format(record), sys.stderr)  # above any progress bar
        except OSError:  # Nobody is reading, which is no reason to lose an analysis.
            self.handleError(record)


class _Plain(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        text = "".join(letter if letter.isprintable() else "?" for letter in record.getMessage())
        return f"Warning: {text}" if record.levelno >= logging.WARNING else text


def start_logging(quiet: bool) -> Callable[[], str]:
    """Log until the command ends. Returns a function that gives every message so far."""
    logger, transcript = logging.getLogger("contra_cli"), io.StringIO()
    logger.setLevel(logging.INFO)
    handlers = [_Stderr(logging.WARNING if quiet else logging.INFO), logging.StreamHandler(transcript)]
    for handler in handlers:
        handler.setFormatter(_Plain())
        logger.addHandler(handler)

    @click.get_current_context().call_on_close
    def stop_logging() -> None:
        for handler in handlers:
            logger.removeHandler(handler)

    return transcript.getvalue
