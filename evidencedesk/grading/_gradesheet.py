"""grades.csv, which the grader and the instructor both write to.

The grader remembers what it last wrote in each cell, and changes a cell only while that is
still there. Anything else, a cleared cell included, is the instructor's.
"""

import re
import shutil
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from evidencedesk._common.files import read_json, write_json
from evidencedesk._common.sheets import Sheet, column_key, read_sheet, write_sheet
from evidencedesk.grading._points import RUBRIC, SUGGESTED
from evidencedesk.grading._results import Result

COLUMNS = ("student", "status", *RUBRIC, "comment", "notes", "id")

_NUMBER = re.compile(r"\d+[.,]?\d*|[.,]\d+")
_NOTES_CHARACTERS = 1_000


@dataclass(frozen=True)
class Grade:
    """A student's result with the points in the sheet. `faults` name cells that hold no points."""

    result: Result
    points: dict[str, float]
    comment: str
    faults: list[str]

    @property
    def total(self) -> float | None:
        """None until every criterion has points: a part is never passed off as the whole."""
        return round(sum(self.points.values()), 4) if len(self.points) == len(RUBRIC) else None


def parse_number(text: str) -> float | None:
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None


def read_grades(path: Path) -> Sheet:
    if not path.exists():
        return Sheet(list(COLUMNS), {}, ",")
    sheet = read_sheet(
        path,
        lambda keys: "student" in keys and not set(RUBRIC).isdisjoint(keys),
        f"the columns student and {', '.join(RUBRIC)}",
    )
    keys = [column_key(heading) for heading in sheet.header]
    for column in COLUMNS:
        if keys.count(column) > 1:
            raise ValueError(f"{path} has two columns named {column}. Rename one of them.")
        # Adding the column again would pass over the points under its new name.
        if column in RUBRIC and column not in keys:
            raise ValueError(f"{path} has no column named {column}. Give it its heading back.")
    return sheet


def update_grades(
    path: Path, state: Path, current: Iterable[Result], earlier: Iterable[Result]
) -> list[Grade]:
    """Bring the sheet up to date. An `earlier` student stays in the class while their row does."""
    before = read_grades(path)
    sheet = _with_every_column(before)
    at = {column_key(heading): index for index, heading in enumerate(sheet.header)}
    memory = state / "written.json"
    written = _recall(memory)
    submitted = {result.id: result for result in current}
    results = {result.id: result for result in earlier} | submitted
    lines = _match_rows(sheet, at, results, path)
    grades = []
    for result in sorted(results.values(), key=lambda result: result.student.casefold()):
        if result.id not in lines and result.id not in submitted:
            continue
        if result.id not in lines:
            lines[result.id] = max(sheet.rows, default=1) + 1
            sheet.rows[lines[result.id]] = [""] * len(sheet.header)
            written.pop(result.id, None)
        row, ours = sheet.rows[lines[result.id]], written.setdefault(result.id, {})
        for column, value in _cells(result).items():
            restored = at[column] >= len(before.header) or column == "id"
            if restored or _same(row[at[column]], ours.get(column, "")):
                ours[column] = value
                if not _same(row[at[column]], value):
                    row[at[column]] = value
        grades.append(_grade(result, {column: row[at[column]] for column in COLUMNS}))
    if sheet != before:
        _back_up(path, state.parent / "backups")
        write_sheet(path, [sheet.header, *sheet.rows.values()], sheet.separator)
    # Written second: after a crash in between, new cells only look like the instructor's.
    write_json(memory, {"format": 1, "cells": written})
    return grades


def _with_every_column(sheet: Sheet) -> Sheet:
    keys = {column_key(heading) for heading in sheet.header}
    missing = [column for column in COLUMNS if column not in keys]
    rows = {line: row + [""] * len(missing) for line, row in sheet.rows.items()}
    return replace(sheet, header=sheet.header + missing, rows=rows)


def _recall(memory: Path) -> dict[str, dict[str, str]]:
    try:
        return dict(read_json(memory)["cells"])
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return {}


def _match_rows(
    sheet: Sheet, at: dict[str, int], results: dict[str, Result], path: Path
) -> dict[str, int]:
    """Each student's line: by id or, in a row without one, by name."""
    by_name = {result.student.casefold(): key for key, result in results.items()}
    by_id = {key.casefold(): key for key in results} | {key: key for key in results}
    lines: dict[str, int] = {}
    for line, row in sheet.rows.items():
        cell, name = row[at["id"]], row[at["student"]].casefold()
        key = by_id.get(cell, by_id.get(cell.casefold())) if cell else by_name.get(name)
        if key in lines:
            raise ValueError(
                f"{path}: lines {lines[key]} and {line} are both for {results[key].student}. "
                "Keep one of them."
            )
        if key:
            lines[key] = line
    return lines


def _cells(result: Result) -> dict[str, str]:
    notes = " ".join([result.check.problem, *result.notes])
    return {
        "student": result.student,
        "status": result.status,
        **{criterion: str(result.suggested.get(criterion, "")) for criterion in SUGGESTED},
        "notes": " ".join(notes.split())[:_NOTES_CHARACTERS].strip(),
        "id": result.id,
    }


def _same(cell: str, other: str) -> bool:
    """A spreadsheet may save 25 as 25,00."""
    number = parse_number(cell)
    return cell == other or (number is not None and number == parse_number(other))


def _grade(result: Result, row: dict[str, str]) -> Grade:
    points, faults = {}, []
    for criterion, most in RUBRIC.items():
        number = parse_number(row[criterion])
        if number is not None and number <= most:
            points[criterion] = number
        elif row[criterion]:
            faults.append(f"{criterion} is {row[criterion]!r}, not a number from 0 to {most}")
    return Grade(result, points, row["comment"], faults)


def _back_up(path: Path, folder: Path) -> None:
    if path.exists():
        folder.mkdir(exist_ok=True)
        names = (folder / f"grades-{number:03}.csv" for number in count(1))
        shutil.copy2(path, next(name for name in names if not name.exists()))
