"""Earlier runs' files that would pass for this run's."""

import filecmp
import json
from collections.abc import Iterable, Mapping
from pathlib import Path

from contra_cli.outputs.names import (
    COHORT_FIGURES,
    FIGURE_FORMATS,
    TRAIT_FIGURES,
    export_files,
    output_path,
    possible_tables,
)


def outdated_files(prefix: str, refused: Iterable[str], staged: Mapping[str, dict[Path, Path]]) -> list[Path]:
    """Refused traits' files, tables in another form, and what was exported from tables that change.

    Traits are given by the prefix of their files. `staged` has each one's new tables, and where they now are.
    """
    changed = [
        stem
        for stem, tables in staged.items()
        if not all(map(_is_same, tables, tables.values(), strict=True))
    ]
    paths = [
        table
        for stem in (*refused, *staged)
        for table in possible_tables(stem)
        if table not in staged.get(stem, ())
    ]
    paths += [figure for stem in (*refused, *changed) for figure in _figures(stem, TRAIT_FIGURES)]
    paths += [path for stem in (*refused, *changed) for path in export_files(stem)]
    paths += _figures(prefix, COHORT_FIGURES) if changed else []
    return [path for path in paths if path.is_file()]


def _figures(stem: str, kinds: Iterable[str]) -> list[Path]:
    return [output_path(stem, f"{kind}.{ending}") for kind in kinds for ending in FIGURE_FORMATS]


def _is_same(old: Path, new: Path) -> bool:
    return old.is_file() and filecmp.cmp(old, new, shallow=False)


def stale_folder(prefix: str) -> Path:
    return output_path(prefix, "stale")


def set_aside(prefix: str, paths: Iterable[Path]) -> None:
    for path in paths:
        stale_folder(prefix).mkdir(exist_ok=True)
        path.replace(stale_folder(prefix) / path.name)


def earlier_tables(summary: Path) -> list[Path]:
    """Those that the summary of the last run lists, and that are still there."""
    try:
        traits = json.loads(summary.read_bytes())["traits"]
        paths = [
            summary.with_name(Path(trait[table]).name)
            for trait in traits
            for table in trait.keys() & {"snps", "loci"}
        ]
    except OSError, ValueError, LookupError, TypeError, AttributeError:  # No run, or none to tell of.
        return []
    return sorted(path for path in paths if path.is_file())
