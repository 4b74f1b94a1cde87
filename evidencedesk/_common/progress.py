"""A progress bar that appears only once work has lasted a while."""

import sys
from collections.abc import Iterable
from typing import TypeVar

T = TypeVar("T")


def progress(items: Iterable[T], label: str, total: int | None = None) -> Iterable[T]:
    from tqdm import tqdm

    # A bar in a lesson's output would differ between runs, so a notebook waits longer.
    delay = 45 if "ipykernel" in sys.modules else 2
    interval = 0.2 if sys.stderr.isatty() else 5
    bar: Iterable[T] = tqdm(items, label, total, leave=False, delay=delay, mininterval=interval)
    return bar
