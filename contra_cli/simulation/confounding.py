"""What a planted trait owes to ancestry, covariates and surroundings, and not to any variant."""

import math

import numpy as np

from contra_cli.arrays import Array
from contra_cli.gwas.cohort.design import Design, orthonormal_rows
from contra_cli.gwas.glm import Family, fit_glm
from contra_cli.simulation.clusters import NO_CLUSTER
from contra_cli.simulation.traits import Environment

# Chosen:
_CLUSTER_SHARES = (0.1, 0.3)  # of the noise's variance, at the coarse scale and at the fine one
_ANCESTRY_LOG_ODDS = 0.3
_ANCESTRY_AXES = 2
_MOST_LOG_ODDS = 6  # A group without cases would otherwise have no finite risk.


def shared_environments(families: Array, clusters: Array) -> list[Environment]:
    by_scale = [
        Environment(labels.clip(0), share * (labels != NO_CLUSTER))
        for labels, share in zip(clusters, _CLUSTER_SHARES, strict=True)
    ]
    return [Environment.of_families(families), *by_scale]


def ancestry_trend(design: Design) -> Array:
    """A step along each leading PC, if there are any, as well as a slope: real risk is not linear in them."""
    axes = design.basis[1 : 1 + min(design.n_ancestry, _ANCESTRY_AXES)] * math.sqrt(design.basis.shape[1])
    return _ANCESTRY_LOG_ODDS * (np.tanh(2 * axes) + axes / 4).sum(axis=0) / 2


def fitted_log_odds(is_case: Array, known: Array, design: Design, clusters: Array) -> Array:
    """A real trait's risk by PCs, covariates and coarse cluster. It is 0 where the trait is not known."""
    coarse = clusters[0, known]
    members = coarse[:, None] == np.unique(coarse[coarse != NO_CLUSTER])
    rows = orthonormal_rows(np.c_[design.basis[1:, known].T, members])[0] * math.sqrt(known.sum())
    beta, _ = fit_glm(Family(binary=True), rows, is_case[known], np.ones(known.sum()), may_diverge=True)
    log_odds = np.zeros(len(known))
    log_odds[known] = (beta @ rows).clip(-_MOST_LOG_ODDS, _MOST_LOG_ODDS)
    return log_odds
