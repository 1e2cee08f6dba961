"""VCF, BCF and BGEN: each record's dosages by the formats' specifications, and what bad files get."""

import gzip
import shutil
from pathlib import Path

import cyvcf2
import numpy as np
import pytest
from bgen import BgenWriter

from contra_cli.genotypes.chunk import dosages_of
from contra_cli.genotypes.decoding import decoder
from contra_cli.genotypes.sources import GenotypeFiles

NAN = np.nan
HEADER = """##fileformat=VCFv4.3
##FORMAT=<ID=GT,Number=1,Type=String,Description="">
##FORMAT=<ID=DS,Number=A,Type=Float,Description="">
##FORMAT=<ID=GP,Number=G,Type=Float,Description="">
##FORMAT=<ID=HDS,Number=2,Type=Float,Description="">
#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT a b c
"""


def vcf_text(*records):
    """Each record is: chromosome, ALT, FORMAT and the three samples."""
    rows = [
        "{0} {position} v{position} A {1} . . . {2}".format(*record.split(maxsplit=2), position=k + 1)
        for k, record in enumerate(records)
    ]
    return (HEADER + "".join(f"{row}\n" for row in rows)).replace(" ", "\t")


@pytest.fixture
def opened(tmp_path):
    return lambda **files: GenotypeFiles.find(**{option: [str(path)] for option, path in files.items()}).open(
        decoded=tmp_path / "work" / "decoded"
    )


def dosages_in(fileset):
    return dosages_of(fileset.as_stored(np.arange(len(fileset.variants))).read(slice(None)))


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        ("1 C GT 0/1 1|1 ./.", [[1, 2, NAN]]),
        ("1 C GT ./1 . 0/0", [[NAN, NAN, 0]]),
        ("1 C DS 0.25 2 .", [[0.25, 2, NAN]]),
        ("1 C GT:DS 0/1:0.7 1/1:. 0/0", [[0.7, 2, 0]]),
        ("1 C GT:GP:DS 0/1:0,1,0:0.9 0/0:1,0,0:0 .:.:1.5", [[0.9, 0, 1.5]]),
        ("1 C GP 0.1,0.7,0.2 0,0,0 .", [[1.1, NAN, NAN]]),
        ("X C GT:HDS 1|0:0.9,0.4 1:0.8 .:.", [[1.3, 1.6, NAN]]),
        ("X C GT:DS 0/0:0.1 .:0.6 1/1:1.9", [[0.1, 0.6, 1.9]]),
        ("1 C,G GT 0/2 1/2 1/1", [[0, 1, 2], [1, 1, 0]]),
        ("1 C,G DS 0.1,1 . 2,0", [[0.1, NAN, 2], [1, NAN, 0]]),
        ("1 C,G GP 0,0.5,0,0,0.5,0 0,0,0,0,0,1 0,0,0,1,0,0", [[1, 0, 0], [0.5, 2, 1]]),
        ("X C GT 1 0 0/1", [[2, 0, 1]]),
        ("X C GT:DS 1:0.9 0:0.1 0/1:0.9", [[1.8, 0.2, 0.9]]),
        ("X C GT:DS .:0.6 0:0 ./.:0.6", [[1.2, 0, 0.6]]),
        ("1 C GT:DS .:0.6 0/0:0 .:1.5", [[0.6, 0, 1.5]]),
        ("X C GP 0.1,0.9 1,0 0,1,0", [[1.8, 0, 1]]),
        ("X C GP 0.1,0.9 1,0 .", [[1.8, 0, NAN]]),
        ("1 . GT 0/0 0/0 ./.", [[0, 0, NAN]]),
    ],
)
def test_a_vcf_record(write, opened, record, expected):
    fileset = opened(vcf=write(vcf_text(record), "a.vcf"))
    np.testing.assert_allclose(dosages_in(fileset), expected, atol=1e-4)
    assert fileset.variants["ALT"].tolist() == record.split()[1].split(",")
    assert fileset.samples.iid.tolist() == ["a", "b", "c"]


def test_a_vcf_as_people_save_it(tmp_path, opened):
    text = vcf_text("chr1 C DS 0.25 2 1", "chr1 C DS 0 1 1.5")
    forms = [text.replace("\n", "\r\n").encode(), text.rstrip().encode(), gzip.compress(f"{text}\n".encode())]
    for k, content in enumerate(forms):
        (path := tmp_path / f"{k}.data").write_bytes(content)
        assert dosages_in(opened(vcf=path)).tolist() == [[0.25, 2, 1], [0, 1, 1.5]]


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ("1 C DS 0 2.5 1", "record 2 has a DS below 0, or above"),
        ("X C DS 0 1 1", "a haploid's 1 is ambiguous"),
        ("chrZ C DS 0 1 1", "a haploid's 1 is ambiguous"),
        ("23 C DS 0 1 1", "give --chr-set"),
        ("1 C GP 0,30,200 0,30,200 0,30,200", "no set of probabilities"),
        ("1 C GT 0/1/1 0/0/0 0/0/1", "over two copies"),
        ("1 C GT 0/2 0/0 0/0", "names an allele"),
        ("1 C,G DS 0 1 1", "lacks a DS for each"),
        ("1 C DS 0 1", "record 2 lacks a column"),
        ("1 C DP 5 6 7", "has no DS, GP or GT"),
        ("1 C GT 0/0 secret 0/0", "damaged at record 2"),
    ],
)
def test_a_bad_record_is_named_and_nothing_else_is_printed(write, opened, refusal, capfd, record, cause):
    path = write(vcf_text("1 C GT 0/0 0/1 1/1", record), "a.vcf")
    assert cause in refusal(lambda: opened(vcf=path))
    assert capfd.readouterr() == ("", "")


def test_bcf_is_read(tmp_path, write, opened):
    text = write(vcf_text("1 C GT:DS 0/0:0.25 1/1:2 0/1:1").replace("#CH", "##contig=<ID=1>\n#CH"), "a.vcf")
    source = cyvcf2.VCF(str(text))
    binary = cyvcf2.Writer(str(tmp_path / "a.bcf"), source, mode="wb")
    binary.write_record(next(source))
    binary.close()
    assert dosages_in(opened(vcf=tmp_path / "a.bcf")).tolist() == [[0.25, 2, 1]]


def write_bgen(path, variants, samples=("a", "b", "c"), **options):
    with BgenWriter(path, 3, samples=samples and list(samples), **options) as writer:
        for k, (alleles, chances, own) in enumerate(variants):
            writer.add_variant(
                f"v{k}", f"rs{k}", "01", k + 1, list(alleles), np.array(chances), bit_depth=16, **own
            )
    return path


MIXED = {"ploidy": np.array([1, 2, 2], np.uint8)}
BGEN_VARIANTS = [
    ("AC", [[0.1, 0.7, 0.2], [0, 0, 1], [NAN] * 3], {}),
    ("AC", [[0.9, 0.1, 0, 1], [0, 1, 0, 1], [NAN] * 4], {"phased": True}),
    ("AC", [[0.1, 0.9, NAN], [0, 1, 0], [1, 0, 0]], MIXED),
    ("AC", [[0.1, 0.9, NAN, NAN], [0, 1, 1, 0], [1, 0, 1, 0]], MIXED | {"phased": True}),
    ("ACG", [[0, 0.5, 0, 0, 0.5, 0], [0, 0, 0, 0, 0, 1], [0, 0, 0, 1, 0, 0]], {}),
    ("ACG", [[0, 1, 0, 0, 0, 1], [1, 0, 0, 0, 0.5, 0.5], [1, 0, 0, 1, 0, 0]], {"phased": True}),
]
BGEN_DOSAGES = [
    *([1.1, 2, NAN], [1.1, 2, NAN], [1.8, 1, 0], [1.8, 1, 0]),
    *([1, 0, 0], [0.5, 2, 1], [1, 0.5, 0], [1, 0.5, 0]),
]


@pytest.mark.parametrize("compression", ["zlib", "zstd", None])
def test_bgen_variants(tmp_path, opened, compression):
    fileset = opened(bgen=write_bgen(tmp_path / "a.bgen", BGEN_VARIANTS, compression=compression))
    np.testing.assert_allclose(dosages_in(fileset), BGEN_DOSAGES, atol=1e-4)
    assert fileset.variants[["ID", "REF", "ALT"]].to_numpy()[4:6].tolist() == [
        ["rs4", "A", "C"],
        ["rs4", "A", "G"],
    ]
    assert set(fileset.variants["CODE"]) == {1}


def test_sample_files(tmp_path, write, opened, refusal):
    bare = write_bgen(tmp_path / "bare.bgen", BGEN_VARIANTS[:1], samples=None)
    two_ids = write("ID_1 ID_2 missing sex y\n0 0 0 D B\nf a 0 1 0\nf b 0 2 1\ng c 0 NA NA\n", "two.sample")
    samples = opened(bgen=bare, sample=two_ids).samples
    assert (samples.fid.tolist(), samples.iid.tolist()) == (["f", "f", "g"], ["a", "b", "c"])
    assert samples.sex.tolist() == [1, 2, 0] and list(samples.phenotypes) == ["y"]
    one_id = write("ID missing\n0 0\nc 0\nb 0\na 0\n", "one.sample")
    assert opened(bgen=bare, sample=one_id).samples.iid.tolist() == ["c", "b", "a"]

    named = write_bgen(tmp_path / "named.bgen", BGEN_VARIANTS[:1])
    assert "in another order" in refusal(lambda: opened(bgen=named, sample=one_id))
    pasted = write_bgen(tmp_path / "pasted.bgen", BGEN_VARIANTS[:1], samples=["f_b", "f_a", "g_c"])
    assert "in another order" in refusal(lambda: opened(bgen=pasted, sample=two_ids))
    assert "holds no sample IDs" in refusal(lambda: opened(bgen=bare))
    short = write("ID missing\n0 0\na 0\nb 0\n", "short.sample")
    assert "lists 2 samples, but" in refusal(lambda: opened(bgen=bare, sample=short))
    assert "is no .sample file" in refusal(lambda: opened(bgen=bare, sample=write("f a 0\nf b 0\n", "x.fam")))


def test_files_that_are_cut_short_or_of_another_kind(tmp_path, write, opened, refusal, plink2):
    text = vcf_text(*(f"1 C GT:DS 0/0:0.{k} 0/1:1 1/1:2" for k in range(300)))
    source = write(text.replace("#CHROM", "##contig=<ID=1>\n#CHROM"), "in.vcf")
    for export in (["vcf", "bgz"], ["bcf"]):
        plink2("--vcf", source, "dosage=DS", "--export", *export, "vcf-dosage=DS", "--out", "p")
    (tmp_path / "plain.gz").write_bytes(gzip.compress(text.encode()))
    files = {"p.vcf.gz": "vcf", "p.bcf": "vcf", "plain.gz": "vcf", "a.bgen": "bgen"}
    write_bgen(tmp_path / "a.bgen", BGEN_VARIANTS)
    Path(tmp_path / "a.bgen.bgi").unlink()
    for name, option in files.items():
        whole = (path := tmp_path / name).read_bytes()
        assert opened(**{option: path}).has_dosages
        for content in (whole[:-28], whole[: len(whole) // 2], whole[:10], b"", b"text\n"):
            path.write_bytes(content)
            assert name in refusal(lambda path=path, option=option: opened(**{option: path}))


def test_jobs_share_the_decoding_and_resume_it(tmp_path, write, monkeypatch, refusal):
    monkeypatch.setattr(decoder, "_FEWEST_RECORDS", 4)
    monkeypatch.setattr(decoder, "_MOST_RECORDS", 4)
    files = GenotypeFiles.find(
        vcf=[str(write(vcf_text(*(f"1 C DS {k / 16} 0 1" for k in range(18))), "a.vcf"))]
    )
    (decoding,) = files.decodings(folder := tmp_path / "work" / "decoded")
    with monkeypatch.context() as patched:
        patched.setattr(shutil, "disk_usage", lambda path: shutil._ntuple_diskusage(100, 90, 10))
        assert "GB free" in refusal(files.open, None, folder)
    decoder.decode([decoding], processes=1, job=1, jobs=2)
    first = {path.name: path.stat().st_ino for path in decoding.folder.glob("*.pgen")}
    assert set(first) == {"1.pgen", "3.pgen"} and not decoding.pieces()
    assert dosages_in(files.open(decoded=folder))[:, 0].tolist() == [k / 16 for k in range(18)]
    assert first.items() < {(path.name, path.stat().st_ino) for path in decoding.pieces()}
    (decoding.folder / "2.pgen").unlink()
    assert dosages_in(files.open(decoded=folder))[8, 0] == 0.5
    assert not (tmp_path / "work").stat().st_mode & 0o077
