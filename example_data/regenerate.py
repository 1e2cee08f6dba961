"""Write the simulated example study: python example_data/regenerate.py [FOLDER]"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from contra_cli.outputs.tsv import write_tsv
from contra_cli.simulation.cohort import CohortDesign, simulate_cohort
from contra_cli.simulation.traits import TraitDesign

prefix = Path(sys.argv[1] if len(sys.argv) > 1 else Path(__file__).parent) / "celiac"
cohort = CohortDesign(samples=3000, snps=5500, spacing=15_000, fst=0.02, relatives=0.04)
simulate_cohort(prefix, cohort, TraitDesign(causal=16, effect=(0.15, 0.35), major=0.9), seed=1)

rng, people = np.random.default_rng(1), pd.read_csv(f"{prefix}.pheno", sep="\t")
covariates = people[["FID", "IID"]].assign(
    AGE=rng.integers(20, 70, len(people)) - 3 * (people["T1"] == 2),
    CLINIC=rng.choice(["north", "south", "west"], len(people)),
)
write_tsv(covariates, Path(f"{prefix}.covar"))
