"""The settings file that reruns a run, and the versions that go in its log."""

import platform
from importlib.metadata import version
from pathlib import Path

import yaml

from contra_cli import __version__
from contra_cli.config import Settings

_HEADING = "# Written by contra-gwas. Rerun with: contra-gwas run --config THIS_FILE\n"


def write_config(path: Path, settings: Settings) -> None:
    values = {name.replace("_", "-"): value for name, value in settings.portable().items()}
    path.write_text(_HEADING + yaml.safe_dump(values, sort_keys=False, allow_unicode=True), encoding="utf-8")


def is_written_config(path: str) -> bool:
    """A run may replace the settings file that a run wrote, but not one of the user's own."""
    return Path(path).is_file() and Path(path).read_bytes().startswith(_HEADING.encode())


def describe_versions() -> str:
    libraries = ", ".join(f"{name} {version(name)}" for name in ("numpy", "scipy", "numba", "pandas"))
    return f"contra-gwas {__version__} on Python {platform.python_version()}, {libraries}"
