"""Evaluate agents with numbers that do not flatter."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from evidencedesk.auditing import audit
    from evidencedesk.harness import (
        Case,
        Run,
        Spec,
        Task,
        compare,
        evaluate,
        gate,
        rank,
        rescore,
        validate_result,
    )

__all__ = [
    "Case",
    "Run",
    "Spec",
    "Task",
    "audit",
    "compare",
    "evaluate",
    "gate",
    "rank",
    "rescore",
    "validate_result",
]


def __getattr__(name: str) -> Any:
    """Load a name on first use, so that `--help` and a worker process start quickly."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    home = "auditing" if name == "audit" else "harness"
    return getattr(import_module(f"{__name__}.{home}"), name)


def __dir__() -> list[str]:
    return __all__
