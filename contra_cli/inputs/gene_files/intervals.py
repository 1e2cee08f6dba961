"""BED, of three columns or more."""

from collections.abc import Iterable

from contra_cli.inputs import limits
from contra_cli.inputs.gene_files.rows import Rows, Span, name_of


def read_bed(blocks: Iterable[Rows], width: int, tabbed: bool) -> list[Span]:
    """`width` is the number of cells in the first row."""
    spans: list[Span] = []
    for rows in blocks:
        # Without tabs, a cell too many is a space in a name, which would shift the columns.
        rows.refuse(
            rows.widths() < width if tabbed else rows.widths() != width,
            f"lacks the {width} columns of the first row; check that the file is whole, and split by tabs",
        )
        starts, ends = rows.bounds(1)
        sequences, names, strands, thick_starts, thick_ends = (
            rows.column(place).to_pylist() if place < width else [""] * len(starts)
            for place in (0, 3, 5, 6, 7)
        )
        for sequence, before, end, name, strand, thick_start, thick_end in zip(
            sequences, starts.tolist(), ends.tolist(), names, strands, thick_starts, thick_ends, strict=True
        ):
            start = before + 1
            last = max(start, end)  # An empty span lies between two bases.
            coding = not thick_start.isdigit() or thick_start != thick_end  # The thick part is translated.
            spans.append(Span(sequence, start, last, strand, name_of(name, sequence, start, last), coding))
        limits.GENES.check(len(spans), rows.path)
    return spans
