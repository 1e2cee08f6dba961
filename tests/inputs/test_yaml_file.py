import pytest

from contra_cli.inputs.yaml_file import read_config

KNOWN = ["fdr", "out", "pheno_name", "covar_name", "keep"]


@pytest.mark.parametrize("key", ["pheno-name", "pheno_name", "--pheno-name"])
def test_values_stay_as_typed(write, key):
    text = (
        f"\ufefffdr: 5e-2\r\nout: 007\r\n{key}: &names [NO, 1.10, 'null']\r\ncovar-name: *names\r\nkeep:\r\n"
    )
    names = ["NO", "1.10", "null"]
    expected = {"fdr": "5e-2", "out": "007", "pheno_name": names, "covar_name": names, "keep": None}
    assert read_config(write(text), KNOWN) == expected


def test_only_comments(write):
    assert read_config(write("# nothing yet\n"), KNOWN) == {}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("fdr: 0.1\nphenoname: a", "line 2: 'phenoname' is no option; did you mean 'pheno-name'?"),
        ("pheno-name: a\npheno_name: b", "line 2: 'pheno_name' is set twice"),
        ("out:\n  folder: a", "line 1 is nested"),
        ("out: &a [*a]", "line 1 is nested"),
        ("out: !!python/name:os.getcwd ''", "nested or tagged"),
        ("fdr = 0.1", "holds no settings"),
        ("fdr: 0.1\n\tout: a", "line 2 is not valid YAML"),
        ("out: \x01", "control character"),
        ("out: &a x\nkeep: [" + "*a, " * 101 + "]", "100 YAML aliases"),
        ("out: " + "[" * 5000, "10 levels of nesting"),
        ("# padding\n" * 200_000, "1,000,000 characters"),
    ],
    ids=lambda text: text[:20],
)
def test_refusals(write, refusal, text, expected):
    assert expected in refusal(read_config, write(text), KNOWN)
