"""A study's genotype files. Their samples are known at once, and their variants after any decoding."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from contra_cli import __version__
from contra_cli.arrays import Array
from contra_cli.errors import InputError
from contra_cli.genotypes.decoding.decoder import Decoding, decode, variants_of
from contra_cli.genotypes.decoding.oxford import BgenFile
from contra_cli.genotypes.decoding.records import RecordFile
from contra_cli.genotypes.decoding.vcf import VcfFile
from contra_cli.genotypes.fileset import Fileset, Part, file_fingerprint
from contra_cli.genotypes.pgen import LaterAllele, PgenFile
from contra_cli.genotypes.prefixes import find_files
from contra_cli.genotypes.twobit.bed import BedFile
from contra_cli.inputs import limits
from contra_cli.inputs.chromosomes import ChromosomeSet
from contra_cli.inputs.samples import Samples, read_samples
from contra_cli.inputs.text import is_file
from contra_cli.inputs.variants import allele_counts, flag_multiallelic, read_variant_file, variant_table
from contra_cli.observations import HUMAN_AUTOSOMES
from contra_cli.wording import shown

log = logging.getLogger(__name__)


class _Listed(NamedTuple):
    part: Part
    variants: pa.Table
    file: int  # its place among those given


@dataclass(frozen=True, eq=False)
class GenotypeFiles:
    samples: Samples  # of the first file, which gives sex and phenotypes
    plink: list[list[Path]]  # genotypes, variants and samples
    slow: list[RecordFile]
    orders: list[Array | None]  # of each file, as in `Part`
    paths: list[Path]

    @classmethod
    def find(
        cls,
        *,
        bfile: Sequence[str] = (),
        pfile: Sequence[str] = (),
        bpfile: Sequence[str] = (),
        vcf: Sequence[str] = (),
        bgen: Sequence[str] = (),
        sample: Sequence[str] = (),
        chr_set: int | None = None,
    ) -> GenotypeFiles:
        """All must hold the same people."""
        given = {"--bfile": bfile, "--pfile": pfile, "--bpfile": bpfile}
        plink = [find_files(prefix, option) for option, prefixes in given.items() for prefix in prefixes]
        slow: list[RecordFile] = [
            VcfFile(Path(name).absolute(), (chr_set or HUMAN_AUTOSOMES) + 1) for name in vcf
        ]
        slow += _bgen_files(bgen, sample)
        if not plink and not slow:
            raise InputError("No genotypes were given; name them with --bfile or --pfile, --bgen or --vcf.")
        for file in slow:
            if not is_file(file.path):
                raise InputError(f"{file.path} was not found, or is no regular file; check its path.")
        listed = {path: read_samples(path) for path in dict.fromkeys(paths[2] for paths in plink)}
        people = [*(listed[paths[2]] for paths in plink), *(file.samples() for file in slow)]
        paths = [*(path for own in plink for path in own), *(file.path for file in slow), *map(Path, sample)]
        return cls(people[0], plink, slow, [_sample_order(people[0], own) for own in people], paths)

    def decodings(self, folder: Path) -> list[Decoding]:
        """Each has a folder that is named for the file's content, and for this release."""
        folder = folder.absolute()  # A pool's processes may be in another working folder.
        return [
            Decoding(file, len(self.samples), folder / f"{__version__}-{file_fingerprint(file.path)[:20]}")
            for file in self.slow
        ]

    def open(self, chr_set: int | None = None, decoded: Path = Path(), processes: int = 1) -> Fileset:
        """The later alleles of a .pgen come last, so that the others keep their rows in its .pvar."""
        firsts: list[_Listed] = []
        laters: list[_Listed] = []
        haploid, n = False, len(self.samples)
        for k, (genotype_file, variant_file, _) in enumerate(self.plink):
            table, declared = read_variant_file(variant_file)
            chr_set = chr_set or declared.autosomes
            haploid |= declared.haploid
            limits.VARIANTS.check(len(table) + sum(len(own.variants) for own in firsts), variant_file)
            if genotype_file.suffix == ".bed":
                part = Part(BedFile(genotype_file, n, len(table)), len(table), self.orders[k])
                firsts.append(_Listed(part, table, k))
            else:
                first, *later = _by_allele(genotype_file, n, table, self.orders[k], k)
                firsts.append(first)
                laters += later
        decode(decodings := self.decodings(decoded), processes)
        for k, decoding in enumerate(decodings, len(self.plink)):
            if not (pieces := decoding.pieces()):
                raise InputError(f"{decoding.folder} changed while it was written; run again.")
            for piece in pieces:
                table = variants_of(piece)
                part = Part(PgenFile(piece, n, np.full(len(table), 2)), len(table), self.orders[k])
                firsts.append(_Listed(part, table, k))
        parts, tables, _ = zip(*firsts, *laters, strict=True)
        declared = ChromosomeSet(chr_set, haploid)
        fileset = Fileset(self.samples, variant_table(tables), declared, self.paths, list(parts))
        if len(self.orders) > 1:
            names = [*(paths[1] for paths in self.plink), *(file.path for file in self.slow)]
            _refuse_repeats(fileset.variants, firsts, names)
        return fileset


def _bgen_files(names: Sequence[str], samples: Sequence[str]) -> list[BgenFile]:
    if len(samples) not in (0, len(names)) and not (names and len(samples) == 1):
        raise InputError(
            f"There are {len(samples)} --sample for {len(names)} --bgen files; give one for all, or one each."
        )
    return [
        BgenFile(Path(name).absolute(), Path(samples[k % len(samples)]) if samples else None)
        for k, name in enumerate(names)
    ]


def _by_allele(
    path: Path, n_samples: int, table: pa.Table, order: Array | None, number: int
) -> list[_Listed]:
    """A part for the first ALT of every record, and one for each later ALT."""
    counts, table = allele_counts(table), flag_multiallelic(table)
    file = PgenFile(path, n_samples, counts)
    if counts.max() == 2:
        return [_Listed(Part(file, len(table), order), table, number)]
    parts = []
    for allele in range(1, counts.max()):
        own = table.take(records := np.flatnonzero(counts > allele))
        alts = pc.list_element(pc.split_pattern(own["ALT"], ","), allele - 1)
        own = own.set_column(own.column_names.index("ALT"), "ALT", alts)
        source = file if allele == 1 else LaterAllele(file, records, allele)
        parts.append(_Listed(Part(source, len(own), order), own, number))
    return parts


def _sample_order(samples: Samples, other: Samples) -> Array | None:
    if other is samples:
        return None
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


def _refuse_repeats(variants: pd.DataFrame, listed: list[_Listed], paths: list[Path]) -> None:
    """A variant in two files would be its own perfect flank."""
    numbers = np.repeat([own.file for own in listed], [len(own.variants) for own in listed])
    keys = variants[["CODE", "POS", "ID", "REF", "ALT"]][: len(numbers)].assign(FILE=numbers)
    files = keys.groupby("CODE")["FILE"]
    keys = keys[files.transform("min") != files.transform("max")].drop_duplicates()
    keys = keys[(keys["ID"] != ".") | (keys["CODE"] != 0)]
    repeats = keys[keys.duplicated(["CODE", "POS", "ID", "REF", "ALT"])]
    if len(repeats):
        raise InputError(
            f"{paths[repeats['FILE'].iloc[0]]} repeats the variant {shown(repeats['ID'].iloc[0])} of an "
            "earlier fileset; give each fileset once."
        )
