import gzip
import json
import subprocess
import sys

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from studies import EXAMPLE

from contra_cli import transcript
from contra_cli.inputs import limits, text
from contra_cli.inputs.genes import Genes, read_genes

COLUMNS = ["CHROM", "START", "END", "STRAND", "NAME", "CODING"]


def row(kind, start, end, attributes, sequence="chr1", strand="+"):
    return f"{sequence}\tsome source\t{kind}\t{start}\t{end}\t.\t{strand}\t.\t{attributes}\n"


GTF = (
    "##description: made up\n"
    + row("gene", 101, 900, 'gene_id "g1"; gene_type "protein_coding"; gene_name "A";')
    + row("transcript", 101, 500, 'gene_id "g1"; transcript_id "t1";')
    + row("exon", 101, 200, 'gene_id "g1"; transcript_id "t1";')
    + row("gene", 1, 50, 'gene_id "g2"; gene_type "lncRNA"; gene_name "B";', "chr2", "-")
    + row("gene", 1, 50, 'gene_id "g3"; gene_name "C";', "chr3")
)
GFF3 = (
    "##gff-version 3\n"
    + row("chromosome", 1, 5000, "ID=chromosome:1", "1", ".")
    + row("ncRNA_gene", 1, 50, "ID=gene:B", "2", "-")
    + row("exon", 101, 200, "Parent=transcript:t1", "1")
    + row("mRNA", 101, 500, "ID=transcript:t1;Parent=gene:g1;Name=A-201", "1")
    + row("gene", 101, 900, "ID=gene:g1;Name=A;biotype=protein_coding", "1")
    + "###\n##FASTA\n>1\nACGT\n"
)
BED = (
    'browser position chr1:1-100\ntrack name="my genes"\n# made up\n'
    "Chr01\t100\t500\tA\t0\t+\t120\t480\t0\t1\t400,\t0,\n"
    "Chr01\t300\t9e+02\tA\t0\t+\t320\t880\t0\t1\t600,\t0,\n"
    "Chr02\t0\t50\tB\t0\t-\t50\t50\t0\t1\t50,\t0,\n"
)
EXPECTED = [["1", 101, 900, "+", "A", True], ["2", 1, 50, "-", "B", False]]
SAVED = {
    "plain": str.encode,
    "windows": lambda content: ("\ufeff" + content.replace("\n", "\r\n")).rstrip().encode(),
    "spaces": lambda content: content.replace("some source", "source").replace("\t", "  ").encode(),
    "pasted": lambda content: content.replace(" ", "\xa0").encode(),
    "bgzip": lambda content: b"".join(
        gzip.compress(part.encode()) for part in (content[:70], content[70:], "")
    ),
}


@pytest.fixture
def read(write):
    def read(content, chromosomes=("1",), autosomes=None, columns=COLUMNS):
        return read_genes([write(content)], chromosomes, autosomes).table[columns].to_numpy().tolist()

    return read


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("content", [GTF, GFF3, BED], ids=["gtf", "gff3", "bed"])
def test_the_formats_give_one_table(read, content, saved):
    assert read(SAVED[saved](content), ["2", "1"]) == EXPECTED


@pytest.mark.parametrize("content", [GTF, GFF3, BED], ids=["gtf", "gff3", "bed"])
def test_blocks_do_not_matter(read, monkeypatch, content):
    monkeypatch.setattr(text, "_BLOCK", 1)
    assert read(content, ["1", "2"]) == EXPECTED


def test_files_add_up(write):
    paths = [write(GTF, "a"), write(BED, "b"), write("1 10 20\n", "c")]
    table = read_genes(paths, ["1", "2"], None).table
    assert table.to_numpy().tolist() == [["1", 11, 20, ".", "1:11-20", True], *EXPECTED]


def test_genes_without_a_row_come_from_their_parts(read):
    parts = [
        ("exon", 100, 200, "A", "a1"),
        ("CDS", 800, 900, "A", "a1"),
        ("exon", 850, 990, "A", "a2"),
        ("exon", 50_000, 50_100, "A", "a1_dup1"),
        ("exon", 9_000_000, 9_000_100, "A", "a1"),
        ("transcript", 2000, 2100, "B", "b"),
        ("transcript", 7000, 7100, "B", "b"),
        ("exon", 2000, 2050, "B", "b"),
    ]
    content = "".join(row(*part, f'gene_id "{gene}"; transcript_id "{own}";') for *part, gene, own in parts)
    content += row("gene", 3000, 3100, 'gene_id "C";') + row("mRNA", 4000, 4100, "ID=d-01;Locus_id=D")
    assert read(content, columns=["NAME", "START", "END"]) == [
        ["A", 100, 990],
        ["B", 2000, 2100],
        ["C", 3000, 3100],
        ["D", 4000, 4100],
        ["B", 7000, 7100],
        ["A", 50_000, 50_100],
        ["A", 9_000_000, 9_000_100],
    ]


def test_ncbi_accessions(read, refusal):
    content = (
        row("region", 1, 999, "ID=r1;chromosome=1;genome=chromosome", "NC_000067.7")
        + row("gene", 5, 9, "ID=gene-A;gene=A", "NC_000067.7")
        + row("region", 1, 99, "ID=r2;chromosome=1;genome=genomic", "NT_166280.1")
        + row("gene", 5, 9, "ID=gene-B;gene=B", "NT_166280.1")
    )
    assert read(content, columns=["NAME"]) == read(content, ["NC_000067.7"], columns=["NAME"]) == [["A"]]
    gene = 'gene_id "A_1"; transcript_id ""; gene "A"; gene_biotype "lncRNA";'
    assert read(row("gene", 5, 9, gene, "NC_000023.11"), ["23"]) == [["23", 5, 9, "+", "A", False]]
    assert "give NCBI's GFF3" in refusal(read, row("gene", 5, 9, gene, "NC_000067.7"))


@pytest.mark.parametrize(
    ("in_file", "in_data", "autosomes", "expected"),
    [
        ("chrX", "23 25", None, "chrX chrX"),
        ("23", "X PAR1 XY", None, "23 23 23"),
        ("23 X", "23 30", 29, "23 X"),
        ("23 X", "23", None, "23"),
        ("chr2L chrM", "MT 2L", None, "chrM chr2L"),
    ],
)
def test_chromosomes_match(read, in_file, in_data, autosomes, expected):
    content = "".join(f"{name} 0 9 {name}\n" for name in in_file.split())
    found = read(content, in_data.split(), autosomes, ["CHROM", "NAME"])
    assert sorted(map(tuple, found)) == sorted(zip(in_data.split(), expected.split(), strict=True))


def test_chromosomes_without_genes_are_reported(read):
    with transcript.listening() as heard:
        read(GTF, ["0", "1", "7", "MT"])
    assert list(heard) == [("--genes has no gene on 1 of 2 chromosomes: '7'.", True)]


@pytest.mark.parametrize("name", ["<script>", "=cmd", "NA", "007", "1e5", "a,b", "a; b", "é x"])
def test_names_stay_text(write, name):
    escaped = "".join(f"%{ord(letter):02X}" if letter in ",;=" else letter for letter in name)
    for content in (
        row("gene", 1, 9, f'gene_id "g";gene_name "{name}"; level 2;'),
        row("gene", 1, 9, f"ID=g;Note=x; y;Name={escaped}"),
        f"1\t0\t9\t{name}\n",
    ):
        genes = read_genes([write(content)], ["1"], None)
        assert genes.table["NAME"].tolist() == [name]
        assert genes.describe("1", 1, 2, 1) == name.replace(",", "%2C")


def test_a_name_keeps_to_one_cell(read):
    assert read(row("gene", 1, 9, "Name=a%09b%0Ac"), columns=["NAME"]) == [["a b c"]]


REFUSALS = {
    "empty": ("", "has no genes"),
    "repeats": (row("repeat_region", 1, 9, "ID=r"), "has no genes"),
    "other species": ("2L 0 9\n", "shares no chromosome with the data: it has '2L', and the data have '1'"),
    "binary": (b"BAM\x01\x00\xff", "not UTF-8 text"),
    "genotypes": (b"\x6c\x1b\x01\xff", "holds PLINK genotypes"),
    "bim": ("1\trs1\t0\t100\tA\tG\n", "line 1 is no row of GTF, GFF3 or BED"),
    "vcf": ("##fileformat=VCFv4.2\n1\t5\t77\tA\tG\n", "lists variants"),
    "cut gzip": (gzip.compress(GTF.encode())[:-20], "cannot be read"),
    "cut row": (GTF + "chr1\tsource\tgene\t10", "line 7 lacks the 9 columns"),
    "cut name": (GTF[:-3], "line 6 has a quote that does not close"),
    "cut bed": ("1\t0\t9\tA\n1\t10\t19", "line 2 lacks the 4 columns"),
    "space in name": ("1 0 9 A\n1 10 19 B C\n", "line 2 lacks the 4 columns"),
    "backward gtf": (GTF + row("gene", 9, 1, 'gene_id "x";'), "line 7 starts after it ends"),
    "backward bed": ("# top\n1 9 1\n", "line 2 starts after it ends"),
    "negative": ("1 -1 9\n", "line 1 has '-1' for a position in column 2"),
    "thousands": ("1 2.000 3.000\n", "line 1 has '2.000' for a position in column 2"),
    "fraction": ("1 0 9\n1 0 9.5\n", "line 2 has '9.5' for a position in column 3"),
}


@pytest.mark.parametrize("case", REFUSALS)
def test_refusals(read, refusal, capfd, case):
    content, expected = REFUSALS[case]
    message = refusal(read, content)
    assert "file.txt" in message and expected in message
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("content", [GTF, BED], ids=["gtf", "bed"])
def test_too_many_genes(read, refusal, monkeypatch, content):
    monkeypatch.setattr(limits, "GENES", limits.GENES._replace(most=2))
    assert "past the limit of 2 genes" in refusal(read, content)


spans = st.tuples(st.integers(1, 60), st.integers(0, 25)).map(lambda pair: (pair[0], sum(pair)))


@settings(max_examples=200)
@given(
    st.lists(st.tuples(st.sampled_from("12"), spans, st.sampled_from("ABCDEF"), st.booleans()), max_size=10),
    spans,
    st.integers(0, 25),
)
def test_look_ups_match_a_plain_loop(drawn, span, offset):
    rows = [[chromosome, *ends, "+", name, coding] for chromosome, ends, name, coding in sorted(drawn)]
    genes = Genes(pd.DataFrame(json.loads(json.dumps(pd.DataFrame(rows, columns=COLUMNS).to_dict("list")))))
    position = min(span[0] + offset, span[1])

    def gap(gene, start, end):
        return max(gene[1] - end, start - gene[2], 0)

    own = [gene for gene in rows if gene[0] == "1"]
    assert genes.between("1", *span).to_numpy().tolist() == [gene for gene in own if not gap(gene, *span)]

    own.sort(key=lambda gene: (gap(gene, *span), gap(gene, position, position), not gene[5]))
    expected = ",".join(dict.fromkeys(gene[4] for gene in own if not gap(gene, *span)))
    if not expected:
        expected = f"{own[0][4]}({gap(own[0], *span)}bp)" if own else None
    assert genes.describe("1", *span, position) == expected


def test_the_library_is_imported_only_to_read():
    code = "import sys, contra_cli.inputs.genes; print('gffutils' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_some_of_the_examples_causal_variants_lie_in_genes():
    truth = pd.read_csv(f"{EXAMPLE}.truth.tsv", sep="\t", dtype={"CHROM": str})
    genes = read_genes([f"{EXAMPLE}.genes.gtf"], truth["CHROM"].unique(), None)
    inside = [not genes.between(name, at, at).empty for name, at in truth[["CHROM", "POS"]].to_numpy()]
    assert any(inside) and not all(inside)
