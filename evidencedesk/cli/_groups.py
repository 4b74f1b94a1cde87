"""Flags that several commands share, declared once as the fields of a dataclass."""

import inspect
from collections.abc import Callable
from dataclasses import is_dataclass
from functools import wraps
from typing import Any


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Turn each parameter whose type is a dataclass into one flag for each of its fields."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {k: p.annotation for k, p in own.items() if is_dataclass(p.annotation)}
    flags = {name: inspect.signature(group).parameters for name, group in groups.items()}

    @wraps(command)
    def flattened(**given: Any) -> None:
        built = {k: groups[k](**{flag: given.pop(flag) for flag in flags[k]}) for k in groups}
        command(**given, **built)

    parameters = [
        flag.replace(kind=flag.KEYWORD_ONLY)
        for name, parameter in own.items()
        for flag in (flags[name].values() if name in groups else [parameter])
    ]
    flattened.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    flattened.__annotations__ = {p.name: p.annotation for p in parameters}
    return flattened
