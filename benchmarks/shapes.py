"""Times every command and the Python API on inputs of many shapes, to find slow corners."""

import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from populations import draw_genome, gametes, variant_table, write_fileset
from timing import PROGRAM, Timing, heading, ours, row, timed

from contra_cli.config import METHOD_NAMES

BASE = {"samples": 6000, "snps": 30_000, "effect": "0.1 0.25"}
COHORTS = {
    "10 times the variants": {"snps": 300_000},
    "10 times the samples": {"samples": 60_000, "effect": "0.03 0.08"},
    "100,000 × 2,000": {"samples": 100_000, "snps": 2000, "effect": "0.03 0.08"},
    "500 × 300,000": {"samples": 500, "snps": 300_000},
    "Dense LD, a variant every 300 bp": {"spacing": 300, "chromosomes": 2},
    "5% missing": {"missing": 0.05},
    "80% relatives": {"relatives": 0.8},
    "3% cases": {"cases": 0.03},
    "1,000 causal variants": {"causal": 1000},
}


def simulate(prefix: Path, **changes: object) -> Timing:
    options = " ".join(f"--{name} {value}" for name, value in (BASE | changes).items())
    return timed(PROGRAM, "simulate", *options.split(), "--out", prefix)


def family_panel(prefix: Path, n: int, inbred: bool) -> list[object]:
    """At 30,000 variants. Lines are doubled haploids with one parent in common; others have 12 sires."""
    rng = np.random.default_rng(0)
    genome = draw_genome(rng, chromosomes=30, spacing=100_000)
    if inbred:
        counts = 2 * gametes(genome, np.stack([np.zeros(n, int), rng.integers(1, 26, n)]), rng)
    else:
        sires, dams = (2 * rng.integers(first, first + 12, n) + np.c_[[0, 1]] for first in (0, 12))
        counts = gametes(genome, sires, rng) + gametes(genome, dams, rng)
    write_fileset(prefix, variant_table(genome), counts)
    genetic = rng.normal(size=10) @ counts[rng.choice(len(counts), 10)]
    trait = genetic / genetic.std() * np.sqrt(500 / n) + rng.normal(size=n)
    pd.DataFrame({"IID": np.arange(1, n + 1), "Y": trait}).to_csv(f"{prefix}.pheno", index=False)
    return ["--bfile", prefix, "--pheno", f"{prefix}.pheno"]


def variations(folder: Path, base: Path) -> dict[str, list[object]]:
    rng, people = (
        np.random.default_rng(0),
        pd.read_csv(f"{base}.fam", sep="\t", usecols=[0, 1], names=["FID", "IID"]),
    )
    people.sample(frac=0.5, random_state=0).to_csv(folder / "keep", sep="\t", index=False)
    people.join(pd.DataFrame(rng.normal(size=(len(people), 50))).add_prefix("C")).to_csv(
        folder / "covar", index=False
    )
    traits = pd.read_csv(f"{base}.pheno", sep="\t").set_index(["FID", "IID"]).iloc[:, :10]
    traits.mask(rng.random(traits.shape) < 0.2).to_csv(folder / "gaps", sep="\t", na_rep="NA")
    timed("plink2", "--bfile", base, "--make-pgen", "--out", base)
    for kind in ("bgen-1.3 bits=8 ref-first", "bcf", "vcf bgz"):
        timed("plink2", "--bfile", base, "--export", *kind.split(), "id-paste=iid", "--out", base)
    variants = Path(f"{base}.bim").read_text().splitlines(keepends=True)
    order, calls = rng.permutation(len(variants)), np.fromfile(f"{base}.bed", np.uint8)
    (folder / "unsorted.bim").write_text("".join(variants[k] for k in order))
    np.r_[calls[:3], calls[3:].reshape(len(order), -1)[order].ravel()].tofile(folder / "unsorted.bed")
    (folder / "unsorted.fam").write_bytes(Path(f"{base}.fam").read_bytes())
    renamed = (f"scaffold{k // 10}\t{line.split(maxsplit=1)[1]}" for k, line in enumerate(variants))
    (folder / "scaffolds.bim").write_text("".join(renamed))
    for suffix in ("bed", "fam"):
        (folder / f"scaffolds.{suffix}").symlink_to(f"{base}.{suffix}")
    bfile, first_trait = ["--bfile", base], ["--pheno", f"{base}.pheno", "--pheno-name", "T1"]
    return {
        "6,000 × 30,000": bfile,
        **{
            f"{count} traits": [*bfile, "--pheno", f"{base}.pheno", "--pheno-name", f"T1-T{count}"]
            for count in (10, 100)
        },
        "1,000 traits, `--snp-tables none`": [*bfile, "--pheno", f"{base}.pheno", "--snp-tables", "none"],
        "10 traits, each missing for another 20%": [*bfile, "--pheno", folder / "gaps"],
        "Scaffolds of 10 variants": ["--bfile", folder / "scaffolds"],
        "Unsorted": ["--bfile", folder / "unsorted"],
        "`--pfile`": ["--pfile", base],
        "`--bgen`": ["--bgen", f"{base}.bgen", *first_trait],
        "`--vcf`, a BCF": ["--vcf", f"{base}.bcf", *first_trait],
        "`--vcf`, gzipped text": ["--vcf", f"{base}.vcf.gz", *first_trait],
        "2,000 inbred lines in 25 families": family_panel(folder / "inbred", 2000, inbred=True),
        "One pedigree of 6,000": family_panel(folder / "pedigree", 6000, inbred=False),
        "One pedigree of 60,000": family_panel(folder / "large", 60_000, inbred=False),
        "`--keep` half": [*bfile, "--keep", folder / "keep"],
        "50 covariates": [*bfile, "--covar", folder / "covar"],
        "`--resolution snp`": [*bfile, "--resolution", "snp"],
        "`--resamples 1000`": [*bfile, "--resamples", 1000],
        **{f"`--method {name}`": [*bfile, "--method", name] for name in METHOD_NAMES[1:]},
    }


def other_commands(folder: Path, cohort: Path) -> dict[str, Timing]:
    bfile, out = ["--bfile", cohort], ["--out", folder / "ours"]
    call = "import sys, contra_cli; contra_cli.run_gwas(sys.argv[1], threads=2)"
    return {
        "`plan`": timed(PROGRAM, "plan", *bfile, *out),
        "`finish`": timed(PROGRAM, "finish", folder / "ours.work", "--threads", 2),
        "`report`": timed(PROGRAM, "report", *out),
        "`run_gwas()`": timed(sys.executable, "-c", call, cohort),
        "`prune`": ours(folder, "prune", *bfile),
        "`pca`": ours(folder, "pca", *bfile),
        "`simulate --bfile`": ours(folder, "simulate", *bfile),
        "`calibrate`, 40 traits": ours(folder, "calibrate", *bfile),
    }


def time_tables(folder: Path) -> None:
    heading("Table", "`table`: seconds", "Peak MB", "`ContraSelector`: seconds")
    call = (
        "import sys, pandas, contra_cli; x = pandas.read_csv(sys.argv[1]); y = x.pop('y');"
        "contra_cli.ContraSelector(n_jobs=2).fit(x, y)"
    )
    rng, path = np.random.default_rng(0), folder / "table.csv"
    for shape in ((2000, 20), (200_000, 20), (2000, 200), (1000, 2000)):
        x = rng.normal(size=shape)
        y = x[:, :5].sum(axis=1) + rng.normal(size=len(x)) > 0
        pd.DataFrame(x).add_prefix("x").assign(y=1 * y).to_csv(path, index=False, float_format="%.4f")
        command = ours(folder, "table", "--data", path, "--target", "y")
        row(
            "{:,} × {:,}".format(*shape),
            command.seconds,
            command.peak_mb,
            timed(sys.executable, "-c", call, path).seconds,
        )


def main() -> None:
    def measure(name: str, *options: object) -> None:
        timing = ours(folder, "run", *options)
        row(name, timing.seconds, timing.peak_mb, max(timing.stages(), key=timing.stages().get))

    with tempfile.TemporaryDirectory() as scratch:
        folder, base, cohort = Path(scratch), Path(scratch) / "base", Path(scratch) / "cohort"
        simulated = simulate(base, traits=1000, nulls=0)
        ours(folder, "run", "--bfile", base)
        commands = [{"`simulate`": simulated} | other_commands(folder, base)]
        heading("Input", "Seconds", "Peak MB", "Slowest stage")
        with ProcessPoolExecutor(1) as pool:  # A command's peak memory starts from that of this process.
            varied = pool.submit(variations, folder, base).result()
        for name, options in varied.items():
            measure(name, *options)
        for name, options in COHORTS.items():
            simulated = simulate(cohort, **options)
            measure(name, "--bfile", cohort)
            if name.startswith("10 times"):
                commands.append({"`simulate`": simulated} | other_commands(folder, cohort))
        heading(
            "Seconds (peak MB)", "6,000 × 30,000", *(name for name in COHORTS if name.startswith("10 times"))
        )
        for name in commands[0]:
            row(name, *(f"{own[name].seconds:.1f} ({own[name].peak_mb})" for own in commands))
        time_tables(folder)


if __name__ == "__main__":
    main()
