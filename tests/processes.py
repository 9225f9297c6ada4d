"""Runs Python in a process of its own."""

import os
import subprocess
import sys

import pytest

posix = pytest.mark.skipif(sys.platform != "linux", reason="uses fork, signals or CPU affinity")


BLUR = """
import numpy as np
from fastintrinsic.kernels.imaging.pyramid import halve
print(halve(np.ones((1, 4, 4), "f")).sum())
"""


def python(script, folder=None, **environment):
    return subprocess.run(
        [sys.executable, "-c", script],
        cwd=folder,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        check=True,
        timeout=200,
    )
