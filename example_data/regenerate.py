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

# Made-up genes, one to a stretch. Every other causal variant draws its stretch's gene onto itself.
STRETCH = 250_000
rng = np.random.default_rng(2)
lengths = pd.read_csv(f"{prefix}.bim", sep="\t", header=None).groupby(0)[3].max()
causal = pd.read_csv(f"{prefix}.truth.tsv", sep="\t")[["CHROM", "POS"]].to_numpy()
drawn = {(chromosome, position // STRETCH): position for chromosome, position in causal[::2]}
stretches = [(chromosome, k) for chromosome, length in lengths.items() for k in range(length // STRETCH + 1)]
rows = ["# Made-up genes for the simulated study. None is real."]
for number, (chromosome, k) in enumerate(stretches, 1):
    middle = drawn.get((chromosome, k), k * STRETCH + rng.integers(60_000, STRETCH - 60_000))
    start, end = middle - rng.integers(3_000, 50_000), middle + rng.integers(3_000, 50_000)
    strand, biotype = rng.choice(["+", "-"]), rng.choice(["protein_coding", "lncRNA"], p=[0.75, 0.25])
    attributes = f'gene_id "MADEUP{number:04}"; gene_type "{biotype}"; gene_name "FAKE{number}";'
    rows.append(f"chr{chromosome}\tmade_up\tgene\t{start}\t{end}\t.\t{strand}\t.\t{attributes}")
Path(f"{prefix}.genes.gtf").write_text("\n".join(rows) + "\n")
