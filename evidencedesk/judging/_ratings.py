"""Sheets of ratings, in the layouts and spellings that people use."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from evidencedesk._common.files import StrPath
from evidencedesk._common.sheets import Sheet, column_key, read_sheet

Label = float | str

_ROLES = {
    "item": r"item|case|answer|analysis|sample|example|doc(?:ument)?|essay|response"
    r"|idx?|index|no\.",
    "criterion": "criterion|criteria|check|dimension",
    "rater": "rater|annotator|reviewer|judge|grader|marker|coder|student",
    "note": "notes?|comments?|remarks?|reason|text|question|date|timestamp",
}
_YES_NO = {
    **dict.fromkeys(["yes", "y", "true", "t", "pass", "✓", "✔"], 1),
    **dict.fromkeys(["no", "n", "false", "f", "fail", "✗", "✘"], 0),
}
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "-", "–", "—", "?"}
_NUMBER = re.compile(r"[+-]?\d{1,9}([.,]\d+)?")
_ONE_CRITERION = "rating"
_HEADER = "one such as item,rater,CRITERION,... or item,criterion,RATER,RATER"
MAX_RATINGS = 1_000_000


@dataclass(frozen=True)
class Ratings:
    """`raters[name][criterion]` holds a rating, or None, for each of `items`. Yes is 1, no 0."""

    items: list[str]
    raters: dict[str, dict[str, list[Label | None]]]
    labels: list[str]  # the words that were allowed, as they are spelled in `raters`


class _Cell(NamedTuple):
    item: str
    criterion: str
    rater: str
    text: str
    where: str


def read_ratings(*paths: StrPath, labels: Iterable[str] = ()) -> Ratings:
    """Read one sheet that holds every rater, or a sheet for each rater.

    Ratings are yes/no, in any usual spelling, or numbers. Any other rating is taken for a
    slip unless it is one of `labels`.
    """
    allowed = [_fold(label) for label in labels]
    items: dict[str, str] = {}
    criteria: dict[str, str] = {}
    raters: dict[str, str] = {}
    found: dict[tuple[str, str, str], Label] = {}
    yes_no = set()
    others: dict[str, _Cell] = {}
    for cell in _all_cells(paths):
        item = items.setdefault(_fold(cell.item), cell.item)
        if (rating := _rating(cell, allowed)) is None:
            continue
        criterion = criteria.setdefault(column_key(_fold(cell.criterion)), cell.criterion)
        rater = raters.setdefault(_fold(cell.rater), cell.rater)
        if (rater, criterion, item) in found:
            raise ValueError(
                f"{cell.where}: {rater} has already rated item {item} on {criterion}. "
                "Keep one of the two."
            )
        found[rater, criterion, item] = rating
        if _fold(cell.text) in _YES_NO.keys() - allowed:
            yes_no.add(criterion)
        elif rating not in (0, 1) and _fold(cell.text) not in allowed:
            others.setdefault(criterion, cell)
    for criterion, cell in others.items():
        if criterion in yes_no:
            raise ValueError(
                f"{cell.where}: {cell.text!r} stands among yes/no ratings. Correct it or, if its "
                "column is no rating, head that column 'item', 'criterion' or 'notes'."
            )
    _check_size(paths, len(raters), len(criteria) * len(items))
    return Ratings(
        list(items.values()),
        {
            rater: {
                c: [found.get((rater, c, i)) for i in items.values()] for c in criteria.values()
            }
            for rater in raters.values()
        },
        allowed,
    )


def _check_size(paths: tuple[StrPath, ...], raters: int, questions: int) -> None:
    names = ", ".join(map(str, paths))
    if raters < 2:
        raise ValueError(
            f"{names}: found ratings from {'one' if raters else 'no'} rater. Agreement needs two: "
            "a column each, a 'rater' column, or a file each."
        )
    if raters * questions > MAX_RATINGS:
        raise ValueError(f"{names}: raters x criteria x items is over {MAX_RATINGS:,}.")


def _fold(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _rating(cell: _Cell, allowed: Collection[str]) -> Label | None:
    text = _fold(cell.text)
    if _NUMBER.fullmatch(text):
        number = float(text.replace(",", "."))
        return int(number) if number.is_integer() else number
    if text in allowed:
        return text
    if text in _MISSING:
        return None
    if text in _YES_NO:
        return _YES_NO[text]
    raise ValueError(
        f"{cell.where}: {cell.text[:40]!r} is not yes, no or a number. Correct it, list it with "
        "--labels or, if its column is no rating, head that column 'item', 'rater' or 'notes'."
    )


def _role(heading: str) -> str | None:
    key = column_key(heading)
    if key in ("", "#"):  # as pandas heads an index, and people a running number
        return "item"
    roles = (
        role
        for role, names in _ROLES.items()
        if re.fullmatch(rf"({names})(_?id|_name|_?no)?\.?", key)
    )
    return next(roles, None)


def _read(path: StrPath) -> Sheet:
    try:
        return read_sheet(path, _names_a_role, _HEADER)
    except ValueError as error:
        if "no header row" not in str(error):
            raise
    return read_sheet(path, _could_be_names, _HEADER)


def _names_a_role(keys: list[str]) -> bool:
    named = [key for key in keys if key]
    return len(named) > 1 and any(_role(key) not in (None, "note") for key in named)


def _could_be_names(keys: list[str]) -> bool:
    named = [key for key in keys if key]
    is_data = any(key in _YES_NO or _NUMBER.fullmatch(key) for key in named[1:])
    return len(named) > 1 and not is_data


def _all_cells(paths: tuple[StrPath, ...]) -> Iterator[_Cell]:
    stems = [Path(path).stem for path in paths]
    if len({Path(path).resolve() for path in paths}) < len(paths):
        raise ValueError("The same file is given twice, and would agree with itself.")
    for path, stem in zip(paths, stems, strict=True):
        owner = stem if stems.count(stem) == 1 else str(path)
        yield from _cells(_read(path), path, owner if len(paths) > 1 else None)


def _cells(sheet: Sheet, path: StrPath, owner: str | None) -> Iterator[_Cell]:
    """Every rating in a sheet. `owner` is the rater, where each rater has a file."""
    roles = [_role(heading) for heading in sheet.header]
    if "item" not in roles and roles[0] is None and _first_column_names_items(sheet):
        roles[0] = "item"
    if "item" not in roles and "rater" in roles:
        raise ValueError(f"{path}: add an 'item' column, to say what each row rates.")
    columns = [n for n, role in enumerate(roles) if role is None]
    # Columns are criteria once the rater is known; otherwise they are raters.
    rater_known = "rater" in roles or owner is not None
    if rater_known and "criterion" in roles and len(columns) > 1:
        extra = ", ".join(sheet.header[n] for n in columns)
        raise ValueError(f"{path}: expected one column of ratings, but found {extra}.")
    if not rater_known:
        _refuse_mixed_headings([sheet.header[n] for n in columns], path)
    names = {"item": "", "criterion": "", "rater": owner or ""}
    for count, (line, row) in enumerate(sheet.rows.items(), start=1):
        if row == sheet.header:  # two sheets, pasted one under the other
            continue
        for role in names:
            parts = [cell for cell, its in zip(row, roles, strict=True) if its == role and cell]
            # A merged cell is saved once, with blanks beneath it.
            names[role] = parts[-1] if parts else names[role]
            if role in roles and not names[role]:
                raise ValueError(f"{path}, line {line}: the {role} is blank.")
        item = names["item"] if "item" in roles else f"#{count}"
        for n in columns:
            heading = sheet.header[n]
            criterion = names["criterion"] or (heading if rater_known else _ONE_CRITERION)
            where = f"{path}, line {line}, column {heading!r}"
            yield _Cell(item, criterion, names["rater"] or heading, row[n], where)


def _first_column_names_items(sheet: Sheet) -> bool:
    """Names never repeat, and outnumber the points on any scale in the other columns."""
    first = [row[0] for row in sheet.rows.values()]
    if any(_role(heading) in ("rater", "criterion") for heading in sheet.header):
        return False
    ratings = {_fold(cell) for row in sheet.rows.values() for cell in row[1:]} | _YES_NO.keys()
    foreign = sum(_fold(cell) not in ratings for cell in first)
    return len(sheet.header) > 2 and len(set(first)) == len(first) and foreign > 0


def _refuse_mixed_headings(headings: list[str], path: StrPath) -> None:
    """`clear_A, clear_B, true_A, true_B` would otherwise be read as four raters."""
    parts = [re.findall(r"[^\W\d_]+|\d+", heading.casefold()) for heading in headings]
    for cut in (1, -1):
        left, right = {tuple(p[:cut]) for p in parts}, {tuple(p[cut:]) for p in parts}
        if min(len(left), len(right)) > 1 and len(left) * len(right) == len(headings):
            raise ValueError(
                f"{path}: headings such as {headings[0]!r} seem to join a criterion to a rater. "
                "Give each rater a row (item,rater,CRITERION,...) or a file."
            )
