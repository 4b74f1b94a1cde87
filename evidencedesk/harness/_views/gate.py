"""May this change be released?"""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from evidencedesk._common.display import ShownAsTable, Table, listed, one_line
from evidencedesk.harness._record.run import Record
from evidencedesk.harness._views.compare import Comparison, compare
from evidencedesk.harness._views.pairing import complete_run, drift

_CRITICAL_TAG = "critical"


@dataclass(frozen=True, repr=False)
class Verdict(ShownAsTable):
    """`metrics` maps a name to (baseline, new). There is no comparison if the dataset drifted."""

    reasons: list[str]
    metrics: dict[str, tuple[float | None, float | None]]
    comparison: Comparison | None

    @property
    def ok(self) -> bool:
        return not self.reasons

    def to_markdown(self) -> str:
        """A summary for a pull request."""
        table = self._table()
        rows = [table.headings, ["---"] * 3, *([_escaped(c) for c in row] for row in table.rows)]
        blocks = [
            f"## {table.headline}",
            "\n".join(f"- {_escaped(reason)}" for reason in table.alerts),
            "\n".join(f"| {' | '.join(row)} |" for row in rows) if table.rows else "",
            *map(_escaped, table.notes),
        ]
        return "\n\n".join(filter(None, blocks)) + "\n"

    def _table(self) -> Table:
        rows = [[name, *map(_figure, values)] for name, values in self.metrics.items()]
        notes = []
        if self.comparison:
            rows[0][1:] = str(self.comparison.before), str(self.comparison.after)
            paired = self.comparison._table()
            notes = [f"{paired.headline}.", *paired.notes, *paired.alerts]
        headline = "Release gate: " + ("passed" if self.ok else "refused")
        return Table(headline, ["metric", "baseline", "new"], rows, self.reasons, notes)


def gate(
    baseline: Record | Mapping[str, Any],
    new: Record | Mapping[str, Any],
    critical: Collection[str] = (),
    allowances: Mapping[str, float] | None = None,
) -> Verdict:
    """Refuse when the dataset drifted, a critical case broke, or a metric fell too far.

    critical: case ids or tags, beside any case tagged `critical`.
    allowances: how far each named metric may fall; by default `{"pass_rate": 0}`.
    With no critical case and no allowances given, every case is critical.
    """
    baseline, new = complete_run(baseline), complete_run(new)
    if changes := drift(baseline, new):
        remedy = "If that was meant, save a new baseline."
        return Verdict([f"The dataset drifted: {'; '.join(changes)}. {remedy}"], {}, None)
    comparison = compare(baseline, new)
    guarded = _critical_cases(baseline, new, [critical] if isinstance(critical, str) else critical)
    if not guarded and not allowances:
        guarded = set(baseline._by_case)
    reasons = []
    if broken := [case for case in comparison.broken if case in guarded]:
        reasons.append(f"Critical cases broke: {listed(broken)}.")
    metrics: dict[str, tuple[float | None, float | None]] = {
        "pass_rate": (baseline.pass_rate, new.pass_rate)
    }
    for name, value in baseline.extra_metrics.items():
        metrics.setdefault(name, (value, new.extra_metrics.get(name)))
    for name, allowance in (allowances or {"pass_rate": 0}).items():
        reasons += _fall(name, allowance, metrics)
    return Verdict(reasons, metrics, comparison)


def _critical_cases(baseline: Record, new: Record, names: Collection[str]) -> set[str]:
    labels = {
        case: {case, *baseline._tags.get(case, ()), *new._tags.get(case, ())}
        for case in baseline._by_case
    }
    if unknown := set(names).difference(*labels.values()):
        raise ValueError(f"No case has this id or tag: {listed(sorted(unknown))}.")
    # A case tagged "Critical" must not go unguarded for its spelling.
    wanted = {name.strip().casefold() for name in (_CRITICAL_TAG, *names)}
    return {case for case in labels if any(x.strip().casefold() in wanted for x in labels[case])}


def _fall(
    name: str, allowance: float, metrics: Mapping[str, tuple[float | None, float | None]]
) -> list[str]:
    old, new = metrics.get(name, (None, None))
    if old is None:
        known = ", ".join(key for key, (value, _) in metrics.items() if value is not None)
        raise ValueError(f"The baseline has no metric {name!r}. It has: {known}.")
    if not 0 <= allowance <= 1:
        raise ValueError(f"The allowance for {name} must be from 0 to 1; five points is 0.05.")
    if new is None:
        return [f"{name} was not measured in the new run."]
    if old - new > allowance + 1e-9:
        return [f"{name} fell from {old:.3f} to {new:.3f}; its allowance is {allowance:g}."]
    return []


def _figure(value: float | None) -> str:
    return "not measured" if value is None else f"{value:.3f}"


def _escaped(text: object) -> str:
    """Ids and errors stay text: no link, mention, markup or table cell can come of them."""
    safe = re.sub(r"[\\`*\[\]|~$#!&]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", one_line(text, 2000))
    return re.sub(r"@|:(?=//)|(?<=www)\.", "\\g<0>&#8203;", safe).replace("<", "&lt;")
