"""`run` beside `plink2 --glm` on GEUVADIS's dosages and 364 genes: geuvadis.py REAL_DATA FOLDER."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from blas import require_fast_blas
from timing import heading, ours, row, timed

from contra_cli import run_gwas
from contra_cli.status import GENOME_WIDE

CIS = 10**6
GENES_AT_ONCE = 26


def read(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, sep="\t")


def compare_loci(folder: Path, genes: pd.Series) -> None:
    hits = found = more = n_loci = far = 0
    for gene, start in genes.items():
        loci = read(folder / f"ours.{gene}.loci.tsv").query("SELECTED == 1")
        is_near = (loci["START"] - CIS <= start) & (start <= loci["END"] + CIS)
        n_loci, far = n_loci + len(loci), far + (~is_near).sum()
        peer = read(folder / f"peer.{gene}.glm.linear")
        peer = peer[(peer["P"] < GENOME_WIDE) & ((peer["POS"] - start).abs() <= CIS)]
        if len(peer):
            best = peer.loc[peer["P"].idxmin(), "POS"]
            hits += 1
            found += ((loci["START"] <= best) & (best <= loci["END"])).any()
        else:
            more += is_near.any()
    heading("Genes with a cis hit", "With a locus that holds it", "More with a cis locus", "Loci", "Far")
    row(hits, found, more, n_loci, far)


def compare_effects(folder: Path, options: dict[str, str], genes: list[str]) -> None:
    """With the same covariates, so without our PCs."""
    agreement = []
    for start in range(0, len(genes), GENES_AT_ONCE):
        names = genes[start : start + GENES_AT_ONCE]
        for gene, result in run_gwas(**options, pheno_name=",".join(names), pcs=0).items():
            peer = read(folder / f"peer.{gene}.glm.linear").drop_duplicates(["POS", "REF", "ALT"], keep=False)
            both = result.snps.merge(peer, on=["POS", "REF", "ALT"], suffixes=("", "_PEER"))
            both = both.dropna(subset=["BETA", "BETA_PEER"])
            beta = both["BETA_PEER"] * np.where(both["A1_PEER"] == both["ALT"], 1, -1)
            error = (both["SE"] / both["SE_PEER"] - 1).abs()
            agreement.append((np.corrcoef(both["BETA"], beta)[0, 1], error.median(), error.quantile(0.99)))
    heading("Over genes", "r of BETA", "SE's relative difference: median", "99th percentile")
    r, median, tail = np.transpose(agreement)
    row("The median", *(f"{np.median(own):.4f}" for own in (r, median, tail)))
    row("The worst", *(f"{own:.4f}" for own in (r.min(), median.max(), tail.max())))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path, help="it needs 5 GB, for PLINK's tables")
    args = parser.parse_args()
    require_fast_blas("plink2")
    folder, stem = args.folder, args.data / "geuvadis"
    folder.mkdir(parents=True, exist_ok=True)
    tables = {kind: f"{stem}.{kind}" for kind in ("pheno", "covar")}
    given = [item for kind, path in tables.items() for item in (f"--{kind}", path)]
    timed("plink2", "--vcf", f"{stem}.vcf.gz", "dosage=DS", "--make-pgen", "--out", folder / "dosages")
    scan = ["plink2", "--pfile", folder / "dosages", "--maf", 0.01, *given, "--glm", "hide-covar"]
    scan += ["--threads", 2, "--out", folder / "peer"]
    own = [*given, "--snp-tables", "none"]
    heading("Work", "Seconds", "Peak MB")
    for work, timing in {
        "`plink2 --glm`, writing only P < 1e-5": timed(*scan, "--pfilter", 1e-5, OPENBLAS_NUM_THREADS="1"),
        "`plink2 --glm`": timed(*scan, OPENBLAS_NUM_THREADS="1"),
        "`run` on the VCF": ours(folder, "run", "--vcf", f"{stem}.vcf.gz", *own),
    }.items():
        row(work, timing.seconds, timing.peak_mb)
    genes = read(Path(f"{stem}.genes")).set_index("TargetID")["end"]
    compare_loci(folder, genes)
    compare_effects(folder, tables | {"pfile": str(folder / "dosages")}, list(genes.index))


if __name__ == "__main__":
    main()
