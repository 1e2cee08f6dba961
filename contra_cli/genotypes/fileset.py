"""One view of the genotypes, whatever their format and however many files hold them."""

import hashlib
import logging
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from contra_cli.arrays import Array
from contra_cli.errors import InputError
from contra_cli.genotypes.twobit import packing, pandas_plink
from contra_cli.genotypes.twobit.bed import BedFile
from contra_cli.genotypes.twobit.pgen import PgenFile
from contra_cli.genotypes.view import Genotypes
from contra_cli.inputs import limits
from contra_cli.inputs.chromosomes import ChromosomeSet, count_autosomes
from contra_cli.inputs.samples import Samples, read_samples
from contra_cli.inputs.text import is_file, opened, read_blocks
from contra_cli.inputs.variants import (
    allele_counts,
    chromosome_names,
    read_variant_file,
    variant_table,
    with_kinds,
)
from contra_cli.wording import shown

log = logging.getLogger(__name__)

_HASHED_BYTES = 2**24
_SUFFIXES = {
    "--bfile": (".bed", ".bim", ".fam"),
    "--pfile": (".pgen", ".pvar", ".psam"),
    "--bpfile": (".pgen", ".bim", ".fam"),
}
_PLINK_IMPORTS = {
    ".vcf": "--vcf {}",
    ".vcf.gz": "--vcf {}",
    ".bcf": "--bcf {}",
    ".bgen": "--bgen {} ref-first --sample SAMPLE_FILE",
    ".ped": "--ped {} --map MAP_FILE",
}


@dataclass(frozen=True)
class _Part:
    source: packing.GenotypeSource
    variant_count: int
    sample_order: Array | None = None
    """Where this file has each of the fileset's samples, if its order differs."""

    def read_into(self, indices: Array, rows: Array) -> None:
        self.source.read_into(indices, rows)
        if self.sample_order is not None:
            packing.reorder_samples(rows, self.sample_order)


class Fileset:
    """Samples, variants in file order, and their genotypes."""

    def __init__(
        self,
        samples: Samples,
        variants: pd.DataFrame,
        declared: ChromosomeSet,
        paths: list[Path],
        parts: list[_Part],
    ) -> None:
        self.samples = samples
        self.autosomes = count_autosomes(chromosome_names(variants), declared.autosomes)
        self.haploid = declared.haploid
        self.variants = with_kinds(variants, self.autosomes)
        self.paths = paths
        self._parts = parts
        self._fingerprint: list[str] | None = None
        self._starts = np.cumsum([0, *(part.variant_count for part in parts)])

    @property
    def human(self) -> bool:
        return self.autosomes is None

    def with_autosomes(self, count: int) -> "Fileset":
        declared = ChromosomeSet(count, self.haploid)
        return Fileset(self.samples, self.variants, declared, self.paths, self._parts)

    def as_stored(self, variants: Array, samples: Array | None = None) -> Genotypes:
        kept = np.ones(len(self.samples), bool) if samples is None else samples
        return Genotypes.as_stored(self, kept, self.samples.sex, variants)

    def fingerprint(self) -> list[str]:
        if self._fingerprint is None:
            self._fingerprint = [file_fingerprint(path) for path in self.paths]
        return self._fingerprint

    def read(self, indices: Array) -> Array:
        """New rows of two-bit codes, padded as missing to a multiple of 64 samples. Thread-safe."""
        indices = np.asarray(indices, np.int64)
        rows = np.empty((len(indices), packing.padded_width(len(self.samples))), np.uint8)
        if not len(indices):
            return rows
        if indices.min() < 0 or indices.max() >= self._starts[-1]:
            raise IndexError("variant index out of range")
        owners = np.searchsorted(self._starts, indices, side="right") - 1
        for owner in np.unique(owners).tolist():
            places = np.flatnonzero(owners == owner)
            together = places[-1] - places[0] + 1 == len(places)
            target = rows[places[0] : places[-1] + 1] if together else rows[places]
            self._parts[owner].read_into(indices[places] - self._starts[owner], target)
            if not together:
                rows[places] = target
        packing.mark_padding_missing(rows, len(self.samples))
        return rows


def file_fingerprint(path: Path) -> str:
    """A small file by its content. A large one also by place, size and times, which no edit can keep."""
    with opened(path) as file:
        digest = hashlib.sha256(file.read(_HASHED_BYTES))
    if (status := path.stat()).st_size > _HASHED_BYTES:
        digest.update(f"{path.resolve()} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}".encode())
    return digest.hexdigest()


def open_fileset(
    bfile: Sequence[str], pfile: Sequence[str], chr_set: int | None = None, bpfile: Sequence[str] = ()
) -> Fileset:
    """Open one fileset, or several with the same people as one. The first gives sex and phenotypes."""
    files = [
        (option, _find_files(prefix, option))
        for option, prefixes in (("--bfile", bfile), ("--pfile", pfile), ("--bpfile", bpfile))
        for prefix in prefixes
    ]
    if not files:
        raise InputError("No genotypes were given; name them with --bfile or --pfile.")
    first_sample_file = files[0][1][2]
    samples = read_samples(first_sample_file)
    parts, tables, haploid = [], [], False
    for option, (genotype_file, variant_file, sample_file) in files:
        order = (
            None if sample_file == first_sample_file else _sample_order(samples, read_samples(sample_file))
        )
        table, declared = read_variant_file(variant_file)
        chr_set = chr_set or declared.autosomes
        haploid |= declared.haploid
        tables.append(table)
        limits.VARIANTS.check(sum(map(len, tables)), variant_file)
        source: packing.GenotypeSource
        if option == "--bfile":
            source = BedFile(genotype_file, len(samples), len(table))
        else:
            source = PgenFile(genotype_file, len(samples), allele_counts(table))
        parts.append(_Part(source, len(table), order))
    every_path = [path for _, paths in files for path in paths]
    fileset = Fileset(samples, variant_table(tables), ChromosomeSet(chr_set, haploid), every_path, parts)
    _refuse_repeats(fileset.variants, tables, [paths[1] for _, paths in files])
    return fileset


def from_pandas_plink(array: Any, chr_set: int | None = None) -> Fileset:
    """Wrap the result of `read_plink1_bin`, read with its default `ref="a1"`."""
    pandas_plink.check_array(array)
    samples = pandas_plink.array_samples(array)
    variants = variant_table([pandas_plink.array_variants(array)])
    part = _Part(pandas_plink.PackedArray(array), len(variants))
    return Fileset(samples, variants, ChromosomeSet(chr_set), [], [part])


def read_prefix_list(path: str | Path) -> list[str]:
    """A prefix a line, relative to the working folder or else to the list's own."""
    prefixes = []
    for _, text in read_blocks(path, limits.FILESETS):
        for line in text.split("\n"):
            prefix = line.strip().strip('"')
            if prefix and not prefix.startswith("#"):
                beside = str(Path(path).parent / prefix)
                prefixes.append(beside if _has_genotypes(beside) and not _has_genotypes(prefix) else prefix)
    if not prefixes:
        raise InputError(f"{path} lists no filesets; write one prefix a line.")
    return prefixes


def _stem(prefix: str, option: str) -> str | None:
    """The prefix, less any of the fileset's own suffixes, if the genotype file is there."""
    suffixes = _SUFFIXES[option]
    stems = [prefix, *(prefix.removesuffix(suffix) for suffix in (*suffixes, "."))]
    return next((stem for stem in stems if is_file(stem + suffixes[0])), None)


def _has_genotypes(prefix: str) -> bool:
    return any(_stem(prefix, option) is not None for option in _SUFFIXES)


def _find_files(prefix: str, option: str) -> list[Path]:
    stem = _stem(prefix, option)
    if stem is None:
        raise _not_found(prefix, option)
    paths = [_perhaps_compressed(stem + suffix) for suffix in _SUFFIXES[option]]
    if option == "--pfile" and not any(map(is_file, paths[1:])):
        older = _find_files(stem, "--bpfile")
        return older if all(map(is_file, older)) else paths
    return paths


def _perhaps_compressed(name: str) -> Path:
    return Path(next(filter(is_file, (name, f"{name}.zst", f"{name}.gz")), name))


def _not_found(prefix: str, option: str) -> InputError:
    for suffix, flags in _PLINK_IMPORTS.items():
        if prefix.endswith(suffix) or is_file(prefix + suffix):
            stem = prefix.removesuffix(suffix)
            command = (
                f"plink2 {flags.format(shlex.quote(stem + suffix))} --make-pgen --out {shlex.quote(stem)}"
            )
            return InputError(f"{stem}{suffix} is not read directly; run `{command}`, then use --pfile.")
    for other in _SUFFIXES:
        if _stem(prefix, other) is not None:
            return InputError(
                f"{prefix} is a {_SUFFIXES[other][0]} fileset; give it with {other}, not {option}."
            )
    suffix = _SUFFIXES[option][0]
    return InputError(
        f"{prefix.removesuffix(suffix)}{suffix} was not found; check the prefix given to {option}."
    )


def _sample_order(samples: Samples, other: Samples) -> Array | None:
    ours, theirs = (each.ids.keys(with_fid=True, with_sid=True) for each in (samples, other))
    if ours.equals(theirs):
        return None
    for first, second in ((other, samples), (samples, other)):
        order = second.locate(first.ids, first.path)
        if (order < 0).any():
            raise InputError(
                f"{first.path} has the sample {first.label(int(order.argmin()))}, which {second.path} lacks; "
                "give every fileset the same people, for example with plink2 --keep."
            )
    if len(samples) != len(other) or len(np.unique(order)) < len(order):
        raise InputError(
            f"{samples.path} and {other.path} do not tell the same samples apart; give both the same SIDs."
        )
    log.info("%s: samples are matched by ID to those of %s.", other.path, samples.path)
    return order


def _refuse_repeats(variants: pd.DataFrame, tables: list[pa.Table], paths: list[Path]) -> None:
    """A variant in two files would be its own perfect flank."""
    if len(tables) == 1:
        return
    keys = variants[["CODE", "POS", "ID", "REF", "ALT"]]
    keys = keys.assign(FILE=np.repeat(np.arange(len(tables)), list(map(len, tables))))
    files = keys.groupby("CODE")["FILE"]
    keys = keys[files.transform("min") != files.transform("max")].drop_duplicates()
    keys = keys[(keys["ID"] != ".") | (keys["CODE"] != 0)]
    repeats = keys[keys.duplicated(["CODE", "POS", "ID", "REF", "ALT"])]
    if len(repeats):
        raise InputError(
            f"{paths[repeats['FILE'].iloc[0]]} repeats the variant {shown(repeats['ID'].iloc[0])} of an "
            "earlier fileset; give each fileset once."
        )
