"""Compiled kernels between runs, and under a Numba that has changed."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import fastintrinsic as fi
from tests.processes import BLUR, python


@pytest.fixture
def install(tmp_path, monkeypatch):
    """A copy of the package that has never been run."""
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    shutil.copytree(Path(fi.__file__).parent, tmp_path / "fastintrinsic", ignore=shutil.ignore_patterns("__pycache__"))
    return tmp_path


def test_first_runs_together_then_a_cached_run_then_an_upgrade(install):
    with ThreadPoolExecutor(3) as pool:
        first = list(pool.map(lambda _: python(BLUR, install), range(3)))
    assert [run.stdout for run in first] == ["4.0\n"] * 3
    assert any("compiling" in run.stderr for run in first)
    assert python(BLUR, install).stderr == ""
    helpers = install / "fastintrinsic/kernels/runtime/vector.py"
    helpers.write_text(helpers.read_text().replace('"add": ("fadd"', '"add": ("fsub"'))
    assert python(BLUR, install).stdout == "0.0\n"


@pytest.mark.parametrize(
    ("suffix", "damage"),
    [("nbi", lambda data: b""), ("nbc", lambda data: b""), ("nbc", lambda data: data[:900] + bytes(200) + data[1100:])],
    ids=["empty index", "empty code", "changed code"],
)
def test_a_damaged_cache_is_compiled_again(tmp_path, suffix, damage):
    python(BLUR, NUMBA_CACHE_DIR=str(tmp_path))
    for path in tmp_path.rglob(f"*.{suffix}"):
        path.write_bytes(damage(path.read_bytes()))
    again, mended = (python(BLUR, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2))
    assert (again.stdout, "compiling" in again.stderr) == ("4.0\n", True)
    assert (mended.stdout, mended.stderr) == ("4.0\n", "")


@pytest.mark.parametrize("name", ["IndexDataCacheFile", "FunctionCache._impl_class.reduce", "Cache._index_key"])
def test_a_rename_in_numba_costs_only_the_cache(tmp_path, name):
    run = python(f"from numba.core import caching; del caching.{name}" + BLUR, NUMBA_CACHE_DIR=str(tmp_path))
    assert run.stdout == "4.0\n"


@pytest.mark.parametrize(
    "change",
    [
        "import numba.core.typed_passes as passes; del passes.NativeLowering",
        "from fastintrinsic.kernels.runtime import compiler; compiler._KernelLibrary._optimize_final_module = None",
        "from fastintrinsic.kernels.runtime import compiler; compiler._OfferToCallers.run_pass = None",
    ],
)
def test_the_stock_compiler_takes_over_from_a_broken_one(tmp_path, change):
    assert python(change + BLUR, NUMBA_CACHE_DIR=str(tmp_path)).stdout == "4.0\n"


def test_this_numba_needs_no_stock_compiler(tmp_path):
    script = "from fastintrinsic.kernels.runtime import compiler; del compiler.Compiler"
    assert python(script + BLUR, NUMBA_CACHE_DIR=str(tmp_path)).stdout == "4.0\n"


def test_with_nowhere_to_keep_a_cache(install):
    # A file in the folder's place stops even the superuser.
    blocked = install / "fastintrinsic/kernels/imaging/__pycache__"
    blocked.touch()
    assert python(BLUR, install, HOME=str(blocked), XDG_CACHE_HOME=str(blocked)).stdout == "4.0\n"
