"""Measure `contra-gwas table` on simulated tables.

python benchmarks/tables.py fdr      FDR and power, by kind of table, method and conditional
python benchmarks/tables.py speed    one `orng` run of CONTRA, against a plain loop over the same learners
"""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import click
import numpy as np
import pandas as pd
from scipy.special import expit
from threadpoolctl import threadpool_limits

from contra_cli.arrays import Array, random_stream
from contra_cli.config import Settings
from contra_cli.paper.datasets import autoregressive
from contra_cli.paper.experiments import Experiment, run_experiment
from contra_cli.paper.repetitions import saved_runs
from contra_cli.tabular import TRAIN_FRACTION
from contra_cli.tabular.dataset import Features, Response
from contra_cli.tabular.feature_selection import select_features

FDR = 0.1
N = 1000
WIDTH = 30
CAUSES = np.arange(0, WIDTH, 6)


@dataclass(frozen=True)
class Simulated:
    x: Array
    signal: Array  # the part of the response that the columns CAUSES explain
    groups: Array | None = None
    unexplained: Array | float = 0.0  # shared by a group's rows
    constant_target: bool = False  # within a group


Table = Callable[[np.random.Generator], Simulated]


def _chain(rng: np.random.Generator, decay: float, n: int = N, width: int = WIDTH) -> Array:
    return autoregressive(rng.standard_normal((n, width)), decay)


def _linear(x: Array, effect: float) -> Simulated:
    return Simulated(x, effect * (x[:, CAUSES] / x[:, CAUSES].std(axis=0)).sum(axis=1))


def _factors(rng: np.random.Generator) -> Simulated:
    return _linear(rng.standard_normal((N, 3)) @ rng.standard_normal((3, WIDTH)) + _chain(rng, 0), 0.6)


def _nonlinear(rng: np.random.Generator) -> Simulated:
    """Each cause has null neighbours that follow it by a curve, a step, a product or their spread."""
    x = _chain(rng, 0)
    cause = x[:, CAUSES]
    shapes = [cause**2, np.sin(2 * cause), np.sign(cause), cause * np.roll(cause, 1, axis=1)]
    for offset, shape in enumerate(shapes, 1):
        x[:, CAUSES + offset] = shape + 0.7 * x[:, CAUSES + offset]
    x[:, CAUSES + 5] *= np.abs(cause)
    return Simulated(
        x, np.abs(cause[:, :3]).sum(axis=1) * 1.5 + np.sin(2 * cause[:, 3]) + np.sign(cause[:, 4])
    )


def _clusters(rng: np.random.Generator) -> Simulated:
    return _linear(_chain(rng, 0.5) + 3 * rng.standard_normal((3, WIDTH))[rng.integers(3, size=N)], 1.0)


def _skewed(rng: np.random.Generator) -> Simulated:
    logs = _chain(rng, 0.7)
    return Simulated(np.exp(logs), _linear(logs, 0.6).signal)


def _copies(function: Callable[[Array, Array, Array], Array], rng: np.random.Generator) -> Simulated:
    """Three causes act through a function, of which one null feature is a noisy copy and one a noisy sign."""
    x = _chain(rng, 0)
    joint = function(*x[:, CAUSES[:3]].T)
    joint = (joint - joint.mean()) / joint.std()
    x[:, 1] = joint + 0.5 * x[:, 1]
    x[:, 2] = joint + 0.5 * x[:, 2] > 0
    return Simulated(x, joint + 0.5 * x[:, CAUSES[3:]].sum(axis=1))


def _visits(
    rng: np.random.Generator, sizes: Array, shared: Array | float, constant_target: bool = False
) -> Simulated:
    """People with several rows. `shared` is each feature's correlation within a person."""
    people = np.arange(len(sizes)).repeat(sizes)
    own = _chain(rng, 0.5, len(sizes))[people]
    x = np.sqrt(shared) * own + np.sqrt(1 - shared) * _chain(rng, 0.5, len(people))
    unexplained = rng.standard_normal(len(sizes))[people]
    return Simulated(x, _linear(x, 0.8).signal, people, unexplained, constant_target)


def _trends(rng: np.random.Generator) -> Simulated:
    """Each person's features and response drift at their own rates, so rows correlate in either direction."""
    table = _visits(rng, np.full(200, 5), 1.0)
    time = np.tile(np.linspace(-1.5, 1.5, 5), 200)
    x = table.x * time[:, None] + 0.5 * _chain(rng, 0)
    return Simulated(x, _linear(x, 0.8).signal, table.groups, table.unexplained * time)


def _rare_visits(rng: np.random.Generator) -> Simulated:
    table = _visits(rng, np.full(300, 4), 1.0)
    x = 1.0 * (table.x > 1.6)
    return Simulated(x, _linear(x, 0.8).signal, table.groups, table.unexplained)


COPIED: dict[str, Callable[[Array, Array, Array], Array]] = {
    "product": lambda a, b, c: a * b * c,
    "parity": lambda a, b, c: np.sign(a * b * c),
    "wave": lambda a, b, c: np.cos(a + b + c),
    "ratio": lambda a, b, c: a / (0.3 + np.abs(b)) * np.tanh(c),
    "edge": lambda a, b, c: 1.0 * (a + b > c**2),
    "maximum": lambda a, b, c: np.max([a, b, c], axis=0),
    # No number was tuned on these two.
    "median": lambda a, b, c: np.median([a, b, c], axis=0) - (a + b + c) / 3,
    "angle": lambda a, b, c: np.arctan2(a, b) * np.abs(c),
}
MIXED = np.resize([1.0, 0.7, 0.3, 0.0], WIDTH)


TABLES: dict[str, Table] = {
    "correlated": lambda rng: _linear(_chain(rng, 0.8), 0.5),
    "factors": _factors,
    "discrete": lambda rng: _linear(1.0 * (_chain(rng, 0.8) > 0.5) + (_chain(rng, 0.8) > 0.5), 0.4),
    "counts": lambda rng: _linear(1.0 * rng.poisson(np.exp(_chain(rng, 0.8))), 0.5),
    "rare": lambda rng: _linear(1.0 * (_chain(rng, 0.7) > 2), 0.6),
    "skewed": _skewed,
    "heavy-tailed": lambda rng: _linear(_chain(rng, 0.7) / np.sqrt(rng.chisquare(3, (N, 1))), 0.6),
    "clusters": _clusters,
    "nonlinear": _nonlinear,
    "wide": lambda rng: _linear(_chain(rng, 0.5, 600, 300), 0.5),
    "null": lambda rng: _linear(np.exp(_chain(rng, 0.7)), 0.0),
    **{f"copy-{name}": partial(_copies, function) for name, function in COPIED.items()},
    "visits": lambda rng: _visits(rng, np.full(200, 5), MIXED),
    "visits-constant": lambda rng: _visits(rng, np.full(200, 5), 1.0, constant_target=True),
    "visits-unequal": lambda rng: _visits(rng, np.ceil(rng.lognormal(1, 1, 200)).astype(int), MIXED),
    "visits-few": lambda rng: _visits(rng, np.full(40, 25), MIXED),
    "visits-rare": _rare_visits,
    "visits-trends": _trends,
}


def _score(table: str, method: str, conditional: str, train_fraction: float, seed: int) -> pd.DataFrame:
    """Half of the runs have a binary response, and half a quantitative one."""
    rng = random_stream(seed, "table")
    simulated = TABLES[table](rng)
    x = simulated.x
    signal = simulated.signal - simulated.signal.mean()
    mean = signal + simulated.unexplained
    y = rng.random(len(x)) < expit(2 * mean) if seed % 2 else mean + rng.standard_normal(len(x))
    if simulated.constant_target:
        y = y[np.searchsorted(simulated.groups, simulated.groups)]
    features = Features.numeric(x, simulated.groups)
    settings = Settings(method=method, train_fraction=train_fraction, seed=seed, quiet=True)
    started = time.process_time()
    found = select_features(features, Response.of(y, labels=False), settings, "auto", conditional)
    selected = np.flatnonzero(found.q <= FDR)
    true = np.isin(selected, CAUSES).sum() * signal.any()
    fdp = (len(selected) - true) / max(len(selected), 1)
    return pd.DataFrame({"fdr": [fdp], "power": true / len(CAUSES), "seconds": time.process_time() - started})


@click.group(help=__doc__)
def main() -> None:
    threadpool_limits(1)


@main.command()
@click.option("--table", "tables", type=click.Choice(list(TABLES)), multiple=True, default=list(TABLES))
@click.option("--method", "methods", multiple=True, default=["contra"])
@click.option("--conditional", "conditionals", multiple=True, default=["auto"])
@click.option("--train-fraction", default=TRAIN_FRACTION)
@click.option("--runs", default=40)
@click.option("--seed", default=1)
@click.option("--work-dir", type=Path, default="table-benchmark", help="Finished runs here are reused.")
def fdr(
    tables: list[str],
    methods: list[str],
    conditionals: list[str],
    train_fraction: float,
    runs: int,
    seed: int,
    work_dir: Path,
) -> None:
    """Means and standard errors over runs, selecting at an FDR of 0.1."""
    for table, method, conditional in pd.MultiIndex.from_product([tables, methods, conditionals]):
        run = partial(_score, table, method, conditional, train_fraction)
        scores = saved_runs(work_dir / f"{method}.{conditional}.{train_fraction}", table, run, runs, seed)
        cells = [f"{name} {scores[name].mean():.3f} ± {scores[name].sem():.3f}" for name in scores]
        click.echo("\t".join([table, method, conditional, *cells]))


@main.command()
@click.option("--runs", default=3)
def speed(runs: int) -> None:
    """CPU seconds on one thread."""
    sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
    from tabular.plain_loop import plain_orng_run

    run_experiment(Experiment("orng", 100, 5), 0, ("contra",))  # Compile first.
    for seed in range(runs):
        start = time.process_time()
        fast = run_experiment(Experiment("orng"), seed, ("contra",))["contra"]
        middle = time.process_time()
        plain = plain_orng_run(seed)
        ours, theirs = middle - start, time.process_time() - middle
        click.echo(
            f"contra-gwas {ours:.1f} s, plain loop {theirs:.1f} s, {theirs / ours:.1f} times faster; "
            f"largest p of the true features {fast[:4].max():.3f} and {plain[:4].max():.3f}"
        )


if __name__ == "__main__":
    main()
