"""The assignment's rubric, and the points that an audit's findings suggest."""

from collections.abc import Sequence

from evidencedesk.auditing import Finding

RUBRIC = {
    "spec_clarity": 25,
    "coverage": 25,
    "scorer_soundness": 20,
    "failure_analysis": 20,
    "writeup": 10,
}
FULL_MARKS = sum(RUBRIC.values())

# The other two are earned by prose, which only a person scores.
SUGGESTED = ("spec_clarity", "coverage", "scorer_soundness")


def title(criterion: str) -> str:
    return criterion.replace("_", " ").capitalize()


def suggest_points(findings: Sequence[Finding]) -> dict[str, int]:
    """A criterion's points times the share of its checks that passed. Warnings cost nothing.

    Rounded down, so that no failed check hides behind full marks, and to whole points, which a
    spreadsheet reads alike in every language.
    """
    points = {}
    for criterion in SUGGESTED:
        checks: dict[str, bool] = {}
        for finding in findings:
            if finding.criterion == criterion:
                earned = finding.passed or finding.warning
                checks[finding.check] = checks.get(finding.check, True) and earned
        if checks:
            points[criterion] = RUBRIC[criterion] * sum(checks.values()) // len(checks)
    return points
