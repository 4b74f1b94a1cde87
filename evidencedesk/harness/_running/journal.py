"""A file that gains a line as each trial ends, so that a stopped run can resume."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from evidencedesk._common.files import StrPath
from evidencedesk.harness._record.fingerprint import case_changes, spec_changes
from evidencedesk.harness._record.trial import Trial, trial_from_dict, trial_to_dict

_FORMAT = 1
_OPENING = b'{"journal":'
_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


@dataclass(frozen=True)
class Journal:
    finished: dict[tuple[str, int], Trial]
    _file: IO[bytes]

    def add(self, row: Trial) -> None:
        _write_line(self._file, [row.case, row.trial, row.seconds, trial_to_dict(row)])


@contextmanager
def open_journal(path: StrPath, header: Mapping[str, Any]) -> Iterator[Journal]:
    """`header` holds the fingerprints of the spec, the cases, the scorer and the agent."""
    from filelock import FileLock, Timeout

    target = Path(path).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(f"{target}.lock").acquire(blocking=False)
    except Timeout:
        raise ValueError(
            f"Another run is writing the journal {path}. Wait for it, or use another file."
        ) from None
    with lock, target.open("a+b") as file:
        file.seek(0)
        finished, whole_bytes = _read(file, path, header)
        file.truncate(whole_bytes)
        if not whole_bytes:
            _write_line(file, {"journal": _FORMAT, **header})
        yield Journal(finished, file)


def _write_line(file: IO[bytes], value: Any) -> None:
    file.write(_encode(value).encode() + b"\n")
    file.flush()


def _read(
    file: IO[bytes], path: StrPath, header: Mapping[str, Any]
) -> tuple[dict[tuple[str, int], Trial], int]:
    """The finished trials, and the file's length without any torn last line."""
    if not _OPENING.startswith(file.read(len(_OPENING))):
        raise ValueError(f"{path} is not a journal, so it was left alone. Use another file.")
    file.seek(0)
    finished: dict[tuple[str, int], Trial] = {}
    whole_bytes, changes = 0, []
    for number, line in enumerate(file, start=1):
        try:
            if number == 1 and line.endswith(b"\n"):
                changes = _changes(json.loads(line), header)
            elif number > 1 and line.strip():
                case, trial, seconds, stored = json.loads(line)
                finished[case, trial] = trial_from_dict(case, trial, stored, seconds)
        except (ValueError, KeyError, TypeError):
            if line.endswith(b"\n") and any(rest.strip() for rest in file):
                raise ValueError(
                    f"{path}, line {number} is damaged. Delete that line, and run again."
                ) from None
            break
        if changes:
            raise ValueError(
                f"The journal {path} belongs to a different evaluation: {'; '.join(changes)}. "
                "Undo the change to resume, or use a new journal."
            )
        if line.endswith(b"\n"):
            whole_bytes += len(line)
        elif number > 1 and line.strip():
            del finished[case, trial]
    return {key: row for key, row in finished.items() if row.outcome != "unavailable"}, whole_bytes


def _changes(stored: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    if stored["journal"] > _FORMAT:
        return ["a newer evidencedesk wrote it"]
    return [
        *spec_changes(stored["spec"], now["spec"]),
        *case_changes(stored["cases"], now["cases"]),
        *(
            f"the {part} changed (its code, or a value that it reads)"
            for part in ("scorer", "agent")
            if stored[part] != now[part]
        ),
    ]
