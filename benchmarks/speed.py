"""Times whole commands beside PLINK, on a simulated cohort of 11,900 people and 300,000 variants."""

import argparse
import platform
import shlex
import tempfile
from importlib.metadata import version
from pathlib import Path
from sys import executable

from blas import require_fast_blas
from timing import PROGRAM, Timing, heading, median_of, ours, row, timed

from contra_cli.outputs.provenance import describe_versions

EXAMPLE = Path(__file__).parent.parent / "example_data" / "celiac"
PAPER_RECIPE = shlex.split("--resolution snp --splits 1 --train-fraction 0.7 --resamples 500 --no-screen")
PEERS = {"hidimstat": "d0crt", "knockpy": "knockpy"}


def plink_pipeline(cohort: Path, out: Path) -> dict[str, Timing]:
    """Prune, PCs, scan and clump, each with its fastest sensible settings."""
    common = ["--bfile", cohort, "--maf", 0.01, "--threads", 2, "--memory", 8000, "--out", out]
    scan = ["--covar", f"{out}.eigenvec", "--glm", "hide-covar", "cc-residualize", "firth-fallback"]
    clump = ["--clump", f"{out}.PHENO1.glm.logistic.hybrid", "--clump-snp-field", "ID", "--clump-p1", 5e-8]
    return {
        "prune": median_of(lambda: timed("plink2", *common, "--indep-pairwise", "500kb", 0.2)),
        "pca": timed("plink2", *common, "--extract", f"{out}.prune.in", "--pca", 10, "approx"),
        "scan": timed("plink2", *common, *scan, OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1"),
        "clump": timed("plink1.9", *common, *clump, "--clump-r2", 0.01, "--clump-kb", 1000),
    }


def compare(work: str, timing: Timing, peer: str = "", peer_seconds: float | None = None) -> None:
    ratio = [peer_seconds, peer_seconds / timing.seconds] if peer_seconds else ["", ""]
    row(work, timing.seconds, timing.peak_mb, peer, *ratio)


def compare_with_plink(folder: Path, cohort: Path) -> None:
    def usual(*arguments: object, threads: int = 2) -> Timing:
        return median_of(lambda: ours(folder, *arguments, threads=threads))

    peer, run = plink_pipeline(cohort, folder / "plink"), ["run", "--bfile", cohort]
    (folder / "none.kin0").write_text("#IID1\tIID2\tKINSHIP\n")
    supplied = ["--pcs", 0, "--covar", folder / "plink.eigenvec", "--kinship", folder / "none.kin0"]
    whole, alone = usual(*run), usual(*run, threads=1)
    compare("`run`", whole, "Prune, PCs, scan and clump", sum(step.seconds for step in peer.values()))
    compare("`run`, PCs and kinship supplied", usual(*run, *supplied), "`--glm`", peer["scan"].seconds)
    compare("`prune`", usual("prune", *run[1:], "--maf", 0.01), "`--indep-pairwise`", peer["prune"].seconds)
    compare("`pca`, with its QC and pruning", usual("pca", *run[1:]), "`--pca approx`", peer["pca"].seconds)
    compare("`run`, 20 traits", usual(*run, "--pheno", f"{cohort}.pheno", "--pheno-name", "T1-T20"))
    compare("`run`, 1 thread", alone)
    first = median_of(lambda: ours(folder, *run, NUMBA_CACHE_DIR=tempfile.mkdtemp(dir=folder)))
    compare("`run`, first after installing", first)
    from floors import print_stages  # Late, as a child's peak memory starts from this process's.

    print_stages(whole, alone, cohort, folder / "ours.work")


def compare_paper_recipe(folder: Path) -> None:
    celiac = folder / "celiac"
    timed(PROGRAM, "simulate", "--snps", 1759, "--spacing", 10**6, "--causal", 20, "--out", celiac)
    recipe = median_of(lambda: ours(folder, "run", "--bfile", celiac, *PAPER_RECIPE, threads=1))
    for package, peer in PEERS.items():
        rival = timed(executable, Path(__file__).with_name("peers.py"), peer, celiac)
        compare("The paper's recipe, 1 thread", recipe, f"{package} {version(package)}", rival.seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--cohort", type=Path, help="the prefix of a cohort with traits T1 to T20 in PREFIX.pheno"
    )
    cohort = parser.parse_args().cohort
    require_fast_blas("plink2", "plink1.9")
    print(platform.platform(), describe_versions(), timed("plink2", "--version").log, sep="\n")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if not cohort:
            cohort = folder / "cohort"
            timed(PROGRAM, "simulate", "--snps", 300_000, "--traits", 20, "--causal", 100, "--out", cohort)
        heading("Work", "Seconds", "Peak MB", "Peer", "Its seconds", "Times faster")
        compare("The example", median_of(lambda: ours(folder, "run", "--bfile", EXAMPLE)))
        compare("`--help`", median_of(lambda: timed(PROGRAM, "--help")))
        compare_paper_recipe(folder)
        compare_with_plink(folder, cohort)


if __name__ == "__main__":
    main()
