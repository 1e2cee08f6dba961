import shutil
import subprocess

import numpy as np
import pytest

from contra_cli.errors import InputError
from contra_cli.inputs.samples import read_samples


@pytest.fixture
def write(tmp_path):
    def write(content, name="file.txt"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return str(path)

    return write


@pytest.fixture
def samples(write):
    return read_samples(write("f a 0 0 1 1\nf 007 0 0 2 2\ng 7 0 0 1 -9\ng NA 0 0 0 2\n", "four.fam"))


@pytest.fixture
def refusal():
    """The message of the InputError that a call raises, which must be one line."""

    def refusal(function, *arguments, **options):
        with pytest.raises(InputError) as caught:
            function(*arguments, **options)
        assert "\n" not in str(caught.value)
        return str(caught.value)

    return refusal


@pytest.fixture(scope="session")
def write_bed():
    """Write (variants, samples) ALT counts, -1 for missing, one call at a time."""

    def write_bed(prefix, counts, *, chromosomes=None, people=None, first_variant=0):
        data = bytearray(b"\x6c\x1b\x01")
        for row in counts.tolist():
            codes = [{2: 0, -1: 1, 1: 2, 0: 3}[count] for count in row]
            for start in range(0, len(codes), 4):
                data.append(sum(code << 2 * place for place, code in enumerate(codes[start : start + 4])))
        chromosomes = chromosomes or [1] * len(counts)
        people = range(counts.shape[1]) if people is None else people
        bim = [
            f"{name}\trs{i}\t0\t{100 * (i + 1)}\tA\tG\n" for i, name in enumerate(chromosomes, first_variant)
        ]
        fam = [f"f{i} s{i} 0 0 {1 + i % 2} {1 + (i % 3 == 0)}\n" for i in people]
        for suffix, content in (
            ("bed", data),
            ("bim", "".join(bim).encode()),
            ("fam", "".join(fam).encode()),
        ):
            prefix.with_name(f"{prefix.name}.{suffix}").write_bytes(content)
        return str(prefix)

    return write_bed


@pytest.fixture(scope="session")
def alt_counts():
    """Decode `Fileset.read`, checking its shape and padding."""

    def alt_counts(fileset, indices=None):
        indices = np.arange(len(fileset.variants)) if indices is None else indices
        rows, n = fileset.read(indices), len(fileset.samples)
        width = 16 * -(-n // 64)
        assert rows.shape == (len(indices), width)
        assert rows.dtype == np.uint8 and rows.flags.c_contiguous and rows.flags.writeable
        codes = (rows[:, :, None] >> np.array([0, 2, 4, 6]) & 3).reshape(len(rows), 4 * width)
        assert (codes[:, n:] == 1).all()
        return np.array([2, -1, 1, 0])[codes[:, :n]]

    return alt_counts


@pytest.fixture
def counts():
    return np.random.default_rng(1).integers(-1, 3, (40, 70))


@pytest.fixture
def plink2(tmp_path):
    if not shutil.which("plink2"):
        pytest.skip("plink2 is not installed")

    def plink2(*arguments):
        command = ["plink2", "--threads", "1", "--memory", "640", *map(str, arguments)]
        return subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True).stdout

    return plink2
