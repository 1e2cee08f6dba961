"""Files as UTF-8 text, in blocks of whole lines and within the limits."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

from contra_cli.errors import InputError
from contra_cli.inputs import limits

_BLOCK = 1 << 21
_CODECS = {b"\x1f\x8b": "gzip", b"\x28\xb5": "zstd"}
_ALWAYS_EXPANDED = 1 << 24  # Small files may be as repetitive as they like.


def shown(cell: object) -> str:
    """Quote a user's text for a one-line message."""
    text = str(cell)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listed(cells: list, most: int = 5) -> str:
    more = f" and {len(cells) - most:,} more" if len(cells) > most else ""
    return ", ".join(map(shown, cells[:most])) + more


@contextmanager
def opened(path: str | Path) -> Iterator[io.BufferedReader]:
    """Open for binary reading; a failure to open or to read is the user's to mend."""
    try:
        with Path(path).open("rb") as file:
            yield file
    except OSError as error:
        raise InputError(
            f"{path} cannot be read ({error.strerror or error}); check the file and its path."
        ) from None


def read_blocks(path: str | Path, rows: limits.Limit) -> Iterator[tuple[int, str]]:
    """Yield (number of the first line, lines joined by newlines), for at most `rows` lines."""
    not_text = InputError(f"{path} is not UTF-8 text; save it as plain text or CSV in UTF-8.")
    with opened(path) as file:
        codec = _CODECS.get(file.peek(2)[:2])
        size = Path(path).stat().st_size  # 0 for a pipe
        if not codec and size > 2 * rows.most:
            _count_lines(file, path, rows)
        stream = io.TextIOWrapper(pa.CompressedInputStream(file, codec) if codec else file, "utf-8-sig")
        line, length = 1, 0
        try:
            while text := stream.read(_BLOCK):
                rest = stream.readline(limits.LINE_LENGTH.most + 1)
                last_line = len(text) - text.rfind("\n") - 1 + len(rest.rstrip("\n"))
                text = (text + rest).removesuffix("\n")
                last = line + text.count("\n")
                length += len(text)
                limits.LINE_LENGTH.check(last_line, f"{path} line {last}")
                rows.check(last - 1, path)
                if codec and size and length > _ALWAYS_EXPANDED:
                    limits.EXPANSION.check(length / size, path)
                if "\0" in text:
                    raise not_text
                yield line, text
                line = last + 1
        except UnicodeDecodeError:
            raise not_text from None


def _count_lines(file: io.BufferedReader, path: str | Path, rows: limits.Limit) -> None:
    """Refuse a file with too many lines before any of it is held in memory."""
    count = 0
    while block := file.read(_BLOCK):
        if b"\n" not in block:  # The line length limit deals with this.
            break
        count += block.count(b"\n")
        rows.check(count - 1, path)
    file.seek(0)
