"""Whole commands, timed with their start-up and peak memory."""

import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

PROGRAM = Path(sys.executable).with_name("contra-gwas")


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_mb: int
    log: str

    def stages(self) -> dict[str, float]:
        return {
            name: float(value)
            for name, value in re.findall(r"^([\w -]+): ([\d.]+) s$", self.log, re.MULTILINE)
        }


def timed(*command: object, **environment: str) -> Timing:
    started = time.perf_counter()
    process = subprocess.Popen(
        list(map(str, command)),
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    log = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed:\n{log}")
    return Timing(time.perf_counter() - started, usage.ru_maxrss // 1024, log)


def median_of(measure: Callable[[], Timing]) -> Timing:
    return sorted((measure() for _ in range(3)), key=lambda timing: timing.seconds)[1]


def ours(folder: Path, *arguments: object, threads: int = 2, **environment: str) -> Timing:
    """With no run directory left to resume from."""
    shutil.rmtree(folder / "ours.work", ignore_errors=True)
    return timed(PROGRAM, *arguments, "--threads", threads, "--out", folder / "ours", **environment)


def row(*cells: object) -> None:
    print(
        "|",
        " | ".join(f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells),
        "|",
        flush=True,
    )


def heading(*names: str) -> None:
    print()
    row(*names)
    print("|---" * len(names) + "|")
