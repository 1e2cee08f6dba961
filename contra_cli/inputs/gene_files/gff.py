"""GTF and GFF3: the gene rows, and the transcripts and exons of any gene that has no row."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from contra_cli.arrays import Array
from contra_cli.inputs import limits
from contra_cli.inputs.gene_files.attributes import chromosome_of, name_and_coding
from contra_cli.inputs.gene_files.rows import Rows, Span, matching, name_of

COLUMNS = 9
_LONGEST_INTRON = 2_000_000  # Chosen: about twice the longest in humans.
_GENE, _TRANSCRIPT, _PIECE = "gene$", "(?:rna|transcript|gene_segment)$", "^(?:exon|cds)$"
# Searches pick the few rows that are worth parsing, out of millions.
_OWNER, _ID, _TRANSCRIPT_ID = 'gene_id +"?|Parent=', "ID=", 'transcript_id +"?'


@dataclass(slots=True)
class _Transcript:
    kind: str
    attributes: str
    copies: list[list[int]] = field(default_factory=list)
    """The start and end of each place where its ID is found."""
    has_row: bool = False

    def add(self, start: int, end: int, is_piece: bool) -> None:
        """A row of its own gives a copy's bounds. Without one, its pieces show them."""
        if is_piece and self.has_row:
            return
        self.has_row = not is_piece
        if is_piece and self.copies:
            last = self.copies[-1]
            if max(start - last[1], last[0] - end) <= _LONGEST_INTRON:
                last[:] = min(last[0], start), max(last[1], end)
                return
        self.copies.append([start, end])


def read_features(blocks: Iterable[Rows]) -> tuple[list[Span], dict[str, str]]:
    """The genes, and the chromosomes that NCBI's sequence names stand for."""
    genes: list[Span] = []
    aliases: dict[str, str] = {}
    declared: set[str] = set()  # IDs that have a row, which covers their parts
    transcripts: dict[tuple[str, ...], _Transcript] = {}
    for rows in blocks:
        _check_whole(rows)
        kinds, texts = pc.ascii_lower(rows.column(2)), rows.column(8)
        is_region = matching(kinds, "^region$")
        for sequence, text in _records(is_region, rows.column(0), texts):
            if "genome=" in text or "chromosome=" in text:
                aliases.setdefault(sequence, chromosome_of(sequence, text) or sequence)

        is_piece, owners = matching(kinds, _PIECE), _values(texts, _OWNER)
        declared.update(_values(texts.filter(~is_piece), _ID).to_pylist())
        is_part = is_piece | matching(kinds, f"{_GENE}|{_TRANSCRIPT}")
        is_gene = matching(kinds, _GENE)
        is_gene[is_gene] = ~matching(texts.filter(is_gene), r"(?:^|;)\s*Parent=")
        declared.update(owners.filter(is_gene).to_pylist())
        declared.discard("")

        starts, ends = np.zeros((2, len(is_part)), np.int64)
        starts[is_part], ends[is_part] = rows.where(is_part).bounds(3)
        columns = rows.column(0), pa.array(starts.clip(min=1)), pa.array(ends.clip(min=1)), rows.column(6)
        for sequence, start, end, strand, kind, text in _records(is_gene, *columns, kinds, texts):
            name, coding = name_and_coding(kind, text)
            genes.append(Span(sequence, start, end, strand, name_of(name, sequence, start, end), coding))

        is_loose = is_part & ~is_gene & ~_among(owners, declared)
        if is_loose.any():
            _gather(transcripts, *(column.filter(is_loose) for column in (*columns, kinds, texts, owners)))
        limits.GENES.check(len(genes) + len(transcripts), rows.path)

    for (sequence, strand, owner, _), transcript in transcripts.items():
        if owner not in declared:  # A gene's row may come after its parts.
            name, coding = name_and_coding(transcript.kind, transcript.attributes)
            for start, end in transcript.copies:
                genes.append(Span(sequence, start, end, strand, name_of(name, sequence, start, end), coding))
    return genes, aliases


def _check_whole(rows: Rows) -> None:
    remedy = "check that the file is whole"
    rows.refuse(rows.widths() < COLUMNS, f"lacks the {COLUMNS} columns of GTF and GFF3; {remedy}")
    last = rows.cells[-1][8].as_py()
    if last.count('"') % 2 and "=" not in last.partition('"')[0]:
        rows.refuse(rows.lines == rows.lines[-1], f"has a quote that does not close; {remedy}")


def _gather(transcripts: dict[tuple[str, ...], _Transcript], *columns: pa.Array) -> None:
    sequences, starts, ends, strands, kinds, texts, owners = columns
    # In GFF3 an exon has an ID of its own, and it is the parent that names its transcript.
    is_piece = matching(kinds, _PIECE)
    by_parent = is_piece & matching(owners, ".")
    ids = pc.binary_join_element_wise(
        _values(texts, _TRANSCRIPT_ID), pc.if_else(by_parent, "", _values(texts, _ID)), ""
    )
    keys = zip(*(_listed(column) for column in (sequences, strands, owners, ids)), strict=True)
    for row, (key, start, end) in enumerate(zip(keys, _listed(starts), _listed(ends), strict=True)):
        if key not in transcripts:
            if not any(key[2:]):  # Nothing says which gene it belongs to.
                continue
            transcripts[key] = _Transcript(kinds[row].as_py(), texts[row].as_py())
        transcripts[key].add(start, end, is_piece[row])


def _values(texts: pa.Array, key: str) -> pa.Array:
    """Each row's first value for the key, as typed, or else empty."""
    found = pc.extract_regex(texts, rf'(?:^|;)\s*(?:{key})(?P<value>[^";,]*)')
    return pc.ascii_trim_whitespace(pc.struct_field(found, [0]).fill_null(""))


def _among(values: pa.Array, known: set[str]) -> Array:
    encoded = values.dictionary_encode()
    return np.array([value in known for value in _listed(encoded.dictionary)])[encoded.indices.to_numpy()]


def _listed(column: pa.Array) -> list:
    return column.to_numpy(zero_copy_only=False).tolist()


def _records(chosen: Array, *columns: pa.Array) -> Iterator[tuple]:
    return zip(*(_listed(column.filter(chosen)) for column in columns), strict=True)
