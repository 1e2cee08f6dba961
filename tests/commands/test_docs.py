"""The docs' commands run, and the reference names every option and column."""

import os
import re
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pytest
from studies import EXAMPLE, PROGRAM, ROOT, read_tsv

from contra_cli.config import Settings, flag_of
from contra_cli.simulation.truth import score_selections
from contra_cli.status import Shortfall, Status


def code_blocks(page, language):
    return "\n".join(re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL))


@pytest.fixture
def checkout(tmp_path):
    (tmp_path / "example_data").symlink_to(EXAMPLE.parent)
    return {"cwd": tmp_path, "env": os.environ | {"PATH": f"{Path(PROGRAM).parent}:{os.environ['PATH']}"}}


@pytest.mark.parametrize("page", ["README.md", "docs/tutorial.md"])
def test_commands_run_and_find_the_examples_loci(checkout, page):
    example = re.search(r"contra-gwas run .*", (ROOT / "Makefile").read_text())[0]
    script = re.sub(r"^(make (?!example)|pip |source ).*", "", code_blocks(page, "sh"), flags=re.MULTILINE)
    subprocess.check_call(
        ["bash", "-eo", "pipefail", "-c", script.replace("make example", example)], **checkout
    )
    loci = read_tsv(checkout["cwd"] / "results" / "celiac.loci.tsv").query("Q <= 0.1")
    score = score_selections(read_tsv(f"{EXAMPLE}.truth.tsv"), loci)
    assert score["found"] >= 5 and score["fdp"] <= 0.2


def test_python_example_runs(checkout):
    printed = subprocess.check_output(
        [sys.executable, "-c", code_blocks("docs/reference.md", "python")], **checkout
    )
    assert b"snp" in printed


def test_reference_is_complete(reference):
    page = (ROOT / "docs" / "reference.md").read_text()
    columns = [name for kind in ("snps", "loci", "signals") for name in read_tsv(f"{reference}.{kind}.tsv")]
    names = [*map(flag_of, fields(Settings)), *columns, *(status.name for status in Status)]
    assert [name for name in names if f"`{name}`" not in page] == []
    reasons = (ROOT / "docs" / "results.md").read_text()
    assert [reason for reason in Shortfall if reason and f"`{reason.name}`" not in reasons] == []


def test_example_data_regenerate(tmp_path):
    subprocess.check_call([sys.executable, EXAMPLE.parent / "regenerate.py", tmp_path])
    kept = {path.name: path.read_bytes() for path in EXAMPLE.parent.glob("celiac.*")}
    assert [name for name, content in kept.items() if (tmp_path / name).read_bytes() != content] == []
    assert len(kept) == 7 and sum(map(len, kept.values())) < 5_000_000


def test_the_code_that_the_method_names_exists():
    sources = {path.name: path for path in (ROOT / "contra_cli").rglob("*.py")}
    for line in re.findall(
        r"^Code: (.*?)\n\n", (ROOT / "docs" / "method.md").read_text(), re.MULTILINE | re.DOTALL
    ):
        names = re.findall("`(.*?)`", line)
        files = [name for name in names if name.endswith(".py")]
        assert all(str(sources[Path(name).name]).endswith(name) for name in files)
        text = "".join(sources[Path(name).name].read_text() for name in files)
        assert all(
            re.search(rf"(def|class) {name.split('.')[-1]}\b", text) for name in set(names) - set(files)
        )
