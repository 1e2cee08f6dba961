"""The `contra-gwas` entry point."""

import click

from contra_cli import __version__


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="contra-gwas")
def main() -> None:
    """Find the loci behind a trait, at the false discovery rate that you ask for."""
