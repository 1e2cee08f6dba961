"""Which variants flank a block, and the conditionals fitted on them."""

from dataclasses import replace
from functools import cache, partial

import numpy as np

from contra_cli.arrays import Array, whitened
from contra_cli.genetics import packed
from contra_cli.genetics.dosages import Dosages
from contra_cli.genetics.lanes import to_lanes
from contra_cli.genetics.products import Columns
from contra_cli.models.genotype.conditional import GenotypeConditional
from contra_cli.models.genotype.region import Prediction, Region
from contra_cli.pipeline import covariates, loci, qc, scaffolds
from contra_cli.pipeline.stage import Study, derived

_LEAST_REACH, _MOST_REACH = 200, 2000  # variants on each side
_REACH_BASE_PAIRS = 10**6
_CHECKING_NEIGHBOURS = 24


@derived
def _places(study: Study) -> Array:
    """Positions along the whole genome, with chromosomes too far apart to be flanks."""
    passed = qc.passed(study)
    return np.unique(passed.table["CODE"].to_numpy(), return_inverse=True)[1] * 2**42 + passed.positions


@derived
def _pool(study: Study, members_only: bool) -> tuple[Array, Array]:
    pool = np.flatnonzero((loci.loci(study).block_of >= 0) | (not members_only))
    return pool, _places(study)[pool]


def _around(study: Study, start: int, stop: int, members_only: bool) -> Array:
    """The variants within reach of those from `start` up to `stop`, on the same chromosome."""
    pool, places = _pool(study, members_only)
    left, right = np.searchsorted(pool, [start, stop])
    first, last = places[left], places[right - 1]
    begin, near_left, near_right, end = np.searchsorted(
        places, [first - 2**41, first - _REACH_BASE_PAIRS, last + _REACH_BASE_PAIRS, last + 2**41]
    )
    low = max(begin, left - _MOST_REACH, min(near_left, left - _LEAST_REACH))
    high = min(end, right + _MOST_REACH, max(near_right, right + _LEAST_REACH))
    return np.concatenate([pool[low:left], pool[right:high]])


def _candidates(study: Study, variants: Array, members_only: bool) -> dict[int, Array]:
    """What may predict each variant: other blocks' members, or else any other variant."""
    hypotheses, around = loci.loci(study), cache(partial(_around, study, members_only=members_only))
    blocks = hypotheses.block_of[variants]
    spans = (
        (hypotheses.starts[blocks], hypotheses.stops[blocks]) if members_only else (variants, variants + 1)
    )
    nearby = dict(zip(variants.tolist(), map(around, *spans), strict=True))
    distant = scaffolds.proxies(study, variants, _pool(study, members_only)[0])
    return nearby | {variant: np.union1d(nearby[variant], proxies) for variant, proxies in distant.items()}


class Neighbourhoods:
    """Reads once all that is needed to fit conditionals of `tested` and to check `checked`."""

    def __init__(self, study: Study, tested: Array, checked: Array, others: Array) -> None:
        self._study = study
        passed, design = qc.passed(study), covariates.design(study)
        self._flanks = _candidates(study, tested, members_only=True)
        self._neighbours = _candidates(study, checked, members_only=False)
        needed = np.zeros(len(passed), bool)
        for variants in (tested, checked, others, *self._flanks.values(), *self._neighbours.values()):
            needed[variants] = True
        self._variants = np.flatnonzero(needed)
        self._n_samples = passed.genotypes.n_samples
        everyone, self._one_group = np.ones(self._n_samples, bool), np.zeros_like(passed.genotypes.sex)
        self.calls = calls = passed.genotypes.read(self._variants)
        means, loadings = passed.means[self._variants], covariates.loadings(study)[self._variants]
        self._squares = packed.sum_of_squares(passed.counts[self._variants])
        self._region = Region(
            calls,
            everyone,
            calls,
            means,
            loadings,
            design.lanes,
            loci.sketcher(study)(calls),
            self._variants,
        )

    def rows(self, variants: Array | int) -> Array:
        """Their rows in `calls`."""
        return self._variants.searchsorted(variants)

    def on_samples(self, train: Array) -> Region:
        """The region as the paper's recipe fits it, blind to the test samples' genotypes too."""
        basis = covariates.design(self._study).basis
        basis = whitened(basis, basis[:, train] @ basis[:, train].T)
        calls = packed.hide_samples(self.calls, ~train)
        means = packed.mean_dosage(packed.count_codes(calls, train))
        return replace(
            self._region,
            fitted_on=train,
            visible=calls,
            means=means,
            loadings=Columns(basis.T).centred_sums(Dosages.of(calls), means).astype(np.float32),
            basis=to_lanes(basis).reshape(len(basis), -1),
            sketch=loci.sketcher(self._study)(calls),
        )

    def conditional(self, variant: int, region: Region | None = None) -> tuple[GenotypeConditional, float]:
        """The variant's conditional, and the share of its variance that flanks and covariates predict."""
        region = region or self._region
        passed, row = qc.passed(self._study), int(self.rows(variant))
        prediction = region.predict(row, self.rows(self._flanks[variant]))
        index = region.index(row, prediction, self._n_samples)
        groups = passed.genotypes.sex if passed.genotypes.male_haploid[variant] else self._one_group
        conditional = GenotypeConditional.fit(
            self.calls[row], index, groups, region.fitted_on, passed.means[variant]
        )
        by_covariates = region.loadings[row] @ region.loadings[row] / self._squares[row]
        return conditional, float(min(by_covariates + (1 - by_covariates) * prediction.r2, 1))

    def predict_from_all(self, variant: int) -> Prediction:
        """From neighbours inside the block too, which are named as passed variants."""
        row, candidates = int(self.rows(variant)), self.rows(self._neighbours[variant])
        prediction = self._region.predict(row, candidates, _CHECKING_NEIGHBOURS)
        return prediction._replace(neighbours=self._variants[prediction.neighbours])
