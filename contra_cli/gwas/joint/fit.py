"""Sparse effects on top of the mixed model, over the whole genome.

Each round adds effects where the residuals call for them, refits each to what the others leave, refits the
mixed model, and learns the prior again.
"""

import logging
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import special

from contra_cli.arrays import Array, OrderedMap, first_in_each, spread_evenly
from contra_cli.genotypes.ld import Sketcher
from contra_cli.gwas.cohort.inflation import median_inflation
from contra_cli.gwas.cohort.relationship import Relationship
from contra_cli.gwas.hypotheses.loci import Loci
from contra_cli.gwas.joint.effect import Effect
from contra_cli.gwas.joint.marginal import Marginals
from contra_cli.gwas.joint.mixed import Regression
from contra_cli.gwas.joint.partners import Pool
from contra_cli.gwas.joint.prior import Prior, frequency_classes, learn_rates, learn_weights, summed_factors
from contra_cli.gwas.joint.residuals import Residuals
from contra_cli.transcript import report_limit

log = logging.getLogger(__name__)

# Chosen:
_LEAST_CHANCE = 0.15  # that a block holds an effect, for one to be added
_POOL_Z = 2.5
_NOTABLE_Z = 3.7
_SAFETY = 3.0  # standard deviations of a z-score's change, by which it falls short of being notable
_Z_PER_BLOCK = 4  # An effect may hide others in as many blocks each side as this goes into its z-score.
_RATIO_VARIANTS = 128
_SETTLED_Z = 0.1
_REFIT_Z = 0.5
_REFITS = 4  # in a round
_MOST_TRIES = 3  # of a variant as a new lead, so that an effect cannot come and go for ever
_MOST_ROUNDS = 40
_LEAST_MARKERS = 30  # to measure inflation on
_CAUTION = 0.5  # standard errors, added to an inflation that is at least one above 1
# Derived, for chi-squared on one degree of freedom:
_MEDIAN_ERROR = 2.33  # of its median: relative, times the root of the count


@dataclass(frozen=True, eq=False)
class BlockFactors:
    """Of the blocks that have a usable variant, in the residuals."""

    blocks: Array
    logs: Array  # (strengths, blocks): of sums over the variants


class JointFit:
    def __init__(
        self,
        regression: Regression,
        marginals: Marginals,
        usable: Array,
        *,
        loci: Loci,
        relationship: Relationship,
        sketcher: Sketcher,
        ordered_map: OrderedMap,
    ) -> None:
        passed, markers = relationship.passed, relationship.markers.rows
        self._marginals = marginals
        self._passed = passed
        self._loci = loci
        self._markers = markers[~np.isnan(marginals.z[markers])]
        self.ordered_map = ordered_map
        self.usable = usable.copy()
        self.classes = frequency_classes(passed.means)
        self.pool = Pool(passed, sketcher)
        self.effects: list[Effect] = []
        self.residuals = Residuals(regression, passed)
        self.first_residuals = first = self.residuals.values.copy()
        self._most_inflation = cache(lambda: relationship.most_inflation(first))
        self._z = np.nan_to_num(marginals.z).astype(float)  # in the residuals, inflated as they are
        self._rescored = np.zeros(len(passed), bool)
        self._tries = np.zeros(len(passed), np.int8)
        self._learn()

    def run(self) -> None:
        for _ in range(_MOST_ROUNDS):
            n_likely = sum(effect.is_likely for effect in self.effects)
            added = self._add_effects()
            if not self.effects and not self._rescored.any():
                return
            self._settle()
            self._rescore()
            self._learn()
            if not added and sum(effect.is_likely for effect in self.effects) >= n_likely:
                self._sweep(self.effects)
                return
        report_limit(log, "The joint model", _MOST_ROUNDS)

    def ban(self, variants: Array) -> None:
        """Take these variants out. `run` then finds what they hid.

        Each effect that they touch starts afresh, or two that were fitted to an error would go on cancelling.
        """
        self.usable[variants] = False
        touched = np.concatenate([e.variants for e in self.effects if not self.usable[e.variants].all()])
        self._drop([effect for effect in self.effects if np.isin(effect.variants, touched).any()])
        self._tries[touched] = 0
        self.residuals.refit()
        self._rescore()
        self._learn()

    def _drop(self, effects: list[Effect]) -> None:
        for effect in effects:
            effect.move(effect.variants[:0], self.residuals)
        self.effects = [effect for effect in self.effects if not effect.is_dropped]

    def z(self, variants: Array) -> Array:
        """In the residuals."""
        return self._z[variants] / np.sqrt(self.residuals.inflation)

    def _learn(self) -> None:
        """The inflation and the prior."""
        self.residuals.inflation = self._measure_inflation()
        rows = np.flatnonzero(self.usable)
        blocks = self._loci.block_of[rows]
        starts = np.flatnonzero(np.diff(blocks, prepend=-1))
        classes = self.classes[rows]
        weights = learn_weights(self.classes[[e.lead for e in self.effects if e.is_likely]], classes)
        logs = summed_factors(self.z(rows), np.log(weights)[classes], starts)
        self.factors = BlockFactors(blocks[starts], logs)
        taken = np.isin(blocks[starts], self._loci.block_of[[effect.lead for effect in self.effects]])
        sets = np.vstack([logs.T[~taken], *(effect.factors for effect in self.effects)]).T
        self.prior = Prior(learn_rates(sets, n_variants=max(len(rows), 1)), weights)

    def _measure_inflation(self) -> float:
        """By the markers' median. A lead counts as large, or false effects would hide the inflation."""
        if len(self._markers) < _LEAST_MARKERS:
            return 1.0
        is_lead = np.isin(self._markers, [effect.lead for effect in self.effects])
        sizes = np.abs(self._z[self._markers])
        inflation = median_inflation(np.where(is_lead, sizes.max(), sizes))
        error = _MEDIAN_ERROR / np.sqrt(len(sizes))
        # Too low a value lets in more false loci than too high a one keeps out.
        inflation += _CAUTION * min(error * inflation, inflation - 1)
        # Effects too small to fit raise the median too, and are no reason for caution.
        return min(inflation, self._most_inflation()) if inflation > 1 else 1.0

    def _add_effects(self) -> int:
        """One for each block whose residuals call for it, strongest first. Returns how many are likely."""
        odds = self.prior.log_odds(self.factors.logs)
        # A doubtful effect takes only part of its signal, and the rest is no call for another.
        doubtful = self._loci.block_of[[effect.lead for effect in self.effects if not effect.is_likely]]
        blocks = np.setdiff1d(self.factors.blocks[odds > special.logit(_LEAST_CHANCE)], doubtful)
        wanted = np.isin(self._loci.block_of, blocks)
        large = self.usable & (np.abs(self._z) > _POOL_Z)
        if not len(rows := np.flatnonzero(wanted & large & (self._tries < _MOST_TRIES))):
            return 0
        self.pool.add(np.flatnonzero(large))
        leads = rows[first_in_each(self._loci.block_of[rows], -np.abs(self._z[rows]))]
        leads = leads[np.argsort(-np.abs(self._z[leads]), kind="stable")]
        self._tries[leads] += 1
        added = [Effect(lead, self._block_mates(lead)) for lead in leads.tolist()]
        self.effects += added
        self._sweep(added)
        for effect in self.effects:
            partners = np.r_[self.pool.partners(effect.lead), effect.variants[effect.sizes != 0]]
            variants = np.union1d(self._block_mates(effect.lead), partners[self.usable[partners]])
            effect.move(variants, self.residuals)
        self._sweep(self.effects)
        return sum(effect.is_likely for effect in added)

    def _block_mates(self, variant: int) -> Array:
        block = self._loci.block_of[variant]
        span = slice(self._loci.blocks.starts[block], self._loci.blocks.stops[block])
        return span.start + np.flatnonzero(self.pool.holds(span) & self.usable[span])

    def _sweep(self, effects: list[Effect]) -> None:
        if effects:
            variants = np.concatenate([effect.variants for effect in effects])
            self.residuals.information(variants)
        for effect in effects:
            effect.update(self.residuals, self.prior)
            for _ in range(_REFITS):
                if not self.residuals.has_drifted:
                    break
                self.residuals.refit()
                self.residuals.information(variants)
                effect.update(self.residuals, self.prior)
        self.effects = [effect for effect in self.effects if not effect.is_dropped]

    def _settle(self) -> None:
        # Two effects at one variant are one, and would take many sweeps to find that out.
        first = {effect.lead: effect for effect in reversed(self.effects)}
        self._drop([e for e in self.effects if e is not first[e.lead]])
        moving = self.effects
        for _ in range(_REFITS):
            self.residuals.refit()
            self._sweep(moving)
            moving = [effect for effect in self.effects if effect.movement > _SETTLED_Z]
            if all(effect.movement < _REFIT_Z for effect in moving):
                break

    def _rescore(self) -> None:
        """Score the residuals at the markers, and wherever a z-score could have become notable."""
        marginals, residuals = self._marginals, self.residuals
        first, now = self.first_residuals, residuals.values
        kept = min(first.dot(now) / np.linalg.norm(first) / np.linalg.norm(now), 1)
        wanted = self._rescored
        wanted |= np.abs(marginals.z) > min(kept * _NOTABLE_Z - _SAFETY * np.sqrt(1 - kept**2), _POOL_Z)
        for effect in self.effects:
            if effect.is_likely:
                block, reach = self._loci.block_of[effect.lead], int(np.abs(effect.z).max() / _Z_PER_BLOCK)
                around = self._loci.blocks.where(slice(max(block - reach, 0), block + reach + 1))
                wanted[around.starts[0] : around.stops[-1]] = True
        if self._most_inflation() > 1:
            wanted[self._markers] = True
        rows = np.flatnonzero(wanted & ~np.isnan(marginals.z))
        genotypes, means = self._passed.genotypes.take(rows), self._passed.means[rows]
        scores = self.ordered_map(lambda span: genotypes.read(span).dot(now, means[span]), genotypes.chunks())
        # The scan's information, in proportion, is close enough to decide where to try an effect.
        sample = spread_evenly(rows, _RATIO_VARIANTS)
        ratio = np.median(residuals.information(sample) / marginals.information[sample])
        information = residuals.known_information(rows)
        information = np.where(np.isnan(information), ratio * marginals.information[rows], information)
        variance = residuals.variance / residuals.inflation
        self._z[rows] = np.concatenate(list(scores)) / np.sqrt(information * variance)
