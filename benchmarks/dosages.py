"""`run` on simulated dosages, beside `plink2 --glm` on the same file: dosages.py FOLDER [options].

The dosages are a simulated cohort's calls, drawn toward their mean. A third of the variants stay whole, as
typed ones do, and in the others about half of the samples do.
"""

import argparse
import os
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pgenlib
from blas import require_fast_blas
from timing import heading, median_of, ours, row, timed

from contra_cli.genotypes.chunk import dosages_of
from contra_cli.genotypes.sources import GenotypeFiles
from contra_cli.simulation.cohort import CohortDesign, simulate_cohort
from contra_cli.simulation.traits import TraitDesign

TYPED_SHARE = 1 / 3
ROWS_AT_ONCE = 256


def blur(calls: Path, out: Path, copies: int) -> None:
    """Each variant is written so many times, with other errors, which makes LD denser."""
    fileset, rng = GenotypeFiles.find(bfile=[str(calls)]).open(), np.random.default_rng(1)
    n, m = len(fileset.samples), len(fileset.variants)
    genotypes = fileset.as_stored(np.arange(m))
    pulls = (rng.random((4 * ROWS_AT_ONCE, n), np.float32) ** 8).round(3)
    writer = pgenlib.PgenWriter(os.fsencode(f"{out}.pgen"), n, m * copies, dosage_present=True)
    for start in range(0, m, ROWS_AT_ONCE):
        whole = dosages_of(genotypes.read(slice(start, start + ROWS_AT_ONCE))).astype(np.float32)
        means = np.nanmean(whole, axis=1, keepdims=True)
        whole = np.where(np.isnan(whole), means, whole)
        for rows in np.array_split(np.arange(len(whole)).repeat(copies), copies):
            scales = rng.random((len(rows), 1), np.float32) * (rng.random((len(rows), 1)) > TYPED_SHARE)
            own = pulls[rng.integers(len(pulls), size=len(rows))] * scales
            writer.append_dosages_batch((whole[rows] + own * (means[rows] - whole[rows])).round(3))
    writer.close()
    lines = Path(f"{calls}.bim").read_text().splitlines(keepends=True)
    with Path(f"{out}.bim").open("w") as bim:
        bim.writelines(line.replace("snp", f"snp{k}_") for line in lines for k in range(copies))
    shutil.copy(f"{calls}.fam", f"{out}.fam")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="files are kept here")
    parser.add_argument("--calls", type=Path, help="a .bed prefix to blur, in place of a simulated one")
    parser.add_argument("--snps", type=int, default=300_000)
    parser.add_argument("--copies", type=int, default=1, help="of each variant")
    parser.add_argument("--no-peer", action="store_true")
    args = parser.parse_args()
    require_fast_blas("plink2")
    args.folder.mkdir(parents=True, exist_ok=True)
    calls = args.calls or args.folder / f"calls-{args.snps}"
    prefix = args.folder / f"{calls.name}-{args.copies}"
    if not Path(f"{calls}.fam").exists():
        simulate_cohort(calls, CohortDesign(snps=args.snps), TraitDesign(causal=args.snps // 3000), seed=1)
    if not Path(f"{prefix}.fam").exists():
        blur(calls, prefix, args.copies)
    heading("Work", "Seconds", "Peak MB")
    work = partial(ours, args.folder, "run", "--bpfile", prefix)
    run = median_of(work) if args.copies == 1 else work()
    row("`run`", run.seconds, run.peak_mb)
    if not args.no_peer:
        ours(args.folder, "pca", "--bfile", calls)
        scan = ["plink2", "--bpfile", prefix, "--covar", args.folder / "ours.eigenvec", "--threads", 2]
        scan += ["--out", args.folder / "peer", "--glm", "hide-covar", "firth-fallback"]
        for name, options in {"": [], " cc-residualize": ["cc-residualize"]}.items():
            # PLINK threads the scan itself, and BLAS's threads would only get in its way.
            peer = timed(*scan, *options, OPENBLAS_NUM_THREADS="1")
            row(f"`plink2 --glm{name}`, given 10 PCs", peer.seconds, peer.peak_mb)
    print(run.stages())


if __name__ == "__main__":
    main()
