"""The cache of compiled kernels, which rests on numba's internals, in a package of two kernels."""

import os
import subprocess
import sys

import pytest
from studies import ROOT

INNER = "from toy.jit import kernel\n@kernel\ndef inner(x):\n    return x + {}\n"
OUTER = "from toy.inner import inner, kernel\n@kernel\ndef outer(x):\n    return 10 * inner(x)\n"
# As on a full disk: a folder can be probed and a small index written, but no compiled code.
FULL_DISK = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))"


@pytest.fixture
def toy(tmp_path):
    package = tmp_path / "toy"
    package.mkdir()
    for name in ("jit.py", "source.py"):
        (package / name).write_text((ROOT / "contra_cli" / name).read_text().replace("contra_cli.", "toy."))
    (package / "inner.py").write_text(INNER.format(1))
    (package / "outer.py").write_text(OUTER)
    return package


def call(toy, after_import="", **variables):
    """The kernel's result in a new process, and whether it came from the cache."""
    script = f"from toy.outer import outer\n{after_import}\nprint(outer(0), len(outer.stats.cache_hits))"
    environment = os.environ | {"NUMBA_CACHE_DIR": ""} | variables
    printed = subprocess.check_output([sys.executable, "-B", "-c", script], cwd=toy.parent, env=environment)
    value, hits = map(int, printed.split())
    return value, bool(hits)


def cached(toy):
    return set(toy.glob("__pycache__/*"))


def test_an_edit_to_a_called_kernel_replaces_the_cache(toy):
    assert [call(toy), call(toy)] == [(10, False), (10, True)]
    (toy / "__pycache__" / "removed.kernel-7.py311.nbi").touch()
    before = cached(toy)
    (toy / "inner.py").write_text(INNER.format(2))
    assert [call(toy), call(toy)] == [(20, False), (20, True)]
    assert len(cached(toy)) == 2 and not cached(toy) & before


def test_a_failed_write_neither_ends_the_run_nor_revives_old_code(toy):
    call(toy)
    (toy / "inner.py").write_text(INNER.format(2))
    assert call(toy, FULL_DISK) == (20, False)
    assert not cached(toy)
    assert call(toy) == (20, False)


def test_a_folder_lost_after_the_check_does_not_end_the_run(toy):
    assert call(toy, "import os; os.rmdir('toy/__pycache__'); open('toy/__pycache__', 'w')") == (10, False)


@pytest.mark.parametrize("damage", [lambda _: b"", lambda content: content.replace(b"\x7fELF", b"\0ELF")])
def test_a_damaged_file_is_replaced(toy, damage):
    call(toy)
    for file in cached(toy):
        file.write_bytes(damage(file.read_bytes()))
    assert [call(toy), call(toy)] == [(10, False), (10, True)]


def test_a_process_that_outlives_an_upgrade_saves_nothing(toy):
    assert call(toy, f"open('toy/inner.py', 'w').write({INNER.format(2)!r})") == (10, False)
    assert not cached(toy)


def test_each_cpu_keeps_its_own_code(toy):
    other = {"NUMBA_CPU_NAME": "generic"}
    assert [call(toy)[1], call(toy, **other)[1], call(toy)[1], call(toy, **other)[1]] == [
        False,
        False,
        True,
        True,
    ]
