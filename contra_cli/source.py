"""Fingerprints of the package's own code, which key what is cached from it."""

import hashlib
from collections.abc import Collection
from pathlib import Path

_PACKAGE = Path(__file__).parent
_MODULES = [(file.parts[len(_PACKAGE.parts)], file) for file in sorted(_PACKAGE.rglob("[!.]*.py"))]


def source_digest(leaving_out: Collection[str] = ()) -> str:
    """Of every module, but for those in the named top folders."""
    contents = [file.read_bytes() for top, file in _MODULES if top not in leaving_out]
    return hashlib.sha256(b"\0".join(contents)).hexdigest()
