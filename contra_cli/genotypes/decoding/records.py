"""What the decoder needs of a file."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple, Protocol

from contra_cli.arrays import Array
from contra_cli.inputs.samples import Samples


class Record(NamedTuple):
    chromosome: str
    position: int
    id: str
    alleles: list[str]  # REF first
    dosages: Array  # (ALT alleles, samples), from 0 to 2 also in a haploid, with NaN for missing


class RecordFile(Protocol):
    @property
    def path(self) -> Path: ...

    def samples(self) -> Samples: ...

    def records(self, is_wanted: Callable[[int], bool]) -> Iterator[Record | None]:
        """In order, with None for each number that is not wanted. Passing over one is cheap."""


def allele_copies(n_alleles: int) -> list[list[int]]:
    """For each ALT, its copies in each diploid genotype, in the order that VCF and BGEN share."""
    pairs = [(first, second) for second in range(n_alleles) for first in range(second + 1)]
    return [[pair.count(allele) for pair in pairs] for allele in range(1, n_alleles)]
