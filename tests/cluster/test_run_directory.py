import json
import re
import shutil

import pytest
from studies import Files, refusal, succeed, table_bytes

from contra_cli import resources
from contra_cli.genotypes import fileset


def stages_run(log):
    return set(re.findall(r"^([\w -]+): [\d.]+ s$", log, re.MULTILINE)) - {"Tables and report"}


def test_only_what_a_change_touches_runs_again(small, tmp_path):
    def rerun(*options):
        return stages_run(
            succeed("run", "--bfile", small, "--splits", 2, *options, "--out", tmp_path / "o").stderr
        )

    everything = rerun()
    assert rerun("--fdr", 0.2) == set()
    assert rerun("--joint-share", 0.5) == {"Evidence"}
    changed = rerun("--method", "ll-hrt", "--joint-share", 0.75)
    assert changed == {"Randomization tests", "Joint model", "Evidence"}
    shared = everything - rerun("--pheno", f"{small}.pheno", "--pheno-name", "T2")
    assert {"Variant QC", "LD pruning", "Principal components", "Kinship", "LD blocks"} < shared
    assert not {"Scan", "Sparse models", "Randomization tests"} & shared
    assert everything - rerun("--maf", 0.05) == {"Sample QC", "Sex and ploidy", "Variant QC"}


@pytest.mark.parametrize("hashed_bytes", [0, 2**24])
def test_edited_genotypes_are_never_mistaken_for_the_old_ones(small, tmp_path, monkeypatch, hashed_bytes):
    monkeypatch.setattr(fileset, "_HASHED_BYTES", hashed_bytes)
    files, options = Files(small), ["--bfile", tmp_path / "s", "--splits", 2]
    files.write(tmp_path / "s")
    succeed("plan", *options, "--out", tmp_path / "o")
    succeed("run", *options, "--out", tmp_path / "o")
    shutil.copy2(tmp_path / "s.bed", tmp_path / "old.bed")
    files.dosages[100] = files.dosages[100, ::-1]
    files.write(tmp_path / "s")
    shutil.copystat(tmp_path / "old.bed", tmp_path / "s.bed")
    before = table_bytes(tmp_path / "o")
    assert "have changed since" in refusal("finish", tmp_path / "o.work")
    for out in "op":
        succeed("run", *options, "--out", tmp_path / out)
    assert before != table_bytes(tmp_path / "o") == table_bytes(tmp_path / "p")


def test_other_folders_and_formats_are_left_alone(small, tmp_path):
    (tmp_path / "o.work").mkdir()
    (tmp_path / "o.work" / "notes").write_text("mine")
    assert "is no run directory" in refusal("run", "--bfile", small, "--out", tmp_path / "o")
    (tmp_path / "o.work" / "format.json").write_text(json.dumps({"format": 4}))
    assert "has format 4" in refusal("run", "--bfile", small, "--out", tmp_path / "o")
    assert (tmp_path / "o.work" / "notes").read_text() == "mine"


@pytest.mark.parametrize(
    ("own", "files"),
    [
        (
            "0::/job/step",
            {"job/cpu.max": "50000 100000", "job/memory.max": str(900 << 20), "job/step/memory.max": "max"},
        ),
        (
            "3:cpu,cpuacct:/job\n2:memory:/job",
            {"cpu/job/cpu.cfs_quota_us": "100000", "cpu/job/cpu.cfs_period_us": "100000"}
            | {"memory/job/memory.limit_in_bytes": str(900 << 20)},
        ),
    ],
)
def test_limits_come_from_the_cgroup(tmp_path, monkeypatch, own, files):
    for name, content in {**files, "own": own}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content + "\n")
    monkeypatch.setattr(resources, "CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(resources, "OWN_CGROUPS", tmp_path / "own")
    assert (resources.usable_cores(), resources.usable_memory_mb()) == (1, 900)


def test_limits_come_from_slurm_and_are_checked_first(small, tmp_path, monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    monkeypatch.setenv("SLURM_MEM_PER_CPU", "100")
    assert resources.usable_cores() == 1
    assert re.search(
        r"needs \d+ MB and may use 100 MB", refusal("run", "--bfile", small, "--out", tmp_path / "o")
    )
    assert not list(tmp_path.iterdir())
