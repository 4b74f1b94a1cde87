"""One attempt at one case: the row that everything else counts."""

from dataclasses import dataclass, field
from typing import Any

OUTCOMES = ("pass", "wrong", "malformed", "crashed", "timeout", "unavailable", "scorer_error")


@dataclass(frozen=True, slots=True)
class Trial:
    """`output` is what the agent returned. `tokens` is (input, output); `seconds` is latency."""

    case: str
    trial: int
    outcome: str
    detail: str = ""
    checks: dict[str, bool] = field(default_factory=dict)
    output: Any = None
    tokens: tuple[int, int] = (0, 0)
    seconds: float | None = field(default=None, compare=False)

    @property
    def passed(self) -> bool:
        return self.outcome == "pass"

    @property
    def _causes(self) -> list[str]:
        """The checks that failed, or the outcome when none ran."""
        failed = [name for name, passed in self.checks.items() if not passed]
        return failed or ([] if self.passed else [self.outcome])


def trial_to_dict(row: Trial) -> dict[str, Any]:
    stored = {
        "passed": row.outcome == "pass",
        "outcome": row.outcome,
        "checks": row.checks,
        "detail": row.detail,
        "output": row.output,
    }
    if row.tokens != (0, 0):
        stored["tokens"] = list(row.tokens)
    return stored


def trial_from_dict(case: str, trial: int, stored: Any, seconds: float | None = None) -> Trial:
    passed, checks = stored["passed"], dict(stored["checks"])
    outcome = stored.get("outcome", "pass" if passed else "wrong")
    if outcome not in OUTCOMES or not all(isinstance(x, bool) for x in (passed, *checks.values())):
        raise ValueError(f"case {case} has an unknown outcome, or a check that is not a boolean")
    if passed != (outcome == "pass") or (passed and not all(checks.values())):
        raise ValueError(f"the verdict on case {case} contradicts its outcome or its checks")
    sent, received = stored.get("tokens", (0, 0))
    detail, output = str(stored.get("detail", "")), stored.get("output")
    return Trial(case, trial, outcome, detail, checks, output, (int(sent), int(received)), seconds)
