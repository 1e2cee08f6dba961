"""Controlled selection of genetic loci by the contrarian randomization test."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from contra_cli.commands.api import run_gwas
    from contra_cli.errors import InputError
    from contra_cli.gwas.selection.discoveries import TraitResult
    from contra_cli.tabular.selector import ContraSelector

__version__ = "0.5.1"

__all__ = ["ContraSelector", "InputError", "TraitResult", "run_gwas"]

_HOMES = {
    "ContraSelector": "tabular.selector",
    "InputError": "errors",
    "TraitResult": "gwas.selection.discoveries",
    "run_gwas": "commands.api",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that the command line starts without the numerical libraries."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
