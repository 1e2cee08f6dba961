"""Fingerprints of the package's own code, which key what is cached from it."""

import hashlib
from collections.abc import Collection
from pathlib import Path

_PACKAGE = Path(__file__).parent


def source_digest(leaving_out: Collection[str] = ()) -> str:
    """Of every module, but for those in the named top folders."""
    files = sorted(_PACKAGE.rglob("[!.]*.py"))
    contents = [file.read_bytes() for file in files if file.relative_to(_PACKAGE).parts[0] not in leaving_out]
    return hashlib.sha256(b"\0".join(contents)).hexdigest()
