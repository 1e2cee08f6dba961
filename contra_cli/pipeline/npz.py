"""Reading what `numpy.savez` wrote, from any thread.

`numpy.load` parses each header with `ast`, which in Python 3.11 raises a SystemError now and then if
another thread is parsing too (CPython issue 106905).
"""

import re
from zipfile import ZipFile

import numpy as np

from contra_cli.arrays import Array

_HEADER = re.compile(
    rb"\x93NUMPY\x01\x00.."
    rb"{'descr': '([<>|][biufU]\d+)', 'fortran_order': (\w+), 'shape': \(([\d, ]*)\), } *\n",
    re.DOTALL,
)


def array_names(archive: ZipFile) -> list[str]:
    return [name.removesuffix(".npy") for name in archive.namelist()]


def read_array(archive: ZipFile, name: str) -> Array:
    content = archive.read(f"{name}.npy")
    if not (header := _HEADER.match(content)):
        raise ValueError(f"{name} is no plain array")
    values = np.frombuffer(content, header[1].decode(), offset=header.end())
    shape = [int(size) for size in re.findall(rb"\d+", header[3])]
    return values.reshape(shape, order="F" if header[2] == b"True" else "C").copy("K")
