"""Principal components, and adjusting for covariates."""

import numpy as np
from scipy import linalg

from twin import qc

LONG_RANGE_LD_MB = {2: (133, 139), 5: (44, 53), 6: (25, 35), 8: (7, 14), 11: (45, 58), 17: (43, 47)}


def in_long_range_ld(chromosomes, positions):
    inside = np.zeros(len(positions), bool)
    for chromosome, (start, end) in LONG_RANGE_LD_MB.items():
        inside |= (chromosomes == chromosome) & (positions >= start * 1e6) & (positions <= end * 1e6)
    return inside


def standardised(markers):
    frequency = np.nanmean(markers, axis=1, keepdims=True) / 2
    return qc.centred(markers) / np.sqrt(2 * frequency * (1 - frequency))


def clearances(markers, chromosomes, components):
    """Each PC's eigenvalue over the edge of its noise. The segments are whole chromosomes."""
    n_markers, n_samples = markers.shape
    standard = standardised(markers) / np.sqrt(n_markers)
    vectors = components / np.linalg.norm(components, axis=0)
    values = ((standard @ vectors) ** 2).sum(axis=0)
    bulk = ((standard**2).sum() - values.cumsum()) / (n_samples - 2 - np.arange(len(values)))
    segments = [chromosomes == chromosome for chromosome in np.unique(chromosomes)]
    scatter = sum(
        ((standard[own].T @ (standard[own] @ vectors) - own.mean() * values * vectors) ** 2).sum(axis=0)
        for own in segments
    )
    variance = scatter / (1 - sum(own.mean() ** 2 for own in segments))
    return values / (np.sqrt(bulk) + np.sqrt(variance / values)) ** 2


def clear_components(markers, chromosomes, pedigreed):
    components = principal_components(markers, 60)
    return components[:, clearances(markers, chromosomes, components) > (2.5 if pedigreed else 1.1)]


def principal_components(markers, wanted):
    """(samples, PCs): the top eigenvectors of the relationship matrix, scaled by their singular values."""
    n_markers, n_samples = markers.shape
    count = min(wanted, n_markers // 50, n_samples // 10)
    standard = standardised(markers)
    # The markers' matrix is the smaller, and has the same components.
    _, loadings = linalg.eigh(standard @ standard.T)
    return standard.T @ loadings[:, ::-1][:, :count]


def basis_of(columns):
    """Orthonormal columns that span an intercept and these, with the mean for a missing value."""
    return linalg.orth(np.c_[np.ones(len(columns)), qc.centred(columns.T).T], rcond=1e-9)


def adjusted(rows, basis):
    return rows - rows @ basis @ basis.T


def deviations(calls, basis):
    """Each variant's standard deviation after the covariates; infinite if they leave nothing."""
    before = qc.centred(calls).var(axis=1)
    after = adjusted(qc.centred(calls), basis).var(axis=1)
    return np.sqrt(np.where(after > 1e-3 * before, after, np.inf))
