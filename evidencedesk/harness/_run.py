"""The record with its figures and views as methods, which is what users hold."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from evidencedesk._common.display import ShownAsTable, Table
from evidencedesk._common.files import StrPath
from evidencedesk.harness._record import storage
from evidencedesk.harness._record.run import Record
from evidencedesk.harness._statistics import figures
from evidencedesk.harness._statistics.rates import Rate
from evidencedesk.harness._views import report, report_page, show


@dataclass(frozen=True, repr=False)
class Run(ShownAsTable, Record):
    """The result of `evaluate`: one row per case and trial."""

    @cached_property
    def rate(self) -> Rate:
        """The pass rate with its 95% interval."""
        return figures.overall_rate(self)

    @property
    def interval(self) -> tuple[float, float]:
        """The pass rate's 95% confidence interval, with the case as the unit.

        More trials never replace more cases.
        """
        return self.rate.low, self.rate.high

    def case_rates(self) -> dict[str, Rate]:
        """Each case's pass rate over its own trials."""
        return figures.case_rates(self)

    def by_tag(self) -> dict[str, Rate]:
        """The pass rate of the cases that carry each tag."""
        return figures.by_tag(self)

    def pass_at(self, k: int) -> Rate:
        """The chance that at least one of k trials of a case passes: pass@k.

        It is a fair measure only if you can tell which one passed.
        """
        return figures.pass_at(self, k)

    def pass_all(self, k: int) -> Rate:
        """The chance that all of k trials of a case pass: pass^k."""
        return figures.pass_all(self, k)

    def show(self, case: str, trial: int | None = None) -> None:
        """Display one case: its input and truth, and each trial's output, checks and steps.

        It prints text in a terminal, and shows HTML in a notebook. `trial` picks one trial.
        """
        show.display(show.case_view(self, case, trial))

    def to_html(self) -> str:
        """The report: one self-contained page."""
        return report_page.page(self)

    def to_dict(self) -> dict[str, Any]:
        """The run as plain JSON data, as it is saved."""
        return storage.to_dict(self, self.interval)

    def save(self, path: StrPath) -> None:
        """Write JSON whose bytes depend only on the results. Timings go in a file beside it."""
        storage.save(self, self.interval, path)

    @classmethod
    def from_dict(cls, results: Mapping[str, Any]) -> "Run":
        """Build a run from what `to_dict` or `run_suite` returned."""
        return storage.from_dict(cls, results, "This")

    @classmethod
    def load(cls, path: StrPath) -> "Run":
        """Open a saved run, of this release or any earlier one."""
        return storage.load(cls, path)

    def _table(self) -> Table:
        return report.table(self)
