"""Times `run` beside GEMMA on the real mice, and BOLT-LMM on a cohort. Needs gemma, bolt and plink2."""

import argparse
import tempfile
from pathlib import Path

from blas import require_fast_blas
from speed import compare
from timing import PROGRAM, heading, median_of, ours, timed

MICE_TRAITS = (1, 6)  # CD8 and MCH, among the .fam's traits
TWO_THREADS = {"OPENBLAS_NUM_THREADS": "2"}


def compare_with_gemma(folder: Path, mice: Path) -> None:
    gemma = ["gemma", "-bfile", mice, "-outdir", folder, "-o", "gemma"]
    scans = [["-k", folder / "gemma.cXX.txt", "-n", trait, "-lmm", 1] for trait in MICE_TRAITS]
    seconds = sum(timed(*gemma, *step, **TWO_THREADS).seconds for step in [["-gk", 1], *scans])
    run = median_of(lambda: ours(folder, "run", "--bfile", mice, "--pheno", f"{mice}.pheno"))
    compare("The mice, both traits", run, "GEMMA's kinship and `-lmm`", seconds)


def compare_with_bolt(folder: Path, cohort: Path) -> None:
    """BOLT gets its fastest mode: the infinitesimal model, fitted on pruned variants, with no PCs."""
    trait, bfile = folder / "trait", ["--bfile", cohort]
    design = ["--quantitative", "--causal", 100, "--effect", 0.04, 0.11]
    timed(PROGRAM, "simulate", *bfile, *design, "--out", trait)
    run = median_of(lambda: ours(folder, "run", *bfile, "--pheno", f"{trait}.pheno", "--pheno-name", "T1"))
    prune = timed("plink2", *bfile, "--maf", 0.01, "--indep-pairwise", "500kb", 0.2, "--out", trait)
    options = {
        "bfile": cohort,
        "phenoFile": f"{trait}.pheno",
        "phenoCol": "T1",
        "modelSnps": f"{trait}.prune.in",
        "numThreads": 2,
        "statsFile": folder / "bolt.stats",
    }
    bolt = timed("bolt", "--lmmInfOnly", *(f"--{name}={value}" for name, value in options.items()))
    compare("`run`, a quantitative trait", run, "Prune and `bolt --lmmInfOnly`", prune.seconds + bolt.seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with mouse_hs1940")
    parser.add_argument("cohort", type=Path, help="the prefix of a .bed")
    args = parser.parse_args()
    require_fast_blas("gemma", "bolt")
    heading("Work", "Seconds", "Peak MB", "Peer", "Its seconds", "Times faster")
    with tempfile.TemporaryDirectory() as scratch:
        compare_with_gemma(Path(scratch), args.data / "mouse_hs1940")
        compare_with_bolt(Path(scratch), args.cohort)


if __name__ == "__main__":
    main()
