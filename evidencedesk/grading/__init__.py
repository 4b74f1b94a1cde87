"""Grading a class. The audit is in `evidencedesk.auditing`, and imports from here too."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from evidencedesk.auditing import Audit, Finding, audit

if TYPE_CHECKING:
    from evidencedesk.grading._classroom import grade_class as grade_class
    from evidencedesk.grading._gradescope import write_autograder as write_autograder
    from evidencedesk.grading._limits import Limits as Limits
    from evidencedesk.grading._sandbox import sandbox_problem as sandbox_problem

__all__ = ["Audit", "Finding", "audit"]

# Not public. They load on first use, because every student's kernel imports this package.
_FOR_COMMANDS = {
    "grade_class": "_classroom",
    "Limits": "_limits",
    "sandbox_problem": "_sandbox",
    "write_autograder": "_gradescope",
}


def __getattr__(name: str) -> Any:
    if name not in _FOR_COMMANDS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_FOR_COMMANDS[name]}"), name)
