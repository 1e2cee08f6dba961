"""What column 9 of a GTF or GFF3 row says of its gene."""

import re

_IS_GFF3 = re.compile(r'[^";]*=')
_SYMBOLS = ("gene", "gene_symbol")
_GENE_IDS = ("locus_tag", "gene_id", "geneID", "Locus_id")
_OF_GENE = ("gene_name", "Name", *_SYMBOLS, *_GENE_IDS, "ID")
_OF_PART = ("gene_name", *_SYMBOLS, *_GENE_IDS, "Parent", "Name", "ID", "transcript_id")
_BIOTYPES = ("gene_type", "gene_biotype", "biotype", "locus_type")
_MAY_CODE = ("gene", "protein_coding_gene", "mrna", "transcript", "exon", "cds")


def parse_attributes(text: str) -> dict[str, str]:
    """The first value of each key that has one."""
    from gffutils.feature import feature_from_line  # Most runs read no genes.

    is_gff3 = bool(_IS_GFF3.match(text))
    # Left to guess, gffutils takes one spacing of semicolons for a whole row, and splits names at commas.
    dialect = {
        "fmt": "gff3" if is_gff3 else "gtf",
        "field separator": ";",
        "keyval separator": "=" if is_gff3 else " ",
        "quoted GFF2 values": True,
        "repeated keys": True,
        "leading semicolon": True,
        "trailing semicolon": True,
        "semicolon in quotes": False,
    }
    if not is_gff3:  # Its own search for quoted semicolons takes quadratic time. No text holds a NUL.
        text = re.sub('"[^"]*"', lambda quoted: quoted[0].replace(";", "\0"), text)
    tight = ";".join(" ".join(pair.split()) for pair in text.split(";"))
    attributes = feature_from_line("\t" * 8 + tight, dialect).attributes
    firsts = {key: values[0] for key, values in attributes.items() if values and values[0]}
    return firsts if is_gff3 else {key: value.replace("\0", ";") for key, value in firsts.items()}


def name_and_coding(kind: str, text: str) -> tuple[str, bool]:
    """Of the gene that a row is, or is a part of. `kind` is column 3, in lower case."""
    attributes = parse_attributes(text)
    key = next((key for key in (_OF_GENE if kind.endswith("gene") else _OF_PART) if key in attributes), None)
    name = attributes[key] if key else ""
    if key in ("ID", "Parent"):
        name = re.sub("^(?:gene|transcript):|^gene-", "", name)  # Ensembl's and NCBI's prefixes
    elif not attributes and re.fullmatch(r'[^\s";=]+', text):  # AUGUSTUS writes a bare ID.
        name = text
    biotype = next((attributes[key] for key in _BIOTYPES if key in attributes), None)
    return name, biotype.lower().replace("-", "_").startswith(
        "protein_coding"
    ) if biotype else kind in _MAY_CODE


def chromosome_of(sequence: str, text: str) -> str | None:
    """From one of NCBI's `region` rows. Its scaffolds name a chromosome too, but have their own positions."""
    attributes = parse_attributes(text)
    genome = attributes.get("genome", "chromosome" if sequence.startswith("NC_") else None)
    if genome == "chromosome":
        return attributes.get("chromosome") or attributes.get("linkage-group")
    return "MT" if genome == "mitochondrion" else None
