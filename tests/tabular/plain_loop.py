"""The paper's test as it is printed: every draw is predicted again. The slow twin of the loss tables."""

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from contra_cli.arrays import random_stream
from contra_cli.paper.datasets import simulate_table
from contra_cli.tabular.conditionals.histogram import HistogramConditional
from contra_cli.tabular.dataset import Features


def with_column(x, feature, column):
    x = x.copy()
    x[:, feature] = column
    return x


def mixture_loss(models, x, y, floor):
    """LL-HRT's statistic for one model, and CONTRA's for a model and its null twin."""
    chances = [model.predict_proba(x)[np.arange(len(y)), y].clip(floor) for model in models]
    return -np.log(np.mean(chances, axis=0)).sum()


def plain_p_value(statistic, x, feature, law, draws, rng):
    observed = statistic(x)
    redrawn = [statistic(with_column(x, feature, law.draw(rng))) for _ in range(draws)]
    return (1 + sum(value <= observed + 1e-9 for value in redrawn)) / (draws + 1)


def plain_orng_run(seed, n=2000, n_features=20, draws=100):
    rng = random_stream(seed, "table")
    table = simulate_table("orng", n, n_features, rng)
    x, y = table.features, table.response
    train, test = np.split(np.arange(n), [int(0.7 * n)])
    model = RandomForestClassifier(100, random_state=seed).fit(x[train], y[train])
    p = []
    for feature in range(n_features):
        conditional = HistogramConditional(Features.numeric(x), feature, train, seed)
        redrawn = with_column(x[train], feature, conditional.law(train).draw(rng))
        models = [model, RandomForestClassifier(100, random_state=seed).fit(redrawn, y[train])]

        def statistic(rows, models=models):
            return mixture_loss(models, rows, y[test], 0.5 / len(train))

        p.append(plain_p_value(statistic, x[test], feature, conditional.law(test), draws, rng))
    return np.array(p)
