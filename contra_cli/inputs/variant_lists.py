"""Options that choose variants: lists of IDs, and --chr."""

import logging
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from contra_cli.arrays import Array
from contra_cli.errors import InputError
from contra_cli.inputs import chromosomes, limits
from contra_cli.inputs.text import read_blocks
from contra_cli.inputs.variants import chromosome_names
from contra_cli.transcript import report
from contra_cli.wording import counted, listed

log = logging.getLogger(__name__)

# Not among the alleles that end an ID such as 1:100:A:C,G.
_SEPARATING_COMMA = re.compile(r",(?![ACGT*]+(?![^,]))")


def select_chromosomes(variants: pd.DataFrame, spec: str, autosomes: int | None) -> Array:
    """Which variants `--chr 1-4,22,X` keeps."""
    names = chromosome_names(variants)
    wanted = np.array(chromosomes.choose(spec, names, autosomes))
    if not wanted.any():
        raise InputError(f"--chr {spec} matches no variant; the chromosomes are {listed(names, 30)}.")
    return wanted[variants["CHROM"].cat.codes.to_numpy()]


def read_variant_list(path: str, variants: pd.DataFrame) -> list[str]:
    """Every word of the file, once. One that is no variant's ID may be quoted, or several between commas."""
    words = [word for _, text in read_blocks(path, limits.VARIANTS) for word in text.split()]
    punctuated = {word for word in words if "," in word or '"' in word or ";" in word}
    if punctuated:
        whole = {form for word in punctuated for form in (word, word.strip('",;'))}
        known = set(variants["ID"][_is_among(variants, list(whole))])
        words = [name for word in words for name in (_ids_in(word, known) if word in punctuated else [word])]
    return list(dict.fromkeys(filter(None, words)))


def _ids_in(word: str, known: set[str]) -> list[str]:
    for form in (word, word.strip('",;')):
        if form in known:
            return [form]
    return [part.strip('";') for part in _SEPARATING_COMMA.split(word)]


def _is_among(variants: pd.DataFrame, ids: list[str]) -> Array:
    found = pc.is_in(pa.array(variants["ID"], pa.large_string()), pa.array(ids, pa.large_string()))
    return found.to_numpy(zero_copy_only=False)


def listed_variants(paths: Sequence[str], variants: pd.DataFrame, option: str) -> Array:
    """Which variants any of the files lists."""
    mask = np.zeros(len(variants), bool)
    for path in paths:
        ids = read_variant_list(path, variants)
        own = _is_among(variants, ids)
        found = variants["ID"][own].nunique()
        message = f"{option} {path}: {found:,} of its {len(ids):,} IDs are in the genotypes."
        report(log, message, warn=2 * found < len(ids))
        mask |= own
    return mask


def conditioned_variants(paths: Sequence[str], variants: pd.DataFrame) -> Array:
    """Which variants the --condition-list files name. Each ID must be that of one biallelic variant."""
    mask = np.zeros(len(variants), bool)
    for path in paths:
        ids = read_variant_list(path, variants)
        own = _is_among(variants, ids)
        matches = variants["ID"][own].value_counts()
        for name in ids:
            if (count := matches.get(name, 0)) != 1:
                raise InputError(
                    f"{path} lists {name}, which is the ID of {count} variants; each must name one."
                )
        if (multiallelic := variants["ID"][own & variants["MULTIALLELIC"].to_numpy()]).size:
            raise InputError(f"{path} lists {multiallelic.iloc[0]}, which is multi-allelic; split it first.")
        added = counted(len(ids), "variant is a covariate", "variants are covariates")
        report(log, f"--condition-list {path}: {added}.", warn=not ids)
        mask |= own
    return mask
