"""What a command loads and compiles as it starts."""

import numpy as np
import pytest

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
    rehearsed = python("from fastintrinsic.cli.rehearsal import rehearse; rehearse()" + compiled).stdout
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
