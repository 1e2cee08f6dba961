import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.stats import false_discovery_control

from contra_cli.cli.table import table
from contra_cli.errors import InputError


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(300, 3)).round(3), columns=["dose", "noise", "body mass"])
    frame["site"] = rng.choice(["north", "south", "west"], 300)
    frame["smoker"] = rng.integers(2, size=300)
    frame["y"] = (frame["dose"] + 2 * (frame["site"] == "south") + rng.normal(size=300)).round(3)
    return frame


@pytest.fixture
def run(tmp_path):
    def run(frame, *options, target="y", **csv):
        frame.to_csv(tmp_path / "data.csv", index=False, **csv)
        arguments = ["--data", tmp_path / "data.csv", "--target", target, "--out", tmp_path / "out", *options]
        for option, value in {"--response-model": "l1", "--fdr": 0.01, "--threads": 1}.items():
            if option not in options:
                arguments += [option, value]
        assert CliRunner().invoke(table, list(map(str, arguments)), catch_exceptions=False).exit_code == 0
        return pd.read_csv(tmp_path / "out.features.tsv", sep="\t")

    return run


def chosen(results):
    return results["FEATURE"][results["SELECTED"] == 1].tolist()


@pytest.mark.parametrize("correction", ["bh", "by"])
def test_writes_a_row_a_feature(run, frame, correction):
    results = run(frame, "--correction", correction)
    assert list(results) == ["FEATURE", "P", "Q", "SELECTED"]
    assert results["FEATURE"].tolist() == list(frame)[:-1]
    assert chosen(results) == ["dose", "site"]
    np.testing.assert_allclose(results["Q"], false_discovery_control(results["P"], method=correction), 1e-4)


@pytest.mark.parametrize("csv", [{"sep": "\t"}, {"sep": ";", "decimal": ","}, {"encoding": "utf-8-sig"}])
def test_the_file_s_dialect_changes_nothing(run, frame, csv):
    pd.testing.assert_frame_equal(run(frame, **csv), run(frame))


def test_the_target_can_be_labels(run, frame):
    assert "y" in chosen(run(frame, target="site"))
    frame["y"] = np.where(frame["y"] > 0.6, "case", "control")
    assert chosen(run(frame)) == ["dose", "site"]


def test_units_do_not_matter_to_a_forest(run, frame):
    frame[["dose", "y"]] *= 1e-10
    assert chosen(run(frame, "--response-model", "forest")) == ["dose", "site"]


def test_numbers_can_be_declared_labels(run, frame):
    coded = frame.assign(site=frame["site"].map({"north": 1, "south": 2, "west": 3}))
    pd.testing.assert_frame_equal(run(coded, "--categorical", "site"), run(frame))


def test_incomplete_rows_are_left_out_and_counted(run, frame, caplog):
    gappy = frame.copy()
    gappy.loc[:4, "noise"] = gappy.loc[3:9, "y"] = np.nan
    pd.testing.assert_frame_equal(run(gappy), run(frame[10:]))
    assert "10 of 300 rows" in caplog.text


def test_labels_that_look_alike_are_pointed_out(run, frame, caplog):
    frame.loc[0, "site"] = "North"
    assert chosen(run(frame)) == ["dose", "site"]
    assert f"kept apart, as on lines 2 and {(frame['site'] == 'north').argmax() + 2}" in caplog.text
    assert "north" not in caplog.text.lower()


def test_too_few_draws_to_select_one_feature_are_pointed_out(run, frame, caplog):
    assert run(frame, "--resamples", 99)["P"].min() == 0.01
    assert "selects either nothing or at least 5" in caplog.text


def test_an_id_column_is_refused_until_it_is_ignored(run, frame):
    named = frame.assign(id=[f"person{row}" for row in frame.index])
    with pytest.raises(InputError, match=r"'id' has 300 different labels.*--ignore"):
        run(named)
    pd.testing.assert_frame_equal(run(named, "--ignore", "id"), run(frame))


def test_repeated_people_are_refused_until_they_are_grouped(run, frame):
    visits = frame.assign(person=frame.index).loc[frame.index.repeat(5)]
    with pytest.raises(InputError, match="--group 'person'"):
        run(visits, "--ignore", "person")
    assert chosen(run(visits, "--group", "person", "--response-model", "forest")) == ["dose", "site"]


@pytest.mark.parametrize(
    ("target", "header"),
    [("y", True), ("y", False), ("secret", False), ("case", False)],
)
def test_no_refusal_quotes_a_person_s_cells(run, frame, caplog, target, header):
    frame["notes"] = [f"secret{row}x" for row in frame.index]
    frame["status"] = np.resize(["case", "control"], len(frame))
    with pytest.raises(InputError, match=r"300 different labels|has no header") as refusal:
        run(frame, target=target, header=header)
    said = str(refusal.value).partition("data.csv")[2] + caplog.text
    assert not [cell for cell in ("secret0x", frame["site"][0], str(frame["dose"][0])) if cell in said]


def test_the_target_matches_in_any_letter_case(run, frame):
    pd.testing.assert_frame_equal(run(frame.rename(columns={"y": "Y"})), run(frame))


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda frame: frame.rename(columns={"y": "Y1"}), [], "for --target; did you mean 'Y1'"),
        (lambda frame: frame, ["--ignore", "nose"], "did you mean 'noise'"),
        (lambda frame: frame.assign(y=1), [], "one class or value"),
        (lambda frame: frame.assign(y=np.nan), [], "missing in every row"),
        (lambda frame: frame.assign(noise=np.nan), [], "most gaps in 'noise'"),
        (
            lambda frame: frame.assign(dose=[*frame["dose"][1:], "high"]),
            [],
            "line 301.*column 'dose'",
        ),
        (lambda frame: frame, ["--group", "y"], "--group and --target are both"),
        (lambda frame: frame, ["--group", "sites"], "for --group; did you mean 'site'"),
        (lambda frame: frame, ["--group", "site"], "3 groups"),
        (lambda frame: frame.rename(columns={"noise": "dose"}), [], "repeats the name 'dose'"),
        (lambda frame: frame[:5], [], "5 samples"),
        (lambda frame: frame[:0], [], "no rows"),
        (lambda frame: frame[["y"]], [], "no features"),
        (lambda frame: frame, ["--conditional", "categorical"], "a categorical conditional takes 100"),
    ],
)
def test_faults_are_named_and_leave_no_output(run, frame, tmp_path, change, options, message):
    with pytest.raises(InputError, match=message):
        run(change(frame), *options)
    assert [path.name for path in tmp_path.iterdir()] == ["data.csv"]
