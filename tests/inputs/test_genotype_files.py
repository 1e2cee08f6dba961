from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from readers import read_traits

from contra_cli.genotypes.fileset import from_pandas_plink
from contra_cli.genotypes.prefixes import read_prefix_list
from contra_cli.genotypes.sources import GenotypeFiles
from contra_cli.genotypes.twobit import bed


def open_fileset(bfile, pfile):
    return GenotypeFiles.find(bfile=bfile, pfile=pfile).open()


@pytest.fixture
def prefix(tmp_path, write_bed, counts):
    return write_bed(tmp_path / "x", counts)


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(st.integers(1, 140), st.integers(1, 12), st.data())
def test_any_indices_read_back(tmp_path_factory, write_bed, alt_counts, people, variants, data):
    counts = np.random.default_rng(people).integers(-1, 3, (variants, people))
    fileset = open_fileset([write_bed(tmp_path_factory.mktemp("bed") / "x", counts)], [])
    indices = np.array(data.draw(st.lists(st.integers(0, variants - 1), max_size=20)), int)
    sizes = {
        name: data.draw(st.sampled_from([1, 70, 2**14])) for name in ("_BUFFER_BYTES", "_BYTES_READ_THROUGH")
    }
    with patch.multiple(bed, **sizes):
        np.testing.assert_array_equal(alt_counts(fileset, indices), counts[indices])


def test_long_runs_and_gaps_on_threads(tmp_path, write_bed, alt_counts):
    counts = np.random.default_rng(2).integers(-1, 3, (3000, 61))
    fileset = open_fileset([write_bed(tmp_path / "x", counts)], [])
    requests = [np.arange(0, 3000, step) for step in (1, 2, 3, 1400)] + [np.arange(3000)[::-1]]
    with ThreadPoolExecutor(3) as pool:
        for indices, found in zip(
            requests, pool.map(lambda i: alt_counts(fileset, i), requests), strict=True
        ):
            np.testing.assert_array_equal(found, counts[indices])
    with pytest.raises(IndexError):
        fileset.read(np.array([3000]))


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda data: data[:-1], "has 722 bytes, but 40 variants and 70 samples need 723"),
        (lambda data: data + b"\0", "has 724 bytes"),
        (lambda data: b"chr" + data[3:], "does not start with 6c 1b 01"),
        (lambda data: b"", "0 bytes, 723 expected"),
        (lambda data: b"\x6c\x1b\x00" + data[3:], "sample-major .bed; rewrite it with plink2 --make-bed"),
    ],
)
def test_damaged_bed(prefix, refusal, change, expected):
    bed = Path(f"{prefix}.bed")
    bed.write_bytes(change(bed.read_bytes()))
    assert expected in refusal(open_fileset, [prefix], [])


def test_bed_cut_short_after_opening(prefix, refusal):
    fileset = open_fileset([prefix], [])
    Path(f"{prefix}.bed").write_bytes(b"\x6c\x1b\x01")
    assert "became shorter" in refusal(fileset.read, np.arange(3))


@pytest.mark.parametrize("lost", [1, 2, 3])
def test_short_fam(tmp_path, write_bed, counts, refusal, lost):
    prefix = write_bed(tmp_path / "x", counts[:, :68], people=range(68 - lost))
    assert ".fam is probably 1 to 3 lines short" in refusal(open_fileset, [prefix], [])


@pytest.mark.parametrize("suffix", ["", ".bed", ".fam", "."])
def test_odd_prefix_in_a_read_only_folder(tmp_path, write_bed, counts, alt_counts, suffix):
    prefix = write_bed(tmp_path / "my data.v1.2", counts)
    tmp_path.chmod(0o555)
    fileset = open_fileset([prefix + suffix], [])
    np.testing.assert_array_equal(alt_counts(fileset), counts)
    assert sorted(fileset.paths) == sorted(tmp_path.iterdir())
    tmp_path.chmod(0o755)


def test_files_that_are_not_there(prefix, refusal):
    assert "--bfile or --pfile" in refusal(open_fileset, [], [])
    assert "absent.bed was not found" in refusal(open_fileset, ["absent"], [])
    assert "give it with --bfile" in refusal(open_fileset, [], [prefix])
    assert "a.vcf.gz needs --vcf" in refusal(open_fileset, ["a.vcf.gz"], [])
    assert "a.bgen needs --bgen" in refusal(open_fileset, [], ["a.bgen"])
    Path(f"{prefix}.bim").unlink()
    assert "x.bim cannot be read" in refusal(open_fileset, [prefix], [])


def test_split_filesets_equal_the_merged_one(tmp_path, write_bed, counts, alt_counts, prefix):
    order = np.random.default_rng(3).permutation(70)
    first = write_bed(tmp_path / "a", counts[:25])
    second = write_bed(tmp_path / "b", counts[25:, order], people=order, first_variant=25)
    fileset = open_fileset([first, second], [])
    pd.testing.assert_frame_equal(fileset.variants, open_fileset([prefix], []).variants)
    for indices in (np.arange(40), np.random.default_rng(4).permutation(40)):
        np.testing.assert_array_equal(alt_counts(fileset, indices), counts[indices])
    assert len(fileset.paths) == 6


def test_split_filesets_that_do_not_fit(tmp_path, write_bed, counts, prefix, refusal):
    fewer = write_bed(tmp_path / "fewer", counts[:, :60], first_variant=40)
    assert "'f60 s60', which" in refusal(open_fileset, [prefix, fewer], [])
    assert "'f60 s60', which" in refusal(open_fileset, [fewer, prefix], [])
    assert "repeats the variant 'rs0'" in refusal(open_fileset, [prefix, prefix + ".bed"], [])


def test_species_is_decided_over_all_files(tmp_path, write_bed, counts):
    files = [write_bed(tmp_path / f"c{name}", counts[:1], chromosomes=[name]) for name in (23, 29)]
    alone, both = open_fileset(files[:1], []), open_fileset(files, [])
    assert (alone.human, list(alone.variants["KIND"])) == (True, ["X"])
    assert (both.human, list(both.variants["KIND"])) == (False, ["autosome", "autosome"])


def test_prefix_list(tmp_path, prefix, write, refusal, monkeypatch):
    listing = write("# autosomes\r\nx\r\n\r\nelsewhere\r\n")
    assert read_prefix_list(listing) == [prefix, "elsewhere"]
    monkeypatch.chdir(tmp_path)
    assert read_prefix_list(listing) == ["x", "elsewhere"]
    assert "lists no filesets" in refusal(read_prefix_list, write("\n"))


@pytest.mark.parametrize("modifiers", [[], ["vzs"]])
def test_pgen_equals_bed(tmp_path, prefix, plink2, counts, alt_counts, modifiers):
    plink2("--bfile", prefix, "--make-pgen", *modifiers, "--out", "p")
    bed, pgen = open_fileset([prefix], []), open_fileset([], [str(tmp_path / "p")])
    indices = np.array([39, 0, 0, *range(40)])
    np.testing.assert_array_equal(alt_counts(pgen, indices), counts[indices])
    pd.testing.assert_frame_equal(pgen.variants, bed.variants)
    for field in ("fid", "iid", "sex", "founder"):
        np.testing.assert_array_equal(getattr(pgen.samples, field), getattr(bed.samples, field))
    (ours,), (theirs,) = (read_traits(None, [], fileset.samples)[0] for fileset in (pgen, bed))
    assert ours.name == theirs.name == "PHENO1"
    np.testing.assert_array_equal(ours.values, theirs.values)


def test_alt_is_the_allele_that_plink_counts(tmp_path, prefix, plink2, alt_counts):
    plink2("--bfile", prefix, "--freq", "counts", "--out", "f")
    theirs, fileset = pd.read_csv(tmp_path / "f.acount", sep="\t"), open_fileset([prefix], [])
    assert list(fileset.variants["ALT"]) == list(theirs["ALT"])
    assert alt_counts(fileset).clip(0).sum(axis=1).tolist() == list(theirs["ALT_CTS"])


def test_pvar_declares_its_species(tmp_path, write_bed, counts, plink2):
    prefix = write_bed(tmp_path / "x", counts[:2], chromosomes=[23, 30])
    plink2("--bfile", prefix, "--cow", "--make-pgen", "--out", "p")
    fileset = open_fileset([], [str(tmp_path / "p")])
    assert (fileset.human, list(fileset.variants["KIND"])) == (False, ["autosome", "X"])


def test_damaged_pgen(tmp_path, prefix, plink2, refusal):
    plink2("--bfile", prefix, "--make-pgen", "--out", "p")
    pgen, psam = tmp_path / "p.pgen", tmp_path / "p.psam"
    whole = pgen.read_bytes()
    for size in (5, 30, len(whole) - 3):
        pgen.write_bytes(whole[:size])
        assert "plink2 --" in refusal(open_fileset, [], [str(pgen)])
    pgen.write_bytes(whole)
    psam.write_text("".join(psam.read_text().splitlines(keepends=True)[:-1]))
    assert "list 40 and 69" in refusal(open_fileset, [], [str(pgen)])


def vcf(*records):
    header = '##fileformat=VCFv4.2\n##FORMAT=<ID=DS,Number=A,Type=Float,Description="dosage">\n'
    header += "#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT a b c\n"
    return (header + "\n".join(records) + "\n").replace(" ", "\t")


def test_a_multiallelic_record_gives_a_row_for_each_allele(tmp_path, write, plink2, alt_counts):
    source = write(vcf("1 1 m A C,G . . . GT 0/2 0/1 1/2", "1 2 b A C . . . GT 0|1 ./. 1/1"), "in.vcf")
    plink2("--vcf", source, "--make-pgen", "--out", "p")
    fileset = open_fileset([], [str(tmp_path / "p")])
    assert fileset.variants[["ID", "ALT"]].to_numpy().tolist() == [["m", "C"], ["b", "C"], ["m", "G"]]
    assert alt_counts(fileset).tolist() == [[0, 1, 1], [1, -1, 2], [1, 0, 1]] and not fileset.has_dosages


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_reader_equals_pandas_plink(prefix, counts, alt_counts, refusal):
    array = pytest.importorskip("pandas_plink").read_plink1_bin(f"{prefix}.bed", verbose=False)
    ours = open_fileset([prefix], [])
    for form in (array, array.compute(), array.chunk({"variant": 7}).T):
        theirs = from_pandas_plink(form)
        np.testing.assert_array_equal(alt_counts(theirs), counts)
        pd.testing.assert_frame_equal(theirs.variants, ours.variants)
    for field in ("fid", "iid", "sex", "founder"):
        np.testing.assert_array_equal(getattr(theirs.samples, field), getattr(ours.samples, field))
    np.testing.assert_array_equal(*(read_traits(None, [], f.samples)[0][0].values for f in (ours, theirs)))
    np.testing.assert_array_equal(alt_counts(from_pandas_plink(array[5:50, ::2])), counts[::2, 5:50])
    assert "hard calls" in refusal(from_pandas_plink, array / 3)


def test_other_arrays_are_refused(counts, refusal):
    assert "read_plink1_bin" in refusal(from_pandas_plink, counts)
