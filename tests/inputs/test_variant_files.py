import pytest

from contra_cli.inputs.chromosomes import count_autosomes
from contra_cli.inputs.variant_lists import read_variant_list, select_chromosomes
from contra_cli.inputs.variants import chromosome_names, read_variant_file, variant_table, with_kinds


@pytest.fixture
def read(write):
    def read(text, chr_set=None):
        variants = variant_table([read_variant_file(write(text))[0]])
        return with_kinds(variants, count_autosomes(chromosome_names(variants), chr_set))

    return read


def bim(chromosomes):
    return "".join(f"{name} . 0 5 A G\n" for name in chromosomes.split())


@pytest.mark.parametrize(
    "text",
    [
        "1\trs1\t0\t100000\tA\tG\n",
        "1 rs1 100000 A G",
        "  1   rs1 \t0  1e+05 A G \r\n\r\n",
        "1 rs1 0 100000 A G extra\n",
        "##source=x y\n#CHROM\tPOS\tID\tREF\tALT\tINFO\n1\t100000\trs1\tG\tA\tAF=0.1;DB\n",
    ],
)
def test_layouts(read, text):
    assert read(text).to_dict("records") == [
        {"CHROM": "1", "POS": 100000, "ID": "rs1", "REF": "G", "ALT": "A", "CM": "0"}
        | {"CODE": 1, "KIND": "autosome", "MULTIALLELIC": False}
    ]


def test_ids_stay_as_typed(read):
    ids = [".", ".", "NA", "007", '"><b>', "a,b;c"]
    assert list(read("".join(f"1 {name} 0 5 A G\n" for name in ids))["ID"]) == ids


def test_human_chromosomes(read):
    names = "chr1 1 X 23 chrY XY PAR1 25 MT chrM 0 scaffold_10 scaffold_9"
    variants = read(bim(names))
    assert list(variants["CHROM"]) == names.split()
    assert list(variants["CODE"]) == [1, 1, 23, 23, 24, 25, 25, 25, 26, 26, 0, 1001, 1000]
    assert " ".join(variants["KIND"]) == "autosome autosome X X Y XY XY XY MT MT unplaced autosome autosome"
    assert list(read(bim(" ".join(names.split()[::-1])))["CODE"]) == list(variants["CODE"])[::-1]


def test_other_species(read, refusal, caplog):
    caplog.set_level("INFO")
    assert list(read(bim("23 29 X"))["KIND"]) == ["autosome", "autosome", "X"]
    assert "Chromosome 29 is not human" in caplog.text
    assert list(read(bim("23 29 30 31"), 29)["KIND"]) == ["autosome", "autosome", "X", "Y"]
    assert "too high for --chr-set 19" in refusal(read, bim("29"), 19)


def test_negative_position_is_unplaced(read):
    assert list(read("1 a 0 -9 A G\n1 b 0 0 A G\n")["KIND"]) == ["unplaced", "autosome"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 a 0 5 A G\n\n1 b 0 x A G\n", "line 3: 'x'"),
        ("1 a 0 5.5 A G\n", "line 1: '5.5'"),
        ("1 a 0 NA A G\n", "no base-pair position"),
        ("1 a 0 5 A G\n1 b 0 6 A\n", "line 2 has 5 cells, but line 1 has 6"),
        ("1 a 0 5\n", "lacks a column"),
        ("#CHROM POS ID REF ALT\n", "lists no variants"),
        ("", "is empty"),
    ],
)
def test_faults(read, refusal, text, expected):
    assert expected in refusal(read, text)


@pytest.mark.parametrize(
    ("spec", "expected"),
    [("1-4,22,X", "chr1 3 22 23"), ("chr3 chrX", "3 23"), ("22 - Y", "22 23 Y"), ("un-1,M", "MT un-1")],
)
def test_select_chromosomes(read, spec, expected):
    variants = read(bim("chr1 3 5 22 23 Y MT un-1"))
    assert " ".join(variants["CHROM"][select_chromosomes(variants, spec, None)]) == expected


def test_select_chromosomes_of_another_species(read, refusal):
    variants = read(bim("23 29 X"))
    assert select_chromosomes(variants, "X", 29).tolist() == [False, False, True]
    assert "'5-2' is no chromosome" in refusal(select_chromosomes, variants, "5-2", None)
    assert "matches no variant" in refusal(select_chromosomes, variants, "7", None)


@pytest.mark.parametrize(("spec", "expected"), [("PAR1", "PAR1"), ("par2,X", "X chrPAR2"), ("XY", "XY 25")])
def test_pseudoautosomal_regions_are_selected_apart(read, spec, expected):
    variants = read(bim("PAR1 X chrPAR2 XY 25"))
    assert " ".join(variants["CHROM"][select_chromosomes(variants, spec, None)]) == expected


def test_variant_list(write, read):
    variants = read("".join(f"1 {name} 0 5 A G\n" for name in ("rs8,rs9", "rs8", "x;")))
    text = '\ufeffrs1\r\n\r\nrs2 rs3\t"rs4"\nrs5,rs6\n1:9:A:C,G\nrs7;rs8 rs8,rs9 "rs8,rs9", x;'
    expected = [*(f"rs{i}" for i in range(1, 7)), "1:9:A:C,G", "rs7;rs8", "rs8,rs9", "x;"]
    assert read_variant_list(write(text), variants) == expected
    assert read_variant_list(write(""), variants) == []
