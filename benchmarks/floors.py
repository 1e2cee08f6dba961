"""What each stage of `run` would take if it only read its genotypes, or only multiplied them in BLAS."""

import re
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits
from timing import Timing, heading, row

from contra_cli.config import SPLITS
from contra_cli.genotypes.king import MOST_MARKERS
from contra_cli.genotypes.ld import SKETCH_SAMPLES

THREADS = 2
_LEAST_PCA_PASSES, _PCA_WIDTH, _BLOCK_REACH, _KINSHIP_SCREEN, _NEIGHBOURS = 4, 16, 128, 2048, 64


def _rate(work: Callable[[int], float]) -> float:
    """The best of three, with every thread at work."""
    rates = []
    with threadpool_limits(1), ThreadPoolExecutor(THREADS) as pool:
        for _ in range(3):
            started = time.perf_counter()
            rates.append(sum(pool.map(work, range(THREADS))) / (time.perf_counter() - started))
    return max(rates)


def read_rate(bed: Path) -> float:
    def read_share(thread: int) -> float:
        buffer, share = bytearray(2**20), bed.stat().st_size // THREADS
        with bed.open("rb", buffering=0) as file:
            file.seek(thread * share)
            return sum(file.readinto(buffer) for _ in range(share // len(buffer)))

    return _rate(read_share)


def flop_rate() -> float:
    matrix = np.ones((3000, 3000), np.float32)
    return _rate(lambda _: 2 * len(matrix) * (matrix @ matrix.copy()).size)


def work_of_stages(log: str, work_dir: Path) -> dict[str, tuple[float, float]]:
    """Each stage's variants read, and the multiplications of its main product as a dense one."""

    def count(pattern: str) -> int:
        return int(re.search(pattern, log)[1].replace(",", ""))

    n, read = count(r"Read ([\d,]+) samples"), count(r"and ([\d,]+) variants")
    passed, pruned = count(r"([\d,]+) variants pass"), count(r"pruning keeps ([\d,]+)")
    tested = sum(
        len(np.unique(np.load(file)["value.tests.variant"])) for file in work_dir.glob("tests-*/*.npz")
    )
    columns, pca_rows = count(r"adjusted for: (\d+)") + 1, _LEAST_PCA_PASSES * pruned
    return {
        "Sample QC": (read, 0),
        "Variant QC": (read, 0),
        "LD pruning": (passed, 0),
        "Principal components": (pca_rows, 2 * pca_rows * n * _PCA_WIDTH),
        "LD blocks": (passed, passed * _BLOCK_REACH * SKETCH_SAMPLES),
        "Covariate projections": (passed, passed * n * columns),
        "Kinship markers": (MOST_MARKERS, 0),
        "Kinship": (0, n * n / 2 * _KINSHIP_SCREEN),
        "Training scores": (passed, passed * n * SPLITS),
        "Scores after the strongest": (passed, passed * n * SPLITS),
        "Scan": (passed, passed * n * (columns + 3)),
        "Randomization tests": (passed, tested * n * (_NEIGHBOURS + 1) ** 2 / 2),
    }


def print_stages(run: Timing, one_thread: Timing, cohort: Path, work_dir: Path) -> None:
    bed, work = Path(f"{cohort}.bed"), work_of_stages(run.log, work_dir)
    bytes_a_second, flops = read_rate(bed), flop_rate()
    row_seconds = bed.stat().st_size / work["Sample QC"][0] / bytes_a_second
    print(
        f"\nReading: {bytes_a_second / 1e9:.1f} GB/s. Single-precision products: {flops / 1e9:.0f} GFLOP/s."
    )
    heading("Stage", "1 thread", "2 threads", "Reading", "BLAS")
    for name, seconds in run.stages().items():
        rows, products = work.get(name, (0, 0))
        cells = one_thread.stages()[name], seconds, rows * row_seconds, 2 * products / flops
        row(name, *(f"{cell:.2f}" if cell else "" for cell in cells))
    row(
        "Start-up and exit",
        *(f"{own.seconds - sum(own.stages().values()):.2f}" for own in (one_thread, run)),
        "",
        "",
    )
