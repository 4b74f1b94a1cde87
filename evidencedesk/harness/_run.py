"""The result of an evaluation: its rows, and the figures that follow from them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import median
from typing import TYPE_CHECKING, Any

from evidencedesk._display import ShownAsTable, Table
from evidencedesk._files import StrPath
from evidencedesk.harness import _report, _statistics, _storage
from evidencedesk.harness._fingerprint import CasePrints
from evidencedesk.harness._statistics import Rate, mean_rate
from evidencedesk.harness._trial import OUTCOMES, Trial

if TYPE_CHECKING:
    import pandas as pd

_COLUMNS = ("case", "trial", "passed", "outcome", "detail")


@dataclass(frozen=True, repr=False)
class Run(ShownAsTable):
    """`extra_metrics` joins the saved `metrics`; `extra` holds any further top-level keys."""

    rows: Sequence[Trial]
    dataset: Mapping[str, Any]
    config: Mapping[str, Any]
    extra_metrics: Mapping[str, float | None] = field(default_factory=dict)
    extra: Mapping[str, Any] = field(default_factory=dict)
    _tags: Mapping[str, list[str]] = field(default_factory=dict)
    _fingerprints: CasePrints = field(default_factory=dict)

    @cached_property
    def _by_case(self) -> dict[str, list[Trial]]:
        grouped: dict[str, list[Trial]] = {}
        for row in self.rows:
            grouped.setdefault(row.case, []).append(row)
        return grouped

    def trial_scores(self) -> dict[str, list[bool]]:
        """For each case, whether each trial passed."""
        return {case: [row.passed for row in rows] for case, rows in self._by_case.items()}

    @cached_property
    def _shares(self) -> dict[str, float]:
        return {case: sum(scores) / len(scores) for case, scores in self.trial_scores().items()}

    @cached_property
    def rate(self) -> Rate:
        return mean_rate(self._shares.values())

    @property
    def pass_rate(self) -> float:
        return self.rate.value

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% interval for cases like these. More trials never stand in for more cases."""
        return self.rate.low, self.rate.high

    def case_rates(self) -> dict[str, Rate]:
        scores = self.trial_scores()
        return {case: _statistics.rate(sum(s), len(s)) for case, s in scores.items()}

    def pass_at(self, k: int) -> Rate:
        """pass@k: at least one of k tries passes. Fair only if you can tell which one."""
        scores = self.trial_scores().values()
        return mean_rate(_statistics.pass_at(sum(s), len(s), k) for s in scores)

    def pass_all(self, k: int) -> Rate:
        """pass^k: all of k tries pass."""
        scores = self.trial_scores().values()
        return mean_rate(_statistics.pass_all(sum(s), len(s), k) for s in scores)

    @property
    def failures(self) -> list[str]:
        """The sorted ids of the cases in which any trial failed."""
        return sorted(case for case, share in self._shares.items() if share < 1)

    @property
    def outcomes(self) -> dict[str, int]:
        counts = Counter(row.outcome for row in self.rows)
        return {outcome: counts[outcome] for outcome in OUTCOMES if counts[outcome]}

    @property
    def tokens(self) -> tuple[int, int]:
        """The agent's input and output tokens, over all trials."""
        return sum(row.tokens[0] for row in self.rows), sum(row.tokens[1] for row in self.rows)

    @property
    def cost(self) -> float | None:
        """In the currency of the prices given to `evaluate`; None without them."""
        if not (prices := self.config.get("prices")):
            return None
        sent, received = self.tokens
        return float(sent * prices["input"] + received * prices["output"]) / 1e6

    @property
    def latency(self) -> float | None:
        """The median seconds that an attempt took."""
        seconds = [row.seconds for row in self.rows if row.seconds is not None]
        return median(seconds) if seconds else None

    def to_frame(self) -> "pd.DataFrame":
        """A row per case and trial, and a column per check. A check that never ran is None."""
        import pandas as pd

        columns = {name: [getattr(row, name) for row in self.rows] for name in _COLUMNS}
        for check in dict.fromkeys(name for row in self.rows for name in row.checks):
            heading = f"check_{check}" if check in _COLUMNS else check
            columns[heading] = [row.checks.get(check) for row in self.rows]
        return pd.DataFrame(columns)

    def to_dict(self) -> dict[str, Any]:
        return _storage.to_dict(self)

    def to_html(self) -> str:
        """The report: one self-contained page."""
        return _report.page(self)

    def save(self, path: StrPath) -> None:
        """Write JSON whose bytes depend only on the results. Timings go in a file beside it."""
        _storage.save(self, path)

    @classmethod
    def from_dict(cls, results: Mapping[str, Any]) -> "Run":
        return _storage.from_dict(cls, results, "This")

    @classmethod
    def load(cls, path: StrPath) -> "Run":
        return _storage.load(cls, path)

    def _table(self) -> Table:
        return _report.table(self)


def as_run(results: Run | Mapping[str, Any]) -> Run:
    return results if isinstance(results, Run) else Run.from_dict(results)
