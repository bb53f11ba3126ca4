import os
import subprocess
import sys

import numba
import pytest

from svm_verify.kernels.compiling import compiled


def triple(x):
    return 3 * x


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """A cache that holds `triple`."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    compiled(triple)(2)
    return tmp_path


def comes_from_the_cache():
    loop = compiled(triple)
    assert loop(2) == 6
    return bool(loop.stats.cache_hits)


@pytest.mark.parametrize(
    ("pattern", "damage"),
    [
        ("*.nbi", lambda content: b""),
        ("*.nbi", lambda content: content[:-20]),
        ("*.nbc", lambda content: b"not a pickle"),
        ("*.nbc", lambda content: content[:200] + bytes(400) + content[600:]),
    ],
    ids=["empty index", "cut index", "other content", "zeros in the machine code"],
)
def test_a_damaged_cache_is_replaced(cache, pattern, damage):
    (file,) = cache.rglob(pattern)
    file.write_bytes(damage(file.read_bytes()))
    assert [comes_from_the_cache(), comes_from_the_cache()] == [False, True]


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
def test_a_cache_file_that_can_be_neither_read_nor_replaced_is_passed_over(cache, pattern):
    (file,) = cache.rglob(pattern)
    file.unlink()
    file.mkdir()
    assert not comes_from_the_cache()


def test_loops_compile_where_no_folder_can_be_written(monkeypatch):
    def refuse(locator):
        raise PermissionError

    monkeypatch.setattr("numba.core.caching._CacheLocator.ensure_cache_path", refuse)
    assert not comes_from_the_cache()


@pytest.mark.slow
def test_a_run_that_uses_every_cache_needs_no_home(tmp_path):
    # Nobody, not even root, can make a folder inside a file.
    (home := tmp_path / "home").touch()
    folders = ["HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "NUMBA_CACHE_DIR", "MPLCONFIGDIR"]
    command = "-m svm_verify compare breast-cancer --models linear --candidates 2 --figures figures"
    subprocess.run(
        [sys.executable, *command.split()],
        cwd=tmp_path,
        env=os.environ | dict.fromkeys(folders, str(home)),
        check=True,
    )
    assert (tmp_path / "figures" / "pca.png").exists()
