"""Small filesets, and ways to run the product and PLINK on them."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from contra_cli.cli.main import main
from contra_cli.commands.run import run_analysis
from contra_cli.config import Settings
from contra_cli.execution.threads import thread_pool
from contra_cli.genotypes import calls
from contra_cli.genotypes.view import chunk_of
from contra_cli.genotypes.writing import write_bed
from contra_cli.gwas.glm import Family
from contra_cli.gwas.testing.variant_model import VariantModel
from contra_cli.inference.protocols import Splits
from contra_cli.pipeline.loading import load_analysis
from contra_cli.pipeline.store import MemoryStore
from contra_cli.pipeline.study import Study

ROOT = Path(__file__).parent.parent
EXAMPLE = ROOT / "example_data" / "celiac"
PROGRAM = str(Path(sys.executable).with_name("contra-gwas"))
BIM_COLUMNS = ["CHROM", "ID", "CM", "POS", "ALT", "REF"]
needs_plink = pytest.mark.skipif(not shutil.which("plink2"), reason="needs plink2")


def invoke(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def succeed(*arguments):
    result = invoke(*arguments)
    assert result.exit_code == 0, result.stderr
    return result


def refusal(*arguments):
    """The one line that a refused command prints."""
    result = invoke(*arguments, "--quiet")
    assert result.exit_code != 0
    (line,) = result.stderr.splitlines()
    return line


def plink(*arguments):
    subprocess.run(
        ["plink2", "--memory", "1000", "--threads", "1", *map(str, arguments)],
        check=True,
        capture_output=True,
    )


def read_tsv(path):
    return pd.read_csv(path, sep="\t", dtype={"#CHROM": str, "CHROM": str})


def codes_of(dosages):
    return np.array([calls.ZERO, calls.ONE, calls.TWO, calls.MISSING], np.uint8)[
        np.nan_to_num(dosages, nan=3).astype(int)
    ]


def chunk_from(dosages):
    return chunk_of(codes_of(dosages))


def random_dosages(rng, variants, samples, missing=0.05):
    dosages = rng.binomial(2, rng.uniform(0.05, 0.6, (variants, 1)), (variants, samples)).astype(float)
    return np.where(rng.random(dosages.shape) < missing, np.nan, dosages)


def centred(dosages):
    return np.nan_to_num(dosages - np.nanmean(dosages, axis=1, keepdims=True))


class Files:
    """A fileset as ALT dosages and two tables, to change and write again."""

    def __init__(self, prefix):
        self.bim = pd.read_csv(f"{prefix}.bim", sep="\t", names=BIM_COLUMNS, dtype={"CHROM": str})
        self.fam = pd.read_csv(f"{prefix}.fam", sep="\t", names=["FID", "IID", "PAT", "MAT", "SEX", "Y"])
        rows = np.fromfile(f"{prefix}.bed", np.uint8, offset=3).reshape(len(self.bim), -1)
        codes = (rows[:, :, None] >> np.array([0, 2, 4, 6], np.uint8) & 3).reshape(len(rows), -1)
        self.dosages = np.array([2, np.nan, 1, 0])[codes[:, : len(self.fam)]]

    def take(self, variants=slice(None), samples=slice(None)):
        self.bim, self.fam = self.bim.iloc[variants].copy(), self.fam.iloc[samples].copy()
        self.dosages = self.dosages[variants][:, samples]
        return self

    def write(self, prefix):
        write_bed(Path(f"{prefix}.bed"), [chunk_from(self.dosages)])
        for suffix, table in (("bim", self.bim), ("fam", self.fam)):
            table.to_csv(f"{prefix}.{suffix}", sep="\t", header=False, index=False)
        return prefix

    def write_columns(self, path, **columns):
        self.fam[["FID", "IID"]].assign(**columns).to_csv(path, sep="\t", index=False, na_rep="NA")
        return path


def finished_study(prefix, **options):
    study = Study(load_analysis(Settings(bfile=str(prefix), **options)), MemoryStore())
    with thread_pool(study):
        run_analysis(study)
    return study


def table_bytes(prefix):
    return {
        path.name.removeprefix(prefix.name): path.read_bytes()
        for path in prefix.parent.glob(f"{prefix.name}.*.tsv")
    }


def variant_model(binary, y, held, rest, mean, effects, penalty=1e9):
    """One variant's model in the one split that tests the `held` samples."""
    test, rest = np.flatnonzero(held).astype(np.uint32), rest.astype(np.float32)
    splits = Splits(np.arange(len(y), dtype=np.uint32), ~held[None], test, np.array([0, len(test)]))
    return VariantModel(
        Family(binary),
        y,
        splits,
        rest[None],
        rest[test],
        effects[None],
        mean,
        np.array([penalty]),
        np.ones(1),
    )
