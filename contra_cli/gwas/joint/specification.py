"""Which fixed effects and which relationship matrix a trait's mixed model has."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy import special

from contra_cli.arrays import Array, OrderedMap
from contra_cli.gwas.cohort.design import Design, orthonormal_rows
from contra_cli.gwas.glm import Family
from contra_cli.gwas.joint.mixed import MixedModel, Regression
from contra_cli.gwas.joint.random_effect import Spectra
from contra_cli.gwas.phenotype import Phenotype

# Tuned, on traits planted in rice, the mice and nested families:
_LEADING_PCS = 3
_NEEDED_P = 0.05
_FAMILY_SHARES = (0.35, 0.7)
# Chosen:
_NEEDED_DEVIANCE = 2.0
_LEAST_IN_FAMILIES = 0.1  # of the samples


def specify_model(
    phenotype: Phenotype, design: Design, spectra: Spectra, n_pcs: int | None, ordered_map: OrderedMap
) -> Regression:
    """Both choices treat the trait as normal. If the user fixed the number of PCs, all of them stay."""
    rows = _as_regressors(design.basis, phenotype.known)
    has_homes = spectra.kin.measured and _has_many_families(spectra.kin.families[phenotype.known])
    # Those that are sure to be needed are found side by side. `_with_homes` then finds its first one held.
    shares = (0.0, _FAMILY_SHARES[0]) if has_homes else (0.0,)
    spectrum, *_held = ordered_map(partial(spectra.among, phenotype.known), shares)
    regression = Regression(Family(binary=False), phenotype.scores, phenotype.known, rows, spectrum)
    if has_homes:
        regression = _with_homes(regression, spectra)
    if spectrum.is_whole and n_pcs is None and design.n_ancestry > _LEADING_PCS:
        regression = _without_needless_pcs(regression, design)
    return replace(regression, family=phenotype.family)


def _as_regressors(basis: Array, known: Array) -> Array:
    return (basis * known * np.sqrt(len(known))).astype(np.float32)


def _has_many_families(labels: Array) -> bool:
    return bool((np.bincount(labels)[labels] > 1).mean() >= _LEAST_IN_FAMILIES)


def _with_homes(regression: Regression, spectra: Spectra) -> Regression:
    """What families share beyond their genes inflates the variants that differ most between families."""
    best = MixedModel(regression)
    for share in _FAMILY_SHARES:
        model = MixedModel(replace(regression, spectrum=spectra.among(regression.known, share)))
        if not model.deviance < best.deviance - _NEEDED_DEVIANCE:
            break
        best = model
    return best.regression


def _without_needless_pcs(full: Regression, design: Design) -> Regression:
    """A measured matrix holds ancestry already, and a PC that the trait does not follow only takes signal."""
    others = np.delete(design.given, slice(_LEADING_PCS, design.n_ancestry), axis=0)
    reduced = replace(full, design=_as_regressors(orthonormal_rows(others.T)[0], full.known))
    with_them = MixedModel(full)
    gain = max(MixedModel(reduced, h=with_them.h).squares - with_them.squares, 0) / with_them.dispersion
    return full if special.chdtrc(design.n_ancestry - _LEADING_PCS, gain) < _NEEDED_P else reduced
