"""Times `run` on inputs of many shapes, to find slow corners."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from timing import PROGRAM, heading, ours, row, timed

from contra_cli.config import METHOD_NAMES

BASE = ["--samples", 6000, "--snps", 30_000, "--effect", 0.1, 0.25]
COHORTS = {
    "10 times the variants": ["--snps", 300_000],
    "10 times the samples": ["--samples", 60_000, "--effect", 0.03, 0.08],
    "100,000 × 2,000": ["--samples", 100_000, "--snps", 2000, "--effect", 0.03, 0.08],
    "500 × 300,000": ["--samples", 500, "--snps", 300_000],
    "Dense LD, a variant every 300 bp": ["--spacing", 300, "--chromosomes", 2],
    "5% missing": ["--missing", 0.05],
    "80% relatives": ["--relatives", 0.8],
    "3% cases": ["--cases", 0.03],
    "1,000 causal variants": ["--causal", 1000],
}


def variations(folder: Path, base: Path) -> dict[str, list[object]]:
    rng, people = (
        np.random.default_rng(0),
        pd.read_csv(f"{base}.fam", sep="\t", usecols=[0, 1], names=["FID", "IID"]),
    )
    people.sample(frac=0.5, random_state=0).to_csv(folder / "keep", sep="\t", index=False)
    people.join(pd.DataFrame(rng.normal(size=(len(people), 50))).add_prefix("C")).to_csv(
        folder / "covar", index=False
    )
    timed("plink2", "--bfile", base, "--make-pgen", "--out", base)
    variants = Path(f"{base}.bim").read_text().splitlines(keepends=True)
    order, calls = rng.permutation(len(variants)), np.fromfile(f"{base}.bed", np.uint8)
    (folder / "unsorted.bim").write_text("".join(variants[k] for k in order))
    np.r_[calls[:3], calls[3:].reshape(len(order), -1)[order].ravel()].tofile(folder / "unsorted.bed")
    (folder / "unsorted.fam").write_bytes(Path(f"{base}.fam").read_bytes())
    bfile = ["--bfile", base]
    return {
        "6,000 × 30,000": bfile,
        "10 traits": [*bfile, "--pheno", f"{base}.pheno"],
        "Unsorted": ["--bfile", folder / "unsorted"],
        "`--pfile`": ["--pfile", base],
        "`--keep` half": [*bfile, "--keep", folder / "keep"],
        "50 covariates": [*bfile, "--covar", folder / "covar"],
        "`--resolution snp`": [*bfile, "--resolution", "snp"],
        **{f"`--method {name}`": [*bfile, "--method", name] for name in METHOD_NAMES[1:]},
    }


def main() -> None:
    def measure(name: str, *options: object) -> None:
        timing = ours(folder, "run", *options)
        row(name, timing.seconds, timing.peak_mb, max(timing.stages(), key=timing.stages().get))

    with tempfile.TemporaryDirectory() as scratch:
        folder, base = Path(scratch), Path(scratch) / "base"
        timed(PROGRAM, "simulate", *BASE, "--traits", 10, "--nulls", 0, "--out", base)
        ours(folder, "run", "--bfile", base)
        heading("Input", "Seconds", "Peak MB", "Slowest stage")
        for name, options in variations(folder, base).items():
            measure(name, *options)
        for name, options in COHORTS.items():
            timed(PROGRAM, "simulate", *BASE, *options, "--out", folder / "cohort")
            measure(name, "--bfile", folder / "cohort")


if __name__ == "__main__":
    main()
