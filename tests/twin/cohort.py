"""All that is learned without the trait."""

from dataclasses import dataclass

import numpy as np

from twin import blocks, kinship, pcs, pruning, qc


@dataclass(frozen=True)
class Cohort:
    """Of the samples and variants that pass QC."""

    calls: np.ndarray  # of the minor allele
    centred: np.ndarray
    chromosomes: np.ndarray
    positions: np.ndarray
    markers: np.ndarray  # a mask of the variants that give PCs and kinship
    ancestry: np.ndarray  # an orthonormal basis of the intercept and the PCs
    basis: np.ndarray  # the same, with the covariates
    deviations: np.ndarray
    kinship: np.ndarray
    families: np.ndarray
    pedigreed: bool
    r2: np.ndarray
    blocks: np.ndarray
    n_tags: int


def describe(calls, chromosomes, positions, founders, covariates, n_pcs):
    calls = qc.count_minor_allele(calls)
    markers = pruning.prune(calls[:, founders], chromosomes, positions)
    markers &= ~pcs.in_long_range_ld(chromosomes, positions)
    related = kinship.related_pairs(calls[markers])
    pedigreed = kinship.is_pedigreed(related, calls[markers])
    if n_pcs is None:
        components = pcs.clear_components(calls[markers], chromosomes[markers], pedigreed)
    else:
        components = pcs.principal_components(calls[markers], n_pcs)
    ancestry = covariates if n_pcs == 0 else components
    basis = pcs.basis_of(np.c_[components, covariates])
    r2 = blocks.ld_matrix(calls, ancestry)
    block_of, n_tags = blocks.find_blocks(r2, chromosomes, positions)
    return Cohort(
        calls=calls,
        centred=qc.centred(calls),
        chromosomes=chromosomes,
        positions=positions,
        markers=markers,
        ancestry=pcs.basis_of(ancestry),
        basis=basis,
        deviations=pcs.deviations(calls, basis),
        kinship=related,
        families=kinship.families_of(related),
        pedigreed=pedigreed,
        r2=r2,
        blocks=block_of,
        n_tags=n_tags,
    )
