"""VCF and BCF, through htslib. A record's dosages are the first that it has of DS, HDS, GP and GT."""

import io
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any, cast

import numpy as np

from contra_cli.arrays import Array
from contra_cli.errors import InputError
from contra_cli.genotypes.decoding.records import Record, allele_copies
from contra_cli.inputs import limits
from contra_cli.inputs.chromosomes import canonical
from contra_cli.inputs.samples import Samples
from contra_cli.inputs.text import decompressed, opened

# Cited, from the SAM specification: how a BGZF block starts, and the empty one that ends a file.
_BGZF_START = b"\x1f\x8b\x08\x04"
_BGZF_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")
_FIXED_COLUMNS = 9
_NO_ALLELE, _PAST_PLOIDY = -1, -2
_END_OF_VECTOR = -(2**31) + 1  # Cited, from the BCF specification.
_Z = re.compile("(chr)?z", re.IGNORECASE)
_ROUNDING = 0.02


class _UnusableError(Exception):
    """What is wrong with a record, and the remedy."""


@dataclass(frozen=True)
class VcfFile:
    path: Path
    x_number: int

    def _lines(self) -> Iterator[bytes]:
        with opened(self.path) as file:
            if (start := file.peek(14))[:4] == _BGZF_START and start[12:14] == b"BC":
                size = os.fstat(file.fileno()).st_size
                if os.pread(file.fileno(), len(_BGZF_END), max(size - len(_BGZF_END), 0)) != _BGZF_END:
                    raise InputError(f"{self.path} is cut short, as it lacks its last block; copy it again.")
            yield from io.BufferedReader(cast(io.RawIOBase, decompressed(file)), 2**20)

    def _is_binary(self) -> bool:
        first = next(self._lines(), b"")
        if not first.startswith((b"BCF\x02", b"##fileformat=VCF")):
            raise InputError(f"{self.path} is no VCF or BCF, which starts with ##fileformat=VCF; check it.")
        return first.startswith(b"BCF")

    def samples(self) -> Samples:
        self._is_binary()
        last = next((line for line in self._lines() if line.startswith(b"#CHROM")), b"")
        names = last.rstrip(b"\r\n\0").decode(errors="replace").split("\t")[_FIXED_COLUMNS:]
        if not names:
            raise InputError(f"{self.path} has no #CHROM line with samples; give a file with genotypes.")
        limits.SAMPLES.check(len(names), self.path)
        return Samples.named(names, self.path)

    def records(self, is_wanted: Callable[[int], bool]) -> Iterator[Record | None]:
        import cyvcf2

        cyvcf2.cyvcf2.set_htslib_log_level(0)  # htslib would print people's values.
        number, n_samples = 0, len(self.samples())
        try:
            if self._is_binary():  # An absolute path cannot pass for a URL.
                for variant in cyvcf2.VCF(str(self.path.absolute())):
                    yield _record(variant, n_samples, self.x_number) if is_wanted(number) else None
                    number += 1
                return
            # Lines are split here, since htslib would parse even those that are passed over.
            header = b"".join(line for line in takewhile(_is_header, self._lines()))
            parser = cyvcf2.Writer.from_string(os.devnull, header.decode(errors="replace").replace("\r", ""))
            for line in self._lines():
                if _is_header(line) or line.isspace():
                    continue
                if not is_wanted(number):
                    yield None
                elif (text := line.rstrip(b"\r\n")).count(b"\t") + 1 != _FIXED_COLUMNS + n_samples:
                    raise _UnusableError(
                        f"lacks a column for each of {n_samples} samples; copy the file again"
                    )
                else:
                    yield _record(
                        parser.variant_from_string(text.decode(errors="replace")), n_samples, self.x_number
                    )
                number += 1
        except InputError:
            raise
        except _UnusableError as problem:
            raise InputError(f"{self.path} record {number + 1} {problem}.") from None
        except Exception:  # cyvcf2 raises nothing more particular.
            raise InputError(
                f"{self.path} is damaged at record {number + 1}; check it with bcftools."
            ) from None


def _is_header(line: bytes) -> bool:
    return line.startswith(b"#")


def _record(variant: Any, n_samples: int, x_number: int) -> Record:
    alleles = [variant.REF, *(variant.ALT or ["."])]
    fields = variant.FORMAT
    calls = _calls(variant) if "GT" in fields else None
    if calls is not None and calls.shape[1] > 2:
        raise _UnusableError("has over two copies of a chromosome; only diploids and haploids are analysed")
    dosages = np.full((len(alleles) - 1, n_samples), np.nan, np.float32)
    if "DS" in fields and variant.ALT:
        if calls is None and (canonical(variant.CHROM) in ("X", x_number) or _Z.fullmatch(variant.CHROM)):
            raise _UnusableError(
                "is on a sex chromosome and has DS with no GT, so a haploid's 1 is ambiguous; "
                "add GT, leave it out, or give --chr-set if this is an autosome"
            )
        dosages = _from_dosages(variant, calls)
    elif "HDS" in fields and len(variant.ALT) == 1:
        dosages = _from_haplotypes(_numbers(variant, "HDS"))
    elif "GP" in fields and variant.ALT:
        dosages = _from_probabilities(_numbers(variant, "GP"), len(alleles))
    elif calls is None and variant.ALT:
        raise _UnusableError("has no DS, GP or GT; give a file with one of them")
    if calls is not None and (lacking := np.isnan(dosages)).any():
        dosages = np.where(lacking, _from_calls(calls, len(alleles)), dosages)
    return Record(variant.CHROM, variant.POS, variant.ID or ".", alleles, dosages)


def _calls(variant: Any) -> Array:
    """(samples, ploidy) of alleles, from BCF's codes. cyvcf2's own array of them takes four times as long."""
    codes = np.asfortranarray(variant.format("GT", "Integer"))
    calls = (codes >> 1) - 1
    if codes.min() < 0:
        calls[codes < 0] = _NO_ALLELE
        calls[codes == _END_OF_VECTOR] = _PAST_PLOIDY
    return calls


def _numbers(variant: Any, field: str) -> Array:
    if (values := variant.format(field, "Float")) is None:
        raise _UnusableError(
            f"has {field}, which the header does not declare as Float; add that ##FORMAT line"
        )
    return values


def _is_haploid(calls: Array) -> Array:
    return calls[:, 1] == _PAST_PLOIDY if calls.shape[1] == 2 else np.ones(len(calls), bool)


def _from_calls(calls: Array, n_alleles: int) -> Array:
    if calls.max() >= n_alleles:
        raise _UnusableError("has a GT that names an allele which it lacks; check the file")
    first = calls[:, 0]
    second = np.where(_is_haploid(calls), first, calls[:, -1])
    alternatives = np.arange(1, n_alleles)[:, None]
    copies = np.add(first == alternatives, second == alternatives, dtype=np.float32)
    return np.where(np.minimum(first, second) <= _NO_ALLELE, np.nan, copies)


def _from_dosages(variant: Any, calls: Array | None) -> Array:
    dosages = _numbers(variant, "DS").T
    if np.isnan(dosages).all():
        return np.full((len(variant.ALT), dosages.shape[1]), np.nan)
    if len(dosages) != len(variant.ALT):
        raise _UnusableError("lacks a DS for each ALT allele; split it with bcftools norm -m-")
    # A bare "." is a doubtful haploid, as PLINK writes one, only beside haploids that are called.
    if calls is not None and ((haploid := _is_haploid(calls)) & (calls[:, 0] >= 0)).any():
        dosages = dosages * np.where(haploid, np.float32(2), np.float32(1))
    if (np.abs(dosages - 1) > 1 + _ROUNDING).any():
        raise _UnusableError("has a DS below 0, or above the sample's ploidy; check the file")
    return dosages


def _from_haplotypes(chances: Array) -> Array:
    """minimac's: a dosage for each of a sample's one or two haplotypes."""
    if chances.shape[1] > 2 or (np.abs(chances - 0.5) > 0.5 + _ROUNDING).any():
        raise _UnusableError("has an HDS that is not one or two numbers from 0 to 1; check the file")
    first, last = chances[:, 0], chances[:, -1]
    return (first + np.where(np.isnan(last), first, last))[None]


def _from_probabilities(probabilities: Array, n_alleles: int) -> Array:
    """A haploid has one for each allele, and NaN after them."""
    copies = np.array(allele_copies(n_alleles), np.float32)
    given = (~np.isnan(probabilities)).sum(axis=1)
    totals = np.nansum(probabilities, axis=1)
    is_missing = totals == 0
    if not (
        (np.abs(totals - 1) < _ROUNDING) & np.isin(given, (n_alleles, copies.shape[1])) | is_missing
    ).all():
        raise _UnusableError("has a GP that is no set of probabilities; give DS, or remove GP to use GT")
    shares = np.zeros((len(totals), copies.shape[1]), np.float32)
    shares[:, : probabilities.shape[1]] = probabilities / np.where(is_missing, np.nan, totals)[:, None]
    dosages = np.where(given == n_alleles, 2 * shares[:, 1:n_alleles].T, copies @ shares.T)
    return np.where(is_missing, np.nan, dosages)
