"""GEMMA's mixed model and PLINK 2's plain scan, on the samples and variants of one of our runs."""

import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from contra_cli.arrays import Array
from contra_cli.genotypes.calls import DOSAGE, MISSING
from contra_cli.genotypes.writing import write_bed
from contra_cli.observations import Trait
from contra_cli.outputs import plink_files
from contra_cli.pipeline import stages
from contra_cli.pipeline.encoding import fingerprint
from contra_cli.pipeline.study import Study

GENOME_WIDE = 5e-8
PLAIN_PCS = 10
# Chosen. A clump takes the variants below this P and above this r² with its lead, within reach of the
# long LD of inbred lines and pedigrees.
_CLUMP_P = 1e-4
_CLUMP_R2 = 0.1
_CLUMP_BASE_PAIRS = 10**7
_FEW_VARIANTS = 20  # GEMMA fits the null model only on the way to a scan.
_KEY_DECIMALS = 3  # Covariates that agree this far share a cached result.


def call(*command: object) -> None:
    finished = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if finished.returncode:
        sys.exit(f"{command} failed:\n{finished.stdout[-2000:]}{finished.stderr[-2000:]}")


class Scans:
    """Each gives P by variant ID. A result is kept in `cache`, under a digest of all that it read."""

    def __init__(self, study: Study, cache: Path) -> None:
        self._passed = study.get(stages.passed)
        self._kept = study.get(stages.kept).mask
        self._threads = study.inputs.settings.threads or 1
        self.variants = study.inputs.variants(self._passed.rows).reset_index(drop=True)
        self._folder = cache / fingerprint(self._kept, self._passed.rows, self._passed.counts)
        self._prefix = self._folder / "panel"
        if not self._prefix.with_suffix(".eigenvec").exists():
            self._prepare()

    def _prepare(self) -> None:
        """The fileset, GEMMA's relationship matrix and PLINK's PCs."""
        self._folder.mkdir(parents=True, exist_ok=True)
        genotypes = self._passed.genotypes
        n = genotypes.n_samples
        write_bed(self._prefix.with_suffix(".bed"), map(genotypes.read, genotypes.chunks()))
        plink_files.write_bim(self._prefix.with_suffix(".bim"), self.variants)
        ids = range(1, n + 1)
        plink_files.write_columns(self._prefix.with_suffix(".fam"), [ids, ids, *[[0] * n] * 3, [1] * n])
        self._gemma(self._prefix, "-gk", 1)
        self._plink(self._prefix, "--indep-pairwise", "500kb", 1, 0.2)
        self._plink(self._prefix, "--extract", f"{self._prefix}.prune.in", "--pca", PLAIN_PCS)

    def _gemma(self, out: Path, *options: object) -> None:
        unfiltered = ("-maf", 1e-9, "-miss", 1)
        call("gemma", "-bfile", self._prefix, *unfiltered, *options, "-outdir", out.parent, "-o", out.name)

    def _plink(self, out: Path, *options: object) -> None:
        call(
            "plink2",
            "--bfile",
            self._prefix,
            *options,
            "--threads",
            self._threads,
            "--memory",
            2000,
            "--out",
            out,
        )

    def _cached(self, key: str, scan: Callable[[Path], pd.Series]) -> pd.Series:
        saved = self._folder / f"{key}.tsv.gz"
        if not saved.exists():
            with tempfile.TemporaryDirectory(dir=self._folder) as scratch:
                whole = Path(scratch) / saved.name
                scan(Path(scratch) / "scan").rename_axis("ID").rename("P").to_csv(whole, sep="\t")
                whole.rename(saved)
        return pd.read_csv(saved, sep="\t", dtype={"ID": str}).set_index("ID")["P"].dropna()

    def gemma(self, trait: Trait, basis: Array | None = None) -> pd.Series:
        """The Wald test; or given covariates, which make that slow, the score test at REML's variances.

        `basis` has a row for the intercept, and one for each covariate.
        """
        values = trait.values[self._kept]
        covariates = np.ones((len(values), 1))
        column = "p_wald" if basis is None else "p_score"
        if basis is not None:
            covariates = np.round(basis.T * np.sqrt(len(values)), _KEY_DECIMALS) + 0.0

        def scan(out: Path) -> pd.Series:
            pd.Series(values).to_csv(f"{out}.y", index=False, header=False, na_rep="NA")
            np.savetxt(f"{out}.c", covariates, "%g")
            model = ("-p", f"{out}.y", "-c", f"{out}.c", "-k", f"{self._prefix}.cXX.txt")
            test = ("-lmm", 1) if basis is None else ("-lmm", 3, *self._at_reml(out, model))
            self._gemma(out, *model, *test)
            return pd.read_csv(f"{out}.assoc.txt", sep="\t", index_col="rs")[column]

        return self._cached(f"gemma-{column}-{fingerprint(values, covariates)}", scan)

    def _at_reml(self, out: Path, model: tuple[str, ...]) -> tuple[object, ...]:
        """Bounds that pin the ratio of variances. The score test's own estimate, by ML, can fall to 0."""
        plink_files.write_lines(Path(f"{out}.snps"), self.variants["ID"][:_FEW_VARIANTS])
        self._gemma(out, *model, "-snps", f"{out}.snps", "-lmm", 1)
        text = Path(f"{out}.log.txt").read_text()
        estimates = dict(re.findall(r"(v[ge]) estimate in the null model = (\S+)", text))
        ratio = float(estimates["vg"]) / float(estimates["ve"])
        return "-lmin", ratio, "-lmax", 1.001 * ratio

    def plain(self, trait: Trait) -> pd.Series:
        values = trait.values[self._kept]

        def scan(out: Path) -> pd.Series:
            ids = np.arange(1, len(values) + 1)
            table = pd.DataFrame({"#FID": ids, "IID": ids, "Y": values + trait.binary})
            table.to_csv(f"{out}.y", sep="\t", index=False, na_rep="NA")
            self._plink(
                out,
                "--no-psam-pheno",
                "--pheno",
                f"{out}.y",
                "--covar",
                f"{self._prefix}.eigenvec",
                "--glm",
                "hide-covar",
            )
            (result,) = out.parent.glob("scan.Y.glm.*")
            return pd.read_csv(result, sep="\t", index_col="ID")["P"]

        return self._cached(f"plain-{fingerprint(values)}", scan)

    def clumps(self, p: pd.Series) -> pd.DataFrame:
        """A row for each genome-wide lead, best first: #CHROM, POS, and its clump's START and END."""
        scanned = self.variants.assign(P=self.variants["ID"].map(p))
        near_hits = scanned[scanned["P"] < _CLUMP_P]
        rows = near_hits.index.to_numpy()
        leads = []
        if len(rows):
            calls = self._passed.genotypes.read(rows).calls(np.arange(len(rows)))
            centred = np.where(calls == MISSING, 0, DOSAGE[calls] - self._passed.means[rows, None])
            centred /= np.linalg.norm(centred, axis=1, keepdims=True)
            chromosome, position, own_p = (near_hits[name].to_numpy() for name in ("CHROM", "POS", "P"))
            free = np.ones(len(rows), bool)
            for k in np.argsort(own_p, kind="stable"):
                if free[k] and own_p[k] < GENOME_WIDE:
                    near = (chromosome == chromosome[k]) & (
                        np.abs(position - position[k]) <= _CLUMP_BASE_PAIRS
                    )
                    members = free & near & ((centred @ centred[k]) ** 2 > _CLUMP_R2)
                    free &= ~members
                    leads.append(
                        (chromosome[k], position[k], position[members].min(), position[members].max())
                    )
        return pd.DataFrame(leads, columns=["#CHROM", "POS", "START", "END"])
