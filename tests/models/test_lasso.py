import numpy as np
import pytest
from sklearn.linear_model import Lasso, LogisticRegression
from studies import centred, codes_of, random_dosages, variant_model

from contra_cli.genetics import packed
from contra_cli.genetics.lanes import from_lanes, to_lanes
from contra_cli.models.genotype.glm import Family, fit_glm
from contra_cli.models.genotype.lasso import Regression, fit_lasso

N, TRAIN = 2000, np.arange(2000) < 1500


def problem(binary):
    rng = np.random.default_rng(1)
    dosages = random_dosages(rng, 30, N)
    dosages[1, ::2] = dosages[0, ::2]
    eta = np.array([0.6, 0, -0.5, 0.4]) @ centred(dosages[:4]) - 0.5
    return rng, dosages, 1.0 * (eta + rng.logistic(size=N) > 0) if binary else eta + rng.normal(size=N)


def fit(dosages, y, binary, penalty):
    regression = Regression(
        Family(binary), to_lanes(np.ones(N)).reshape(1, -1), to_lanes(y).ravel(), to_lanes(TRAIN).ravel()
    )
    levels, m = packed.centred_levels(np.nanmean(dosages, axis=1)).astype(np.float32), len(dosages)
    rows, start = packed.pack(codes_of(dosages)), np.zeros_like(regression.y)
    result = fit_lasso(regression, rows, np.arange(m), levels, np.full(m, penalty), np.zeros(m), start, 1e-3)
    return result.coefficients, from_lanes(result.eta, N)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("binary", [True, False])
def test_equals_scikit_learn(binary):
    _, dosages, y = problem(binary)
    x, penalty = centred(dosages).T, 15.0
    peer = Lasso(penalty / TRAIN.sum(), tol=1e-10)
    if binary:
        peer = LogisticRegression(
            penalty="elasticnet", l1_ratio=1, C=1 / penalty, solver="saga", tol=1e-9, max_iter=5000
        )
    peer.fit(x[TRAIN], y[TRAIN])
    beta, eta = fit(dosages, y, binary, penalty)
    assert 3 <= np.count_nonzero(beta) < 30
    np.testing.assert_allclose(beta, peer.coef_.ravel(), atol=2e-4)
    np.testing.assert_allclose(eta, x @ peer.coef_.ravel() + peer.intercept_, atol=1e-3)


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("kept_share", [0, 0.9])
def test_warm_started_null_fit_agrees_with_a_full_refit(binary, kept_share):
    rng, dosages, y = problem(binary)
    (beta, eta), mean = fit(dosages, y, binary, 25.0), np.nanmean(dosages[2])
    rest = eta - beta[2] * centred(dosages)[2]
    model = variant_model(binary, y, ~TRAIN, rest, mean, np.ones(4), penalty=25.0)
    shuffled = np.flatnonzero(rng.random(N) >= kept_share)
    dosages[2, shuffled] = dosages[2, rng.permutation(shuffled)]
    (twin,) = model.refit(2, np.nan_to_num(dosages[2], nan=mean)).effects
    full_beta, full_eta = fit(dosages, y, binary, 25.0)
    assert bool(full_beta[2]) == bool(kept_share)
    assert twin[packed.ONE] - twin[packed.ZERO] == pytest.approx(full_beta[2], abs=0.01)
    assert np.abs(rest + twin[codes_of(dosages[2])] - full_eta).mean() < 0.02


def test_separated_classes_give_a_finite_fit():
    x = np.linspace(-1, 1, 200)
    beta, _ = fit_glm(Family(True), np.stack([np.ones(200), x]), 1.0 * (x > 0), np.ones(200))
    assert 10 < beta[1] < 1000
