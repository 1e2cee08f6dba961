"""Where tasks keep their results: in memory, or in a run directory that survives the process."""

import json
import zipfile
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from contra_cli.arrays import Array
from contra_cli.errors import InputError
from contra_cli.outputs.atomic import staged_files

FORMAT = 1
Result = dict[str, Array]


class Store(Protocol):
    """`key` names a stage together with the fingerprint of all that it depends on."""

    def finished(self, key: str) -> set[int]: ...

    def save(self, key: str, task: int, result: Result) -> None: ...

    def load(self, key: str, task: int, prefix: str) -> Result:
        """The arrays whose names start with the prefix, less the prefix."""


class MemoryStore:
    def __init__(self) -> None:
        self.results: dict[str, dict[int, Result]] = {}

    def finished(self, key: str) -> set[int]:
        return set(self.results.get(key, ()))

    def save(self, key: str, task: int, result: Result) -> None:
        self.results.setdefault(key, {})[task] = {name: np.asarray(value) for name, value in result.items()}

    def load(self, key: str, task: int, prefix: str) -> Result:
        result = self.results[key][task]
        return {name.removeprefix(prefix): result[name] for name in result if name.startswith(prefix)}


class RunDirectory:
    """A folder for each stage's key and an .npz file for each task, renamed into place when whole."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._marker, self.plan_file = path / "format.json", path / "plan.json"
        if self._marker.exists():
            if (found := self._read_json(self._marker).get("format")) != FORMAT:
                raise InputError(f"{path} has format {found}, and this release reads {FORMAT}; upgrade it.")
        elif path.exists() and (not path.is_dir() or any(path.glob("[!.]*"))) and not self._marker.exists():
            raise InputError(f"{path} exists and is no run directory; name another with --work-dir.")

    def create(self) -> None:
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)  # It holds per-person data.
        self._write_json(self._marker, {"format": FORMAT})

    def save_plan(self, plan: dict[str, Any]) -> None:
        self._write_json(self.plan_file, plan)

    def load_plan(self) -> dict[str, Any]:
        if not self.plan_file.exists():
            raise InputError(f"{self.path} holds no plan; make one with `contra-gwas plan`.")
        return self._read_json(self.plan_file)

    def finished(self, key: str) -> set[int]:
        return {int(file.stem) for file in (self.path / key).glob("[0-9]*.npz")}

    def save(self, key: str, task: int, result: Result) -> None:
        with staged_files() as stage:
            np.savez(stage(self.path / key / f"{task}.npz"), **result)  # type: ignore[arg-type]

    def load(self, key: str, task: int, prefix: str) -> Result:
        file = self.path / key / f"{task}.npz"
        try:
            with np.load(file) as arrays:
                return {name.removeprefix(prefix): arrays[name] for name in arrays if name.startswith(prefix)}
        except (zipfile.BadZipFile, EOFError, ValueError):
            raise InputError(f"{file} is damaged; delete it and run again.") from None

    @staticmethod
    def _read_json(file: Path) -> dict[str, Any]:
        try:
            return dict(json.loads(file.read_bytes()))
        except (ValueError, TypeError):
            raise InputError(f"{file} is damaged; delete {file.parent} and run again.") from None

    @staticmethod
    def _write_json(file: Path, content: dict[str, Any]) -> None:
        with staged_files() as stage:
            stage(file).write_text(json.dumps(content, indent=1) + "\n")
