"""Files that appear whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from contra_cli.errors import InputError


def check_outputs(outputs: Iterable[Path], inputs: Iterable[str | Path]) -> None:
    """Refuse, before any work, outputs that cannot be written or that would replace an input."""
    sources = {Path(path).resolve() for path in inputs}
    folders = set()
    for path in outputs:
        if path.resolve() in sources:
            raise InputError(f"{path} is an input and would be overwritten; choose another --out.")
        if path.is_dir():
            raise InputError(f"{path} is a folder, so it cannot be written; choose another --out.")
        folders.add(path.parent)
    for folder in folders:
        nearest = next(parent for parent in (folder, *folder.absolute().parents) if parent.exists())
        if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
            raise InputError(f"{nearest} is not a writable folder; choose another --out.")


@contextmanager
def staged_files() -> Iterator[Callable[[Path], Path]]:
    """Yield a function that gives the temporary name to write each file under.

    The files take their real names together once the block succeeds, and are removed if it fails.
    """
    staged: dict[Path, Path] = {}
    # A hidden folder, so that a thread still writing when the block fails has nowhere to leave a file.
    hidden, closed = f".{uuid.uuid4().hex}.partial", False

    def stage(path: Path) -> Path:
        temporary = staged.setdefault(path, path.parent / hidden / path.name)
        if not closed:
            temporary.parent.mkdir(parents=True, exist_ok=True)
        return temporary

    try:
        yield stage
        for path, temporary in staged.items():
            temporary.replace(path)
    finally:
        closed = True
        for folder in {temporary.parent for temporary in list(staged.values())}:
            shutil.rmtree(folder, ignore_errors=True)
