"""How many cores the host lets this process use.

joblib's `cpu_count` is not used: importing it changes the environment, and it misses a parent group's quota.
"""

import functools
import math
import os
from contextlib import suppress
from pathlib import Path, PurePosixPath


def allowed_cores() -> int:
    """The cores that this process may run on."""
    return os.process_cpu_count() or 1


def default_threads() -> int:
    """As many threads as the CPU affinity, a container's quota and NUMBA_NUM_THREADS all allow."""
    asked = os.environ.get("NUMBA_NUM_THREADS", "").strip()
    return min(filter(None, (allowed_cores(), cpu_quota(), int(asked) if asked.isdecimal() else None)))


@functools.cache
def cpu_quota(root: str = "/") -> int | None:
    """The tightest quota of this process's control groups and their parents, in whole cores. None if there is none."""
    groups = {PurePosixPath("/")}
    with suppress(OSError, ValueError):
        for line in Path(root, "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or "cpu" in controllers.split(","):
                groups |= {PurePosixPath(path), *PurePosixPath(path).parents}
    quotas = []
    for mount, files in ("", ["cpu.max"]), ("cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):  # versions 2 and 1
        for group in groups:
            with suppress(OSError, ValueError):  # no such file, or the word "max"
                folder = Path(root, "sys/fs/cgroup", mount, group.relative_to("/"))
                quota, period = (int(word) for name in files for word in (folder / name).read_text().split())
                if quota > 0 and period > 0:
                    quotas.append(math.ceil(quota / period))
    return min(quotas, default=None)
