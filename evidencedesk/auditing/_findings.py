"""What an audit returns, and how its messages are put together."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

from evidencedesk._common import display
from evidencedesk._common.display import ShownAsTable, Table, inert, one_line

# Every audit reports each of these once, so a share of them can stand for a share of the points.
CHECKS = {
    "spec_text": "spec_clarity",
    "schema": "spec_clarity",
    "tolerances": "spec_clarity",
    "truth_fits_schema": "spec_clarity",
    "case_count": "coverage",
    "case_reasons": "coverage",
    "varied_params": "coverage",
    "negative_case": "coverage",
    "edge_case": "coverage",
    "no_duplicates": "coverage",
    "no_leaks": "coverage",
    "no_constant_answer": "coverage",
    "perfect_answer": "scorer_soundness",
    "malformed_answers": "scorer_soundness",
    "wrong_answers": "scorer_soundness",
    "never_raises": "scorer_soundness",
    "pure": "scorer_soundness",
}
_MOST_PROBLEMS_SHOWN = 4


@dataclass(frozen=True)
class Finding:
    """One check's result. A warning has not passed, but may be what the author meant."""

    criterion: str
    check: str
    passed: bool
    message: str
    warning: bool = False

    @property
    def status(self) -> str:
        return "pass" if self.passed else "warning" if self.warning else "FAIL"


@dataclass(frozen=True, repr=False)
class Audit(ShownAsTable):
    """The findings on one task. It shows as a table, in a notebook or a terminal."""

    findings: tuple[Finding, ...]

    @property
    def ok(self) -> bool:
        """Whether every check passed, warnings aside."""
        return all(finding.passed or finding.warning for finding in self.findings)

    def __bool__(self) -> bool:
        # Otherwise `assert audit(task)` would be a check that cannot fail.
        return self.ok

    def to_dict(self) -> dict[str, Any]:
        return {"ok": self.ok, "findings": [asdict(finding) for finding in self.findings]}

    def _table(self) -> Table:
        statuses = [finding.status for finding in self.findings]
        headline = (
            f"Audit {'passed' if self.ok else 'failed'}: {statuses.count('pass')} of "
            f"{len(statuses)} checks passed, {statuses.count('FAIL')} failed, "
            f"{counted(statuses.count('warning'), 'warning')}."
        )
        # What went wrong needs more room than a cell, so it goes under the table.
        rows = [
            (f.criterion, f.check, f.status, f.message if f.passed else "See below.")
            for f in self.findings
        ]
        notes = [f"{f.check} ({f.status}): {f.message}" for f in self.findings if not f.passed]
        return Table(headline, ("criterion", "check", "result", "finding"), rows, notes=notes)


def conclude(
    check: str,
    failures: Sequence[str],
    success: str,
    *,
    warnings: Sequence[str] = (),
    advice: str = "",
) -> Finding:
    """A failure if there are failures, a warning if there are only warnings, or else a pass."""
    criterion = CHECKS.get(check, "failure_analysis")
    if not (problems := list(dict.fromkeys(failures or warnings))):
        return Finding(criterion, check, True, inert(success))
    shown = problems[:_MOST_PROBLEMS_SHOWN]
    if unshown := len(problems) - len(shown):
        shown.append(f"({unshown} more like this.)")
    message = inert(" ".join([*shown, advice]).strip())
    return Finding(criterion, check, False, message, warning=not failures)


def not_checked(check: str, because: str) -> Finding:
    return conclude(check, [f"Not checked, because {because}. Mend that first."], "")


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


listed = partial(display.listed, most=4)


def brief(value: Any, width: int = 70) -> str:
    """A value for a message, with few enough digits to be the same on every machine."""
    rounded = json.loads(json.dumps(value), parse_float=lambda text: float(f"{float(text):.4g}"))
    return one_line(repr(rounded), width)
