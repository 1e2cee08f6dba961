"""What chromosome names mean, and their order."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from contra_cli.arrays import Array
from contra_cli.errors import InputError
from contra_cli.observations import HUMAN_AUTOSOMES, Kind
from contra_cli.wording import shown

log = logging.getLogger(__name__)

KINDS = [kind.name for kind in Kind]
AFTER_AUTOSOMES = ["X", "Y", "XY", "MT"]
_MOST_CHROMOSOMES = 99  # in PLINK, with X, Y, XY and MT
_FIRST_SCAFFOLD = 1000
_REGIONS = ("PAR1", "PAR2")  # of XY, but --chr tells the three apart, as PLINK does
_SYNONYMS = {"M": "MT"} | dict.fromkeys(_REGIONS, "XY")


class ChromosomeSet(NamedTuple):
    autosomes: int | None = None  # None for the human set
    haploid: bool = False


def _bare(name: str) -> str:
    return name.upper().removeprefix("CHR")


def canonical(name: str) -> int | str:
    """A chromosome's number, or X, Y, XY or MT; a scaffold keeps its name."""
    bare = _SYNONYMS.get(_bare(name), _bare(name))
    if re.fullmatch("[0-9]{1,3}", bare) and int(bare) < _FIRST_SCAFFOLD - len(AFTER_AUTOSOMES):
        return int(bare)
    return bare if bare in AFTER_AUTOSOMES else name


def count_autosomes(names: Iterable[str], chr_set: int | None) -> int | None:
    """The number of autosomes, or None for the human chromosome set."""
    highest = max((key for key in map(canonical, names) if isinstance(key, int)), default=0)
    if highest <= (chr_set or HUMAN_AUTOSOMES) + len(AFTER_AUTOSOMES):
        return chr_set
    if chr_set:
        raise InputError(
            f"The variants include chromosome {highest}, too high for --chr-set {chr_set}; raise it."
        )
    log.info("Chromosome %d is not human, so no number is taken to stand for X, Y or MT.", highest)
    return highest


def _natural_order(name: str) -> tuple[str, str]:
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(20), name), name


def describe(names: list[str], autosomes: int | None) -> tuple[list[int], list[str]]:
    """Each name's sort key and kind. The keys are PLINK's numbers, with scaffolds after them."""
    last = autosomes or HUMAN_AUTOSOMES
    keys = [canonical(name) for name in names]
    special = {name: last + 1 + place for place, name in enumerate(AFTER_AUTOSOMES)}
    scaffolds = sorted({key for key in keys if isinstance(key, str)} - special.keys(), key=_natural_order)
    named = special | {name: _FIRST_SCAFFOLD + place for place, name in enumerate(scaffolds)}
    codes = [key if isinstance(key, int) else named[key] for key in keys]
    kinds = {0: "unplaced"} | {code: name for name, code in special.items()}
    return codes, [kinds.get(code, "autosome") for code in codes]


def counterparts(names: list[str], others: list[str], autosomes: int | None) -> list[list[str]]:
    """For each name, those of another file's that mean the same sequence. XY has X's positions."""
    x = (autosomes or HUMAN_AUTOSOMES) + 1

    def spelled(name: str) -> int | str:
        key = canonical(name)
        return key if isinstance(key, int) else _bare("X" if key == "XY" else key)

    def meant(name: str) -> int | str:
        key = spelled(name)
        return {x: "X", x + 1: "Y", x + 2: "X", x + 3: "MT"}.get(key, key) if isinstance(key, int) else key

    by_spelling, by_meaning = defaultdict(list), defaultdict(list)
    for other in others:
        by_spelling[spelled(other)].append(other)
        by_meaning[meant(other)].append(other)
    # Spelling comes first, as 23 is an autosome in a file that has both 23 and X.
    return [by_spelling[spelled(name)] or by_meaning[meant(name)] for name in names]


def are_scaffolds(codes: Array) -> Array:
    """From a whole file's sort keys. Where numbers run past any species' chromosomes, all are scaffolds."""
    numbered = ((codes > _MOST_CHROMOSOMES) & (codes < _FIRST_SCAFFOLD)).any()
    return (codes >= _FIRST_SCAFFOLD) | numbered


def choose(spec: str, names: list[str], autosomes: int | None) -> list[bool]:
    """Which of the names `--chr 1-4,22,X` stands for."""

    def number(name: str) -> int | None:
        key = canonical(name)
        if key in AFTER_AUTOSOMES and _bare(name) not in _REGIONS:
            return (autosomes or HUMAN_AUTOSOMES) + 1 + AFTER_AUTOSOMES.index(str(key))
        return key if isinstance(key, int) else None

    def label(name: str) -> str:
        return _bare(name) if _bare(name) in _REGIONS else name

    present = set(names)
    chosen: set[int | str] = set()
    for entry in re.sub(r"\s*-\s*", "-", spec).replace(",", " ").split():
        start, dash, end = entry.partition("-")
        first, last = number(start), number(end if dash else start)
        if first is not None and last is not None and first <= last:
            chosen.update(range(first, last + 1))
        elif entry in present or label(entry) in _REGIONS:
            chosen.add(label(entry))
        else:
            raise InputError(f"--chr {shown(entry)} is no chromosome or range; write it like 1-4,22,X.")
    return [number(name) in chosen or label(name) in chosen for name in names]
