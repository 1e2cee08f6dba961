"""The paper's synthetic experiments, and one run of each."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from contra_cli.arrays import random_stream
from contra_cli.paper.datasets import simulate_table
from contra_cli.tabular.conditionals.gaussian import GaussianConditional
from contra_cli.tabular.conditionals.histogram import HistogramConditional
from contra_cli.tabular.conditionals.residual import ResidualConditional
from contra_cli.tabular.dataset import Features, Response
from contra_cli.tabular.feature_tests import (
    ConditionalFactory,
    feature_p_values,
    learner_seed,
    split_samples,
)
from contra_cli.tabular.responses.forest import ForestModel

PAPER_METHODS = ("contra", "01-hrt", "ll-hrt", "corr-crt")
TAILS = {"draws": "", "saddlepoint": ".saddlepoint"}  # The ending of each column's name
TRAIN_FRACTION = 0.7  # The paper's, as are the sizes below


@dataclass(frozen=True)
class Experiment:
    dataset: str
    n_samples: int = 2000
    n_features: int = 20
    resamples: int = 100
    conditional: ConditionalFactory = HistogramConditional
    # Test only this many null features a run. P-values of different runs are independent, as the
    # Kolmogorov-Smirnov test assumes, and those of one run are not.
    sampled_nulls: int | None = None
    variant: str = ""  # Tells it from the paper's experiment on the same data set.

    @property
    def name(self) -> str:
        return f"{self.dataset}{self.variant}.{self.n_samples}x{self.n_features}"

    def shrunk(self, factor: int) -> Experiment:
        return replace(self, n_samples=self.n_samples // factor)


_MISSPECIFIED = Experiment(
    "mixture", n_features=104, resamples=200, conditional=GaussianConditional, sampled_nulls=5
)
EXPERIMENTS = {
    "fcauc": [Experiment(dataset) for dataset in ("orng", "orng-c", "xor", "xor-c")],
    "default-conditional": [Experiment("orng-c", conditional=ResidualConditional, variant="-default")],
    "calibration": [Experiment("orng-c", n_features=104, sampled_nulls=5)],
    "misspecification": [_MISSPECIFIED, replace(_MISSPECIFIED, dataset="mixture-centred")],
    "sample-size": [Experiment("orng", n_samples) for n_samples in (250, 500, 1000, 2000, 4000)],
}


def run_experiment(
    experiment: Experiment, seed: int, methods: tuple[str, ...] = PAPER_METHODS
) -> pd.DataFrame:
    """Simulate one table and test it: a row a tested feature, and a column for each method and tail."""
    rng = random_stream(seed, "table")
    table = simulate_table(experiment.dataset, experiment.n_samples, experiment.n_features, rng)
    features = Features.numeric(table.features)
    response = Response(table.response, 2)
    samples = np.arange(experiment.n_samples)
    train, test = split_samples(samples, response, features.groups, TRAIN_FRACTION, rng)
    model = ForestModel(features, response, train, test, learner_seed(seed, "model")).fit()
    tested = np.arange(experiment.n_features)
    if experiment.sampled_nulls:
        tested = np.sort(rng.choice(tested[table.n_important :], experiment.sampled_nulls, replace=False))
    p_values = [
        feature_p_values(
            model,
            fit_conditional=experiment.conditional,
            feature=int(feature),
            methods=methods,
            resamples=[experiment.resamples, None],
            seed=seed,
        )
        for feature in tested
    ]
    labels = pd.DataFrame(
        {"SEED": seed, "FEATURE": tested + 1, "IMPORTANT": (tested < table.n_important).astype(int)}
    )
    columns = [method + tail for method in methods for tail in TAILS.values()]
    return labels.join(pd.DataFrame(p_values, columns=columns))
