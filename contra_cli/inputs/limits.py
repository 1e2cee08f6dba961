"""The stated limits on input. Each sits above what a biobank brings."""

from pathlib import Path
from typing import NamedTuple

from contra_cli.errors import InputError


class Limit(NamedTuple):
    most: int
    unit: str
    remedy: str

    def check(self, count: float, place: str | Path) -> None:
        if count > self.most:
            raise InputError(f"{place} is past the limit of {self.most:,} {self.unit}; {self.remedy}.")


SAMPLES = Limit(5_000_000, "samples", "check that it is the right file, or take a subset")
VARIANTS = Limit(200_000_000, "variants", "filter it first, for example with plink2 --maf")
FILESETS = Limit(100_000, "filesets", "merge some with plink2 --pmerge-list")
PAIRS = Limit(50_000_000, "pairs", "write it again with plink2 --king-table-filter 0.04")
TRAITS = Limit(10_000, "traits", "pick some with --pheno-name")
COVARIATES = Limit(2_000, "covariate columns", "pick some with --covar-name")
LEVELS = Limit(1_000, "levels", "merge levels, or leave the column out with --covar-name")
COLUMNS = Limit(200_000, "columns", "cut it down to the columns that you need")
CELLS = Limit(1_500_000_000, "cells in use", "pick fewer columns")
GENE_LINES = Limit(100_000_000, "lines", "keep only its gene rows")
GENES = Limit(2_000_000, "genes or transcripts", "keep one row a gene")
LINE_LENGTH = Limit(4_000_000, "characters a line", "check that it is a text table")
EXPANSION = Limit(300, "times its compressed size", "if it is a real table, decompress it first")
YAML_SIZE = Limit(1_000_000, "characters", "check that it is the settings file")
YAML_ALIASES = Limit(100, "YAML aliases", "write the values out")
YAML_DEPTH = Limit(10, "levels of nesting", "give each option a value or a flat list")
