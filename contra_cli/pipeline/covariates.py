"""The columns that every model adjusts for, and each variant's projection on them."""

import logging
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from contra_cli.arrays import Array
from contra_cli.genetics import packed
from contra_cli.genetics.dosages import Dosages
from contra_cli.genetics.genotypes import FEMALE, MALE
from contra_cli.genetics.lanes import to_lanes
from contra_cli.genetics.products import Columns
from contra_cli.outputs.store import Result
from contra_cli.pipeline import qc, structure
from contra_cli.pipeline.stage import Study, derived, stage

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Design:
    names: list[str]  # without the intercept, which is the first row of the basis
    basis: Array  # (columns, samples), orthonormal
    n_ancestry: int  # how many rows after the intercept stand for ancestry

    @cached_property
    def lanes(self) -> Array:
        return to_lanes(self.basis).reshape(len(self.basis), -1)

    @cached_property
    def columns(self) -> Columns:
        return Columns(self.basis.T)


def orthonormal_rows(columns: Array) -> tuple[Array, Array]:
    """A basis of the intercept and the columns, in order, and the mask of columns that add to it."""
    known = ~np.isnan(columns)
    centres = np.where(known, columns, 0).sum(axis=0) / known.sum(axis=0).clip(1)
    basis = np.empty((columns.shape[1] + 1, len(columns)))
    basis[0], rank = 1 / np.sqrt(len(columns)), 1
    independent = np.zeros(columns.shape[1], bool)
    for k, column in enumerate(columns.T):
        centred = np.nan_to_num(column - centres[k])
        if (size := np.abs(centred).max()) <= 1e-13 * abs(centres[k]):
            continue
        rest = centred = centred / size
        for _ in range(2):
            rest = rest - basis[:rank] @ rest @ basis[:rank]
        if rest @ rest > 1e-8 * (centred @ centred):
            basis[rank], independent[k], rank = rest / np.linalg.norm(rest), True, rank + 1
    return basis[:rank], independent


@derived
def design(study: Study) -> Design:
    cohort, kept, passed = study.cohort, qc.kept_samples(study), qc.passed(study)
    pcs = study.load(structure.pca)["vectors"]
    named = [(f"PC{k + 1}", pc) for k, pc in enumerate(pcs.T)]
    named += zip(cohort.covariates.names, cohort.covariates.values[kept].T, strict=True)
    n_ancestry = structure.pc_count(study) if study.settings.pcs else len(named)
    if (passed.sex_linked & passed.in_scope).any():
        sex = passed.genotypes.sex
        named += [
            ("sex", sex == MALE),
            *([("unknown sex", sex == 0)] if {0, MALE, FEMALE} <= set(sex) else []),
        ]
    basis, independent = orthonormal_rows(
        np.array([column for _, column in named], float).reshape(-1, len(pcs)).T
    )
    names = np.array([name for name, _ in named], object)
    if not independent.all():
        log.info("Dropped as constant or collinear: %s.", ", ".join(names[~independent]))
    return Design(list(names[independent]), basis, int(independent[:n_ancestry].sum()))


@stage(
    "Covariate projections",
    structure.pca,
    tasks=qc.shard_count,
    reads=lambda study: (study.cohort.covariates.values, np.flatnonzero(study.cohort.background)),
)
def projections(study: Study, shard: int) -> Result:
    passed = qc.passed(study)
    rows = qc.shard_rows(study, len(passed), shard)
    sums = design(study).columns.centred_sums(Dosages.of(passed.genotypes.read(rows)), passed.means[rows])
    return {"loadings": sums.astype(np.float32)}


@derived
def loadings(study: Study) -> Array:
    return study.gather(projections)["loadings"]


@derived
def deviations(study: Study) -> Array:
    """Each variant's standard deviation after the covariates; infinite where they leave nothing."""
    total = packed.sum_of_squares(qc.passed(study).counts)
    left = total - np.einsum("ij,ij->i", loadings(study), loadings(study))
    return np.sqrt(np.where(left > 1e-3 * total, left, np.inf) / design(study).basis.shape[1])
