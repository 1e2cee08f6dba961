"""Finding the stronger locus, if any, whose LD could account for a block's signal."""

from dataclasses import replace

import numpy as np

from contra_cli.arrays import Array, within
from contra_cli.genotypes.ld import SKETCH_SAMPLES, sketch_r2
from contra_cli.gwas.conditionals.neighbourhoods import Genome
from contra_cli.gwas.hypotheses.loci import Loci
from contra_cli.gwas.selection.vetting import JointResult

# Chosen:
_REACH_BASE_PAIRS = 3 * 10**6
_REACH_BLOCKS = 4
NEGLIGIBLE = 0.02  # as a chance that a signal lies elsewhere
_PARTNER_SHARE = 0.2  # of the best chi-squared
_LEAST_COMPANY = 4  # variants of a signal that lie together
_WITNESSES = 64  # of a host: variants around its lead, which an untyped one is taken to resemble
_AROUND = 32  # variants each side, where its block ends sooner
_NOISE = 16  # the chi-squared of a correlation that counts
_LEAST_LEAK = 4.0  # a chi-squared
_EXPLAINED = 9.0  # the chi-squared that may be left of a signal that is another's
# Tuned, on 119,000 simulated people with an untyped major locus, and on traits planted in rice and mice:
_HIDDEN_LEAK = 2.0  # what an untyped variant may leak, over the most that a typed one could


def within_reach(genome: Genome, loci: Loci, variant: Array | int, others: Array) -> Array:
    """Whether each is near enough on the map for one locus to hold both."""
    passed = genome.passed
    is_near = np.abs(passed.positions[others] - passed.positions[variant]) <= _REACH_BASE_PAIRS
    is_near |= np.abs(loci.block_of[others] - loci.block_of[variant]) <= _REACH_BLOCKS
    return is_near & (passed.sites.sequence[others] == passed.sites.sequence[variant])


def place_signals(joint: JointResult, genome: Genome, loci: Loci) -> tuple[JointResult, Array]:
    """The signals, led from where their LD lies, and the chance that each is out of its lead's reach.

    A variant with no partner near it, while others have several, is misplaced on the map. Were it causal, it
    would still truly lie among those others.
    """
    signals, places = joint.signals, joint.places
    is_far = ~within_reach(genome, loci, signals.lead[places.signal], places.variant)
    elsewhere = np.bincount(places.signal, places.share * is_far, len(signals)).astype(float)
    leads = signals.lead.copy()
    for signal in np.flatnonzero(elsewhere > NEGLIGIBLE).tolist():
        own = places.where(within(places.signal, signal, signal + 1))
        likely = own.where(own.in_wide_set)
        partners = own.variant[own.in_wide_set | (own.z**2 > _PARTNER_SHARE * (own.z**2).max())]
        company = np.array(
            [within_reach(genome, loci, variant, partners).sum() for variant in likely.variant]
        )
        if company.max() >= _LEAST_COMPANY:
            leads[signal] = likely.variant[(likely.share * (company > 1)).argmax()]
            is_far = ~within_reach(genome, loci, leads[signal], own.variant)
            elsewhere[signal] = own.share[is_far].sum() - likely.share[company == 1].sum()
    return replace(joint, signals=replace(signals, lead=leads)), elsewhere


def find_hosts(
    leads: Array, own_z: Array, is_host: Array, scan_z: Array, genome: Genome, loci: Loci
) -> Array:
    """For each lead, strongest first, the place of an earlier one that could explain it, or -1.

    `own_z` is given all the other signals. A host leaks r² times its own chi-squared into a lead. The model
    takes that out if the causal variant is typed. If not, the leak stays, and may be larger.
    """
    hosts = np.full(len(leads), -1)
    if not is_host.any():
        return hosts
    passed = genome.passed
    sketch = genome.sketcher.of_all(passed.genotypes.take(leads))
    strengths = np.maximum(scan_z[leads] ** 2, own_z**2)
    r2 = np.empty(len(leads))
    for k, lead in enumerate(leads.tolist()):
        could = is_host[:k] & (_EXPLAINED + _HIDDEN_LEAK * strengths[:k] > own_z[k] ** 2)
        earlier = np.flatnonzero(could)
        sketch_r2(sketch, k, earlier, r2)
        linked = r2[: len(earlier)] > _NOISE / min(passed.n_samples, SKETCH_SAMPLES)
        near = within_reach(genome, loci, lead, leads[earlier])
        most = 0.0
        for host, is_near in zip(earlier[linked | near], near[linked | near], strict=True):
            witnesses = _witnesses(leads[host], lead, genome, loci) if is_near else leads[[host]]
            leak = strengths[host] * _best_r2(lead, witnesses, genome)
            hidden = _HIDDEN_LEAK * leak if is_near else 0
            if leak > max(most, _LEAST_LEAK) and own_z[k] ** 2 < _EXPLAINED + hidden:
                hosts[k], most = host, leak
    return hosts


def _witnesses(host: int, lead: int, genome: Genome, loci: Loci) -> Array:
    """Those nearer to the lead than to the host are left out, being in LD with it in any case."""
    block = loci.block_of[host]
    start = max(min(loci.blocks.starts[block], host - _AROUND), 0)
    stop = min(max(loci.blocks.stops[block], host + _AROUND), len(genome.passed))
    around = np.arange(start, stop, -(-(stop - start) // _WITNESSES))
    return np.r_[host, around[np.abs(around - host) < np.abs(around - lead)]]


def _best_r2(lead: int, others: Array, genome: Genome) -> float:
    """On all samples, after the covariates, or 0 if it is within the noise."""
    passed, projections = genome.passed, genome.projections
    own = passed.genotypes.read(slice(lead, lead + 1)).centred(passed.means[[lead]])[0]
    products = passed.genotypes.read(others).dot(own, passed.means[others])
    products -= projections.loadings[others] @ projections.loadings[lead]
    r = products / (passed.n_samples * projections.deviations[lead] * projections.deviations[others])
    r2 = float((r**2).max())
    return min(r2, 1) if r2 > _NOISE / passed.n_samples else 0.0
