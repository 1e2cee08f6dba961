"""The PCs that models adjust for, and the markers that they rest on."""

import logging
from dataclasses import dataclass

import numpy as np

from contra_cli.arrays import Array, OrderedMap
from contra_cli.gwas.cohort.agreement import CLEAR, STRONG, Agreement, judge_components
from contra_cli.gwas.cohort.candidates import Candidates
from contra_cli.gwas.cohort.families import Families
from contra_cli.gwas.cohort.long_range import find_stretches
from contra_cli.gwas.cohort.pca import Components, principal_components
from contra_cli.gwas.cohort.segments import is_one_region, is_one_sequence
from contra_cli.gwas.cohort.variant_qc import Passed
from contra_cli.transcript import report

log = logging.getLogger(__name__)

# Chosen:
MOST_PCS = 60
_COUNTS = (12, 28, MOST_PCS)  # sought in turn; each fills a Lanczos block
_LAST_FEW = 3  # If any of them is clear, there may be more.
_MARKERS_PER_PC = 50  # With fewer, a PC is mostly a few variants and would explain them away.
_SAMPLES_PER_PC = 10
_MOST_REFITS = 2
_MOST_LEFT_OUT = 0.3  # of the markers; beyond it, long LD is the rule and no region's own


@dataclass(frozen=True, eq=False)
class Structure:
    found: Components
    clearance: Array  # each eigenvalue over the edge of its noise
    markers: Array  # without the regions that took a PC for themselves


def choose_components(structure: Structure, wanted: int | None, families: Families) -> Components:
    """All that were found, if a number was wanted, and otherwise those that stand clear of the noise.

    In a pedigree, PCs run on through ever smaller families and each takes signal with it. All markers
    measure what the weak ones would have removed, so only the strong ones are used.
    """
    found = structure.found
    if wanted is not None or not len(found.values):
        return found
    used = structure.clearance > (STRONG if families.pedigreed else CLEAR)
    note = " No more were sought; what structure remains is measured on markers." if used.all() else ""
    report(log, f"PCs that stand clear of the noise, and are adjusted for: {used.sum()}.{note}")
    return Components(found.values[used], found.vectors[:, used])


def markers_of(structure: Structure) -> Array:
    return structure.markers


def find_structure(
    candidates: Candidates, passed: Passed, markers: Array, wanted: int | None, ordered_map: OrderedMap
) -> Structure:
    """As many of the wanted PCs as the data allow or, for None, enough to reach the noise."""
    most = min(len(markers) // _MARKERS_PER_PC, passed.n_samples // _SAMPLES_PER_PC)
    if wanted != 0 and is_one_region(passed, markers):
        effect = "The PCs may take out real signals." if wanted else "No PCs are used."
        message = f"The fileset is one region, whose LD cannot be told from ancestry. {effect}"
        report(log, f"{message} Give PCs of the whole genome with --pcs 0 --covar.", warn=True)
        most = most if wanted else 0
    elif wanted is None and is_one_sequence(passed, markers):
        message = "The fileset is one chromosome, which shows only strong structure and close kin."
        report(log, f"{message} Give the whole genome's with --pcs 0 --covar, and --kinship.", warn=True)
    elif most < (1 if wanted is None else wanted):
        allowed = f"only {most} of the {wanted}" if wanted else "no"
        message = f"{len(markers)} markers and {passed.n_samples} samples allow {allowed} PCs"
        report(log, f"{message}; give your own with --covar.", warn=True)
    if wanted == 0 or most == 0:
        return Structure(Components(np.zeros(0), np.zeros((passed.n_samples, 0))), np.zeros(0), markers)
    counts = sorted({min(count, most) for count in ([wanted] if wanted else _COUNTS)})
    return fit_structure(candidates, passed, markers, counts, ordered_map)


def fit_structure(
    candidates: Candidates, passed: Passed, markers: Array, counts: list[int], ordered_map: OrderedMap
) -> Structure:
    """The first of these numbers of PCs that reaches the noise, fitted without long-range LD."""
    fewest = max((1 - _MOST_LEFT_OUT) * len(markers), counts[-1])
    for refit in range(_MOST_REFITS + 1):
        found, floor, agreement = _fit_to_noise(passed, markers, counts, ordered_map)
        stretches = find_stretches(passed.sites.sequence[markers], found.values, floor, agreement)
        left_out = [markers[stretch] for stretch in stretches]
        if not left_out or refit == _MOST_REFITS or len(markers) - sum(map(len, left_out)) < fewest:
            break
        for rows in left_out:
            name = candidates.sequence_names[passed.sites.sequence[rows[0]]]
            start, end = passed.sites.position[rows[[0, -1]]]
            report(
                log,
                f"{name}:{start}-{end} takes a PC for itself, as an inversion does. Its {len(rows):,} "
                "markers are kept out of the PCs and kinship, and it is still tested.",
            )
        markers = np.setdiff1d(markers, np.concatenate(left_out))
        counts = counts[counts.index(len(found.values)) :]
    return Structure(found, agreement.clearance, markers)


def _fit_to_noise(
    passed: Passed, markers: Array, counts: list[int], ordered_map: OrderedMap
) -> tuple[Components, float, Agreement]:
    genotypes = passed.genotypes.take(markers)
    for count in counts:
        found, floor = principal_components(genotypes, passed.means[markers], count, ordered_map)
        if is_one_region(passed, markers):
            return found, floor, Agreement(np.zeros(count), {})
        agreement = judge_components(passed, markers, found, ordered_map)
        if not agreement.clear[-_LAST_FEW:].any():
            break
    return found, floor, agreement
