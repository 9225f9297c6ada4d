"""What a command loads and compiles as it starts, and how it ends."""

import subprocess

import numpy as np
import pytest
from PIL import Image

import fastintrinsic as fi
from tests import scenes
from tests.processes import BLUR, posix, python


def test_the_rehearsal_compiles_only_what_the_command_needs(tmp_path):
    fi.write_image(tmp_path / "a.jpg", np.tile(scenes.patches(), (4, 4, 1)))
    compiled = """
import gc, numba
kernels = [each for each in gc.get_objects() if type(each) is numba.core.registry.CPUDispatcher]
for kernel in kernels:
    for signature in kernel.signatures if kernel.__module__.startswith("fastintrinsic") else ():
        print(kernel.__module__, kernel.__name__, signature)
"""
    rehearsal = "from fastintrinsic.cli.rehearsal import rehearse; rehearse()"
    python(rehearsal)  # fills the cache. A run that compiles would list the kernels' helpers too
    rehearsed = python(rehearsal + compiled).stdout
    needed = python("import fastintrinsic as fi; fi.decompose_files('a.jpg', 'out')" + compiled, tmp_path).stdout
    assert rehearsed
    assert set(rehearsed.splitlines()) <= set(needed.splitlines())


@posix
@pytest.mark.parametrize("threads", [1, 2])
def test_a_first_command_shares_its_compiling_and_leaves_no_process_behind(tmp_path, threads):
    script = f"""
import click, gc, os
from fastintrinsic.cli.startup import starting
from fastintrinsic.kernels.runtime import threads
threads.allowed_cores = lambda: 2
def has_child():
    try:
        return os.waitpid(-1, os.WNOHANG) is not None
    except ChildProcessError:
        return False
before = gc.get_threshold()
with click.Context(click.Command("any")):
    with starting({threads}, True):
        print(has_child())
    exec({BLUR!r})
    print(has_child())
print(has_child(), gc.isenabled(), gc.get_threshold() == before)
"""
    run = python(script, NUMBA_CACHE_DIR=str(tmp_path))
    assert run.stdout == f"False\n4.0\n{threads > 1}\nFalse True True\n"


def test_help_loads_no_numerical_library():
    script = "import sys; from fastintrinsic.cli import main; main(['--help'], standalone_mode=False); "
    script += "print('numpy' in sys.modules)"
    assert python(script).stdout.endswith("False\n")


def test_decoding_needs_no_numba():
    assert python("import sys, fastintrinsic.io.decode; print('numba' in sys.modules)").stdout == "False\n"


@pytest.mark.parametrize("entry", ["main", "run"])
def test_a_command_ends_with_its_output_and_status_and_nothing_else(tmp_path, entry):
    Image.fromarray(scenes.photo()).save(tmp_path / "a.jpg")
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "a.jpg").read_bytes()[:-500])
    fi.decompose_files(tmp_path / "a.jpg", tmp_path / "expected")

    def command(*words):
        script = f"import sys; sys.argv[1:] = {words}; from fastintrinsic import cli; cli.{entry}()"
        return python(script, tmp_path, PYTHONUNBUFFERED="")

    assert command("decompose", "a.jpg", "-q").stderr == ""
    assert (tmp_path / "a_shading.png").read_bytes() == (tmp_path / "expected/a_shading.png").read_bytes()
    assert "a_shading.png" in command("decompose", "a.jpg").stdout
    with pytest.raises(subprocess.CalledProcessError) as failure:
        command("decompose", "cut.jpg", "-q")
    assert failure.value.returncode == 1
    assert "damaged" in failure.value.stderr


@posix
def test_a_command_copes_with_closed_streams(tmp_path):
    Image.fromarray(scenes.photo()).save(tmp_path / "a.jpg")
    start = "import os, sys; from fastintrinsic import cli; sys.argv[1:] = ['decompose', 'a.jpg']; "
    python(start + "sys.stderr = None; cli.run()", tmp_path)
    assert (tmp_path / "a_shading.png").exists()
    with pytest.raises(subprocess.CalledProcessError) as failure:
        python(start + "r, w = os.pipe(); os.close(r); os.dup2(w, 1); cli.run()", tmp_path, PYTHONUNBUFFERED="")
    assert failure.value.returncode == 1
    assert "Traceback" not in failure.value.stderr
