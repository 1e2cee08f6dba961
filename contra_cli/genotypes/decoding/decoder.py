"""Decoding files into pieces, each a .pgen and a table of its variants.

A piece appears whole or not at all, so any number of jobs can share the work, and resume it.
"""

import logging
import os
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np
import pgenlib
import pyarrow as pa
import pyarrow.feather

from contra_cli.errors import InputError
from contra_cli.genotypes.decoding.records import Record, RecordFile
from contra_cli.inputs import limits
from contra_cli.wording import counted

log = logging.getLogger(__name__)

# Chosen:
_DOSAGES_A_PIECE = 2**25
_FEWEST_RECORDS, _MOST_RECORDS = 256, 16384  # of a piece
_GROWTH = 3  # of a compressed file, as a .pgen
_WORTH_A_PROCESS = 2**23  # bytes
_MISSING = -9
_ENDINGS = ("pgen", "arrow")
_PROCESS_MB = 200  # Chosen: of libraries.


def _piece_size(n_samples: int) -> int:
    return int(np.clip(_DOSAGES_A_PIECE // n_samples, _FEWEST_RECORDS, _MOST_RECORDS))


def affordable_processes(n_samples: int, cores: int, memory_mb: int) -> int:
    """Each holds a piece as floats, and half as much again for multi-allelic records and copies."""
    return max(min(cores, memory_mb // (_PROCESS_MB + (6 * _piece_size(n_samples) * n_samples >> 20))), 1)


@dataclass(frozen=True)
class Decoding:
    file: RecordFile
    n_samples: int
    folder: Path

    def _finished(self) -> set[int]:
        """Scratch disks are purged file by file."""
        tables, genotypes = ({path.stem for path in self.folder.glob(f"[0-9]*.{own}")} for own in _ENDINGS)
        return set(map(int, tables & genotypes))

    def pieces(self) -> list[Path] | None:
        """Each one's .pgen, or None if any is still to be decoded."""
        count = max((int(path.stem) for path in self.folder.glob("[0-9]*.pieces")), default=0)
        is_whole = count and set(range(count)) <= self._finished()
        return [self.folder / f"{piece}.pgen" for piece in range(count)] if is_whole else None

    def run(self, share: int, shares: int) -> None:
        """Decode every so-manyth piece."""
        size, done = _piece_size(self.n_samples), self._finished()

        def is_ours(piece: int) -> bool:
            return piece % shares == share and piece not in done

        piece, records = -1, self.file.records(lambda number: is_ours(number // size))
        for piece, own in groupby(enumerate(records), lambda numbered: numbered[0] // size):
            limits.VARIANTS.check(piece * size, self.file.path)
            if is_ours(piece):
                self._write(piece, (record for _, record in own if record))
        if piece < 0:
            raise InputError(f"{self.file.path} lists no variants; check that it is the right file.")
        (self.folder / f"{piece + 1}.pieces").touch()

    def _write(self, piece: int, records: Iterable[Record]) -> None:
        """A row for each ALT allele."""
        rows, columns = [], []
        for chromosome, position, name, (ref, *alts), dosages in records:
            rows += [(chromosome, position, name, ref, alt, "0", len(alts) > 1) for alt in alts]
            columns.append(np.where(np.isnan(dosages), _MISSING, dosages.clip(0, 2)).astype(np.float32, "C"))
        with tempfile.TemporaryDirectory(prefix=".", suffix=".partial", dir=self.folder) as scratch:
            staged = [Path(scratch) / f"{piece}.{ending}" for ending in _ENDINGS]
            try:
                writer = pgenlib.PgenWriter(
                    os.fsencode(staged[0]), self.n_samples, len(rows), dosage_present=True
                )
                for dosages in columns:
                    writer.append_dosages_batch(dosages)
                writer.close()
            except RuntimeError:
                raise InputError(f"{self.folder} cannot be written; free some disk, and run again.") from None
            names = ("CHROM", "POS", "ID", "REF", "ALT", "CM", "MULTIALLELIC")
            kinds = {"POS": pa.int64(), "MULTIALLELIC": pa.bool_()}
            schema = pa.schema([(name, kinds.get(name, pa.large_string())) for name in names])
            table = pa.table(list(map(list, zip(*rows, strict=True))), schema=schema)
            pyarrow.feather.write_feather(table, staged[1])
            for file in staged:
                file.replace(self.folder / file.name)


def variants_of(piece: Path) -> pa.Table:
    try:
        return pyarrow.feather.read_table(piece.with_suffix(".arrow"))
    except pa.ArrowException:
        raise InputError(f"{piece.parent} is damaged; delete it and run again.") from None


def decode(decodings: Sequence[Decoding], processes: int, job: int = 0, jobs: int = 1) -> None:
    """What is left of this job's share."""
    if not (pending := [decoding for decoding in decodings if not decoding.pieces()]):
        return
    for folder in (
        pending[0].folder.parent.parent,
        pending[0].folder.parent,
        *(own.folder for own in pending),
    ):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    size = sum(decoding.file.path.stat().st_size for decoding in pending)
    _require_disk(pending)
    processes = min(processes, 1 + size // _WORTH_A_PROCESS)
    log.info("Decoding %s into %s.", counted(len(pending), "file"), pending[0].folder.parent)
    # Each job takes the same pieces, however many processes it has.
    each = -(-processes // len(pending))
    tasks = [(own, job + jobs * k, jobs * each) for own in pending for k in range(each)]
    from joblib import Parallel, delayed

    Parallel(processes)(delayed(own.run)(share, shares) for own, share, shares in tasks)


def _require_disk(pending: Sequence[Decoding]) -> None:
    needed = 0
    for decoding in pending:
        growth = 1 if decoding.file.path.suffix.lower() == ".vcf" else _GROWTH
        written = sum(path.stat().st_size for path in decoding.folder.glob("*.pgen"))
        needed += max(growth * decoding.file.path.stat().st_size - written, 0)
    if needed > (free := shutil.disk_usage(pending[0].folder).free):
        raise InputError(
            f"Decoding the genotypes may take {needed / 1e9:.2g} GB, and {pending[0].folder.parent} has "
            f"{free / 1e9:.2g} GB free; name a folder on a larger disk with --work-dir."
        )
