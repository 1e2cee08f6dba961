"""Who can read a run directory, and what else may lie in it."""

import os
import shutil
import stat
from pathlib import Path

import pytest
from studies import invoke, refusal, succeed, table_bytes

WORK = Path("o.work")


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("command", ["run", "plan"])
def test_a_folder_made_beforehand_becomes_private(tiny, command):
    WORK.mkdir()
    WORK.chmod(0o2775)
    (WORK / ".DS_Store").touch()
    succeed(command, *tiny)
    assert mode(WORK) == 0o2700  # New files still count against the group's quota.


@pytest.mark.parametrize("command", [("task", WORK, "samples", 0), ("finish", WORK)])
def test_jobs_close_a_planned_directory(tiny, command):
    succeed("plan", *tiny)
    WORK.chmod(0o755)
    invoke(*command)
    assert mode(WORK) == 0o700


@pytest.mark.parametrize(("content", "before"), [("notes", 0o755), (".bashrc", 0o755), (".keep", 0o1777)])
def test_a_folder_with_another_use_keeps_its_permissions(tiny, content, before):
    WORK.mkdir()
    WORK.chmod(before)
    (WORK / content).touch()
    for command in (("run", *tiny), ("plan", *tiny), ("task", WORK, "samples", 0), ("finish", WORK)):
        assert "is no run directory" in refusal(*command)
    assert (mode(WORK), list(WORK.iterdir())) == (before, [WORK / content])


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a folder away")
def test_another_users_folder_is_refused(tiny):
    succeed("plan", *tiny)
    WORK.chmod(0o777)
    os.chown(WORK, 12345, -1)
    for command in (("run", *tiny), ("plan", *tiny), ("task", WORK, "samples", 0), ("finish", WORK)):
        assert "belongs to another user" in refusal(*command)
    assert mode(WORK) == 0o777 and not list(WORK.rglob("*.npz"))


def test_a_mount_without_owners_or_permissions_still_serves(tiny, monkeypatch):
    WORK.mkdir()
    WORK.chmod(0o777)
    monkeypatch.setattr(os, "geteuid", lambda: WORK.stat().st_uid + 1)
    monkeypatch.setattr(Path, "chmod", lambda *_: None)
    assert "cannot make o.work private" in succeed("plan", *tiny).stderr


def test_stray_files_are_no_results(tiny):
    succeed("plan", *tiny)
    succeed("run", *tiny)
    expected = table_bytes(Path.cwd() / "o")
    (result,) = WORK.glob("evidence-*/0.npz")
    for name in ("0 (1).npz", "00.npz", "007.npz", "0_0.npz", "99.npz", "0.npz.npz", "._0.npz", ".DS_Store"):
        shutil.copy(result, result.with_name(name))
        shutil.copy(result, WORK / name)
    result.with_name("1.npz").mkdir()
    result.unlink()
    result.mkdir()
    assert "Tasks are missing: evidence 0." in refusal("finish", WORK)
    assert f"{result} is a folder" in refusal("run", *tiny)
    result.rmdir()
    succeed("run", *tiny)
    assert result.is_file() and table_bytes(Path.cwd() / "o") == expected
