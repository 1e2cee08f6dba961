"""Files as UTF-8 text, in blocks of whole lines and within the limits."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import pyarrow as pa

from contra_cli.errors import InputError
from contra_cli.inputs import limits

_BLOCK = 1 << 21
_CODECS = {b"\x1f\x8b": "gzip", b"\x28\xb5": "zstd"}
_ALWAYS_EXPANDED = 1 << 24  # Small files may be as repetitive as they like.


def is_file(path: str | Path) -> bool:
    try:
        return Path(path).is_file()
    except OSError:  # A name too long, or a folder that may not be searched.
        return False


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
    check_size(path, rows)
    with opened(path) as file:
        stream = io.TextIOWrapper(decompressed(file), "utf-8-sig")
        line = 1
        try:
            while text := stream.read(_BLOCK):
                rest = stream.readline(limits.LINE_LENGTH.most + 1)
                last_line = len(text) - text.rfind("\n") - 1 + len(rest.rstrip("\n"))
                text = (text + rest).removesuffix("\n")
                last = line + text.count("\n")
                limits.LINE_LENGTH.check(last_line, f"{path} line {last}")
                rows.check(last - 1, path)
                if "\0" in text:
                    raise not_text
                yield line, text
                line = last + 1
        except UnicodeDecodeError:
            raise not_text from None


def decompressed(file: io.BufferedReader) -> IO[bytes]:
    codec = _CODECS.get(file.peek(2)[:2])
    return pa.CompressedInputStream(file, codec) if codec else file


def check_size(path: str | Path, rows: limits.Limit) -> None:
    """Refuse too many lines, or a compression bomb, before any of the file is held in memory."""
    if not is_file(path):  # A pipe can be read only once.
        return
    with opened(path) as file:
        stream = decompressed(file)
        if stream is file and Path(path).stat().st_size <= 2 * rows.most:
            return
        lines = length = 0
        while block := stream.read(_BLOCK):
            lines, length = lines + block.count(b"\n"), length + len(block)
            rows.check(lines - 1, path)
            if length > _ALWAYS_EXPANDED:
                limits.EXPANSION.check(length / file.tell(), path)
            if length > (lines + 1) * limits.LINE_LENGTH.most:  # Reading will find and name the line.
                return
