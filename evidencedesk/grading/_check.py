"""Run one notebook and audit the task that it defines."""

import posixpath
import re
from dataclasses import replace
from time import monotonic

from pydantic import BaseModel

from evidencedesk.auditing import Finding, examine
from evidencedesk.grading._kernel import (
    Conditions,
    Execution,
    Kernel,
    KernelFailedToStart,
    start_kernel,
)
from evidencedesk.grading._limits import NeedsReview
from evidencedesk.grading._notebook import Cell, find_prose, read_cells
from evidencedesk.grading._unpack import Files

_MOST_RESTARTS = 3
_FIGURE_CHARACTERS = 5_000_000
_NOTE_CHARACTERS = 200

_INSTALL = re.compile(
    r"^([ \t]*)(?:[%!][^\n]{0,200}?\b|(?=\w+ install ))"
    r"(?:pip3?|conda|mamba|micromamba|uv|apt|apt-get)\b[^\n]{0,200}?\binstall\b(?:.*\\\n)*.*",
    re.MULTILINE,
)
_STRAIGHTEN = str.maketrans("“”„‘’\u00a0", '"""\'\' ')
_TERMINAL_CODE = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_BASE64 = re.compile(r"[A-Za-z0-9+/=\s]+")


class RanCell(BaseModel):
    number: int
    source: str
    text: str = ""
    figures: list[str] = []
    notes: list[str] = []


class Check(BaseModel):
    """What was learned of a notebook. With a `problem`, a person must look at it."""

    problem: str = ""
    findings: list[Finding] = []
    prose: dict[str, str] = {}
    cells: list[RanCell] = []

    @property
    def notes(self) -> list[str]:
        return [f"Cell {cell.number} {note}" for cell in self.cells for note in cell.notes]


def check_notebook(notebook: str, files: Files, conditions: Conditions) -> Check:
    """Check `files[notebook]`, with copies of the other files around it."""
    check = Check()
    try:
        cells = read_cells(files[notebook])
        check.prose = find_prose(cells)
        code = [cell for cell in cells if cell.is_code and cell.source.strip()]
        _run_and_audit(code, posixpath.dirname(notebook), files, conditions, check)
    except NeedsReview as problem:
        check.problem = str(problem)
    except KernelFailedToStart:
        raise
    except Exception as error:
        # Whatever one notebook does to its kernel or its folder, the class goes on.
        check.problem = f"The notebook could not be checked ({_brief(repr(error))})."
    return check


def _run_and_audit(
    cells: list[Cell], folder: str, files: Files, conditions: Conditions, check: Check
) -> None:
    if not cells:
        raise NeedsReview("The notebook has no code.")
    started = monotonic()
    stopped: dict[int, RanCell] = {}
    for _ in range(_MOST_RESTARTS + 1):
        check.cells = []
        with start_kernel(files, conditions, started) as kernel:
            kernel.prepare(folder)
            if _run_cells(kernel, cells, stopped, check.cells):
                check.findings = _audit(kernel)
                return
    raise NeedsReview(f"More than {_MOST_RESTARTS} cells could not be interrupted.")


def _run_cells(
    kernel: Kernel, cells: list[Cell], stopped: dict[int, RanCell], ran: list[RanCell]
) -> bool:
    """False if a cell took the kernel with it. The next kernel leaves out what is `stopped`."""
    room = _FIGURE_CHARACTERS
    for cell in cells:
        if cell.number in stopped:
            ran.append(stopped[cell.number])
            continue
        record = RanCell(number=cell.number, source=cell.source)
        ran.append(record)
        execution = _run_cell(kernel, cell, record.notes)
        record.text = _TERMINAL_CODE.sub("", execution.text).rstrip()
        for figure in execution.figures:
            if len(figure) <= room and _BASE64.fullmatch(figure):
                record.figures.append(figure)
                room -= len(figure)
        if execution.killed:
            stopped[cell.number] = record
            return False
    return True


def _run_cell(kernel: Kernel, cell: Cell, notes: list[str]) -> Execution:
    source, installs = _INSTALL.subn(r"\1pass", cell.source)
    if installs:
        notes.append("tried to install a package (pip, conda or apt); that line was skipped.")
    where = f"in cell {cell.number}"
    execution = kernel.run(source, where)
    straight = source.translate(_STRAIGHTEN)
    if straight != source and re.match(r"SyntaxError: invalid .*character", execution.error):
        notes.append("has curly quotes or no-break spaces in its code; they were made plain.")
        execution = kernel.run(straight, where)
    if execution.stopped:
        notes.append(f"was stopped: {execution.stopped}.")
    elif execution.error.startswith("StdinNotImplementedError"):
        notes.append("was stopped: it waits for input(), and nobody is there to type.")
    elif execution.error:
        notes.append(f"raised {_brief(execution.error)}.")
    return execution


def _audit(kernel: Kernel) -> list[Finding]:
    where = "while its task was audited"

    def ask(request: str) -> str:
        execution = kernel.call("answer", request, where=where)
        if execution.stopped:
            raise TimeoutError(execution.stopped)
        if execution.reply is None:
            raise ValueError(execution.error or "no reply")
        return execution.reply

    if kernel.call("find_task", where=where).reply is None:
        raise NeedsReview("The notebook ends without defining `task`.")
    try:
        findings = examine(ask).findings
    except TimeoutError as error:
        raise NeedsReview(f"The audit of the cases and scorer was stopped: {error}.") from None
    except ValueError as error:
        raise NeedsReview(f"The task could not be audited ({_brief(str(error))}).") from None
    return [replace(finding, message=finding.message[:2_000]) for finding in findings]


def _brief(text: str) -> str:
    line = " ".join(_TERMINAL_CODE.sub("", text[: 2 * _NOTE_CHARACTERS]).split()).rstrip(".: ")
    return line if len(line) <= _NOTE_CHARACTERS else line[:_NOTE_CHARACTERS] + "…"
