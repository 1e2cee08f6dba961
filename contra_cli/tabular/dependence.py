"""Widens the null distribution where the rows of a group move together.

Under the null, each row's term has the mean that its conditional gives it, whatever ties it to other
rows. Only the spread of their sum is wrong, and independent groups reveal it.
"""

from dataclasses import dataclass, replace

import numpy as np

from contra_cli.arrays import Array
from contra_cli.inference.methods import Trial
from contra_cli.inference.protocols import Conditional, Law
from contra_cli.tabular.groups import Groups


def allow_for_groups(trial: Trial, terms: Array, groups: Groups) -> tuple[Trial, Array]:
    """A trial and terms with the same observed sum and null mean, and the spread of grouped rows.

    With a design effect of d, the sum behaves as d copies of one row in every d. So each row's
    departure from its mean counts d times with chance 1 / d, and otherwise not at all. This gives
    repeated rows their skew as well as their variance, which matters for rare features.
    """
    if not groups.repeated:
        return trial, terms
    law = trial.law
    means = law.expect(terms)
    observed = law.pick(terms, law.observed)
    effect = _design_effect(observed - means, groups)
    if effect <= 1:
        return trial, terms
    thinned = replace(trial, conditional=_Thinned(trial.conditional, law, effect))
    return thinned, np.vstack([_stretched(terms, law, effect), observed])


def _design_effect(departures: Array, groups: Groups) -> float:
    """The sandwich variance (Liang and Zeger 1986, Biometrika 73:13) over that of independent rows.

    The sums are not centred, so a few groups cannot give a small p-value, however many rows they have
    (Efron 1969, JASA 64:1278).
    """
    if not departures.any():
        return 1.0
    return float((groups.sums(departures) ** 2).sum() / (departures**2).sum())


def _stretched(table: Array, law: Law, effect: float) -> Array:
    """Each entry `effect` times as far from its column's mean, above a row of the means."""
    means = law.expect(table)
    return np.vstack([means + effect * (table - means), means])


@dataclass(frozen=True)
class _Thinned(Conditional):
    """The test rows' law with two more values: no departure, and the observed one, which is never drawn."""

    conditional: Conditional
    original: Law
    effect: float

    def law(self, samples: Array) -> Law:
        n = len(samples)
        drawn = self.original.probabilities / self.effect
        probabilities = np.vstack([drawn, np.full(n, 1 - 1 / self.effect), np.zeros(n)])
        rows = np.arange(len(probabilities))
        return Law(values=rows[:, None], probabilities=probabilities, observed=np.full(n, rows[-1]))

    def bootstrap_bounds(self, samples: Array, rng: np.random.Generator) -> Array:
        logs = np.log(self.conditional.bootstrap_bounds(samples, rng))
        never_drawn = np.zeros(len(samples))
        return np.exp([np.vstack([bound, self.original.expect(bound), never_drawn]) for bound in logs])
