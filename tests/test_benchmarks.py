import runpy

from studies import ROOT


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
