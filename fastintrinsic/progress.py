"""The progress bar of long jobs."""

import sys
from collections.abc import Iterable
from typing import TypeVar

Item = TypeVar("Item")


def progress_bar(items: Iterable[Item], label: str, shown: bool, total: int | None = None) -> Iterable[Item]:
    if not shown or sys.stderr is None:
        return items
    from tqdm import tqdm

    return tqdm(items, label, total)
