"""Messages go to stderr, and into a transcript for OUT.log and the report."""

import logging
import sys

import click

from contra_cli.transcript import PlainHandler, Transcript


class _Stderr(PlainHandler):
    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        try:
            tqdm.write(self.format(record), sys.stderr)  # above any progress bar
        except OSError:  # Nobody is reading, which is no reason to lose an analysis.
            self.handleError(record)


def start_logging(quiet: bool) -> Transcript:
    """Log until the command ends."""
    logger = logging.getLogger("contra_cli")
    logger.setLevel(logging.INFO)
    stderr = _Stderr(logging.WARNING if quiet else logging.INFO)
    transcript = Transcript()
    logger.addHandler(stderr)
    logger.addHandler(transcript)

    @click.get_current_context().call_on_close
    def stop_logging() -> None:
        logger.removeHandler(stderr)
        logger.removeHandler(transcript)

    return transcript
