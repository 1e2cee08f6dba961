"""Genotypes from the xarray that pandas-plink's `read_plink1_bin` returns."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from contra_cli.arrays import Array
from contra_cli.errors import InputError
from contra_cli.genotypes.twobit.packing import batches, file_width, pack_alt_counts
from contra_cli.inputs.columns import Column
from contra_cli.inputs.frames import as_text
from contra_cli.inputs.samples import NO_ID, Samples, sex_codes

_NAME = "the genotype array"
_VARIANT_COORDINATES = {"CHROM": "chrom", "POS": "pos", "ID": "snp", "REF": "a1", "ALT": "a0", "CM": "cm"}


def check_array(array: Any) -> None:
    needed = {"iid", "chrom", "pos", "snp", "a0", "a1"}
    if set(getattr(array, "dims", ())) != {"sample", "variant"} or not needed <= set(array.coords):
        raise InputError("The genotypes are not an array from pandas_plink.read_plink1_bin; pass its result.")
    if not array.size:
        raise InputError("The genotype array has no samples or no variants; select some.")


def _text(array: Any, coordinate: str, dimension: str) -> Array:
    if coordinate not in array.coords:
        return np.full(array.sizes[dimension], NO_ID, object)
    return as_text(pd.Series(array[coordinate].values))


def array_samples(array: Any) -> Samples:
    fid, iid, father, mother, sex, trait = (
        _text(array, name, "sample") for name in ("fid", "iid", "father", "mother", "gender", "trait")
    )
    phenotype = Column(_NAME, "PHENO1", pa.array(trait, pa.large_string()), np.arange(len(iid)) + 1)
    phenotypes = {"PHENO1": phenotype} if "trait" in array.coords else {}
    return Samples(fid, iid, father, mother, sex_codes(sex), phenotypes, _NAME)


def array_variants(array: Any) -> pa.Table:
    columns = {
        name: pa.array(_text(array, coordinate, "variant"), pa.large_string())
        for name, coordinate in _VARIANT_COORDINATES.items()
        if name != "POS"
    }
    return pa.table(columns | {"POS": np.asarray(array["pos"].values, np.int64)})


class PackedArray:
    """The array at two bits a call. Its values count `a1`, which is .bim column 6: our REF."""

    def __init__(self, array: Any) -> None:
        array = array.transpose("variant", "sample")
        variant_count, sample_count = array.shape
        self._rows = np.empty((variant_count, file_width(sample_count)), np.uint8)
        parts = batches(variant_count, sample_count)
        if array.chunks:  # Follow dask's chunks, so that none is read twice.
            stops = np.cumsum(array.chunks[0]).tolist()
            parts = list(map(slice, [0, *stops[:-1]], stops, strict=True))
        for part in parts:
            ref_counts = np.asarray(array.data[part])
            missing = np.isnan(ref_counts)
            if not (missing | (ref_counts == 0) | (ref_counts == 1) | (ref_counts == 2)).all():
                raise InputError("The genotype array has values other than 0, 1, 2 and NaN; give hard calls.")
            self._rows[part] = pack_alt_counts(np.where(missing, -9, 2 - ref_counts).astype(np.int8))

    def read_into(self, indices: Array, rows: Array) -> None:
        rows[:, : self._rows.shape[1]] = self._rows[indices]
