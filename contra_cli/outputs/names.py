"""The names of a run's files."""

import hashlib
import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

TRAIT_FIGURES = ("manhattan", "qq", "regions", "fit")
COHORT_FIGURES = ("pcs",)
FIGURE_FORMATS = ("png", "pdf")
_LONGEST_LABEL = 80


def output_path(prefix: str | Path, suffix: str) -> Path:
    return Path(f"{prefix}.{suffix}")


def trait_tables(stem: str, snp_tables: str) -> dict[str, Path]:
    """By their keys in the summary."""
    snps = {"plain": "snps.tsv", "gzip": "snps.tsv.gz"}.get(snp_tables)
    return ({"snps": output_path(stem, snps)} if snps else {}) | {"loci": output_path(stem, "loci.tsv")}


def possible_tables(stem: str) -> list[Path]:
    return [trait_tables(stem, "gzip")["snps"], *trait_tables(stem, "plain").values()]


class ExportFiles(NamedTuple):
    data: Path
    metadata: Path  # GWAS-SSF prescribes this name.
    rest: Path  # the variants that GWAS-SSF cannot describe


def export_files(stem: str) -> ExportFiles:
    suffixes = ("ssf.tsv.gz", "ssf.tsv.gz-meta.yaml", "rest.tsv.gz")
    return ExportFiles(*(output_path(stem, suffix) for suffix in suffixes))


def trait_labels(names: list[str]) -> list[str]:
    """Names that are safe inside a file name, and distinct even where letter case is ignored."""
    plain = [
        re.sub(r"[^\w.+=-]|\.(?=\.)", "_", name).encode()[:_LONGEST_LABEL].decode(errors="ignore")
        for name in names
    ]
    uses = Counter(label.casefold() for label in plain)
    return [
        label if uses[label.casefold()] == 1 else f"{label}_{hashlib.sha256(name.encode()).hexdigest()[:6]}"
        for name, label in zip(names, plain, strict=True)
    ]
