import pytest
from hypothesis import settings
from studies import succeed, table_bytes

from contra_cli.simulation.cohort import CohortDesign, simulate_cohort
from contra_cli.simulation.traits import TraitDesign

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def small(tmp_path_factory):
    """The prefix of a simulated study with a few clear loci. Tests must not change its files."""
    prefix = tmp_path_factory.mktemp("small") / "study"
    cohort = CohortDesign(samples=1501, snps=2400, chromosomes=4, fst=0.05, missing=0.02)
    simulate_cohort(prefix, cohort, TraitDesign(traits=2, causal=5, effect=(0.5, 0.7)), seed=3)
    return prefix


@pytest.fixture(scope="session")
def reference(small):
    """The prefix of a default run on it."""
    succeed("run", "--bfile", small, "--out", small.with_name("reference"))
    return small.with_name("reference")


@pytest.fixture(scope="session")
def reference_tables(reference):
    tables = table_bytes(reference)
    assert set(tables) == {".snps.tsv", ".loci.tsv", ".signals.tsv"}
    return tables
