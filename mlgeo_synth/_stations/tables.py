"""Positions under a header row, as a spreadsheet or a script saves them."""

import csv
import re

import pandas as pd

from mlgeo_synth._stations import cells
from mlgeo_synth._stations.cells import Positions

_SEPARATORS = ",;\t| "
_MAX_TITLE_ROWS = 100
_DIRECTIONS = {
    **dict.fromkeys(["east", "easting", "e", "de"], "east_mm"),
    **dict.fromkeys(["north", "northing", "n", "dn"], "north_mm"),
    **dict.fromkeys(["up", "vertical", "height", "u", "du"], "up_mm"),
}
_ANY_DIRECTION = {"disp", "displacement", "position", "value"}
_FILLER = _ANY_DIRECTION | {"d", "delta", "relative", "component"}
_UNITS = {"mm": "mm", "cm": "cm", "m": "m"} | {
    prefix + metre: unit
    for prefix, unit in [("milli", "mm"), ("centi", "cm"), ("", "m")]
    for metre in ["metre", "metres", "meter", "meters"]
}
# In order of preference, as a file may have several.
_TIMES = [
    r"(date|datetime|timestamp|yyyymmdd|yymmmdd)(utc|time|[ymd]+)?",
    r"mjd|modifiedjulian(day|date)",
    r"dec(imal)?(year|yr|date)|yeardecimal|yyyyyyyy",
    r"(time|epoch|year|day|t)(utc|years?|yr)?",
]


def read_table(lines: dict[int, str]) -> Positions:
    start, separator, headings = _find_header(lines)
    rows = _rows(lines, start, separator, headings)
    columns = _position_columns(headings)
    decimal = cells.decimal_mark(pd.concat([rows[at] for at, _ in columns.values()]), separator)
    return Positions(
        _dates(rows, headings, decimal),
        {name: cells.parse_numbers(rows[at], decimal) for name, (at, _) in columns.items()},
        {name: unit for name, (_, unit) in columns.items()},
    )


def _split(number: int, line: str, separator: str) -> list[str]:
    if separator == " ":
        line = line.strip()
    try:
        row = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise ValueError(f"line {number}: {error}.") from None
    row = [cell.strip() for cell in row]
    while row and not row[-1]:
        row.pop()
    return row


def _words(heading: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", heading).casefold())


def _time_column(headings: list[str]) -> int | None:
    keys = ["".join(_words(heading)) for heading in headings]
    matches = (at for name in _TIMES for at, key in enumerate(keys) if re.fullmatch(name, key))
    return next(matches, None)


def _meaning(heading: str) -> tuple[str, str | None] | None:
    """The column and the unit that a heading such as `North (mm)` names, if it is a position."""
    words = _words(heading)
    unit = _UNITS[words.pop()] if words and words[-1] in _UNITS else None
    rest = [word for word in words if word not in _FILLER and not (unit and word == "in")]
    if len(rest) == 1 and rest[0] in _DIRECTIONS:
        return _DIRECTIONS[rest[0]], unit
    return ("disp_mm", unit) if not rest and _ANY_DIRECTION & set(words) else None


def _find_header(lines: dict[int, str]) -> tuple[int, str, list[str]]:
    top = list(lines.items())[:_MAX_TITLE_ROWS]
    # Spaces come last: they would make a header of a title such as "East position by date".
    for separators in (_SEPARATORS[:-1], " "):
        for number, line in reversed(top):
            for separator in separators:
                headings = _split(number, line.lstrip("# "), separator)
                if _time_column(headings) is not None and any(map(_meaning, headings)):
                    first = next(n for n, other in top if other == line)
                    return first, separator, headings
    raise ValueError(
        "found no header row. Expected a date, MJD or decimal_year column and a position with "
        f"its unit, as in 'date,east_mm,north_mm'. The file starts {top[0][1][:60]!r}."
    )


def _rows(lines: dict[int, str], start: int, separator: str, headings: list[str]) -> pd.DataFrame:
    rows = {}
    for number, line in lines.items():
        if number <= start or line.lstrip().startswith("#"):
            continue
        row = _split(number, line, separator)
        # Between spaces, an empty cell cannot be seen, and the cells after it would shift.
        if len(row) > len(headings) or (separator == " " and len(row) < len(headings)):
            raise ValueError(
                f"line {number}: {len(row)} cells under {len(headings)} headings. Give every "
                f"column a heading, and quote any cell that holds {separator!r}."
            )
        if row and row != headings:
            rows[number] = row + [""] * (len(headings) - len(row))
    if not rows:
        raise ValueError("the file holds no positions.")
    return pd.DataFrame(list(rows.values()), index=list(rows))


def _position_columns(headings: list[str]) -> dict[str, tuple[int, str | None]]:
    """For each position, where it stands and its unit."""
    found: dict[str, tuple[int, str | None]] = {}
    for at, heading in enumerate(headings):
        if meaning := _meaning(heading):
            name, unit = meaning
            if name in found:
                raise ValueError(
                    f"the columns {headings[found[name][0]]!r} and {heading!r} name the same "
                    "position. Remove or rename one."
                )
            found[name] = at, unit
    for heading in headings:
        first = "".join(_words(heading)[:1])
        if len(first) > 1 and first in _DIRECTIONS and _DIRECTIONS[first] not in found:
            raise ValueError(
                f"cannot tell what the column {heading!r} holds. If it is a position, give it "
                f"in m, cm or mm under a heading such as {_DIRECTIONS[first]!r}; if not, remove it."
            )
    return found


def _dates(rows: pd.DataFrame, headings: list[str], decimal: str) -> pd.Series:
    keys = ["".join(_words(heading)) for heading in headings]
    if {"year", "month", "day"} <= set(keys):
        year, month, day = (rows[keys.index(part)] for part in ("year", "month", "day"))
        return cells.parse_dates(year + "-" + month + "-" + day)
    at = _time_column(headings)
    if at is not None and re.fullmatch(_TIMES[1], keys[at]):
        return cells.from_julian_days(rows[at], decimal)
    return cells.parse_dates(rows[at])
