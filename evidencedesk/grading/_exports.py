"""Grades in the forms that Canvas and Gradescope take."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evidencedesk._common.sheets import Sheet, column_key, read_sheet, write_sheet
from evidencedesk.grading._gradesheet import Grade, parse_number
from evidencedesk.grading._points import FULL_MARKS, RUBRIC, title
from evidencedesk.grading._results import Result

_ASSIGNMENT = re.compile(r"(.+) \((\d+)\)")


@dataclass(frozen=True)
class Gradebook:
    """A Canvas gradebook, the assignment's column in it, and what that is marked out of."""

    sheet: Sheet
    column: int
    out_of: float


def read_gradebook(path: Path, assignment: str | None) -> Gradebook:
    sheet = read_sheet(
        path,
        lambda keys: "id" in keys and not {"student", "lastname"}.isdisjoint(keys),
        "a gradebook exported from Canvas, which begins Student,ID",
    )
    offered = {n: m for n, text in enumerate(sheet.header) if (m := _ASSIGNMENT.fullmatch(text))}
    if not offered:
        raise ValueError(
            f"{path} has no column headed like 'Eval set (1234)'. Create the assignment in "
            "Canvas, then export the gradebook again."
        )
    chosen = [
        column
        for column, match in offered.items()
        if assignment is None or column_key(assignment) in map(column_key, match.group(0, 1, 2))
    ]
    if len(chosen) != 1:
        names = ", ".join(repr(match[0]) for match in offered.values())
        raise ValueError(f"Choose one assignment of {path} with --assignment: {names}.")
    out_of: float | None = FULL_MARKS
    ids = [column_key(heading) for heading in sheet.header].index("id")
    for line, row in sheet.rows.items():
        row[ids] = re.sub(r"[.,]0+$", "", row[ids])  # pandas saves 101 as 101.0.
        if "points_possible" in map(column_key, row) and (cell := row[chosen[0]]):
            out_of = parse_number(cell)
            if not out_of:
                raise ValueError(
                    f"{path}, line {line}: Points Possible is {cell!r}, not a plain number above 0."
                )
    return Gradebook(sheet, chosen[0], out_of or FULL_MARKS)


def write_gradebook(path: Path, gradebook: Gradebook, grades: list[Grade]) -> tuple[int, list[str]]:
    """Fill in each finished grade. Gives how many, and the students without a row of their own."""
    sheet = gradebook.sheet
    rows = {line: list(row) for line, row in sheet.rows.items()}
    places = [_lines_of(grade.result, sheet) for grade in grades]
    filled, unmatched = 0, []
    for grade, lines in zip(grades, places, strict=True):
        if len(lines) != 1 or places.count(lines) > 1:
            unmatched.append(grade.result.student)
        elif grade.total is not None:
            score = f"{round(grade.total * gradebook.out_of / FULL_MARKS, 2):g}"
            # Canvas separates with semicolons in the languages that write a decimal comma.
            rows[lines[0]][gradebook.column] = (
                score.replace(".", ",") if sheet.separator == ";" else score
            )
            filled += 1
    write_sheet(path, [sheet.header, *rows.values()], sheet.separator)
    return filled, unmatched


def _lines_of(result: Result, sheet: Sheet) -> list[int]:
    """Never by name, and never by another platform's number that happens to be a Canvas ID."""
    platform, _, number = result.id.partition(":")
    if platform == "canvas":
        headings, wanted = {"id"}, {number}
    else:
        headings, wanted = {"sis_user_id", "sis_login_id"}, set(map(str.casefold, result.logins))
    columns = [n for n, heading in enumerate(sheet.header) if column_key(heading) in headings]
    return [
        line for line, row in sheet.rows.items() if wanted & {row[n].casefold() for n in columns}
    ]


def gradescope_results(grade: Grade) -> dict[str, Any]:
    """A test for each criterion that has points. With none there is no score, rather than a 0."""
    check = grade.result.check
    tests = []
    for criterion, points in grade.points.items():
        failed = [f.message for f in check.findings if f.criterion == criterion and not f.passed]
        tests.append(
            {
                "name": title(criterion),
                "score": points,
                "max_score": RUBRIC[criterion],
                "status": "passed" if points == RUBRIC[criterion] else "failed",
                "output": "\n".join(failed),
                "output_format": "text",
                "visibility": "after_published",
            }
        )
    waiting = ", ".join(title(name).lower() for name in RUBRIC if name not in grade.points)
    lines = [waiting and f"Not marked yet: {waiting}.", check.problem, *check.notes, grade.comment]
    return {
        **({"score": round(sum(grade.points.values()), 4)} if tests else {}),
        "output": "\n".join(filter(None, lines)),
        "output_format": "text",
        "visibility": "after_published",
        "tests": tests,
    }
