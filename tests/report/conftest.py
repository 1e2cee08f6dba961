import json

import numpy as np
import pandas as pd
import pytest

from contra_cli.outputs.tsv import write_tsv


def simulated_tables(variants, q_values, scan_p, lead_id):
    """Blocks of ten variants on 22 chromosomes; tested blocks get the given Q and scan p-values."""
    rng = np.random.default_rng(1)
    index = np.arange(variants)
    snps = pd.DataFrame(
        {
            "#CHROM": (1 + index // 10 * 10 * 22 // variants).astype(str),
            "POS": 20_000 * (index + 1),
            "ID": [f"rs{i}" for i in index],
            "P_MARGINAL": rng.uniform(1e-4, 1, variants),
            "LOCUS": pd.array(index // 10, "Int64"),
            "STATUS": np.where(index % 10 == 0, "lead", "pruned"),
        }
    )
    snps.loc[index % 50 == 9, ["P_MARGINAL", "LOCUS", "STATUS"]] = [np.nan, pd.NA, "maf"]
    leads = 10 * rng.permutation(-(-variants // 10))[: len(q_values)]
    snps.loc[leads, "P_MARGINAL"] = np.array(scan_p, float)
    snps.loc[leads[:1], "ID"] = lead_id
    loci = snps.loc[leads].drop(columns="STATUS")
    q = np.array(q_values, float)
    return snps, loci.assign(
        START=loci["POS"],
        END=loci["POS"] + 180_000,
        N_SNPS=10,
        P=q / 1000,
        Q=q,
        A1="A",
        BETA=rng.normal(0, 0.2, len(q)),
        SE=0.03,
        TESTED_SHARE=1.0,
        FLANK_R2=rng.uniform(0, 0.8, len(q)),
        CONDITIONAL_FIT=np.where(np.arange(len(q)) == 1, 1.5, 1.0),
    )


@pytest.fixture
def saved_run(tmp_path):
    """Write the files of a simulated run, and return its prefix."""

    def saved_run(
        *,
        variants=2000,
        q_values=(1e-9, 0.001, 0.04, 0.08, 0.6),
        scan_p=(1e-300, 1e-9, 1e-6, 1e-5, 1e-3),
        lead_id="rs_best",
        names=("asthma",),
        settings=None,
        **changes,
    ):
        for table, kind in zip(
            simulated_tables(variants, q_values, scan_p, lead_id), ("snps", "loci"), strict=True
        ):
            write_tsv(table, tmp_path / f"run.t.{kind}.tsv")
        edges = [-0.1, 0, 0.1]
        density = {"x": "PC1", "y": "PC2", "x_edges": edges, "y_edges": edges, "counts": [[0, 90], [400, 7]]}
        trait = {"binary": True, "samples": 500, "cases": 200, "covariates": ["PC1", "PC2"]}
        summary = {
            "format": 1,
            "version": "1.0",
            "settings": {
                "fdr": 0.05,
                "method": "contra",
                "correction": "bh",
                "resolution": "locus",
                "splits": 20,
            }
            | {
                "train_fraction": 0.6,
                "resamples": None,
                "seed": 1,
                "pcs": 2,
                "maf": 0.01,
                "geno": 0.1,
                "mind": 0.1,
            }
            | (settings or {}),
            "samples": {"in the fileset": 500},
            "variants": {"in the fileset": variants},
            "blocks": variants // 10,
            "related_pairs": 3,
            "families": 2,
            "pcs": {"eigenvalues": [4.0, 1.5], "densities": [density]},
            "traits": [
                trait | {"name": name, "snps": "run.t.snps.tsv", "loci": "run.t.loci.tsv"} for name in names
            ],
            "failed_traits": {},
        }
        (tmp_path / "run.summary.json").write_text(json.dumps(summary | changes))
        return str(tmp_path / "run")

    return saved_run
