"""Grade a class: run what is new, then write the sheet, the pages and the exports."""

import os
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path

import psutil
from filelock import FileLock, Timeout

from evidencedesk._common.files import write_json
from evidencedesk._common.progress import progress
from evidencedesk.grading import _sandbox
from evidencedesk.grading._exports import gradescope_results, read_gradebook, write_gradebook
from evidencedesk.grading._gradesheet import Grade, read_grades, update_grades
from evidencedesk.grading._kernel import Conditions
from evidencedesk.grading._limits import Limits
from evidencedesk.grading._results import (
    Result,
    describe_setting,
    load_results,
    result_of,
    save_result,
)
from evidencedesk.grading._review import write_pages
from evidencedesk.grading._submissions import Submission, find_submissions
from evidencedesk.grading._unpack import Files, files_in

# A sandbox can save neither compiled modules nor the list of fonts. On a new installation each
# notebook would make them again, unless the grader has imported these once.
_COMMON_IMPORTS = ("ipykernel.kernelapp", "matplotlib.pyplot", "pandas", "scipy.stats")


@dataclass(frozen=True)
class Summary:
    """What the command prints: who needs a person and why, then the counts and the files."""

    to_review: list[tuple[str, str]]
    lines: list[str]


def grade_class(
    source: Path,
    out: Path,
    limits: Limits,
    warn: Callable[[str], None],
    *,
    sandbox: bool | None = None,
    data: Path | None = None,
    jobs: int | None = None,
    rerun: bool = False,
    canvas: Path | None = None,
    assignment: str | None = None,
) -> Summary:
    if assignment and not canvas:
        raise ValueError("--assignment names a column of the gradebook. Give that with --canvas.")
    export = out / "canvas.csv"
    if canvas and canvas.resolve() == export.resolve():
        raise ValueError(f"{export} is where the copy goes. Move or rename your own gradebook.")
    gradebook = read_gradebook(canvas, assignment) if canvas else None
    limits = replace(limits, sandbox=_use_sandbox(sandbox, warn))
    grades = _grade(source, out, limits, warn, data=data, jobs=jobs, rerun=rerun)
    stuck = [(g.result.student, g.result.check.problem) for g in grades if g.result.check.problem]
    finished = sum(grade.total is not None for grade in grades)
    lines = [
        f"{len(grades) - len(stuck)} checked, {len(stuck)} to review, {finished} fully marked.",
        f"Read:     {out / 'review.html'}",
        f"Fill in:  {out / 'grades.csv'}, then run this command again",
        f"Feedback: {out / 'feedback'}",
    ]
    if gradebook:
        filled, unmatched = write_gradebook(export, gradebook, grades)
        lines.append(f"Canvas:   {export} ({filled} of {len(grades)} grades filled in)")
        if unmatched:
            warn(f"not matched to a row of {canvas}, so enter by hand: {'; '.join(unmatched)}")
    return Summary(stuck, lines)


def _use_sandbox(wanted: bool | None, warn: Callable[[str], None]) -> bool:
    problem = "You gave --no-sandbox." if wanted is False else _sandbox.sandbox_problem()
    if problem and wanted:
        raise ValueError(f"There is no sandbox. {problem}")
    if problem:
        warn(
            "no sandbox. Students' code runs as you: it can read and change your files, and use "
            f"the network. {problem}"
        )
    return problem is None


def _grade(
    source: Path,
    out: Path,
    limits: Limits,
    warn: Callable[[str], None],
    *,
    data: Path | None = None,
    jobs: int | None = None,
    rerun: bool = False,
) -> list[Grade]:
    if out.is_file() or source.resolve() == out.resolve():
        raise ValueError(f"--out must be a folder of its own, and {out} is not.")
    shared = _shared_files(data, source, out)
    sheet, state = out / "grades.csv", out / ".state"
    with tempfile.TemporaryDirectory(prefix="submissions-") as workspace:
        submissions, strays = find_submissions(source, Path(workspace), out)
        if strays:
            warn(f"not graded, as they hold no notebook: {', '.join(strays)}")
        with _locked(state):
            read_grades(sheet)  # An unreadable sheet is reported now, not after the class has run.
            earlier = load_results(state / "results")
            conditions = Conditions(limits, private=(source, out))
            setting = describe_setting(limits, shared)

            def check(submission: Submission) -> Result:
                before = earlier.get(submission.id)
                result = result_of(submission, before, shared, conditions, setting, rerun)
                if not conditions.cancelled.is_set():
                    save_result(state / "results", result)
                return result

            results = _in_parallel(check, submissions, conditions, jobs)
            grades = update_grades(sheet, state, results, earlier.values())
            write_pages(out, grades)
            for grade in grades:
                folder = out / "gradescope" / grade.result.slug
                write_json(folder / "results.json", gradescope_results(grade))
    for grade in grades:
        student, before = grade.result.student, earlier.get(grade.result.id)
        if before and before.work != grade.result.work:
            warn(f"{student}'s work has changed. Any points that you gave for it were kept.")
        for fault in grade.faults:
            warn(f"{sheet}: {student}'s {fault}, so there is no total.")
    return grades


def _shared_files(data: Path | None, source: Path, out: Path) -> Files:
    if data is None:
        return {}
    for private in (source, out):
        if private.resolve().is_relative_to(data.resolve()):
            raise ValueError(f"Every notebook can read --data, so it must not hold {private}.")
    return files_in(data)


@contextmanager
def _locked(state: Path) -> Iterator[None]:
    state.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(state / "lock").acquire(timeout=0)
    except Timeout:
        raise ValueError(f"Another `evidencedesk grade` is writing to {state.parent}.") from None
    with held:
        yield


def _in_parallel(
    check: Callable[[Submission], Result],
    submissions: list[Submission],
    conditions: Conditions,
    jobs: int | None,
) -> list[Result]:
    for module in _COMMON_IMPORTS:
        import_module(module)
    with ThreadPoolExecutor(jobs or _usual_jobs(conditions.limits)) as pool:
        futures = [pool.submit(check, submission) for submission in submissions]
        try:
            return [
                done.result() for done in progress(as_completed(futures), "Grading", len(futures))
            ]
        except BaseException:
            conditions.cancelled.set()
            pool.shutdown(cancel_futures=True)
            raise


def _usual_jobs(limits: Limits) -> int:
    """One a core, as far as the memory goes, so that no notebook is timed out by its neighbours."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    room = psutil.virtual_memory().available // (limits.memory_megabytes * 1_000_000)
    return max(1, min(cores or 1, room))
