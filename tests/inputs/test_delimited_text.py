import contextlib
import csv
import gzip
import io
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from readers import read_covariates, read_traits

from contra_cli.errors import InputError
from contra_cli.inputs import limits
from contra_cli.inputs.samples import read_samples
from contra_cli.inputs.tables import read_table

seeded = settings(max_examples=150, deadline=None, derandomize=True, database=None)
labels = st.text("abé07-,; ", min_size=1, max_size=6).map(lambda text: "x" + " ".join(text.split()))
numbers = st.floats(allow_nan=False, allow_infinity=False)


@seeded
@given(
    st.lists(st.tuples(labels, numbers), min_size=1, max_size=8),
    st.sampled_from("\t,; "),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_NONNUMERIC, csv.QUOTE_ALL]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_what_csv_writes_reads_back(tmp_path_factory, rows, delimiter, quoting, ending):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, quoting=quoting, lineterminator=ending)
    writer.writerows([("label", "value", "half"), *((*row, 0.5) for row in rows)])
    path = tmp_path_factory.getbasetemp() / "written.csv"
    path.write_bytes(text.getvalue().encode())
    columns = read_table(path).columns
    assert list(zip(columns["label"].text(), columns["value"].numbers(), strict=True)) == rows


@seeded
@given(
    st.lists(
        st.sampled_from([*'ab12 \t,;"#\n\n\n.\x0c', "IID", "FID", "-9", "NA", "a 1\n", "b 2\n"]), max_size=30
    )
)
def test_any_text_is_read_or_refused(tmp_path_factory, pieces):
    fam, path = (tmp_path_factory.getbasetemp() / name for name in ("two.fam", "any.txt"))
    fam.write_text("a a 0 0 1 1\nb b 0 0 1 1\n")
    path.write_text("".join(pieces))
    with contextlib.suppress(InputError):
        traits, refused = read_traits(str(path), [], read_samples(fam))
        assert traits or refused
    with contextlib.suppress(InputError):
        covariates = read_covariates(str(path), [], read_samples(fam))
        assert covariates.values.shape == (2, len(covariates.names))


def test_lines_are_numbered_across_blocks(write, refusal):
    table = read_table(write("a,b\n\n" + f"{'x' * 50},1\n" * 100_000 + "x,oops\n"), keep=lambda *_: ["b"])
    assert (len(table), table.names, list(table.columns)) == (100_001, ["a", "b"], ["b"])
    assert "line 100003: 'oops'" in refusal(table.columns["b"].numbers)


def test_pipe():
    source, sink = os.pipe()
    os.write(sink, gzip.compress(b"a b\n1 2\n"))
    os.close(sink)
    assert read_table(f"/dev/fd/{source}").columns["b"].numbers().tolist() == [2]
    os.close(source)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (lambda: b"x" * 9_000_000, "4,000,000 characters a line"),
        (lambda: gzip.compress(b"x" * 1_000_000) * 5000, "4,000,000 characters a line"),
        (lambda: gzip.compress((b"x" * 999 + b" 1\n") * 2000) * 2000, "times its compressed size"),
        (lambda: b"a 1\n" * 5_000_002, "5,000,000 samples"),
        (lambda: b"a " * 200_001, "200,000 columns"),
        (lambda: " ".join(["IID", *(f"t{i}" for i in range(10_001))]), "10,000 traits"),
    ],
)
def test_limits(write, samples, refusal, content, expected):
    assert expected in refusal(read_traits, write(content()), [], samples)


def test_wide_file_is_within_limits_once_columns_are_picked(write, samples):
    path = write(
        " ".join(["IID", *(f"t{i}" for i in range(20_000))]) + "\na" + " 1" * 20_000 + "\n7" + " 2" * 20_000
    )
    assert [trait.name for trait in read_traits(path, ["t19999"], samples)[0]] == ["t19999"]


def test_level_limit(write, refusal):
    people = range(3 * limits.LEVELS.most)
    samples = read_samples(write("".join(f"f s{i} 0 0 1 1\n" for i in people), "x.fam"))
    path = write("IID site\n" + "".join(f"s{i} site{i % 1001}\n" for i in people))
    assert "1,000 levels" in refusal(read_covariates, path, [], samples)
