"""The columns that every model adjusts for, and each variant's projection on them."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from contra_cli.arrays import Array
from contra_cli.genotypes.calls import sum_of_squares
from contra_cli.genotypes.chunk import Columns, arrange
from contra_cli.gwas.cohort.pca import Components
from contra_cli.gwas.cohort.sample_qc import KeptSamples
from contra_cli.gwas.cohort.variant_qc import Passed
from contra_cli.gwas.parts import Part
from contra_cli.observations import FEMALE, MALE, UNKNOWN_SEX, Covariates

log = logging.getLogger(__name__)

# Chosen, as shares of a sum of squares that other columns leave:
_COLLINEAR_COLUMN = 1e-8
_COLLINEAR_VARIANT = 1e-3


@dataclass(frozen=True, eq=False)
class Design:
    names: list[str]  # without the intercept, which is the first row of the basis
    basis: Array  # (columns, samples), orthonormal
    n_ancestry: int  # how many rows after the intercept stand for ancestry
    given: Array  # (columns, samples): the named ones, as they were before each was made orthogonal

    @cached_property
    def arranged(self) -> Array:
        return arrange(self.basis)

    @cached_property
    def unit_variance(self) -> Array:
        """Arranged, and scaled as models take them."""
        return self.arranged * np.float32(np.sqrt(self.basis.shape[1]))

    @cached_property
    def columns(self) -> Columns:
        return Columns(self.basis.T)


@dataclass(frozen=True, eq=False)
class Projections:
    loadings: Array  # (variants, columns), of the centred dosages on the design's basis
    deviations: Array  # standard deviations after the covariates; infinite where those leave nothing


def orthonormal_rows(columns: Array) -> tuple[Array, Array]:
    """A basis of the intercept and the columns, in order, and the mask of columns that add to it."""
    known = ~np.isnan(columns)
    centres = np.where(known, columns, 0).sum(axis=0) / known.sum(axis=0).clip(1)
    basis = np.empty((columns.shape[1] + 1, len(columns)))
    basis[0] = 1 / np.sqrt(len(columns))
    rank = 1
    independent = np.zeros(columns.shape[1], bool)
    for k, column in enumerate(columns.T):
        centred = np.nan_to_num(column - centres[k])
        if (size := np.abs(centred).max()) <= 1e-13 * abs(centres[k]):
            continue
        rest = centred = centred / size
        for _ in range(2):  # Once leaves rounding error along the basis.
            rest = rest - basis[:rank] @ rest @ basis[:rank]
        if rest @ rest > _COLLINEAR_COLUMN * (centred @ centred):
            basis[rank] = rest / np.linalg.norm(rest)
            independent[k] = True
            rank += 1
    return basis[:rank], independent


def find_ancestry(components: Components, kept: KeptSamples, own_pcs: Covariates | None) -> Array:
    """(samples, axes), orthonormal: the PCs, or the covariates that the user gave in their place."""
    columns = own_pcs.values[kept.mask] if own_pcs else components.vectors
    return orthonormal_rows(np.asfortranarray(columns))[0][1:].T


def build_design(
    components: Components,
    ancestry: Array,
    covariates: Covariates,
    kept: KeptSamples,
    passed: Passed,
    in_scope: Array,
) -> Design:
    named = [(f"PC{k + 1}", pc) for k, pc in enumerate(components.vectors.T)]
    named += zip(covariates.names, covariates.values[kept.mask].T, strict=True)
    if (passed.sex_linked & in_scope).any():
        sex = passed.genotypes.sex
        named.append(("sex", sex == MALE))
        if {UNKNOWN_SEX, MALE, FEMALE} <= set(sex):
            named.append(("unknown sex", sex == UNKNOWN_SEX))
    rows = np.array([column for _, column in named], float).reshape(-1, passed.n_samples)
    basis, independent = orthonormal_rows(rows.T)
    names = np.array([name for name, _ in named], object)
    if not independent.all():
        log.info("Dropped as constant or collinear: %s.", ", ".join(names[~independent]))
    return Design(list(names[independent]), basis, n_ancestry=ancestry.shape[1], given=rows[independent])


def project_variants(part: Part, passed: Passed, design: Design) -> Array:
    rows = part.of(len(passed))
    return passed.genotypes.read(rows).centred_sums(design.columns, passed.means[rows]).astype(np.float32)


def join_projections(passed: Passed, shards: Sequence[Array]) -> Projections:
    loadings = np.concatenate(list(shards))
    total = sum_of_squares(passed.moments)
    left = total - np.einsum("ij,ij->i", loadings, loadings)
    return Projections(
        loadings, np.sqrt(np.where(left > _COLLINEAR_VARIANT * total, left, np.inf) / passed.n_samples)
    )


def deviations_of_calls(passed: Passed, projections: Projections, rows: Array | slice = slice(None)) -> Array:
    """After the covariates, which are taken to explain as large a share of the calls as of the dosages."""
    ratios = sum_of_squares(passed.counts[rows]) / sum_of_squares(passed.moments[rows]).clip(1e-12)
    return projections.deviations[rows] * np.sqrt(ratios)
