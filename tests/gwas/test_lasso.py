import numpy as np
import pytest
from sklearn.linear_model import Lasso, LogisticRegression
from studies import centred, chunk_from, codes_of, random_dosages, variant_model

from contra_cli.genotypes import calls
from contra_cli.genotypes.chunk import arrange, restore
from contra_cli.gwas import glm
from contra_cli.gwas.glm import Family, fit_glm
from contra_cli.gwas.training import lasso
from contra_cli.gwas.training.lasso import Regression, fit_lasso

N, TRAIN = 2000, np.arange(2000) < 1500


def problem(binary):
    rng = np.random.default_rng(1)
    dosages = random_dosages(rng, 30, N)
    dosages[1, ::2] = dosages[0, ::2]
    eta = np.array([0.6, 0, -0.5, 0.4]) @ centred(dosages[:4]) - 0.5
    return rng, dosages, 1.0 * (eta + rng.logistic(size=N) > 0) if binary else eta + rng.normal(size=N)


def fit(dosages, y, binary, penalty):
    regression = Regression(Family(binary), arrange(np.ones((1, N))), arrange(y), arrange(TRAIN))
    levels, m = calls.centred_levels(np.nanmean(dosages, axis=1)).astype(np.float32), len(dosages)
    result = fit_lasso(
        regression,
        chunk_from(dosages),
        rows=np.arange(m),
        levels=levels,
        penalties=np.full(m, penalty),
        start=np.zeros(m),
        eta=np.zeros_like(regression.y),
        tolerance=1e-3,
    )
    return result.coefficients, restore(result.eta, N)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("binary", [True, False])
def test_equals_scikit_learn(binary):
    _, dosages, y = problem(binary)
    x, penalty = centred(dosages).T, 15.0
    peer = Lasso(penalty / TRAIN.sum(), tol=1e-10)
    if binary:
        peer = LogisticRegression(alpha=penalty, l1_ratio=1, solver="saga", tol=1e-9, max_iter=5000)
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
    assert twin[calls.ONE] - twin[calls.ZERO] == pytest.approx(full_beta[2], abs=0.01)
    assert np.abs(rest + twin[codes_of(dosages[2])] - full_eta).mean() < 0.02


def test_separated_classes_give_a_finite_fit():
    x = np.linspace(-1, 1, 200)
    beta, _ = fit_glm(Family(True), np.stack([np.ones(200), x]), 1.0 * (x > 0), np.ones(200))
    assert 10 < beta[1] < 1000


def test_a_solver_says_when_it_reaches_its_limit(monkeypatch, caplog):
    _, dosages, y = problem(True)
    design = np.stack([np.ones(N), centred(dosages)[0]])
    fit(dosages, y, True, 15.0)
    fit_glm(Family(True), design, y, np.ones(N))
    assert not caplog.text
    monkeypatch.setattr(lasso, "_MOST_ROUNDS", 1)
    monkeypatch.setattr(glm, "_NEWTON_STEPS", 1)
    fit(dosages, y, True, 15.0)
    fit_glm(Family(True), design, y, np.ones(N))
    assert "An L1 fit did not converge" in caplog.text and "A logistic fit did not converge" in caplog.text
