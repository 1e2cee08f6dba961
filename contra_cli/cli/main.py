"""The `contra-gwas` entry point: its commands, and how each kind of ending looks."""

import logging
import os
import signal
import sys
from types import FrameType
from typing import Any, NoReturn

import click

from contra_cli import __version__
from contra_cli.cli import analysis, export, report, reproduce, simulate, steps, table
from contra_cli.errors import InputError
from contra_cli.resources import tune_process


class _Signalled(BaseException):
    """Unwinds the stack on Ctrl-C or SIGTERM, so that temporary files are removed."""


def _raise_signalled(number: int, _: FrameType | None) -> NoReturn:
    raise _Signalled(number)


def _fail(message: str, status: int = 1) -> NoReturn:
    click.echo("Error: " + " ".join(message.splitlines()), err=True)
    sys.exit(status)


def _die_by(number: int) -> NoReturn:
    """End by the signal itself, which is what makes a calling shell loop stop too."""
    signal.signal(number, signal.SIG_DFL)
    os.kill(os.getpid(), number)
    sys.exit(128 + number)


class _Program(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        for number in (signal.SIGINT, signal.SIGTERM):
            previous = signal.signal(number, _raise_signalled)
            ctx.call_on_close(lambda number=number, previous=previous: signal.signal(number, previous))
        logging.raiseExceptions = False  # A closed stderr must not end an analysis.
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            command = error.ctx.command_path if error.ctx else "contra-gwas"
            _fail(f"{error.format_message()} See `{command} --help`.", status=2)
        except InputError as error:
            _fail(str(error))
        except BrokenPipeError:
            _die_by(signal.SIGPIPE)
        except OSError as error:
            _fail(f"{error.filename or 'Cannot write the output'}: {error.strerror or error}.")
        except MemoryError:
            _fail("Out of memory; give the job more, or use fewer --threads.")
        except _Signalled as stop:
            click.echo(
                f"Stopped by {signal.Signals(stop.args[0]).name}; earlier results are whole.", err=True
            )
            _die_by(stop.args[0])


_COMMANDS = [
    *(analysis.run, steps.prune, steps.pca, report.report, export.export),
    *(simulate.calibrate, simulate.simulate),
    *(analysis.decode, analysis.plan, analysis.task, analysis.finish, table.table, reproduce.reproduce),
]


@click.group(
    cls=_Program,
    commands=_COMMANDS,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(__version__, prog_name="contra-gwas")
def main() -> None:
    """Find the loci behind a trait, at the false discovery rate that you ask for.

    \b
    Start with:
      contra-gwas run --bfile study --fdr 0.05
    """
    tune_process()
