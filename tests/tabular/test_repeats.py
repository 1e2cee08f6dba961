"""Tables in which a person has several rows, and tables that only look like them."""

import numpy as np
import pandas as pd
import pytest

from contra_cli.errors import InputError
from contra_cli.inputs.features import read_features

N = 600
PEOPLE = np.arange(N) // 4


@pytest.fixture
def read(tmp_path):
    def read(columns, alike=False, **options):
        rng = np.random.default_rng(0)
        values = rng.normal(size=(N, 5))
        if alike:
            values += 1.5 * rng.normal(size=(N, 5))[pd.factorize(next(iter(columns.values())))[0]]
        frame = pd.DataFrame(values, columns=list("abcdy")).assign(**columns)
        frame.to_csv(tmp_path / "data.csv", index=False)
        return read_features(str(tmp_path / "data.csv"), "y", **options)

    return read


@pytest.mark.parametrize(
    "name",
    ["id", "IID", "eid", "patient_id", "PatientID", "Patient No.", "USUBJID", "subject", "MRN", "cow_id"],
)
@pytest.mark.parametrize("labels", [PEOPLE, np.char.add("P", PEOPLE.astype(str))], ids=["numbers", "text"])
@pytest.mark.parametrize("ignored", [False, True])
def test_a_repeating_id_is_refused(read, name, labels, ignored):
    with pytest.raises(InputError, match=f"line 3 repeats line 2.*--group '{name}'"):
        read({name: labels}, ignore=[name] if ignored else [])


def test_one_repeat_is_enough(read):
    with pytest.raises(InputError, match="line 601 repeats line 9"):
        read({"id": [*range(N - 1), 7]}, ignore=["id"])


@pytest.mark.parametrize("ignore", [[], ["Versuchstier"]])
def test_an_id_of_any_name_shows_in_its_rows(read, ignore):
    with pytest.raises(InputError, match="--group 'Versuchstier'"):
        read({"Versuchstier": PEOPLE}, alike=True, ignore=ignore)


@pytest.mark.parametrize(
    "columns",
    [
        {"site": PEOPLE % 40, "altitude": PEOPLE % 40 * 7.5},
        {"batch_id": PEOPLE % 60},
        {"subject": np.resize(["maths", "art", "music"], N)},
        {"patient": np.resize(["yes", "no"], N)},
    ],
)
def test_categories_pass_even_where_they_shift_every_feature(read, columns):
    assert read(columns, alike=True).names == [*"abcd", *columns]


@pytest.mark.parametrize(
    "columns",
    [
        {"patient_age": PEOPLE % 70, "lipid": PEOPLE, "diagnosis_id": PEOPLE % 20},
        {"FID": PEOPLE, "IID": np.arange(N) % 4},
        {"a": PEOPLE, "b": PEOPLE**2, "c": -PEOPLE, "y": 2 * PEOPLE},
    ],
)
def test_other_repeating_values_pass(read, columns):
    assert len(read(columns).values) == N


def test_a_declared_category_passes(read):
    assert read({"breed": PEOPLE % 50}, alike=True, categorical=["breed"]).nominal[-1]


def test_missing_ids_are_no_repeats(read):
    assert len(read({"id": [None, None, *range(N - 2)]}, ignore=["id"]).values) == N


def test_the_group_is_text_and_no_feature(read):
    table = read({"ID": np.resize(["7", "007", "8", ""], N)}, group="id")
    assert table.names == list("abcd")
    assert table.groups.tolist() == [1, 0, 2] * (N // 4)
