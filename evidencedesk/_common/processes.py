"""Finding and ending a process together with all that it started."""

from contextlib import suppress

import psutil


def family(pid: int) -> list[psutil.Process]:
    """A process and its descendants, each after its parent."""
    try:
        root = psutil.Process(pid)
        return [root, *root.children(recursive=True)]
    except psutil.NoSuchProcess:
        return []


def kill_family(pid: int) -> None:
    for process in family(pid):
        with suppress(psutil.Error):
            process.kill()
