"""Where tasks keep their results: in memory, or in a run directory that survives the process."""

import io
import json
import logging
import os
import re
import stat
import tempfile
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from contra_cli.errors import InputError
from contra_cli.outputs.atomic import staged_files
from contra_cli.pipeline.encoding import RECORD, Arrays
from contra_cli.pipeline.loading import DECODED
from contra_cli.pipeline.stages import STAGES

log = logging.getLogger(__name__)

FORMAT = 3
_TASK_FILE = re.compile(r"(0|[1-9][0-9]*)\.npz")
# What a job that is starting, a file system or another tool leaves in a folder that is otherwise empty.
_LITTER = re.compile(r"\..*\.partial|\.nfs.*|\._.*|\.DS_Store|\.(git)?keep|\.gitignore|\.snakemake_timestamp")
_OPEN_TO_OTHERS = stat.S_IRWXG | stat.S_IRWXO


class Store(Protocol):
    """`key` names a stage together with the fingerprint of all that it reads."""

    def has(self, key: str, part: int) -> bool: ...

    def finished(self, key: str) -> set[int]: ...

    def save(self, key: str, part: int, arrays: Arrays) -> None: ...

    def load(self, key: str, part: int, only: Sequence[str] = ()) -> Arrays: ...


class MemoryStore:
    def __init__(self) -> None:
        self._results: dict[str, dict[int, Arrays]] = {}

    def has(self, key: str, part: int) -> bool:
        return part in self._results.get(key, ())

    def finished(self, key: str) -> set[int]:
        return set(self._results.get(key, ()))

    def save(self, key: str, part: int, arrays: Arrays) -> None:
        self._results.setdefault(key, {})[part] = arrays

    def load(self, key: str, part: int, only: Sequence[str] = ()) -> Arrays:
        return self._results[key][part]


def _is_ours(folder: Path) -> bool:
    owner = folder.stat().st_uid
    if owner == os.geteuid():
        return True
    try:  # Some mounts show all of our files under another user.
        with tempfile.TemporaryFile(dir=folder, prefix=".", suffix=".partial") as probe:
            return os.fstat(probe.fileno()).st_uid == owner
    except OSError:
        return False


def _is_unused(path: Path) -> bool:
    """An empty folder. One with the sticky bit, like /tmp, is meant to be shared."""
    return (
        path.is_dir()
        and not path.stat().st_mode & stat.S_ISVTX
        and all(_LITTER.fullmatch(entry.name) or entry.name == DECODED for entry in path.iterdir())
    )


class RunDirectory:
    """A folder for each stage's key and an .npz file for each of its parts, renamed into place when whole."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._marker, self.plan_file = path / "format.json", path / "plan.json"
        self._receipt = path / "finished.json"
        if path.is_dir() and not _is_ours(path):
            raise InputError(
                f"{path} belongs to another user, so it cannot be kept private; "
                "name a new folder, or one of your own, with --work-dir."
            )
        # The marker is looked for twice, as another job may just have begun.
        if not self._marker.exists() and path.exists() and not _is_unused(path) and not self._marker.exists():
            raise InputError(f"{path} exists and is no run directory; name another with --work-dir.")
        if (found := self._stored_format()) not in range(1, FORMAT + 1):
            raise InputError(f"{path} has format {found}, and this release reads {FORMAT}; upgrade it.")

    def _stored_format(self) -> object:
        return self._read_json(self._marker).get("format") if self._marker.exists() else FORMAT

    def create(self) -> None:
        """Or bring it up to this format, deleting nothing."""
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.make_private()
        if self._stored_format() == 1:
            if self.plan_file.exists() and not (backup := self.path / "plan.format1.json").exists():
                with staged_files() as stage:
                    stage(backup).write_bytes(self.plan_file.read_bytes())
            log.warning(
                "%s",
                f"{self.path} was written by an earlier release. Its plan, settings and files are kept, but "
                "these stages must run again, on the inputs as they now are: "
                f"{', '.join(stage.name for stage in STAGES)}.",
            )
        self._write_json(self._marker, {"format": FORMAT})

    def make_private(self) -> None:
        """It holds per-person data. Closing the top folder closes all that is in it."""
        if (mode := self.path.stat().st_mode) & _OPEN_TO_OTHERS:
            with suppress(OSError):
                self.path.chmod(stat.S_IMODE(mode) & ~_OPEN_TO_OTHERS)
            if self.path.stat().st_mode & _OPEN_TO_OTHERS:
                log.warning(
                    "The file system cannot make %s private, and it holds per-person data; "
                    "--work-dir can put it elsewhere.",
                    self.path,
                )

    def save_plan(self, plan: dict[str, Any]) -> None:
        self._write_json(self.plan_file, plan)

    def forget_receipt(self) -> None:
        self._receipt.unlink(missing_ok=True)

    def damaged_plan(self) -> InputError:
        return InputError(f"{self.plan_file} is damaged; plan again, with --replace.")

    def load_plan(self) -> dict[str, Any]:
        if not self.plan_file.exists():
            raise InputError(f"{self.path} holds no plan; make one with `contra-gwas plan`.")
        try:
            return self._read_json(self.plan_file)
        except InputError:
            raise self.damaged_plan() from None

    def save_receipt(self, receipt: dict[str, Any]) -> None:
        self._write_json(self._receipt, receipt)

    def load_receipt(self) -> dict[str, Any]:
        """What `finish` recorded. Without it, the plan only counts as unfinished."""
        try:
            return self._read_json(self._receipt)
        except FileNotFoundError, InputError:
            return {}

    def _file(self, key: str, part: int) -> Path:
        return self.path / key / f"{part}.npz"

    def has(self, key: str, part: int) -> bool:
        return self._file(key, part).is_file()

    def finished(self, key: str) -> set[int]:
        try:
            with os.scandir(self.path / key) as entries:
                names = [entry.name for entry in entries if entry.is_file()]
        except FileNotFoundError, NotADirectoryError:
            return set()
        return {int(found[1]) for found in map(_TASK_FILE.fullmatch, names) if found}

    def save(self, key: str, part: int, arrays: Arrays) -> None:
        file = self._file(key, part)
        if file.is_dir():
            raise InputError(f"{file} is a folder where a task's result belongs; move it and run again.")
        with staged_files() as stage:
            np.savez(stage(file), **arrays)  # type: ignore[arg-type]

    def load(self, key: str, part: int, only: Sequence[str] = ()) -> Arrays:
        file = self._file(key, part)
        try:
            with zipfile.ZipFile(file) as archive:
                names = only or {RECORD, *(name.removesuffix(".npy") for name in archive.namelist())}
                # A member is read whole, so that its checksum is tested before its header is believed.
                return {name: np.load(io.BytesIO(archive.read(f"{name}.npy"))) for name in names}
        except zipfile.BadZipFile, EOFError, KeyError, NotImplementedError, TypeError, ValueError:
            raise InputError(f"{file} is damaged; delete it and run again.") from None

    @staticmethod
    def _read_json(file: Path) -> dict[str, Any]:
        try:
            return dict(json.loads(file.read_bytes()))
        except ValueError, TypeError:
            raise InputError(f"{file} is damaged; delete {file.parent} and run again.") from None

    @staticmethod
    def _write_json(file: Path, content: dict[str, Any]) -> None:
        with staged_files() as stage:
            stage(file).write_text(json.dumps(content, indent=1) + "\n")
