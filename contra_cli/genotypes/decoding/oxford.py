"""BGEN, and its .sample file. The first allele is taken for REF."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from contra_cli.arrays import Array
from contra_cli.errors import InputError
from contra_cli.genotypes.decoding.records import Record, allele_copies
from contra_cli.inputs.samples import Samples, sex_codes
from contra_cli.inputs.tables import read_table
from contra_cli.inputs.text import opened

_MAGIC = (b"bgen", bytes(4))  # Cited: bytes 16 to 20 of the file.
_TRAIT_TYPES = ("B", "P")


@dataclass(frozen=True)
class BgenFile:
    path: Path
    sample_file: Path | None

    @contextmanager
    def _reading(self) -> Iterator[Any]:
        from bgen import BgenReader

        with opened(self.path) as file:
            if file.read(20)[16:] not in _MAGIC:
                raise InputError(f"{self.path} is no BGEN file; check that it is the right one.")
        try:
            with (
                BgenReader(str(self.path.absolute()), delay_parsing=True) as reader,
                warnings.catch_warnings(),
            ):
                warnings.simplefilter("error", RuntimeWarning)
                yield reader
        except InputError:
            raise
        except ValueError, RuntimeError, IndexError, OverflowError, MemoryError, RuntimeWarning:
            raise InputError(f"{self.path} is cut short or damaged; copy it again.") from None

    def samples(self) -> Samples:
        with self._reading() as reader:
            count, own = reader.header.nsamples, reader.samples if reader.header.has_sample_ids else None
        if not self.sample_file:
            if own is None:
                raise InputError(f"{self.path} holds no sample IDs; give its .sample file with --sample.")
            return Samples.named(own, self.path)
        samples = read_sample_file(self.sample_file)
        if len(samples) != count:
            raise InputError(
                f"{self.sample_file} lists {len(samples)} samples, but {self.path} holds {count}; "
                "use the .sample file that was written with it."
            )
        forms = samples.iid.tolist(), (samples.fid + "_" + samples.iid).tolist()  # PLINK writes the second.
        if own and own not in forms and any(set(own) == set(form) for form in forms):
            raise InputError(
                f"{self.sample_file} lists the samples of {self.path} in another order; "
                "use the .sample file that was written with it, or none."
            )
        return samples

    def records(self, is_wanted: Callable[[int], bool]) -> Iterator[Record | None]:
        with self._reading() as reader:
            for number, variant in enumerate(reader):
                if is_wanted(number):
                    name = variant.rsid if variant.rsid not in ("", ".") else variant.varid or "."
                    dosages = self._dosages(variant)
                    yield Record(variant.chrom or "0", variant.pos, name, variant.alleles, dosages)
                else:
                    yield None

    def _dosages(self, variant: Any) -> Array:
        n_alleles, ploidy = len(variant.alleles), variant.ploidy
        if ploidy.max() > 2 or n_alleles < 2:
            raise InputError(f"{self.path} has a variant with one allele, or a ploidy over 2; leave it out.")
        if n_alleles == 2 and ploidy.min() == 2:
            return variant.alt_dosage[None]
        chances = variant.probabilities.T
        first = chances[1:n_alleles]  # of a haploid, or of the first haplotype
        if ploidy.max() < 2:
            return 2 * first
        both = first + chances[n_alleles + 1 :] if variant.is_phased else allele_copies(n_alleles) @ chances
        return np.where(ploidy == 1, 2 * first, both)


def read_sample_file(path: Path) -> Samples:
    """A line of names, a line of types, and then the samples. The type of an ID is 0."""
    table = read_table(path, find_header=lambda rows: 0, plink_layout=True)
    columns = list(table.columns.values())
    types = [column.text()[0] if len(table) else "" for column in columns]
    if types[0] != "0":
        raise InputError(f"{path} is no .sample file, whose second line gives each column's type; check it.")
    people = [column.take(np.arange(1, len(table))) for column in columns]
    has_families = types[1:2] == ["0"] and columns[1].name.lower() != "missing"
    samples = Samples.named(
        people[has_families].text().tolist(), path, people[0].text() if has_families else None
    )
    sexes = [sex_codes(column.text()) for column in people if column.name.lower() == "sex"]
    traits = {column.name: column for column, kind in zip(people, types, strict=True) if kind in _TRAIT_TYPES}
    return replace(samples, sex=sexes[0] if sexes else samples.sex, phenotypes=traits)
