"""Each student's result, kept in the output folder so that grading again reruns only changes."""

import re
from contextlib import suppress
from dataclasses import asdict
from hashlib import file_digest, sha256
from importlib.metadata import distributions
from pathlib import Path

from pydantic import BaseModel

from evidencedesk._common.files import read_json, write_json
from evidencedesk.grading._check import Check, check_notebook
from evidencedesk.grading._kernel import Conditions
from evidencedesk.grading._limits import Limits, NeedsReview
from evidencedesk.grading._notebook import OTHER, find_prose, read_cells
from evidencedesk.grading._points import suggest_points
from evidencedesk.grading._submissions import STUDENT_MEGABYTES, Submission
from evidencedesk.grading._unpack import Files, is_notebook
from evidencedesk.harness import fingerprint

FORMAT = 1


class Result(BaseModel):
    """`work` is a fingerprint of the student's files, and `setting` of what they ran under."""

    format: int = FORMAT
    id: str
    student: str
    logins: tuple[str, ...] = ()
    remarks: tuple[str, ...] = ()
    work: str = ""
    setting: str = ""
    sandboxed: bool = False
    replaces_earlier: bool = False
    notebook: str = ""
    check: Check = Check()

    @property
    def status(self) -> str:
        return "needs_review" if self.check.problem else "checked"

    @property
    def suggested(self) -> dict[str, int]:
        return suggest_points(self.check.findings)

    @property
    def notes(self) -> list[str]:
        again = ["This replaces an earlier submission."] if self.replaces_earlier else []
        return [*self.remarks, *again, *self.check.notes]

    @property
    def slug(self) -> str:
        """A file name that is safe on every system, and no other student's."""
        readable = re.sub(r'[\s\x00-\x1f<>:"/\\|?*.#%]+', "-", self.student).strip("-")[:40]
        return f"{readable or 'student'}-{_short(self.id)}"


def _grader_files() -> list[Path]:
    kit = Path(__file__).parents[1]
    return [path for package in ("grading", "auditing") for path in (kit / package).rglob("*.py")]


def _short(key: str) -> str:
    return sha256(key.encode()).hexdigest()[:8]


def describe_setting(limits: Limits, data: Files) -> str:
    """Changes with the limits, the shared data, the installed packages and the grader itself."""
    installed = sorted({f"{package.name} {package.version}" for package in distributions()})
    grader = {path.as_posix(): path for path in _grader_files()}
    return fingerprint([asdict(limits), installed, _digests(data), _digests(grader)])


def _digests(files: Files) -> dict[str, str]:
    digests = {}
    for name, path in files.items():
        with path.open("rb") as opened:
            digests[name] = file_digest(opened, "sha256").hexdigest()
    return digests


def load_results(folder: Path) -> dict[str, Result]:
    results = {}
    for path in sorted(folder.glob("*.json")):
        # A result that cannot be read is only a notebook to run again.
        with suppress(ValueError):
            result = Result.model_validate(read_json(path))
            if result.format == FORMAT:
                results[result.id] = result
    return results


def save_result(folder: Path, result: Result) -> None:
    write_json(folder / f"{_short(result.id)}.json", result.model_dump())


def result_of(
    submission: Submission,
    earlier: Result | None,
    data: Files,
    conditions: Conditions,
    setting: str,
    rerun: bool,
) -> Result:
    """Check a submission, unless the `earlier` result is of the same work in the same setting."""
    result = Result(
        id=submission.id,
        student=submission.student,
        logins=submission.logins,
        remarks=submission.notes,
        setting=setting,
        sandboxed=conditions.limits.sandbox,
    )
    try:
        result.notebook, *others = _notebooks_best_first(submission)
        result.work = fingerprint(_digests(submission.files))
    except NeedsReview as problem:
        result.check = Check(problem=str(problem))
        return result
    except OSError as error:
        result.check = Check(problem=f"A file cannot be read ({error.strerror}).")
        return result
    if others:
        result.remarks += (f"Graded {result.notebook}, and not {', '.join(others)}.",)
    if earlier:
        result.replaces_earlier = earlier.replaces_earlier or earlier.work != result.work
    if earlier and not rerun and (earlier.work, earlier.setting) == (result.work, setting):
        result.check = earlier.check
    else:
        beside = Path(result.notebook).parent
        shared = {(beside / name).as_posix(): path for name, path in data.items()}
        result.check = check_notebook(result.notebook, shared | submission.files, conditions)
    return result


def _notebooks_best_first(submission: Submission) -> list[str]:
    """First the notebook with the most answers written; among equals, the last one uploaded."""
    files = submission.files
    if submission.problem:
        raise NeedsReview(submission.problem)
    notebooks = [name for name in reversed(files) if is_notebook(name)]
    if not notebooks:
        held = f", only {', '.join(list(files)[:5])}" if files else ""
        raise NeedsReview(f"No notebook was submitted{held}.")
    megabytes = sum(path.stat().st_size for path in files.values()) / 1e6
    if megabytes > STUDENT_MEGABYTES:
        raise NeedsReview(
            f"The files are {megabytes:,.0f} MB; the limit is {STUDENT_MEGABYTES} MB."
        )

    def merit(name: str) -> tuple[bool, int]:
        try:
            answers = len(find_prose(read_cells(files[name])).keys() - {OTHER})
        except NeedsReview:
            return False, -1
        # The course's own worked answer may well lie in a student's folder.
        return "assignment_example" not in name, answers

    return sorted(notebooks, key=merit, reverse=True) if len(notebooks) > 1 else notebooks
