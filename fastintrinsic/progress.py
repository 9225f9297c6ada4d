"""The progress bar of long jobs."""

from collections.abc import Iterable
from typing import TypeVar

Item = TypeVar("Item")


def progress_bar(items: Iterable[Item], label: str, shown: bool, total: int | None = None) -> Iterable[Item]:
    if not shown:
        return items
    from tqdm import tqdm

    return tqdm(items, label, total)
