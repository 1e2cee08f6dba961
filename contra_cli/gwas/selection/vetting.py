"""The joint model, fitted until every signal that it rests on has passed the guards."""

from dataclasses import dataclass

import numpy as np

from contra_cli.arrays import Array, OrderedMap
from contra_cli.gwas.cohort.relationship import Relationship
from contra_cli.gwas.conditionals.neighbourhoods import Genome, Neighbourhoods
from contra_cli.gwas.conditionals.region import Prediction
from contra_cli.gwas.hypotheses.loci import Loci
from contra_cli.gwas.joint.effect import Effect
from contra_cli.gwas.joint.fit import JointFit
from contra_cli.gwas.joint.imputation import is_suspect, score_doubt
from contra_cli.gwas.joint.marginal import Marginals
from contra_cli.gwas.joint.mixed import Regression
from contra_cli.gwas.joint.null_factors import NullDraws
from contra_cli.gwas.joint.signals import Places, Signals, conclude, tabulate
from contra_cli.gwas.selection.checks import Checks, check_dosage
from contra_cli.gwas.selection.guards import Verdict
from contra_cli.gwas.selection.recessive import find_recessive
from contra_cli.status import ARTEFACTS, Status

_ERRORS = [Status[name] for name in ARTEFACTS]
# Chosen:
_LEAST_CHANCE = 0.2  # of an effect that is checked
_CHANGED_Z = 1.5  # past which an earlier check was of another contrast
_GIVEN_R2 = 0.05  # with another effect's lead, past which the check holds that lead fixed
_MOST_GIVEN = 8
_CHECKS_AT_ONCE = 32
_RIDGE = 1e-3  # of a given variant's sum of squares


@dataclass(frozen=True, eq=False)
class JointResult:
    signals: Signals
    places: Places
    residual_z: Array  # of each passed variant, given all the signals
    status: Array  # of each passed variant, with those that the model's own checks set aside
    confirmed: Array  # the variants that those checks confirmed
    inflation: float
    h: float

    def own_z(self, signals: Array, variants: Array) -> Array:
        """Given all other signals: of each signal or, for -1, of the variant."""
        return np.where(signals >= 0, np.r_[self.signals.z, 0][signals], self.residual_z[variants])


def fit_joint_model(
    regression: Regression,
    marginals: Marginals,
    verdict: Verdict,
    genome: Genome,
    loci: Loci,
    relationship: Relationship,
    null: NullDraws | None,
    ordered_map: OrderedMap,
) -> JointResult | None:
    """None if the joint test has no share of the budget, and so no null draws."""
    if null is None:
        return None
    status = verdict.status.copy()
    fit = JointFit(
        regression,
        marginals,
        usable=(status == Status.pruned) & loci.testable,
        loci=loci,
        relationship=relationship,
        sketcher=genome.sketcher,
        ordered_map=ordered_map,
    )
    checked_at = np.full(len(status), np.nan)  # the z-score of each variant's last check
    checked_at[verdict.checks.variant] = marginals.z[verdict.checks.variant]
    confirmed = np.zeros(len(status), bool)

    def set_aside_uneven(leads: list[int]) -> None:
        """A variant with no hit in the scan can still show a batch, given another or in its homozygotes."""
        if Status.imputation_batch in verdict.status:
            rows = np.array(leads, np.int64)
            chunk = genome.passed.genotypes.read(rows)
            scores = score_doubt(chunk, np.ones(len(rows), bool), fit.first_residuals, regression.known)
            status[rows[is_suspect(scores, marginals.z[rows])]] = Status.imputation_batch

    while True:  # It ends, as each turn sets a variant aside.
        fit.run()
        effects = [effect for effect in fit.effects if _needs_check(effect, checked_at[effect.lead])]
        checks = _check(effects, fit, marginals, status, genome)
        checked_at[checks.variant] = [effect.lead_z for effect in effects]
        confirmed[checks.variant] = checks.confirmed
        status[checks.variant] = verdict.status_of(checks)
        set_aside_uneven([effect.lead for effect in fit.effects])
        if not len(errors := np.flatnonzero(fit.usable & (status != Status.pruned))):
            break
        fit.ban(errors)
    additive = conclude(fit, null, loci)
    recessive = find_recessive(fit, marginals, verdict, genome, loci)
    set_aside_uneven([signal.lead for signal in recessive])
    recessive = [signal for signal in recessive if status[signal.lead] == Status.pruned]
    confirmed[[signal.lead for signal in recessive]] = True
    signals, places = tabulate(additive + recessive)
    return JointResult(
        signals,
        places,
        residual_z=fit.z(np.arange(len(status))).astype(np.float32),
        status=status,
        confirmed=np.flatnonzero(confirmed),
        inflation=fit.residuals.inflation,
        h=fit.residuals.model.h,
    )


def _needs_check(effect: Effect, checked_at: float) -> bool:
    return effect.chance > _LEAST_CHANCE and not abs(effect.lead_z - checked_at) <= _CHANGED_Z


def _check(
    effects: list[Effect], fit: JointFit, marginals: Marginals, status: Array, genome: Genome
) -> Checks:
    """In the scan, and given the other effects. A lead must pass both."""
    leads = np.array([effect.lead for effect in effects], np.int64)
    likely = np.array([effect.lead for effect in fit.effects if effect.is_likely], np.int64)
    findings = []
    for start in range(0, len(effects), _CHECKS_AT_ONCE):
        own = slice(start, start + _CHECKS_AT_ONCE)
        nearby = Neighbourhoods(genome, tested=leads[:0], checked=leads[own], others=leads[:0])
        for effect in effects[own]:
            prediction = nearby.predict_from_all(effect.lead, nearby.everyone)
            for k in np.flatnonzero(np.isin(status[prediction.neighbours], _ERRORS))[::-1]:
                prediction = prediction.without(k)  # An error is no witness.
            _, alone, _ = check_dosage(effect.lead, marginals.z[effect.lead], prediction, marginals.score)
            z, log_odds, confirmed = _check_given_others(effect, prediction.neighbours, likely, fit)
            findings.append((z, max(log_odds, alone) if alone > 0 else log_odds, confirmed))
    return Checks.of(leads, findings)


def _check_given_others(
    effect: Effect, neighbours: Array, likely: Array, fit: JointFit
) -> tuple[float, float, bool]:
    """On what the lead adds to the effects in LD with it, whose own LD would otherwise confirm anything."""
    residuals, passed = fit.residuals, fit.residuals.passed
    others = likely[likely != effect.lead]
    r2 = fit.pool.r2(effect.lead, others)
    given = others[np.argsort(-r2, kind="stable")[: min((r2 > _GIVEN_R2).sum(), _MOST_GIVEN)]]
    rows = np.r_[given, np.setdiff1d(neighbours, given), effect.lead]
    chunk, means = passed.genotypes.read(rows), passed.means[rows]
    gram, scores = residuals.model.gram(chunk.centred(means)), chunk.dot(effect.put_back(residuals), means)

    k = len(given)
    slopes = np.linalg.solve(gram[:k, :k] + np.diag(_RIDGE * gram.diagonal()[:k] + _RIDGE), gram[:k, k:]).T
    gram, scores = gram[k:, k:] - slopes @ gram[:k, k:], scores[k:] - slopes @ scores[:k]
    z = scores[-1] / np.sqrt(max(gram[-1, -1], _RIDGE) * residuals.variance)
    in_dosages = gram / residuals.model.weights[residuals.model.regression.known].mean()
    return check_dosage(len(scores) - 1, z, Prediction.of(np.arange(len(scores) - 1), in_dosages), scores)
