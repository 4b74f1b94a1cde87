"""A copy of any value as JSON of bounded size, for a person to read later.

Small values stay whole. Long text and lists are cut, with a mark that says so. A table, or a long
series of numbers, becomes `{"$table": {"rows": 3653, "index": [...], "columns": {name: [...]}}}`
with evenly spaced rows, in which a missing number is None. Spikes between those rows are kept too,
and `"spikes"` counts them.
"""

import math
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import fields, is_dataclass
from itertools import islice
from pathlib import PurePath
from typing import Any

from evidencedesk._common.plain import plain, sketch

TABLE = "$table"
_MOST_COLUMNS = 8
_SERIES_ROWS = 400
_MOST_SPIKES = 100
_TEXT_ROWS = 20
_CELL_CHARACTERS = 100
_MAX_DEPTH = 12
_CUT_MARK = re.compile(r"\[[\d,]+ more (?:characters|items|fields)\]")
_ITEM_CHARACTERS = 10  # What a number, or the punctuation of an item, is charged.


def preview(value: Any, characters: int = 8000) -> Any:
    """About `characters` of `value` at most, beside the rows of a table. It never raises."""
    if type(value) is str:
        return cut(value, characters)
    try:
        return _copy(value, [characters], 0)
    except Exception:
        return f"<{type(value).__name__}>"


def cut(text: str, characters: int) -> str:
    if len(text) <= characters:
        return text
    return f"{text[:characters]}... [{len(text) - characters:,} more characters]"


def was_cut(previewed: Any) -> bool:
    return bool(_CUT_MARK.search(str(previewed)))


def _copy(value: Any, left: list[int], depth: int) -> Any:
    kind = type(value)
    left[0] -= _ITEM_CHARACTERS
    if kind is str:
        # Half of what is left, so that one long text leaves room for the fields after it.
        text = cut(value, max(left[0] // 2, _CELL_CHARACTERS))
        left[0] -= len(text)
        return text
    if value is None or kind is bool or (kind in (int, float) and -1e300 < value < 1e300):
        return value
    if depth > _MAX_DEPTH:
        return "..."
    if kind is dict:
        return _copy_mapping(value, left, depth + 1)
    if kind is list or kind is tuple:
        return _copy_list(value, left, depth + 1)
    if (columns := _columns(value, left[0])) is not None:
        left[0] -= left[0] // 3 + _CELL_CHARACTERS
        return _table(*columns)
    return _copy(_simpler(value), left, depth + 1)


def _copy_mapping(value: Mapping[Any, Any], left: list[int], depth: int) -> dict[str, Any]:
    kept: dict[str, Any] = {}
    for count, (key, item) in enumerate(value.items()):
        if left[0] <= 0:
            return {**kept, "...": f"[{len(value) - count:,} more fields]"}
        name = cut(key if type(key) is str else str(preview(key)), _CELL_CHARACTERS)
        left[0] -= len(name)
        kept[name] = _copy(item, left, depth)
    return kept


def _copy_list(value: Sequence[Any], left: list[int], depth: int) -> Any:
    too_long = len(value) * _ITEM_CHARACTERS > max(left[0] // 2, _CELL_CHARACTERS)
    if too_long and left[0] > 0 and _is_series(value):
        left[0] -= left[0] // 3 + _CELL_CHARACTERS
        return _table(range(len(value)), {"value": value}, 1)
    kept: list[Any] = []
    for item in value:
        if left[0] <= 0:
            return [*kept, f"... [{len(value) - len(kept):,} more items]"]
        kept.append(_copy(item, left, depth))
    return kept


def _columns(value: Any, room: int) -> tuple[Any, dict[str, Any], int] | None:
    """The index, the first columns, and the number of columns."""
    np, pd = sys.modules.get("numpy"), sys.modules.get("pandas")
    if pd and isinstance(value, pd.Series):
        value = value.to_frame("value" if value.name is None else value.name)
    if pd and isinstance(value, pd.DataFrame):
        first = islice(value.items(), _MOST_COLUMNS)
        return value.index, {str(name): column.array for name, column in first}, value.shape[1]
    if np and isinstance(value, np.ndarray) and value.size * _ITEM_CHARACTERS > max(room // 2, 10):
        if value.ndim == 1:
            return range(len(value)), {"value": value}, 1
        if value.ndim == 2 and min(value.shape) <= _MOST_COLUMNS:
            series = value if len(value) <= _MOST_COLUMNS else value.T
            return range(series.shape[1]), {str(n): s for n, s in enumerate(series)}, len(series)
    return None


def _table(index: Any, columns: Mapping[str, Any], width: int) -> dict[str, Any]:
    count = len(index)
    series = [column for column in columns.values() if _is_series(column)]
    shown = min(count, _SERIES_ROWS if series else _TEXT_ROWS)
    rows = [n * (count - 1) // max(shown - 1, 1) for n in range(shown)]
    spikes = _spikes(series, rows) if series and shown < count else []
    rows = sorted(rows + spikes)
    table = {
        "rows": count,
        "index": _cells(index, rows),
        "columns": {name: _cells(column, rows) for name, column in columns.items()},
    }
    counts = {"more_columns": width - len(columns), "spikes": len(spikes)}
    return {TABLE: table | {name: n for name, n in counts.items() if n}}


def _is_series(column: Any) -> bool:
    """Numbers, of which some may be missing."""
    if (kind := getattr(getattr(column, "dtype", None), "kind", "O")) != "O":
        return kind in "fiu"
    return any(map(_is_number, column)) and all(n is None or _is_number(n) for n in column)


def _spikes(series: list[Any], rows: list[int]) -> list[int]:
    """The rows that lie far above or below both their neighbours in `rows`, the farthest first.

    Far is twice a large step (the 90th percentile) between those neighbours, which for white noise
    is about five standard deviations. Heights are rounded, so the last bits of a float, which
    differ between machines, do not choose between equal peaks.
    """
    import numpy as np

    found: list[tuple[float, int]] = []
    for column in series:
        values: Any = np.ma.filled(np.ma.asarray(column, dtype=float), np.nan)
        known = np.flatnonzero(np.isfinite(values))
        if not (size := np.abs(values[known]).max(initial=0)):
            continue
        values = values / size
        kept = np.array(rows)[np.isfinite(values[rows])]
        line = values[kept] if len(kept) else values[known[:1]]
        line = np.concatenate([line[:1], line, line[-1:]])
        far = max(2 * np.quantile(np.abs(np.diff(line)), 0.9), 1e-9)
        stretch = np.searchsorted(kept, known)
        before, after, values = line[stretch], line[stretch + 1], values[known]
        for beyond in (values - np.maximum(before, after), np.minimum(before, after) - values):
            heights = np.round(beyond / far, 3)
            tall = np.flatnonzero(heights > 1)
            tall = tall[np.argsort(-heights[tall], kind="stable")]
            # One from each stretch, so that a long burst leaves room for a lone spike.
            tall = tall[np.unique(stretch[tall], return_index=True)[1]]
            found += zip((-heights[tall]).tolist(), known[tall].tolist(), strict=True)
    return list(dict.fromkeys(row for _, row in sorted(found)))[:_MOST_SPIKES]


def _cells(column: Any, rows: list[int]) -> list[Any]:
    return list(map(_cell, column[rows] if hasattr(column, "dtype") else [column[n] for n in rows]))


def _cell(value: Any) -> Any:
    if _is_number(value):
        if hasattr(value, "__index__"):
            return int(value)
        return float(f"{value:.9g}") if math.isfinite(value) else None
    if hasattr(value, "isoformat"):
        return value.isoformat().removesuffix("T00:00:00")
    return None if sketch(value) in ("masked", "<NA>") else preview(value, _CELL_CHARACTERS)


def _is_number(value: Any) -> bool:
    numpy_kind = getattr(getattr(value, "dtype", None), "kind", "-")
    return type(value) in (int, float) or (numpy_kind in "fiu" and _is_scalar(value))


def _is_scalar(value: Any) -> bool:
    return getattr(value, "shape", None) == () and not hasattr(value, "mask")


def _simpler(value: Any) -> Any:
    if isinstance(value, float):
        return float(value) if type(value) is not float else str(value)
    if isinstance(value, PurePath):  # The folders of an absolute path differ between machines.
        return f".../{value.name}" if value.is_absolute() else value.as_posix()
    if isinstance(value, bytes | bytearray):
        return f"<{len(value):,} bytes>"
    if is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, Mapping):
        return dict(value)
    if getattr(value, "ndim", 0) > 1 and math.prod(value.shape) > _SERIES_ROWS:
        return f"<{type(value).__name__} of shape {tuple(value.shape)}>"
    if getattr(getattr(value, "dtype", None), "kind", "") in ("M", "m"):
        return value.astype(str).tolist()
    if hasattr(value, "tolist"):
        return value.tolist()
    if hasattr(type(value), "model_fields"):
        return dict(value)
    if isinstance(value, list | tuple):
        return list(value)
    try:
        return plain(value)
    except ValueError:
        return sketch(value)
