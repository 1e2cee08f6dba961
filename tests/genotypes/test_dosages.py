"""The chunk of dosages against plain numpy, and against the chunk of calls."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from studies import centred, chunk_from, codes_of, random_dosages

from contra_cli.genotypes import calls
from contra_cli.genotypes.chunk import Columns, arrange, restore
from contra_cli.genotypes.dosages import dosage_chunk, scratch, units
from contra_cli.gwas.conditionals.probabilities import GenotypeConditional
from contra_cli.gwas.glm import Family
from contra_cli.gwas.joint.imputation import doubt_z
from contra_cli.gwas.training.lasso import Regression, fit_lasso


def blurred(rng, whole):
    return np.round((whole + rng.normal(0, 0.25, whole.shape)).clip(0, 2) * units.COPY) / units.COPY


def chunk_of(dosages):
    stored = np.where(np.isnan(dosages), units.ABSENT, dosages * units.COPY).astype(np.uint16)
    return dosage_chunk.DosageChunk(lambda rows: stored[rows], *dosages.shape)


@given(st.integers(0, 2**32), st.integers(1, 40), st.integers(30, 200), st.booleans())
def test_arithmetic(seed, variants, samples, is_held):
    rng = np.random.default_rng(seed)
    dosages = blurred(rng, random_dosages(rng, variants, samples))
    means, x, mask = np.nanmean(dosages, axis=1), centred(dosages), rng.random(samples) < 0.7
    columns, weights, rows = (
        rng.normal(size=(samples, 19)),
        rng.normal(size=(variants, 3)),
        np.arange(variants),
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(dosage_chunk, "_SLAB", 1)
        patch.setattr(dosage_chunk, "MOST_HELD", 2**27 * is_held)
        chunk = chunk_of(dosages)
        weighted, plain = chunk.sums(Columns(columns, squared=2))
        filled = np.nan_to_num(dosages)
        pairs = [
            (weighted, np.c_[filled @ columns[:, :17], filled**2 @ columns[:, 17:]]),
            (plain, ~np.isnan(dosages) @ columns),
            (chunk.centred_sums(Columns(columns), means), x @ columns),
            (chunk.dot(columns[:, 0], means), x @ columns[:, 0]),
            (chunk.combine(means, weights), x.T @ weights),
            (chunk.take(rows[::2]).centred(means[::2]), x[::2]),
            (chunk.gram(rows, means, weights), x @ x.T - weights @ weights.T),
            (
                chunk.predictor(arrange(columns[:, 0]), rows, means, weights[:, 0]),
                columns[:, 0] + weights[:, 0] @ x,
            ),
            (calls.mean_dosage(chunk.moments(mask)[0]), np.nanmean(dosages[:, mask], axis=1)),
            (
                calls.sum_of_squares(chunk.of_samples(mask).moments()[0]),
                (centred(dosages[:, mask]) ** 2).sum(1),
            ),
            (chunk.moments()[1], np.nansum(dosages % 1 * (1 - dosages % 1), axis=1)),
            (chunk.calls(rows), codes_of(1 + np.trunc((dosages - 1) * 1.99999).clip(-1, 1))),
        ]
    for ours, expected in pairs:
        np.testing.assert_allclose(ours, expected, atol=1e-3)


def test_the_lasso_is_that_of_calls_where_dosages_are_whole_and_linear_between():
    rng = np.random.default_rng(0)
    whole = random_dosages(rng, 6, 500)
    y = np.array([0.5, -0.4, 0, 0, 0.3, 0]) @ centred(whole) + rng.normal(size=500)
    problem = Regression(Family(False), arrange(np.ones((1, 500))), arrange(y), arrange(np.ones(500)))

    def fitted(chunk, dosages):
        levels = calls.centred_levels(np.nanmean(dosages, axis=1)).astype(np.float32)
        start = {"start": np.zeros(6), "eta": arrange(np.zeros(500)), "tolerance": 1e-3}
        return fit_lasso(
            problem, chunk, rows=np.arange(6), levels=levels, penalties=np.full(6, 20.0), **start
        )

    of_calls, of_whole = fitted(chunk_from(whole), whole), fitted(chunk_of(whole), whole)
    np.testing.assert_allclose(of_whole.coefficients, of_calls.coefficients, atol=1e-4)
    fit = fitted(chunk_of(dosages := blurred(rng, whole)), dosages)
    assert np.count_nonzero(fit.coefficients) >= 3
    np.testing.assert_allclose(
        restore(fit.eta, 500), y.mean() + fit.coefficients @ centred(dosages), atol=1e-3
    )


def test_a_redrawn_dosage_follows_the_flanks_as_the_real_one_does():
    rng, n = np.random.default_rng(0), 20_000
    flank = rng.beta(0.6, 1.2, n)
    dosages = np.round((2 * flank + rng.normal(0, 0.15, n)).clip(0, 2) * 64)[None] / 64
    chunk, everyone = chunk_of(dosages), np.arange(n)
    groups, index = np.zeros(n, np.int8), flank.astype(np.float32)
    fit = GenotypeConditional.fit(
        chunk.calls(0), index, groups, groups == 0, dosages.mean(), chunk.dosages([0])
    )
    law = fit.law(everyone)
    assert (law.pick(law.values, law.observed) == dosages[0]).all()
    real, redrawn = dosages[0] - 2 * flank, fit.draw(everyone, rng) - 2 * flank
    assert redrawn.std() == pytest.approx(real.std(), rel=0.05)
    left = dosages[0] - law.expect(law.values)
    assert all(abs(np.corrcoef(left, own)[0, 1]) < 3 / np.sqrt(n) for own in (flank, flank > 0.5, flank**2))


def test_doubt_follows_a_batch_but_no_effect_of_the_genotype():
    rng, n = np.random.default_rng(0), 4000
    whole = random_dosages(rng, 200, n, missing=0.01)
    dosages = blurred(rng, whole).astype(np.float32)
    effect = np.nan_to_num(dosages[0] - 1).clip(0)
    y = 2 * (effect - effect.mean()) + rng.normal(size=n)
    z = doubt_z(dosages, y)[:, 0]
    assert abs(z[0]) < 3 and z.std() == pytest.approx(1, abs=0.15)
    assert (np.abs(doubt_z(np.where(y > 0, whole, dosages).astype(np.float32), y)) > 10).all()


@given(st.integers(0, 2**32), st.integers(1, 200))
def test_the_scratch_file_recalls_what_was_read_and_nothing_else(tmp_path_factory, seed, samples):
    rng, folder = np.random.default_rng(seed), tmp_path_factory.mktemp("scratch")
    stored = rng.choice([0, 5000, 8192, 20000, 30000, units.ABSENT], (40, samples)).astype(np.uint16)
    kept, (read, unread) = scratch.Scratch(folder, 40, samples), np.split(rng.permutation(40), [30])
    for rows in np.split(read, 3):
        kept.note(rows, stored[rows])
    asked = rng.choice(read, 12)
    assert (kept.recall(asked) == units.nearest_calls(stored[asked])).all()
    assert kept.recall(np.r_[asked, unread[0]]) is None
    assert not list(folder.iterdir())


def test_no_scratch_file_is_kept_without_a_folder_or_without_room(tmp_path, monkeypatch):
    stored, rows = np.zeros((4, 64), np.uint16), np.arange(4)
    homeless, cramped = scratch.Scratch(tmp_path / "absent", 4, 64), scratch.Scratch(tmp_path, 4, 64)
    homeless.note(rows, stored)
    monkeypatch.setattr(scratch, "_SHARE_OF_FREE", 0)
    cramped.note(rows, stored)
    assert homeless.recall(rows) is None and cramped.recall(rows) is None
