"""Every --method on one simulated cohort, with the usual conditional and with a deliberately poor one."""

import tempfile
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from timing import heading, row

from contra_cli import run_gwas
from contra_cli.config import METHOD_NAMES
from contra_cli.gwas.conditionals.region import Region
from contra_cli.simulation.cohort import CohortDesign, simulate_cohort
from contra_cli.simulation.traits import TraitDesign
from contra_cli.simulation.truth import score_selections

# With no index, a genotype is redrawn from its frequency, blind to both flanks and ancestry.
POOR = patch.object(Region, "index", lambda region, *_: np.zeros(region.chunk.n_samples, np.float32))
# With more threads, traits go to other processes, which the patch would not reach.
OPTIONS = {"joint_share": 0, "fdr": 0.1, "splits": 10, "threads": 1}


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        prefix = Path(scratch) / "cohort"
        design = TraitDesign(traits=20, nulls=0, causal=15, effect=(0.15, 0.35))
        simulate_cohort(prefix, CohortDesign(samples=3000, snps=10_000, fst=0.05), design, seed=2027)
        truth = pd.read_csv(f"{prefix}.truth.tsv", sep="\t")
        heading("`--method`", "Found", "FDR", "Found, poor conditional", "FDR, poor conditional")
        for method in METHOD_NAMES:
            cells = []
            for conditional in (nullcontext(), POOR):
                with conditional:
                    results = run_gwas(prefix, pheno=f"{prefix}.pheno", method=method, **OPTIONS)
                scores = pd.DataFrame(
                    score_selections(truth[truth["TRAIT"] == name], result.loci.query("SELECTED == 1"))
                    for name, result in results.items()
                )
                errors = scores["strict_fdp"]
                cells += [float(scores["found"].mean()), f"{errors.mean():.3f} ± {errors.sem():.3f}"]
            row(f"`{method}`", *cells)


if __name__ == "__main__":
    main()
