import numpy as np
import pytest
from studies import centred, chunk_from, random_dosages

from contra_cli.genotypes import ld
from contra_cli.genotypes.chunk import arrange
from contra_cli.gwas.conditionals.region import Region


def test_prediction_is_a_ridge_regression_on_the_correlated_and_the_nearest():
    rng, n, variant = np.random.default_rng(0), 900, 20
    dosages = random_dosages(rng, 60, n)
    dosages[55, :600] = dosages[variant, :600]
    dosages[22] = dosages[21]
    x, rows = centred(dosages), chunk_from(dosages)
    basis = np.linalg.qr(np.c_[np.ones(n), rng.normal(size=n)])[0]
    region = Region(
        *(rows, np.ones(n, bool), rows, np.nanmean(dosages, axis=1), (x @ basis).astype(np.float32)),
        *((x**2).sum(axis=1), arrange(basis.T), ld.Sketcher(basis[:, 1:])(rows), np.arange(60)),
    )
    prediction = region.predict(variant, np.delete(np.arange(60), variant), most=6)
    assert prediction.neighbours.tolist() == [55, 19, 21, 18, 17, 23]

    rest = x - x @ basis @ basis.T
    for fit in (prediction, prediction.without(1)):
        own = rest[fit.neighbours]
        gram = own @ own.T
        weights = np.linalg.solve(gram + np.diag(1e-3 * gram.diagonal() + 1), own @ rest[variant])
        np.testing.assert_allclose(fit.weights, weights, atol=1e-6)
        assert fit.r2 == pytest.approx(np.corrcoef(weights @ own, rest[variant])[0, 1] ** 2, rel=1e-4)
        expected = x[variant] - rest[variant] + weights @ own
        np.testing.assert_allclose(region.index(variant, fit), expected, atol=1e-5)
