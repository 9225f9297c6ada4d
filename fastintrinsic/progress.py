"""The progress bar of long jobs."""

import sys
from collections.abc import Iterable


def can_show(wanted: bool) -> bool:
    """A program without a console has no stream to draw on."""
    return wanted and sys.stderr is not None


def progress_bar[Item](items: Iterable[Item], label: str, shown: bool, total: int | None = None) -> Iterable[Item]:
    if not can_show(shown):
        return items
    from tqdm import tqdm

    return tqdm(items, label, total)
