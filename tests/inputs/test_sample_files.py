import pandas as pd
import pytest
from readers import read_traits

from contra_cli.inputs import kinship_files
from contra_cli.inputs.identities import read_sample_lists
from contra_cli.inputs.samples import read_samples


def read_sample_list(path, samples, **options):
    return read_sample_lists([path], samples, **options)


def read_kinship(path, samples):
    found = kinship_files.read_kinship([str(path)], samples)
    return [*found.pairs.T, found.kinship]


def test_fam_with_extra_columns_unknown_sex_and_no_founders(write):
    samples = read_samples(write("f a x 0 1 2 9\nf b 0 a F 1 9\nf c x y -9 NA 9\n"))
    assert (len(samples), samples.sex.tolist(), samples.founder.any()) == (3, [1, 2, 0], False)
    assert (list(samples.father), list(samples.mother)) == (["x", "0", "x"], ["0", "a", "y"])
    assert list(samples.phenotypes) == ["PHENO1"]


def test_founders_are_plinks(tmp_path, write, plink2):
    fam = write("f a 0 0 1 1\nf b absent 0 1 1\nf c 0 a 1 1\nf d NA NA 1 1\nf e 0 0 1 1\n", "x.fam")
    plink2("--fam", fam, "--keep-founders", "--make-just-fam", "--out", "kept")
    samples = read_samples(fam)
    assert list(samples.iid[samples.founder]) == list(read_samples(tmp_path / "kept.fam").iid) == ["a", "e"]


def test_psam_without_families(write):
    samples = read_samples(write("#IID\tSEX\tbmi\tcase\na\tNA\t20.5\t1\nb\t2\t31\t2\n"))
    assert (list(samples.fid), samples.sex.tolist()) == (["0", "0"], [0, 2])
    traits, _ = read_traits(None, [], samples)
    assert [(trait.name, trait.values.tolist()) for trait in traits] == [
        ("bmi", [20.5, 31]),
        ("case", [0, 1]),
    ]
    assert read_sample_list(write("b b\n"), samples).tolist() == [False, True]


def test_faults(write, refusal):
    assert "duplicate sample IDs: 'f a'" in refusal(read_samples, write("f a 0 0 1 1\nf a 0 0 1 1\n"))
    assert "needs FID, IID" in refusal(read_samples, write("f a\n"))
    assert "--pheno" in refusal(read_traits, None, [], read_samples(write("f a 0 0 1\n")))


@pytest.mark.parametrize(
    "text",
    [
        "f 007\ng NA\nh z\n",
        "007\nNA\nNA\n",
        "#IID\nNA\n007",
        "fid,iid\nf,007\ng,NA\n",
        "f 007 0 0 1\ng NA 0 0 1",
    ],
)
def test_sample_list(write, samples, text):
    assert read_sample_list(write(text), samples).tolist() == [False, True, False, True]


def test_sample_list_that_names_nobody(write, samples, refusal):
    assert not read_sample_list(write(""), samples).any()
    assert "has 'x y', and the genotypes have 'f a'" in refusal(read_sample_list, write("x y\n"), samples)


NUMBERED = {  # 30 people's FID and IID
    "trios": lambda k: (k // 3 + 1, k + 1),
    "numbered within trios": lambda k: (k // 3 + 1, k % 3 + 1),
    "no families": lambda k: (0, k + 1),
    "doubled": lambda k: (k + 1, k + 1),
}


@pytest.mark.parametrize(
    ("people", "text", "expected"),
    [
        ("trios", "7 20\n8 23\n9 500\n", [19, 22]),
        ("trios", "7 20\n" + "".join(f"{k} {100 + k}\n" for k in range(11, 30)), [19]),
        ("trios", "20\n23\n", [19, 22]),
        ("trios", "20 20\n23 23\n", [19, 22]),
        ("trios", "20 moved\n23 died\n", [19, 22]),
        ("trios", "20 1\n23 1\n24 2\n25 1\n", [19, 22, 23, 24]),
        ("trios", "FID IID\n9 500\n", []),
        ("trios", "9 500\n9 501\n9 502\n", []),
        ("trios", "9 500\n", []),
        ("trios", "9 9b\n", "either of the columns"),
        ("trios", "900 5\n901 6\n", []),
        ("trios", "900 900 1\n901 901 2\n", []),
        ("trios", "Family Person Batch\n900 900 1\n901 901 2\n", []),
        ("trios", "FID\n7\n8\n", "none named IID"),
        ("trios", "7 20\n#FID IID\n8 23\n", [19, 22]),
        ("trios", "7 20\n8 23\nFID IID\n", [19, 22]),
        ("trios", "20\nFID IID\n8 23\n", "line 2 has 2 cells"),
        ("trios", "Trial of 20\nFID IID\n8 23\n", [22]),
        ("numbered within trios", "1 3\n2 3\n3 3\n", [2, 5, 8]),
        ("numbered within trios", "50 3\n", []),
        ("no families", "0 20\n0 23\n", [19, 22]),
        ("no families", "7 19\n7 20\n8 22\n8 23\n", [18, 19, 21, 22]),
        ("no families", "7 20\n8 23\n", "either of the columns"),
        ("doubled", "7 20\n8 23\n", "either of the columns"),
        ("no families", '"","Taxa"\n"1",20\n"2",23\n', [19, 22]),
        ("doubled", "Sample\n20\n23\n", [19, 22]),
    ],
)
def test_numeric_ids_never_name_the_wrong_people(write, refusal, people, text, expected):
    samples = read_samples(
        write("".join("{} {} 0 0 1 1\n".format(*NUMBERED[people](k)) for k in range(30)), "f")
    )
    if isinstance(expected, str):
        assert expected in refusal(read_sample_list, write(text), samples)
    else:
        assert read_sample_list(write(text), samples, may_name_nobody=True).nonzero()[0].tolist() == expected


@pytest.mark.parametrize("people", ["trios", "no families", "doubled"])
def test_a_trait_of_small_numbers_is_no_id_column(write, people):
    samples = read_samples(
        write("".join("{} {} 0 0 1 1\n".format(*NUMBERED[people](k)) for k in range(30)), "f")
    )
    traits, _ = read_traits(write("".join(f"{k + 1} {1 + k % 2} {k / 7}\n" for k in range(30))), [], samples)
    assert [trait.values[5] for trait in traits] == [1, 5 / 7]


def test_whole_numbers_beside_the_ids_are_a_trait(write):
    samples = read_samples(write("".join(f"0 {k + 1} 0 0 1 1\n" for k in range(30)), "f"))
    for header, first in (("", 2000), ("Strain 2019 2020\n", 5)):
        traits, _ = read_traits(
            write(header + "".join(f"{k + 1} {first + k} {k / 7}\n" for k in range(30))), [], samples
        )
        assert [trait.values[5] for trait in traits] == [first + 5, 5 / 7]
    assert [trait.name for trait in traits] == ["2019", "2020"]


def test_samples_that_differ_by_sid_are_matched_as_plink_does(tmp_path, write, plink2):
    psam = write("#FID IID SID SEX\nf a 1 1\nf a 2 1\nf b 1 2\n", "x.psam")
    samples = read_samples(psam)
    for text in ("f a\n", "#FID IID SID\nf a 2\nf b 1\n"):
        plink2("--psam", psam, "--keep", write(text), "--make-just-psam", "--out", "kept")
        kept, ours = read_samples(tmp_path / "kept.psam"), read_sample_list(write(text), samples)
        assert list(samples.iid[ours] + samples.sid[ours]) == list(kept.iid + kept.sid)
    (trait,), _ = read_traits(write("IID y\nb 4\na 3.5\n"), [], samples)
    assert trait.values.tolist() == [3.5, 3.5, 4]
    pairs = read_kinship(write("FID1 IID1 SID1 FID2 IID2 SID2 KINSHIP\nf a 2 f a 1 0.5\n"), samples)
    assert [part.tolist() for part in pairs] == [[0], [1], [0.5]]


def test_iid_shared_between_families(write, refusal):
    samples = read_samples(write("f 1 0 0 1 1\ng 1 0 0 1 1\ng 2 0 0 1 1\n", "x.fam"))
    assert read_sample_list(write("g 1\n"), samples).tolist() == [False, True, False]
    assert read_sample_list(write("IID\n2\n"), samples).tolist() == [False, False, True]
    assert "add an FID column" in refusal(read_sample_list, write("IID\n1\n"), samples)


@pytest.mark.parametrize("header", ["#FID1 IID1 FID2 IID2 KINSHIP", "FID1 ID1 FID2 ID2 Kinship"])
def test_kinship(write, samples, header):
    path = write(
        f"{header}\ng 7 f a 0.25\nf a g 7 0.25\nf a h z 0.1\nf a f 007 nan\nf a g NA -inf\nf 007 g NA 0.5\n"
    )
    assert [part.tolist() for part in read_kinship(path, samples)] == [[0, 1], [2, 3], [0.25, 0.5]]


def test_kinship_without_pairs(write, samples, refusal):
    assert [len(part) for part in read_kinship(write("#IID1 IID2 KINSHIP\n"), samples)] == [0, 0, 0]
    assert "shares no sample" in refusal(read_kinship, write("#IID1 IID2 KINSHIP\nx y 0.2\n"), samples)
    assert "--make-king-table" in refusal(read_kinship, write("a 7 0.2\n"), samples)


def test_kinship_from_plink(tmp_path, write_bed, counts, plink2):
    prefix = write_bed(tmp_path / "x", counts[:, :5])
    plink2("--bfile", prefix, "--make-king-table", "--out", "k")
    rows = pd.read_csv(tmp_path / "k.kin0", sep="\t").to_numpy()
    expected = sorted((int(row[3][1:]), int(row[1][1:]), pytest.approx(row[-1])) for row in rows)
    assert (
        list(zip(*read_kinship(tmp_path / "k.kin0", read_samples(f"{prefix}.fam")), strict=True)) == expected
    )
