import gzip

import numpy as np
import pytest
from numpy import nan
from numpy.testing import assert_array_equal
from readers import read_covariates, read_traits

from contra_cli.inputs.samples import read_samples

BODY = "f a 1.5\nf 007 -2.25\ng 7 0\ng NA 4\n"
PLAIN = "FID IID y\n" + BODY
LAYOUTS = {
    "spaces": PLAIN,
    "hash": "#" + PLAIN,
    "hash and space": "# " + PLAIN,
    "lower case": "fid Iid y\n" + BODY,
    "no header": BODY,
    "IID": "IID y\na 1.5\n007 -2.25\n7 0\nNA 4\n",
    "#IID": "#iid y\na 1.5\n007 -2.25\n7 0\nNA 4\n",
    "IID and no header": "a 1.5\n007 -2.25\n7 0\nNA 4\n",
    "empty FID": "FID,IID,y\n,a,1.5\n,007,-2.25\n,7,0\n,NA,4\n",
    "tabs": PLAIN.replace(" ", "\t"),
    "tabs and spaces": PLAIN.replace("f ", "f\t").replace("g ", "g\t").replace("FID ", "FID\t"),
    "spaces then a tab": "FID IID\ty\nf a\t1.5\nf 007\t-2.25\ng 7\t0\ng NA\t4\n",
    "aligned": PLAIN.replace(" ", "   ").replace("\n", " \n  "),
    "commas": PLAIN.replace(" ", ","),
    "commas and spaces": PLAIN.replace(" ", ", "),
    "commas at the end and no header": BODY.replace(" ", ",").replace("\n", ",\n"),
    "semicolons": PLAIN.replace(" ", ";").replace(".", ","),
    "decimal commas and no header": BODY.replace(".", ","),
    "quotes": '"' + PLAIN.strip().replace(" ", '" "').replace("\n", '"\n"') + '"',
    "row numbers": ",FID,IID,y\n0,f,a,1.5\n1,f,007,-2.25\n2,g,7,0\n3,g,NA,4\n",
    "gzip": gzip.compress(PLAIN.encode()),
    "CRLF": PLAIN.replace("\n", "\r\n"),
    "CR": PLAIN.replace("\n", "\r"),
    "BOM": "\ufeff" + PLAIN,
    "blank rows": PLAIN.replace(" ", ",").replace("\n", "\n\n,,\n"),
    "no last newline": PLAIN.strip(),
    "another ID name": "Taxa y\na 1.5\n007 -2.25\n7 0\nNA 4\n",
    "unheard-of ID names": "Herd Cow y\n" + BODY,
    "another FID name": "famid IID y\n" + BODY,
    "Oxford": "ID_1 ID_2 missing y\n0 0 0 P\nf a 0 1.5\nf 007 0 -2.25\ng 7 0 0\ng NA 0 4\n",
    "row names": '"","y"\n"a",1.5\n"007",-2.25\n"7",0\n"NA",4\n',
    "row numbers and another ID name": "No,Herd,Cow,y\n"
    + "".join(f"{k} {row}\n" for k, row in enumerate(BODY.splitlines())).replace(" ", ","),
    "title and another ID name": "Trial of May,,\nHerd,Cow,y\n" + BODY.replace(" ", ","),
    "a stranger first and no header": "h z 3\n" + BODY,
    "FID as filler": "FID IID y\na a 1.5\n007 007 -2.25\n7 7 0\nNA NA 4\n",
    "title": "Exported from the clinic, in May\n\n" + PLAIN,
    "other order and a stranger": "FID IID y\ng NA 4\nh z ?!\ng 7 0\nf 007 -2.25\nf a 1.5\n",
}


@pytest.fixture
def column(write):
    """A file with one column, y, and the samples that it is about."""

    def column(cells):
        cells = cells.split("|")
        fam = write("".join(f"f s{i} 0 0 1 1\n" for i in range(len(cells))), "x.fam")
        path = write("IID\ty\n" + "".join(f"s{i}\t{cell}\n" for i, cell in enumerate(cells)))
        return path, [], read_samples(fam)

    return column


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(write, samples, layout):
    path = write(LAYOUTS[layout])
    (trait,), refused = read_traits(path, [], samples)
    assert (trait.values.tolist(), trait.binary, refused) == ([1.5, -2.25, 0, 4], False, {})
    assert trait.name == ("PHENO1" if "no header" in layout else "y")
    assert read_covariates(path, [], samples).values.tolist() == [[1.5], [-2.25], [0], [4]]


@pytest.mark.parametrize("delimiter", "\t,;")
def test_empty_cells_never_shift_columns(write, samples, delimiter):
    path = write("IID a b\na  5\n007 3 \n7 4 6\n".replace(" ", delimiter))
    first, second = read_traits(path, [], samples)[0]
    assert_array_equal([first.values, second.values], [[nan, 3, 4, nan], [5, nan, 6, nan]])


def test_counts_are_logged(write, samples, caplog):
    caplog.set_level("INFO")
    read_traits(write("IID y\na 0\n7 1\n07 1\n"), [], samples)
    assert "2 of 4 samples found; 1 row names nobody" in caplog.text
    assert "1 = case" in caplog.text


@pytest.mark.parametrize(
    ("cells", "options", "binary", "expected"),
    [
        ("1|2|0|-9|NA|nan|", {}, True, [0, 1, nan, nan, nan, nan, nan]),
        ("1.0|2.0|-9.0", {}, True, [0, 1, nan]),
        ("0|1|-9", {}, True, [0, 1, nan]),
        ("0|1|NA", {"one_is_case": True}, True, [0, 1, nan]),
        ("0|1|2", {"one_is_case": True}, False, [0, 1, 2]),
        ("0|" * 6 + "1|2", {"zero_is_missing": True}, True, [nan] * 6 + [0, 1]),
        ("0|" * 6 + "1|2" + "|1" * 40, {}, True, [nan] * 6 + [0, 1] + [0] * 40),
        ("Case|CONTROL|NA|-9", {}, True, [1, 0, nan, nan]),
        ("yes|No", {}, True, [1, 0]),
        ("TRUE|false", {}, True, [1, 0]),
        ("0|1|2|3|-9", {}, False, [0, 1, 2, 3, nan]),
        ("-9|-8.5|3", {"minus_nine": "missing"}, False, [nan, -8.5, 3]),
        ("-9|-8.5|3", {"minus_nine": "value"}, False, [-9, -8.5, 3]),
        ("1e3|+2|−3.5|.5|None", {}, False, [1000, 2, -3.5, 0.5, nan]),
    ],
)
def test_codings(column, cells, options, binary, expected):
    (trait,), _ = read_traits(*column(cells), **options)
    assert trait.binary == binary
    assert_array_equal(trait.values, expected)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("ill|well", "the labels are 'ill', 'well'"),
        ("0|" * 6 + "1|2", "--1 if it is a score, or --zero-is-missing"),
        ("3|-9|-8.5", "--minus-nine missing or --minus-nine value"),
        ("3|-9|-20", "line 3: '-9'"),
        ("1|1|NA", "0 cases, 2 controls"),
        ("2|2|0", "2 cases, 0 controls"),
        ("5|5", "same value for all 2"),
        ("NA|-9", "missing for every sample"),
        ("1.5|2.5|high", "line 4: 'high'"),
        ("1.5|inf", "line 3: 'inf'"),
        ("1,234|12,500", "fraction or thousands"),
        ("1,5|2.5", "one decimal mark"),
    ],
)
def test_unusable_trait(column, cells, expected):
    traits, refused = read_traits(*column(cells))
    assert traits == []
    assert expected in str(refused["y"])


def test_points_beside_decimal_commas_are_ambiguous(write, samples):
    traits, refused = read_traits(write("IID;a;b;c\na;1,5;1.200;1,200\n7;2;13.400;3,400\n"), [], samples)
    assert [(trait.name, trait.values[0]) for trait in traits] == [("a", 1.5), ("c", 1.2)]
    assert "fraction or thousands" in str(refused["b"])


def test_whole_file_decides_between_codings(write, samples):
    _, refused = read_traits(write("IID y\na 0\n7 1\nstranger 2\n"), [], samples)
    assert "0 cases, 1 controls" in str(refused["y"])


def test_names_and_ranges(write, samples, refusal):
    path = write("IID\tSEX\tA\tB\tC\tbody mass\na\t1\t1\t1\t3\t7\n7\t2\t2\t1\t4\t8\n")

    def names(*asked):
        traits, refused = read_traits(path, asked, samples)
        return [trait.name for trait in traits], list(refused)

    assert names() == (["A", "C", "body mass"], ["B"])
    assert names("body mass", "A-C", "A") == (["body mass", "A", "C"], ["B"])
    assert "did you mean 'body mass'?" in refusal(names, "bodymass")
    (trait,), _ = read_traits(write("f a 1 3 5\ng 7 2 4 6\n"), ["PHENO2"], samples)
    assert_array_equal(trait.values, [3, nan, 4, nan])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("FID IID y\nx y 1\n", "line 2 has 'x y', and the genotypes have 'f a'"),
        (PLAIN + "f a 2\n", "line 6 repeats the sample 'f a'"),
        (PLAIN + "\nh z\n", "line 7 has 2 cells, but line 1 has 3"),
        ("IID y y\na 1 2\n", "repeats the name 'y'"),
        ('IID,y\na,"1\n7,2\n', "line 2 has a quote"),
        ("FID IID\nf a\n", "no column of values"),
        ("FID IID y\n", "no rows"),
        (PLAIN.encode("utf-16"), "not UTF-8"),
        (gzip.compress(PLAIN.encode())[:-12], "cannot be read"),
    ],
)
def test_unusable_file(write, samples, refusal, text, expected):
    message = refusal(read_traits, write(text), [], samples)
    assert "file.txt" in message
    assert expected in message


@pytest.mark.parametrize(
    ("cells", "names", "expected"),
    [
        ("0|1e12|-9", ["y"], [[0], [1e12], [nan]]),
        ("York|Bath|NA|North West", ["y=level 2", "y=level 3"], [[0, 1], [0, 0], [nan, nan], [1, 0]]),
        ("York|york.|Bath", ["y=level 2"], [[1], [1], [0]]),
        ("+|-|NONE", ["y=level 2"], [[0], [1], [nan]]),
        ("Bath|Bath", ["y=level 1"], [[1], [1]]),
    ],
)
def test_covariates(column, cells, names, expected):
    covariates = read_covariates(*column(cells))
    assert covariates.names == names
    assert_array_equal(covariates.values, expected)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("41|52|old|63", "line 4: 'old' in column 'y'"),
        ("41|52|unknown|unknown|unknown", "line 4: 'unknown'"),
        ("|".join(f"{60 + i % 12} kg" for i in range(50)), "line 2: the cell in column 'y'"),
        ("|".join(f"note{i}" for i in range(30)), "30 levels in 30 samples"),
        ("NA|NA", "missing for every sample"),
    ],
)
def test_unusable_covariate(column, refusal, cells, expected):
    assert expected in refusal(read_covariates, *column(cells))


def test_tables_add_up(write, samples, refusal):
    first = write("IID x y\na 5 1.5\n7 6 NA\n", "first")
    second = write("IID y z\n7 2.5 8\na 1.5 9\n007 3.5 7\n", "second")
    covariates = read_covariates([first, second], [], samples)
    assert covariates.names == ["x", "y", "z"]
    assert_array_equal(covariates.values.T, [[5, nan, 6, nan], [1.5, 3.5, 2.5, nan], [9, 7, 8, nan]])
    assert read_covariates([first, second], ["z", "x"], samples).names == ["z", "x"]
    unnamed = [write(BODY, "one"), write(BODY.replace("1.5", "3"), "two")]
    assert read_covariates(unnamed, ["COVAR2"], samples).values[0].tolist() == [3]
    clash = write("IID y\na 9\n", "clash")
    assert "the sample 'f a' different values of 'y'" in refusal(read_covariates, [first, clash], [], samples)


def test_a_row_below_the_first_sample_is_no_header(write, samples):
    covariates = read_covariates(write("a WA 1\n007 ID 2\n7 WA 3\n"), ["COVAR2"], samples)
    assert_array_equal(covariates.values[:, 0], [1, 2, 3, nan])


def test_a_strangers_row_never_names_the_columns(write):
    samples = read_samples(write("".join(f"s{k} s{k} 0 0 1 1\n" for k in range(20)), "x.fam"))
    rows = "".join(f"s{k} s{k} Name{k} {'yes' if k % 2 else 'no'}\n" for k in (99, *range(20)))
    traits, refused = read_traits(write(rows), [], samples)
    assert ([trait.name for trait in traits], list(refused)) == (["PHENO2"], ["PHENO1"])
    assert "Name" not in str(refused["PHENO1"])


@pytest.mark.parametrize(
    "stranger", ["s99 s99 Huntington 3", "s99 s99 none unknown", "BLANK Jane Huntington 1.5"]
)
def test_a_strangers_rare_label_is_no_column_name(write, stranger):
    samples = read_samples(write("".join(f"s{k} s{k} 0 0 1 1\n" for k in range(20)), "x.fam"))
    rows = "".join(f"\ns{k} s{k} {'asthma' if k % 2 else 'gout'} {k}" for k in range(20))
    assert read_covariates(write(stranger + rows), [], samples).names == ["COVAR1=level 2", "COVAR2"]


def test_two_codings_of_one_trait_are_not_mixed(write, samples, refusal):
    paths = [write("IID y\na 0\n7 1\n", "first"), write("IID y\n007 1\nNA 2\n", "second")]
    assert "use one coding in both" in refusal(read_traits, paths, [], samples)


def test_no_covariates(samples, refusal):
    assert read_covariates(None, [], samples).values.shape == (4, 0)
    assert "--covar" in refusal(read_covariates, None, ["age"], samples)


def test_plink_eigenvec(tmp_path, write_bed, counts, plink2):
    prefix = write_bed(tmp_path / "x", counts)
    plink2("--bfile", prefix, "--pca", 3, "--out", "pcs")
    path = str(tmp_path / "pcs.eigenvec")
    covariates = read_covariates(path, [], read_samples(f"{prefix}.fam"))
    assert covariates.names == ["PC1", "PC2", "PC3"]
    assert_array_equal(covariates.values, np.loadtxt(path, usecols=(2, 3, 4)))
