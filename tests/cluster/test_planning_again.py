"""Results are those of the latest plan, whatever was planned, queued or written before."""

import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml
from studies import PROGRAM, ROOT, invoke, refusal, succeed

from contra_cli.commands import array_jobs

WORK = Path("o.work")
PATH = f"{Path(PROGRAM).parent}{os.pathsep}{os.environ['PATH']}"


def plan(*options):
    return dict(word.split("=", 1) for word in shlex.split(succeed("plan", *options, "--shell").stdout))


def written_fdr():
    return yaml.safe_load(Path("o.config.yaml").read_text())["fdr"]


def snapshot():
    return {path: (path.stat().st_mtime_ns, path.stat().st_mode) for path in WORK.rglob("*")}


@pytest.fixture
def stored(tiny):
    """Every task's result is stored, and nothing is planned."""
    succeed("run", *tiny)
    return tiny


def test_an_unfinished_plan_is_replaced_only_on_request(stored):
    first = plan(*stored, "--fdr", 0.01)["plan"]
    assert plan(*stored, "--fdr", 0.01, "--work-dir", WORK)["plan"] == first
    assert "unfinished plan with other settings (fdr)" in refusal("plan", *stored, "--fdr", 0.5)
    succeed("task", WORK, "samples", 0, "--plan", first)

    assert "replaces the one in" in succeed("plan", *stored, "--fdr", 0.5, "--replace").stderr
    assert f"is for plan {first}" in refusal("task", WORK, "samples", 0, "--plan", first)
    assert f"is for plan {first}" in refusal("finish", WORK, "--plan", first)
    assert written_fdr() == 0.05
    succeed("finish", WORK)
    assert written_fdr() == 0.5

    assert "replaces the one in" in succeed("plan", *stored, "--fdr", 0.2).stderr
    plan(*stored, "--fdr", 0.5, "--replace")  # It was finished once, but now has new jobs.
    assert "unfinished plan" in refusal("plan", *stored, "--fdr", 0.2)


def test_a_finish_that_is_overtaken_writes_nothing(stored, monkeypatch):
    write_results = array_jobs.write_results

    def overtaken(*arguments, **keywords):
        subprocess.check_call([PROGRAM, "plan", *stored, "--fdr", "0.5", "--replace"])
        return write_results(*arguments, **keywords)

    plan(*stored, "--fdr", 0.01)
    monkeypatch.setattr(array_jobs, "write_results", overtaken)
    assert "now holds plan" in invoke("finish", WORK).stderr.splitlines()[-1]
    assert written_fdr() == 0.05


def test_changed_inputs_can_be_planned_again(tiny):
    people = Path(f"{tiny[1]}.fam").read_text().splitlines()
    for count in (1, 2):
        Path("remove").write_text("".join(" ".join(row.split()[:2]) + "\n" for row in people[:count]))
        said = succeed("plan", *tiny, "--remove", "remove").stderr
        assert ("replaces the one in" in said) == (count == 2)
        succeed("task", WORK, "samples", 0)


def test_a_damaged_plan_can_be_replaced(stored):
    (WORK / "plan.json").write_text("{")
    plan(*stored, "--replace")
    succeed("finish", WORK)


def test_results_are_current_until_a_file_changes(tiny):
    for suffix in ("bed", "bim", "fam"):
        shutil.copy(f"{tiny[1]}.{suffix}", ".")
    options = ["--bfile", "s", *tiny[2:]]
    assert plan(*options, "--dry-run")["current"] == "no" and not WORK.exists()
    succeed("run", *options)
    plan(*options)
    for change in (
        Path("o.loci.tsv").unlink,
        Path("o.report.html").unlink,
        lambda: succeed("run", *options, "--fdr", 0.5),
        lambda: Path("s.bim").write_text(Path("s.bim").read_text().replace("snp", "rs")),
    ):
        succeed("finish", WORK)
        assert plan(*options)["current"] == "yes"
        change()
        assert plan(*options, "--dry-run")["current"] == "no"


def write_config(options, **more):
    settings = {key[2:]: value for key, value in zip(options[::2], options[1::2], strict=True)}
    Path("run.yaml").write_text(yaml.safe_dump(settings | more))


@pytest.mark.skipif(not shutil.which("snakemake", path=PATH), reason="needs snakemake")
def test_the_workflow_follows_its_settings_there_and_back(stored):
    def snakemake(fdr, *flags):
        write_config(stored, fdr=fdr)
        command = ["snakemake", "--snakefile", ROOT / "cluster" / "Snakefile", "--cores", "1", *flags]
        subprocess.check_call(
            [*command, "--config", "settings=run.yaml", "out=o"], env=os.environ | {"PATH": PATH}
        )

    for fdr in (0.01, 0.5, 0.01):
        snakemake(fdr)
        assert written_fdr() == fdr
    before = snapshot()
    snakemake(0.5, "--dry-run")
    snakemake(0.01)
    assert snapshot() == before

    Path("o.loci.tsv").unlink()
    shutil.rmtree(next(WORK.glob("scan-*")))
    plan(*stored, "--fdr", 0.3)
    snakemake(0.01)
    assert written_fdr() == 0.01 and Path("o.loci.tsv").exists()


def test_slurm_jobs_name_their_plan_and_the_configs_directory(tiny):
    sbatch = Path("sbatch").absolute()
    sbatch.write_text('#!/bin/sh\necho "$*" >>"$0.calls"\necho 1\n')
    sbatch.chmod(0o755)
    directory = Path("it's $(here)").absolute()
    write_config(tiny, **{"work-dir": directory.name})
    command = [ROOT / "cluster" / "slurm.sh", "--config", "run.yaml"]
    environment = os.environ | {"PATH": f"{sbatch.parent}{os.pathsep}{PATH}"}
    subprocess.check_call([*command, "--dry-run"], env=environment)
    assert not Path("sbatch.calls").exists()
    subprocess.check_call(command, env=environment)

    calls, planned = Path("sbatch.calls").read_text().splitlines(), plan("--config", "run.yaml")
    assert len(calls) == len(planned["stages"].splitlines()) + 1
    assert all(f"--plan {planned['plan']} " in call and f"{directory}/logs" in call for call in calls)
    assert calls[-1].endswith(f" {directory}") and not WORK.exists()
    assert json.loads((directory / "plan.json").read_text())["settings"]["out"] == str(Path("o").absolute())
