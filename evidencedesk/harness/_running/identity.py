"""Is this the same agent or scorer as before? A journal must not mix the rows of two."""

import dis
import inspect
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import PurePath
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from evidencedesk.harness._record.fingerprint import fingerprint
from evidencedesk.harness._running.shipping import is_library_file

_SCALARS = (str, bytes, int, float, complex, PurePath, type(None))
_EDITS = {"STORE_ATTR", "STORE_SUBSCR", "STORE_SLICE", "DELETE_SUBSCR"}
_EDITING_METHODS = {
    *("add", "append", "appendleft", "clear", "discard", "extend", "insert"),
    *("pop", "popitem", "popleft", "remove", "setdefault", "update"),
}
_MAX_DEPTH = 40


def name_of(function: Any) -> str:
    while isinstance(function, partial):
        function = function.func
    return str(getattr(function, "__name__", type(function).__name__))


def identity(function: Any) -> str:
    """A hash of its code, and of the helpers and settings that the code reads.

    Whatever the code itself edits, such as a counter or a cache, is state and is left out.
    An object with a `journal_key` is represented by that alone.
    """
    finding_state = _Walk(state=set())
    finding_state.describe(function)
    return fingerprint(_Walk(state=finding_state.state).describe(function))


class _Walk:
    def __init__(self, state: set[str]) -> None:
        self.state = state
        self._seen: dict[int, Any] = {}

    def describe(self, value: Any, depth: int = 0) -> Any:
        if isinstance(value, _SCALARS):
            return value
        if depth > _MAX_DEPTH or id(value) in self._seen:
            return None
        if not isinstance(value, tuple | frozenset):  # Equal constants may or may not be shared.
            self._seen[id(value)] = value
        if isinstance(value, set | frozenset):
            return sorted(fingerprint(self.describe(item, depth + 1)) for item in value)
        if hasattr(type(value), "__array__"):
            return fingerprint(value)
        return [self.describe(part, depth + 1) for part in self._parts(value)]

    def _parts(self, value: Any) -> list[Any]:
        if (key := inspect.getattr_static(value, "journal_key", None)) is not None:
            return [key]
        if isinstance(value, list | tuple):
            return list(value)
        if isinstance(value, dict):
            return list(value.items())
        if isinstance(value, partial):
            return [value.func, value.args, value.keywords]
        if isinstance(value, MethodType):
            return [value.__func__, value.__self__]
        if isinstance(value, CodeType):
            return [value.co_code, value.co_names, value.co_consts]
        if isinstance(value, FunctionType):
            return self._function_parts(value)
        if isinstance(value, ModuleType):
            return [value.__name__]
        if isinstance(value, type):
            return self._class_parts(value)
        return self._object_parts(value)

    def _function_parts(self, function: FunctionType) -> list[Any]:
        code = function.__code__
        if function.__name__ not in ("__init__", "__post_init__"):
            self.state.update(name for inner in _nested(code) for name in _edited_names(inner))
        read: dict[str, Any] = {}
        if not is_library_file(code.co_filename):
            names = sorted({name for inner in _nested(code) for name in inner.co_names})
            read = _pick(function.__globals__, names)
            for module in [value for value in read.values() if _is_users_module(value)]:
                read |= _pick(vars(module), names)
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # The variable has no value yet.
                read[name] = cell.cell_contents
        parameters = reversed(code.co_varnames[: code.co_argcount])
        read |= zip(parameters, reversed(function.__defaults__ or ()), strict=False)
        return [code, self._settings(read | (function.__kwdefaults__ or {}))]

    def _class_parts(self, cls: type) -> list[Any]:
        parts: list[Any] = [cls.__name__]
        for base in filter(_is_users_class, cls.__mro__):
            members = {
                name: getattr(member, "__func__", getattr(member, "fget", member))
                for name, member in vars(base).items()
                if name in ("__init__", "__call__") or not name.startswith(("__", "_abc"))
            }
            parts.append(self._settings(members))
        return parts

    def _object_parts(self, value: Any) -> list[Any]:
        slots = [name for name in getattr(type(value), "__slots__", ()) if name[:2] != "__"]
        attributes = {name: getattr(value, name, None) for name in slots}
        attributes |= getattr(value, "__dict__", {})
        if not _is_users_class(type(value)):
            attributes = {
                name: item
                for name, item in attributes.items()
                if name in ("__wrapped__", "_value_")
                or (name[0] != "_" and (isinstance(item, _SCALARS) or hasattr(item, "__array__")))
            }
        builtin_name = value.__name__ if inspect.isbuiltin(value) else None
        return [type(value), builtin_name, self._settings(attributes)]

    def _settings(self, named: Mapping[str, Any]) -> list[Any]:
        return [
            (name, value)
            for name, value in named.items()
            if name not in self.state or callable(value) or _is_users_class(type(value))
        ]


def _pick(namespace: Mapping[str, Any], names: list[str]) -> dict[str, Any]:
    return {name: namespace[name] for name in names if name in namespace}


def _is_users_module(value: Any) -> bool:
    if not isinstance(value, ModuleType):
        return False
    return not is_library_file(vars(value).get("__file__") or "<frozen")


def _is_users_class(cls: type) -> bool:
    try:
        return cls.__module__ == "__main__" or not is_library_file(inspect.getfile(cls))
    except (TypeError, OSError):
        return False


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _edited_names(code: CodeType) -> set[str]:
    """In `calls.append(x)` or `self.seen[x] = 1`, the edit starts where its names start."""
    steps = [
        (step, (step.positions.lineno, step.positions.col_offset))
        for step in dis.get_instructions(code)
        if step.positions
    ]
    edits = {
        start
        for step, start in steps
        if step.opname in _EDITS
        or (step.opname in ("LOAD_ATTR", "LOAD_METHOD") and step.argval in _EDITING_METHODS)
    }
    outside = ("LOAD_GLOBAL", "LOAD_DEREF", "LOAD_ATTR", "STORE_ATTR")
    return {
        step.argval
        for step, start in steps
        if step.opname == "STORE_GLOBAL"
        or (step.opname == "STORE_DEREF" and step.argval in code.co_freevars)
        or (start in edits and step.opname in outside)
    }
