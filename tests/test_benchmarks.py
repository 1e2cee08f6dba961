import runpy

import numpy as np
import pandas as pd
import pytest
from studies import ROOT, Files, centred, read_tsv

from contra_cli.simulation.traits import TraitDesign


def test_only_the_reference_blas_is_slow(tmp_path):
    slow_libraries = runpy.run_path(ROOT / "benchmarks" / "blas.py")["slow_libraries"]
    for folder, is_slow in (("blas", True), ("openblas-pthread", False)):
        (tmp_path / folder).mkdir()
        (library := tmp_path / folder / "libblas.so.3.11.0").touch()
        (link := tmp_path / "libblas.so.3").symlink_to(library)
        assert (
            slow_libraries(f"  7:\tcalling init: /lib/libm.so.6\n  7:\tcalling init: {link}\n")
            == [library] * is_slow
        )
        link.unlink()


@pytest.fixture
def benchmark(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return lambda name: runpy.run_path(ROOT / "benchmarks" / f"{name}.py")


def test_half_sibs_are_related_and_share_their_traits(benchmark, tmp_path):
    request = benchmark("cohorts")["Request"](tmp_path / "s", TraitDesign(1, 1), 1, None)
    prefix = benchmark("hard_cohorts")["half_sibs"](request)
    x = centred(Files(prefix).dosages)
    x = x[x.std(axis=1) > 0.3]
    x /= x.std(axis=1, keepdims=True)
    assert (x[:, ::8] * x[:, 1::8]).mean() == pytest.approx(0.25, abs=0.02)
    assert (x[:, 8::8] * x[:, 7:-1:8]).mean() == pytest.approx(0, abs=0.02)
    y = read_tsv(f"{prefix}.pheno")["NULL1"].to_numpy().reshape(-1, 8)
    assert np.corrcoef(y[:, :4].ravel(), y[:, 4:].ravel())[0, 1] == pytest.approx(1 / 3, abs=0.1)


def test_a_hit_of_either_mixed_model_counts_unless_a_locus_holds_it(benchmark):
    snps = pd.DataFrame(
        [("1", 10, 1e-9, 1), ("1", 30, 1, 1e-9), ("2", 10, 1e-9, np.nan), ("2", 30, 1e-7, 1e-7)],
        columns=["#CHROM", "POS", "GEMMA", "GEMMA_ALIKE"],
    )
    loci = pd.DataFrame({"#CHROM": ["1"], "START": 10, "END": 20})
    count, outside = benchmark("real_data")["hits_outside"](snps, loci)
    assert count == 3 and outside.index.tolist() == [1, 2]
