"""What a run holds, and the counts that follow from it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean, median
from typing import TYPE_CHECKING, Any

from evidencedesk.harness._record.fingerprint import CasePrints
from evidencedesk.harness._record.trial import OUTCOMES, Trial

if TYPE_CHECKING:
    import pandas as pd

_COLUMNS = ("case", "trial", "passed", "outcome", "detail")


@dataclass(frozen=True, repr=False)
class Record:
    """The data of a `Run`.

    `extra_metrics` joins the saved `metrics`; `extra` holds any further top-level keys.
    """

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

    @property
    def pass_rate(self) -> float:
        """The mean of the cases' own pass rates."""
        return fmean(self._shares.values())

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
