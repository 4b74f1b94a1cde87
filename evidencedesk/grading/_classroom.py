"""Grade a class: run what is new, then write the sheet, the pages and the exports."""

import os
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

import psutil
from filelock import FileLock, Timeout

from evidencedesk._common.files import write_json
from evidencedesk._common.progress import progress
from evidencedesk.grading._exports import gradescope_results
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


def grade_class(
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
