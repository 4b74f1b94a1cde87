"""Short hashes of data by its content, the same on every machine."""

import json
import sys
from collections.abc import Iterable, Mapping
from dataclasses import fields, is_dataclass
from datetime import date, time
from enum import Enum
from hashlib import sha256
from pathlib import PurePath
from typing import Any

from evidencedesk._common.display import listed
from evidencedesk.harness._record.task import Case, Spec

CasePrints = Mapping[str, Mapping[str, str]]


def fingerprint(value: Any) -> str:
    """Sixteen hex digits that change when any content of `value` does. Key order is ignored."""
    return sha256(_canonical(value).encode()).hexdigest()[:16]


def dataset_fingerprint(cases: Iterable[Case]) -> str:
    """Covers each case's id, input and truth; not their order, reasons, tags or params."""
    return fingerprint(case_fingerprints(cases))


def case_fingerprints(cases: Iterable[Case]) -> dict[str, dict[str, str]]:
    return {c.id: {"input": fingerprint(c.input), "truth": fingerprint(c.truth)} for c in cases}


def spec_fingerprints(spec: Spec) -> dict[str, Any]:
    from pydantic import PydanticUserError

    try:
        schema: Any = spec.output.model_json_schema()
    except PydanticUserError:
        schema = list(spec.output.model_fields)
    return {
        "name": spec.name,
        "version": spec.version,
        "text": fingerprint(spec.text),
        "output": fingerprint(schema),
        "tolerances": fingerprint(spec.tolerances),
    }


def case_changes(old: CasePrints, new: CasePrints) -> list[str]:
    """In words, how one set of cases differs from another."""
    shared = [name for name in old if name in new]
    changes = {
        "cases removed": [name for name in old if name not in new],
        "cases added": [name for name in new if name not in old],
    }
    for part in ("input", "truth"):
        changes[f"the {part} changed in"] = [
            name for name in shared if old[name].get(part) != new[name].get(part)
        ]
    return [f"{what} {listed(names)}" for what, names in changes.items() if names]


def spec_changes(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    parts = [part for part in new if old.get(part) != new[part]]
    return [f"the spec changed ({', '.join(parts)})"] if parts else []


def _canonical(value: Any) -> str:
    try:
        return _ENCODER.encode(value)
    except TypeError:
        return _ENCODER.encode(_with_text_keys(value))
    except RecursionError:
        raise ValueError(
            f"A {type(value).__name__} in a case refers to itself or is nested too deeply, "
            "so it cannot be fingerprinted. Give the case plain data."
        ) from None


def _with_text_keys(value: Any) -> Any:
    if isinstance(value, dict):
        return {_canonical(key): _with_text_keys(item) for key, item in value.items()}
    return [_with_text_keys(item) for item in value] if isinstance(value, list | tuple) else value


def _describe(value: Any) -> Any:
    """A stand-in that JSON can hold."""
    # Neither library is imported for this: a value can be theirs only if it is already loaded.
    np, pd = sys.modules.get("numpy"), sys.modules.get("pandas")
    if np and isinstance(value, np.generic | np.ndarray):
        return _describe_array(np, value)
    if pd and isinstance(value, pd.DataFrame):
        columns = [[name, column.to_numpy()] for name, column in value.items()]
        return _canonical([value.index.to_numpy(), columns])
    if pd and isinstance(value, pd.Series):
        return [value.index.to_numpy(), value.to_numpy()]
    if isinstance(value, bytes | bytearray | memoryview):
        return sha256(value).hexdigest()
    if isinstance(value, set | frozenset):
        return sorted(map(_canonical, value))
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, PurePath):
        return value.as_posix()
    if hasattr(value, "__qualname__"):
        return value.__qualname__
    return _canonical(_state_of(value))


def _describe_array(np: Any, array: Any) -> Any:
    # One width a kind: the default integer and the default date unit vary between platforms.
    widest = {"b": "?", "i": "<i8", "u": "<u8", "f": "<f8", "c": "<c16", "M": "<M8[us]"}
    if array.dtype.kind not in widest:
        return _canonical(array.tolist())
    array = array.astype(widest[array.dtype.kind])
    if array.ndim == 0:
        return array.item()
    if array.dtype.kind == "f":
        array = np.where(np.isnan(array), np.nan, array + 0.0)  # One NaN, and one zero.
    return [array.shape, sha256(np.ascontiguousarray(array).tobytes()).hexdigest()]


def _state_of(value: Any) -> Any:
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "model_dump"):
        return value.model_dump()
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    try:
        # What pickle would store: constructor arguments, attributes, and any items.
        _, arguments, *rest = value.__reduce_ex__(2)
    except TypeError:
        return type(value).__name__
    return [arguments, rest[:1], [list(items or ()) for items in rest[1:3]]]


_ENCODER = json.JSONEncoder(
    sort_keys=True, separators=(",", ":"), default=_describe, check_circular=False
)
