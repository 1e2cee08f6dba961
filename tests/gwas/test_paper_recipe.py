"""The paper's six steps as a plain loop, with scikit-learn's fits, beside the fast path."""

import numpy as np
import pytest
from scipy import special
from sklearn.linear_model import LogisticRegression
from studies import Files, finished_study

from contra_cli.arrays import random_stream
from contra_cli.commands.results import tables_of
from contra_cli.gwas.conditionals.neighbourhoods import Neighbourhoods
from contra_cli.pipeline import stages

DRAWS = 4000


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("resamples", [None, DRAWS])
def test_plain_loop_gives_the_same_p_values(small, tmp_path, resamples):
    rng, files = np.random.default_rng(0), Files(small).take(slice(0, 2400, 100))
    files.dosages = np.nan_to_num(files.dosages)
    standard = (files.dosages - files.dosages.mean(axis=1, keepdims=True)) / files.dosages.std(
        axis=1, keepdims=True
    ).clip(0.1)
    files.fam["Y"] = 1 + (np.linspace(0.32, 0.15, 8) @ standard[:8] + rng.logistic(size=len(files.fam)) > 0)
    options = {
        "resolution": "snp",
        "splits": 1,
        "train_fraction": 0.7,
        "screen": False,
        "pcs": 0,
        "maf": 0.05,
    }
    study = finished_study(files.write(tmp_path / "study"), resamples=resamples, **options)
    passed, tested, fit = (
        study.get(stages.passed),
        study.get(stages.loci).blocks.starts,
        study.get(stages.models, 0)[0][0],
    )
    fast = tables_of(study.inputs, study.get(stages.evidence, 0)).snps["P"].to_numpy()[passed.rows[tested]]

    y, test = files.fam["Y"].to_numpy() - 1, fit.held_out
    counted = np.where(
        passed.genotypes.swapped[:, None], 2 - files.dosages[passed.rows], files.dosages[passed.rows]
    )
    centres, spreads = passed.means[tested], study.get(stages.projections).deviations[tested]
    x = (counted[tested].T - centres) / spreads
    nearby = Neighbourhoods(study.get(stages.genome), tested=tested, checked=tested[:0], others=tested[:0])
    training = nearby.on_samples(~test)

    def trained(features):
        penalty = fit.penalty
        model = LogisticRegression(alpha=penalty, l1_ratio=1, solver="saga", tol=1e-6, max_iter=2000)
        return model.fit(features[~test], y[~test])

    model, plain = trained(x), []
    for j, variant in enumerate(tested):
        conditional = nearby.conditional(variant, training)[0]

        def redrawn(j=j, conditional=conditional):
            copy = x.copy()
            copy[:, j] = (conditional.draw(np.arange(len(y)), rng) - centres[j]) / spreads[j]
            return copy

        # The twin trains on the fast path's draw, as another draw would give another valid p-value.
        stream, shuffled = random_stream(1, "test", 0, variant), x.copy()
        shuffled[:, j] = (conditional.draw(np.arange(len(y)), stream) - centres[j]) / spreads[j]
        twin = trained(shuffled)

        def statistic(features, twin=twin):
            mixture = (
                sum(special.expit(features[test] @ m.coef_[0] + m.intercept_) for m in (model, twin)) / 2
            )
            return -np.log(np.where(y[test], mixture, 1 - mixture)).sum()

        observed = statistic(x)
        used = model.coef_[0, j] or twin.coef_[0, j]
        plain.append(
            (1 + sum(statistic(redrawn()) <= observed for _ in range(DRAWS))) / (DRAWS + 1) if used else 1
        )

    assert 6 <= np.count_nonzero(model.coef_) < len(tested)
    scores = special.ndtri(np.clip([fast, plain], 5e-3, 1 - 5e-3))
    np.testing.assert_allclose(*scores, atol=0.25)
