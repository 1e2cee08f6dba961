"""Genotypes as a PLINK 1 .bed."""

from collections.abc import Iterable
from pathlib import Path

from contra_cli.genotypes.chunk import Chunk
from contra_cli.genotypes.twobit.bed import MAGIC
from contra_cli.genotypes.twobit.packing import file_width


def write_bed(path: Path, chunks: Iterable[Chunk]) -> None:
    with path.open("wb") as file:
        file.write(MAGIC)
        for chunk in chunks:
            rows = chunk.hard_calls()[:, : file_width(chunk.n_samples)].copy()
            rows[:, -1] &= 255 >> 2 * (-chunk.n_samples % 4)  # PLINK pads with zeros.
            file.write(rows.data)
