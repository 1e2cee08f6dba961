"""Repeated runs of an experiment, each saved as it ends so that the set can resume."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd
from tqdm import tqdm

from contra_cli.outputs.atomic import staged_files
from contra_cli.outputs.tsv import write_tsv
from contra_cli.tabular.feature_tests import learner_seed
from contra_cli.tabular.limited_pool import limited_pool


def saved_runs(
    folder: Path, name: str, run: Callable[[int], pd.DataFrame], n_runs: int, seed: int, threads: int = 1
) -> pd.DataFrame:
    """The rows of every run. Each is given its own seed, which also names its file."""

    def load(run_seed: int) -> pd.DataFrame:
        path = folder / name / f"seed{run_seed}.tsv"
        if not path.exists():
            with staged_files() as stage:
                write_tsv(run(run_seed), stage(path))
        return pd.read_csv(path, sep="\t")

    seeds = [learner_seed(seed, name, index) for index in range(n_runs)]
    with limited_pool(threads) as pool:
        return pd.concat(tqdm(pool.map(load, seeds), name, n_runs, disable=None), ignore_index=True)
