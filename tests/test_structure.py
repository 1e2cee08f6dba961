"""What holds the package's layout and types, beside import-linter."""

import subprocess
import sys
from collections import Counter

import pytest
from studies import ROOT

from contra_cli.pipeline.stages import EVIDENCE, STAGES, stages_for

MISTAKES = """
import numpy as np
from contra_cli.genotypes.ld import sketch_r2
from contra_cli.gwas.cohort.sample_qc import keep_samples
from contra_cli.pipeline import stages
from contra_cli.pipeline.graph import step
stages.passed.meens
sketch_r2(np.zeros(3), 0, np.zeros(3), np.zeros(3))
step(keep_samples, stages.candidates, stages.tallies, stages.wanted, stages.mind)
step(keep_samples, stages.candidates, stages.missing, stages.wanted, stages.mind)
"""


def test_no_two_files_share_a_name():
    names = Counter(path.name for path in (ROOT / "contra_cli").rglob("[!_]*.py"))
    assert [name for name, count in names.items() if count > 1] == []


def test_the_table_holds_every_stage_after_those_that_it_needs():
    assert set(EVIDENCE.stages()) == set(STAGES)
    assert all(stages_for(stage)[-1] is stage for stage in STAGES)


def test_mypy_rejects_a_misspelt_field_a_wrong_kernel_call_and_wrong_wiring():
    pytest.importorskip("mypy")
    printed = subprocess.run(
        [
            sys.executable,
            "-m",
            "mypy",
            "--config-file=",
            "--ignore-missing-imports",
            "--follow-imports=silent",
            "-c",
            MISTAKES,
        ],
        cwd=ROOT,
        capture_output=True,
        text=True,
    )
    assert [line.split(":")[1] for line in printed.stdout.splitlines() if ": error:" in line] == [
        "7",
        "8",
        "9",
    ]
