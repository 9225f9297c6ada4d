"""Running a command in a process of its own, from this tree or from the first release."""

import compileall
import io
import os
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np

from bench.speed.clock import best

ROOT = Path(__file__).parents[2]
RELEASE = "aef8238"
PEAK = """
import re, sys
from fastintrinsic.cli import main
main(sys.argv[1:], standalone_mode=False)
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def python(*arguments, tree=ROOT, **environment):
    """What Python prints. It starts in `tree`, and so imports the package that is there."""
    words = [sys.executable, *map(str, arguments)]
    run = subprocess.run(words, capture_output=True, text=True, cwd=tree, env=os.environ | environment)
    assert run.returncode == 0, run.stderr
    return run.stdout


def command(*arguments, **options):
    python("-m", "fastintrinsic", *arguments, **options)


def peak_bytes(*arguments, tree=ROOT):
    """Of the whole process of a command."""
    return 1024 * int(python("-c", PEAK, *arguments, "-q", tree=tree))


def unpack_release(tree):
    """Put the first release's package in `tree`. This fails where git or the history is absent."""
    words = "git", "archive", RELEASE, "fastintrinsic"
    with tarfile.open(fileobj=io.BytesIO(subprocess.check_output(words, cwd=ROOT, stderr=subprocess.PIPE))) as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            (tree / member.name).parent.mkdir(parents=True, exist_ok=True)
            (tree / member.name).write_bytes(archive.extractfile(member).read())
    compileall.compile_dir(tree, quiet=1)


def time_in(tree, workload, arguments, options):
    """A workload's best warm time, and its result if that is an array.

    It uses the package in `tree`, so the process must have imported no other.
    """
    sys.path.insert(0, str(tree))
    from bench.speed import workloads

    assert Path(workloads.fi.__file__).is_relative_to(tree)
    call = getattr(workloads, workload)(*arguments, **options)
    result = call()
    return best(call), result if isinstance(result, np.ndarray) else None
