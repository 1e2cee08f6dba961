from pathlib import Path

import pytest
from studies import succeed, table_bytes

from contra_cli.simulation.cohort import CohortDesign, simulate_cohort
from contra_cli.simulation.traits import TraitDesign


@pytest.fixture
def tiny(tmp_path, monkeypatch):
    """The options of a run with one task a stage, to `o` in the test's own working folder."""
    monkeypatch.chdir(tmp_path)
    return [
        "--bfile",
        str(Path(__file__).with_name("format_1") / "s"),
        "--splits",
        "2",
        "--pcs",
        "2",
        "--out",
        "o",
    ]


@pytest.fixture(scope="session")
def wide(tmp_path_factory):
    """The options of a run in which most stages have several tasks."""
    prefix = tmp_path_factory.mktemp("wide") / "a study"
    cohort = CohortDesign(samples=700, snps=17_000, chromosomes=3, relatives=0.3, spacing=1500)
    simulate_cohort(prefix, cohort, TraitDesign(causal=4, effect=(0.7, 0.9)))
    return ["--bfile", str(prefix), "--pheno", f"{prefix}.pheno", "--splits", "10", "--pcs", "2"]


@pytest.fixture(scope="session")
def wide_tables(wide, tmp_path_factory):
    out = tmp_path_factory.mktemp("wide_run") / "o"
    succeed("run", *wide, "--out", out)
    tables = table_bytes(out)
    assert len(tables) == 5
    return tables
