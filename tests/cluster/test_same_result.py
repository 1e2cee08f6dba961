"""However the tasks are run, the tables are those of one process."""

import os
import random
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from studies import PROGRAM, ROOT, Files, refusal, succeed, table_bytes
from twin import simulated

from contra_cli.gwas.cohort import candidates
from contra_cli.pipeline import study as study_module

ON_PATH = os.environ | {"PATH": f"{Path(PROGRAM).parent}{os.pathsep}{os.environ['PATH']}"}


def planned(options, out):
    lines = succeed("plan", *options, "--out", out).stdout.splitlines()
    return [(stage, int(count)) for stage, count in map(str.split, lines)]


def stored_tasks(out):
    return len(list(Path(f"{out}.work").glob("[!.]*/[0-9]*.npz")))


def wait_until(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.002)


def test_files_split_by_chromosome_and_in_other_sample_orders(wide, wide_tables, tmp_path):
    prefixes = []
    for chromosome in "132":
        files = Files(wide[1])
        files.take(
            (files.bim["CHROM"] == chromosome).to_numpy(), slice(None, None, -1 if chromosome == "2" else 1)
        )
        prefixes.append(files.write(tmp_path / f"chr{chromosome}"))
    (tmp_path / "list").write_text("\n".join(map(str, prefixes)))
    succeed("run", "--bfile-list", tmp_path / "list", *wide[2:], "--out", tmp_path / "o")
    assert table_bytes(tmp_path / "o") == wide_tables


def test_array_tasks_in_shuffled_order(wide, wide_tables, tmp_path):
    stages, directory = planned(wide, tmp_path / "o"), tmp_path / "o.work"
    assert "Tasks are missing: samples 0-2" in refusal("task", directory, "variants", 0)
    assert "they run from 0 to 2" in refusal("task", directory, "samples", 3)
    for stage, count in stages:
        for task in random.Random(0).sample(range(count), count):
            if (stage, task) != ("evidence", 1):
                succeed("task", directory, stage, task)
    assert "Tasks are missing: evidence 1." in refusal("finish", directory)
    assert not table_bytes(tmp_path / "o")
    with ThreadPoolExecutor() as pool:  # Two jobs on one task do no harm.
        list(pool.map(subprocess.check_call, [[PROGRAM, "task", directory, "evidence", "1"]] * 2))
    succeed("finish", directory)
    assert table_bytes(tmp_path / "o") == wide_tables


def test_a_run_killed_at_twenty_random_moments_resumes(wide, wide_tables, tmp_path):
    out, rng = tmp_path / "o", random.Random(0)
    total = sum(count for _, count in planned(wide, out))
    killed = 0
    for progress in sorted(rng.choices(range(1, total + 1), k=20)):
        with subprocess.Popen([PROGRAM, "run", *wide, "--out", out], stderr=subprocess.PIPE) as process:
            process.stderr.readline()
            wait_until(lambda progress=progress: stored_tasks(out) >= progress)
            time.sleep(rng.uniform(0, 0.05))
            process.kill()
        killed += process.returncode == -signal.SIGKILL
    assert killed == 20
    assert "tasks were not run here" in succeed("run", *wide, "--out", out).stderr
    assert table_bytes(out) == wide_tables


def test_dask_survives_a_worker_killed_in_mid_task(wide, wide_tables, tmp_path):
    distributed = pytest.importorskip("distributed")
    dask, book = [sys.executable, "-m", "dask"], ["--scheduler-file", tmp_path / "scheduler.json"]
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    processes = [subprocess.Popen([*dask, "scheduler", "--port", "0", *local, *book], cwd=tmp_path)]
    worker = [*dask, "worker", "--nthreads", "1", "--no-nanny", *local, *book]
    processes += [subprocess.Popen(worker, cwd=tmp_path) for _ in range(2)]
    try:
        with distributed.Client(scheduler_file=str(book[1]), timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
            command = [
                PROGRAM,
                "run",
                *wide,
                "--scheduler",
                client.scheduler.address,
                "--out",
                tmp_path / "o",
            ]
            processes.append(subprocess.Popen(command))
            wait_until(lambda: stored_tasks(tmp_path / "o") >= 3 and all(client.processing().values()))
            processes[1].kill()
            assert processes[-1].wait(300) == 0
            assert len(client.nthreads()) == 1
    finally:
        for process in processes:
            process.kill()
            process.wait()
    assert table_bytes(tmp_path / "o") == wide_tables


# Runs each submission at once, which is the order that its dependencies ask for.
FAKE_SBATCH = """#!/usr/bin/env bash
set -e
echo "$*" >>"$0.calls"
while [[ $1 != /dev/stdin ]]; do [[ $1 == --array ]] && last=${2#0-}; shift; done
shift
script=$(cat)
for task in $(seq 0 "$last"); do SLURM_ARRAY_TASK_ID=$task sh -c "$script" job "$@" >&2; done
wc -l <"$0.calls"
"""


def test_slurm_script_chains_an_array_for_each_stage(wide, wide_tables, tmp_path):
    sbatch = tmp_path / "sbatch"
    sbatch.write_text(FAKE_SBATCH)
    sbatch.chmod(0o755)
    environment = ON_PATH | {"PATH": f"{tmp_path}{os.pathsep}{ON_PATH['PATH']}", "JOBS": "1"}
    subprocess.check_call([ROOT / "cluster" / "slurm.sh", *wide, "--out", tmp_path / "o $x"], env=environment)
    assert table_bytes(tmp_path / "o $x") == wide_tables
    calls = (tmp_path / "sbatch.calls").read_text().splitlines()
    assert all(f"--dependency afterok:{job} " in call for job, call in enumerate(calls[1:], 1))


@pytest.mark.skipif(not shutil.which("snakemake", path=ON_PATH["PATH"]), reason="needs snakemake")
def test_snakemake_workflow(wide, wide_tables, tmp_path):
    (tmp_path / "run.yaml").write_text(
        "".join(f"{key[2:]}: {value}\n" for key, value in zip(wide[::2], wide[1::2], strict=True))
    )
    settings = ["settings=run.yaml", "out=o", "jobs=2", "cpus=1"]
    command = [
        "snakemake",
        "--snakefile",
        ROOT / "cluster" / "Snakefile",
        "--cores",
        "2",
        "--config",
        *settings,
    ]
    subprocess.check_call(command, cwd=tmp_path, env=ON_PATH)
    assert table_bytes(tmp_path / "o") == wide_tables


def test_traits_prepared_side_by_side_in_several_passes_change_no_byte(tmp_path, monkeypatch):
    """A pedigree, so that threads also share the finding of spectra."""
    monkeypatch.setattr(study_module, "_MOST_TRAITS_A_PASS", 2)
    monkeypatch.setattr(candidates, "chunk_rows", lambda _: 400)
    pedigree, rng = simulated.pedigree(seed=5), np.random.default_rng(0)
    pedigree.write(tmp_path / "s")
    traits = pedigree.trait + rng.normal(size=(5, len(pedigree.trait)))
    traits[:2][rng.random(traits[:2].shape) < 0.1] = np.nan
    pheno = Files(tmp_path / "s").write_columns(tmp_path / "y", **{f"T{k}": y for k, y in enumerate(traits)})
    for threads in (1, 4):
        options = ["--pheno", pheno, "--splits", 2, "--threads", threads]
        succeed("run", "--bfile", tmp_path / "s", *options, "--out", tmp_path / f"o{threads}")
    tables = table_bytes(tmp_path / "o1")
    assert len(tables) == 11 and tables == table_bytes(tmp_path / "o4")
    assert len(list(tmp_path.glob("o4.work/scan-*/1.npz"))) == 5
