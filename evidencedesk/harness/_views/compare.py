"""Do two runs differ by more than chance? Each case is paired with itself."""

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from evidencedesk._common.display import ShownAsTable, Table, listed
from evidencedesk.harness._record.fingerprint import case_changes, spec_changes
from evidencedesk.harness._record.run import Record
from evidencedesk.harness._record.storage import as_record
from evidencedesk.harness._statistics.figures import overall_rate
from evidencedesk.harness._statistics.rates import SIGNIFICANT, Rate, paired_test
from evidencedesk.harness._views.report import alerts


@dataclass(frozen=True, repr=False)
class Comparison(ShownAsTable):
    """`fixed` and `broken` are the cases whose pass rate rose and fell.

    `warnings` says when the spec or the scorer changed, or trials failed for others' faults.
    """

    before: Rate
    after: Rate
    difference: float
    interval: tuple[float, float]
    p_value: float
    fixed: list[str]
    broken: list[str]
    warnings: list[str]

    def _table(self) -> Table:
        low, high = self.interval
        verdict = "These cases do not show a difference"
        if self.p_value < SIGNIFICANT:
            verdict = f"The second run is {'better' if self.difference > 0 else 'worse'}"
        p_value = f"p = {self.p_value:.3f}" if self.p_value >= 0.001 else "p < 0.001"
        interval = f"95% interval {low:+.3f} to {high:+.3f}"
        return Table(
            f"{verdict}: {self.difference:+.3f} ({interval}), {p_value}",
            ["run", "pass rate [95% interval]"],
            [["before", self.before], ["after", self.after]],
            self.warnings,
            [f"Fixed: {listed(self.fixed) or 'none'}. Broken: {listed(self.broken) or 'none'}."],
        )


def compare(before: Record | Mapping[str, Any], after: Record | Mapping[str, Any]) -> Comparison:
    """Compare two runs, or two result dicts, over the same cases."""
    before, after = complete_run(before), complete_run(after)
    if changes := drift(before, after):
        raise ValueError(
            f"These runs are over different cases: {'; '.join(changes)}. "
            "Run both agents on the same cases."
        )
    differences = {case: after._shares[case] - share for case, share in before._shares.items()}
    interval, p_value = paired_test(list(differences.values()))
    return Comparison(
        before=overall_rate(before),
        after=overall_rate(after),
        difference=round(fmean(differences.values()), 14) + 0.0,
        interval=interval,
        p_value=p_value,
        fixed=[case for case, change in differences.items() if change > 0],
        broken=[case for case, change in differences.items() if change < 0],
        warnings=_warnings(before, after),
    )


def complete_run(results: Record | Mapping[str, Any]) -> Record:
    run = as_record(results)
    if run.config.get("unfinished"):
        raise ValueError("An interrupted run cannot be compared. Finish it first.")
    return run


def drift(before: Record, after: Record) -> list[str]:
    """How the cases differ; empty when they are the same."""
    old, new = (
        {case: run._fingerprints.get(case, {}) for case in run._by_case} for run in (before, after)
    )
    changes = case_changes(old, new)
    if not changes and before.dataset["sha256"] != after.dataset["sha256"]:
        return ["the dataset's fingerprint changed"]
    return changes


def _warnings(before: Record, after: Record) -> list[str]:
    changes = spec_changes(before.config.get("spec", {}), after.config.get("spec", {}))
    if before.config.get("scorer") != after.config.get("scorer"):
        changes.append("the scorer changed")
    return [
        *(
            f"Between these runs {change}, which can move the score by itself."
            for change in changes
        ),
        *(f"Before: {alert}" for alert in alerts(before)),
        *(f"After: {alert}" for alert in alerts(after)),
    ]
