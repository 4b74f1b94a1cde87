"""A copy of every version of the sheet that the grader has read."""

import shutil
from pathlib import Path


def back_up(path: Path, folder: Path) -> None:
    """Also a sheet that needs no update: a stale window may later save an older one over it."""
    last = last_backup(path, folder)
    if path.exists() and not (last and last.read_bytes() == path.read_bytes()):
        shutil.copy2(path, backup_of(path, folder))


def last_backup(path: Path, folder: Path) -> Path | None:
    return max(_copies(path, folder).items(), default=(0, None))[1]


def backup_of(path: Path, folder: Path) -> Path:
    """The next free name in `folder` for a copy of `path`."""
    folder.mkdir(exist_ok=True)
    return folder / f"{path.stem}-{max(_copies(path, folder), default=0) + 1:03}{path.suffix}"


def _copies(path: Path, folder: Path) -> dict[int, Path]:
    found = {c.stem.removeprefix(f"{path.stem}-"): c for c in folder.glob(f"*{path.suffix}")}
    return {int(number): copy for number, copy in found.items() if number.isdecimal()}
