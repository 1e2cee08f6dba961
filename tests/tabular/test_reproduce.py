import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from contra_cli.cli.reproduce import reproduce
from contra_cli.paper import EXPERIMENT_NAMES, reproduction
from contra_cli.paper.datasets import simulate_table
from contra_cli.paper.experiments import EXPERIMENTS, run_experiment
from contra_cli.paper.metrics import fcauc_ratio
from contra_cli.tabular.responses import forest


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setattr(forest, "N_TREES", 10)

    def run(experiment, *options, out="paper", threads=1):
        arguments = ["--quick", "--experiment", experiment, "--out", tmp_path / out, *options]
        arguments += ["--threads", threads]
        assert CliRunner().invoke(reproduce, list(map(str, arguments)), catch_exceptions=False).exit_code == 0
        return [pd.read_csv(tmp_path / f"{out}.{experiment}{end}.tsv", sep="\t") for end in ("", ".runs")]

    return run


def test_every_experiment_can_be_asked_for():
    assert set(EXPERIMENT_NAMES) == {*EXPERIMENTS, "celiac"}


def test_the_sweep_shows_power_rising(run, tmp_path):
    summary, _ = run("sample-size", "--runs", 1)
    power = summary.query("METHOD == 'contra' and TAIL == 'saddlepoint'").set_index("SAMPLES")["POWER"]
    assert power[50] < power[800] == 1
    assert (tmp_path / "paper.sample-size.png").read_bytes().startswith(b"\x89PNG")


def test_a_second_call_does_only_the_missing_runs(run, monkeypatch):
    run("calibration", "--runs", 1)
    seeds = []

    def counted(experiment, seed):
        seeds.append(seed)
        return run_experiment(experiment, seed)

    monkeypatch.setattr(reproduction, "run_experiment", counted)
    _, resumed = run("calibration", "--runs", 3)
    assert seeds == resumed["SEED"].unique()[1:].tolist()
    pd.testing.assert_frame_equal(resumed, run("calibration", "--runs", 3, out="fresh", threads=2)[1])
    assert not set(run("calibration", "--runs", 1, "--seed", 2)[1]["SEED"]) & set(resumed["SEED"])


def test_a_recorded_seed_repeats_its_run(run):
    _, runs = run("misspecification", "--runs", 1)
    recorded = runs[runs["DATA"] == "mixture"]
    again = run_experiment(EXPERIMENTS["misspecification"][0].shrunk(5), recorded["SEED"].iloc[0])
    np.testing.assert_allclose(recorded[list(again)], again, rtol=1e-5)


def test_the_celiac_table_sets_the_default_beside_the_paper_s_recipe(run):
    summary, _ = run("celiac")
    assert summary["RECIPE"].value_counts().to_dict() == {"paper": 4, "paper-saddlepoint": 4, "default": 1}
    assert summary.set_index("RECIPE")["RECALL"]["default"] > 0


@pytest.mark.parametrize(
    ("p", "n_selected", "expected"),
    [
        ([0.01, 0.02, 0.03, 0.9], 3, 1.0),  # The false pick comes last.
        ([0.01, 0.03, 0.02, 0.9], 3, 0.5),
        ([0.01, 0.01, 0.01, 0.9], 3, 0.5),  # a tie
        ([0.01, 0.5, 0.6, 0.9], 1, 0.5),  # No false pick, so it is the power.
    ],
)
def test_fcauc_ratio(p, n_selected, expected):
    p = np.array(p)
    selected = p <= np.sort(p)[n_selected - 1]
    assert fcauc_ratio(p, np.array([True, True, False, False]), selected) == pytest.approx(expected)


def test_the_data_sets_follow_their_definitions():
    rng = np.random.default_rng(0)
    orng, xor, mixture = (simulate_table(name, 20_000, 6, rng) for name in ("orng-c", "xor", "mixture"))
    np.testing.assert_allclose(np.cov(orng.features.T), 0.2 + 0.8 * np.eye(6), atol=0.04)
    np.testing.assert_array_equal(orng.response, np.exp((orng.features[:, :4] ** 2).sum(axis=1) - 4) > 0.5)
    assert ((xor.features[:, 0] * xor.features[:, 1] > 0) == xor.response).mean() > 0.999
    first = mixture.features[mixture.features.mean(axis=1) < 2.5]
    assert len(first) / 20_000 == pytest.approx(0.4, abs=0.02)
    np.testing.assert_allclose(np.cov(first.T)[0], 0.6 ** np.arange(6), atol=0.04)
