"""Many traits, which go through their stages a batch at a time."""

import json
import multiprocessing
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from studies import PROGRAM, Files, succeed, table_bytes

from contra_cli import run_gwas
from contra_cli.execution import batches, memory


@pytest.fixture(scope="module")
def many(small, tmp_path_factory):
    """The options of a run of 13 traits: binary, quantitative, and with their own missing values."""
    files, rng = Files(small), np.random.default_rng(0)
    signals = np.nan_to_num(files.dosages[rng.integers(2400, size=13)]) + rng.normal(size=(13, 1501))
    signals[::3] = 1 + (signals[::3] > 1)
    signals[9:][rng.random((4, 1501)) < 0.1] = np.nan
    columns = {f"T{k}": values for k, values in enumerate(signals)}
    path = files.write_columns(tmp_path_factory.mktemp("many") / "y", **columns)
    return ["--bfile", small, "--pheno", path, "--splits", 3]


def stored_stages(out):
    return {folder.name.split("-")[0] for folder in Path(f"{out}.work").glob("*-*")}


def test_batches_and_processes_change_no_byte_and_store_only_evidence(many, tmp_path, monkeypatch):
    for threads in (1, 2):
        succeed("run", *many, "--threads", threads, "--out", tmp_path / f"t{threads}")
    monkeypatch.setattr(batches, "_MOST_GENOTYPES", 0)
    succeed("run", *many, "--out", tmp_path / "stages")
    assert table_bytes(tmp_path / "t1") == table_bytes(tmp_path / "t2") == table_bytes(tmp_path / "stages")
    assert "scan" in stored_stages(tmp_path / "stages") - stored_stages(tmp_path / "t2")
    notes = [
        json.loads((tmp_path / f"{name}.summary.json").read_text())["notes"] for name in ("t2", "stages")
    ]
    assert sorted(notes[0]) == sorted(notes[1])
    assert "no stage runs" in succeed("run", *many, "--out", tmp_path / "t2").stderr


def test_batches_give_way_to_stages_where_their_results_would_not_fit(many, tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "_KEPT_A_VARIANT", 10**5)
    succeed("run", *many, "--memory", 2000, "--out", tmp_path / "o")
    assert "scan" in stored_stages(tmp_path / "o")


def test_run_gwas_gives_the_same_in_processes_and_inside_a_pool(small, many):
    options = {"pheno": many[3], "splits": 3, "threads": 2}
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        inside = pool.apply_async(run_gwas, (small,), options)
        outside = run_gwas(small, **options)
        assert all(own.loci.equals(outside[name].loci) for name, own in inside.get(300).items())


@pytest.mark.parametrize("victim", ["run", "worker"])
def test_a_killed_process_leaves_no_other_behind(many, tmp_path, victim):
    command = [PROGRAM, "run", *map(str, many), "--threads", "2", "--quiet", "--out", tmp_path / "o"]
    run, workers = subprocess.Popen(command, stderr=subprocess.PIPE, text=True), []
    while len(workers) < 2:
        assert run.poll() is None
        time.sleep(0.05)
        workers = [
            own for own in psutil.Process(run.pid).children() if "LokyProcess" in " ".join(own.cmdline())
        ]
    (run if victim == "run" else workers[0]).send_signal(signal.SIGKILL)
    message = run.communicate(timeout=120)[1]  # It waits for every process that shares the pipe.
    assert run.returncode != 0 and not list(tmp_path.glob("o.*.tsv"))
    assert victim == "run" or message.startswith("Error: Out of memory")
