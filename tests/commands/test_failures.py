"""Refusals are one line, and no ending harms earlier results."""

import os
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from studies import PROGRAM, ROOT, Files, refusal, succeed, table_bytes


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--fdr", 5], "did you mean 0.05?"),
        (["--fdr", "nan"], "--fdr nan is not between"),
        (["--fdr", "low"], "'low' is not a valid float"),
        (["--fdrr", 0.1], "Did you mean"),
        (["--window", "wide"], "neither a length"),
        (["--step", 5], "--step must be 1"),
        (["--chr", 9], "matches no variant"),
        (["--maf", 0.5, "--geno", 0], "No variant passes QC"),
        (["--mind", 0], "--mind 0 leaves 0 samples"),
        (["--pheno", "absent.tsv"], "absent.tsv"),
        (["--memory", 10], "may use 10 MB"),
    ],
)
def test_bad_options_leave_nothing(small, tmp_path, options, message):
    assert message in refusal("run", "--bfile", small, *options, "--out", tmp_path / "o")
    assert not list(tmp_path.iterdir())


def test_bad_covariates_and_lists_are_named(small, tmp_path):
    files, noise = Files(small), np.random.default_rng(0).normal(size=(2, 1501))
    run = ["run", "--bfile", small, "--out", tmp_path / "o"]
    covariates = files.write_columns(tmp_path / "c", AGE=noise[0], TITRE=files.fam["Y"] + noise[1] / 100)
    assert "The covariate TITRE separates" in refusal(*run, "--covar", covariates)
    clinic = np.where(files.fam["Y"] == 2, np.where(noise[0] > 0, "b", "c"), "a")
    assert "CLINIC=level 2 with CLINIC=level 3 separates" in refusal(
        *run, "--covar", files.write_columns(tmp_path / "c", CLINIC=clinic)
    )
    pheno = files.write_columns(tmp_path / "y", Y=noise[0])
    assert "The covariate Y determines Y" in refusal(*run, "--pheno", pheno, "--covar", pheno)
    (tmp_path / "list").write_text("rs0")
    assert "rs0, which is the ID of 0 variants" in refusal(*run, "--condition-list", tmp_path / "list")


def test_prune_refuses_ambiguous_ids_and_pca_too_many_pcs(small, tmp_path):
    files = Files(small).take(slice(5))
    files.bim["ID"] = "."
    options = ["--bfile", files.write(tmp_path / "s"), "--out", tmp_path / "o"]
    assert "repeats the ID ." in refusal("prune", *options)
    assert "--pcs 10 is not between 1 and" in refusal("pca", *options)


def test_no_output_replaces_an_input(small, tmp_path):
    prefix = Files(small).write(tmp_path / "s")
    assert "would be overwritten" in refusal("prune", "--bfile", prefix, "--make-bed", "--out", prefix)
    assert "would be overwritten" in refusal("simulate", "--out", prefix)
    (tmp_path / "s.config.yaml").write_text("fdr: 0.1  # mine\n")
    assert "would be overwritten" in refusal(
        "run", "--bfile", prefix, "--config", f"{prefix}.config.yaml", "--out", prefix
    )


def test_the_command_line_wins_over_yaml(small, tmp_path):
    (tmp_path / "run.yaml").write_text(
        f"pfile: absent\nfdr: 5e-2\nsplits: 1\npcs: 3\nscreen: yes\nout: {tmp_path}/o\n"
    )
    succeed("run", "--config", tmp_path / "run.yaml", "--bfile", small, "--pcs", 2)
    assert {"fdr: 0.05", "splits: 1", "pcs: 2"} < set((tmp_path / "o.config.yaml").read_text().splitlines())
    (tmp_path / "run.yaml").write_text("splts: 1\n")
    assert "splits" in refusal("run", "--config", tmp_path / "run.yaml")


@pytest.fixture
def earlier(small, reference, tmp_path):
    """A rerun with other settings over earlier results, and a check that they are untouched."""
    for path in reference.parent.glob("reference.*.*"):
        shutil.copy(path, tmp_path)

    def contents():
        return {path.name: path.read_bytes() for path in tmp_path.iterdir() if path.is_file()}

    before = contents()
    yield [PROGRAM, "run", "--bfile", small, "--seed", "2", "--out", tmp_path / "reference"]
    assert contents() == before


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("after", [b"LD pruning", b"Randomization tests"])
def test_signals_end_cleanly(earlier, number, after):
    with subprocess.Popen(earlier, stderr=subprocess.PIPE) as process:
        next(line for line in process.stderr if line.startswith(after))
        process.send_signal(number)
        rest = process.stderr.read()
    assert process.returncode == -number and b"Traceback" not in rest and b"Stopped by" in rest


@pytest.mark.parametrize("largest_file", [1000, 150_000])
def test_a_full_disk_is_one_line(earlier, largest_file):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))

    result = subprocess.run([*earlier, "--quiet"], preexec_fn=limit, capture_output=True, text=True)
    assert result.returncode == 1 and len(result.stderr.splitlines()) == 1 and "too large" in result.stderr


def test_an_unwritable_out_is_found_before_any_work(small, tmp_path):
    (tmp_path / "file").touch()
    assert "is not a writable folder" in refusal("run", "--bfile", "absent", "--out", tmp_path / "file" / "o")
    assert "ends in a folder" in refusal("run", "--bfile", small, "--out", f"{tmp_path}/")


def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    return writer


def test_closed_pipes(small, reference_tables, tmp_path):
    options = ["--bfile", small, "--out", tmp_path / "o"]
    planning = subprocess.run(
        [PROGRAM, "plan", "--quiet", *options], stdout=closed_pipe(), stderr=subprocess.PIPE
    )
    assert (planning.returncode, planning.stderr) == (-signal.SIGPIPE, b"")
    assert subprocess.run([PROGRAM, "run", *options], stderr=closed_pipe()).returncode == 0
    assert table_bytes(tmp_path / "o") == reference_tables


def test_kernels_compile_where_no_cache_can_be_written(tmp_path):
    """A file in place of each cache folder stops even root, as a read-only install and home would."""
    package = Path(
        shutil.copytree(
            ROOT / "contra_cli", tmp_path / "contra_cli", ignore=shutil.ignore_patterns("__pycache__")
        )
    )
    for blocker in (package / "genotypes" / "twobit" / "__pycache__", tmp_path / "home"):
        blocker.touch()
    environment = {"HOME": str(tmp_path / "home"), "PYTHONPATH": str(tmp_path)}
    script = "from contra_cli.genotypes.twobit.packed import *"
    script += "; print(missing_bits(BIT), missing_bits.stats.cache_path)"
    assert (
        subprocess.check_output([sys.executable, "-c", script], env=environment, cwd=tmp_path) == b"1 None\n"
    )


def test_help_is_grouped_and_loads_no_numerical_library():
    script = "import sys, contra_cli.cli.main; print({'numpy', 'pandas', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script]) == b"set()\n"
    assert {"Input:", "Filters:", "Test:", "Output:"} < set(succeed("run", "--help").stdout.splitlines())


def test_shell_completion():
    words = {
        "_CONTRA_GWAS_COMPLETE": "bash_complete",
        "COMP_WORDS": "contra-gwas run --resol",
        "COMP_CWORD": "2",
    }
    assert subprocess.check_output([PROGRAM], env=os.environ | words) == b"plain,--resolution\n"
