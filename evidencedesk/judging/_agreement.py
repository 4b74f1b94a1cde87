"""How well raters agree, how sure that is, and which criterion to rewrite first."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean

from evidencedesk.harness import Rate, mean_rate
from evidencedesk.judging._kappa import UNDEFINED, Labels, Weights, given, line_up, tabulate


@dataclass(frozen=True)
class Agreement:
    """Agreement on one criterion. Where `value` is NaN, `undefined` says why."""

    statistic: str
    value: float
    interval: tuple[float, float]
    observed: Rate | None  # the share of pairs of ratings that match
    items: int
    skipped: int  # items left out, because fewer than two raters rated them
    disputed: tuple[int, ...]  # the positions, from 0, of the items with a disagreement
    undefined: str = ""

    def __str__(self) -> str:
        if self.observed is None:
            return f"{self.statistic} is undefined: {self.undefined}"
        low, high = self.interval
        figure = f"{self.value:.2f} [{low:.2f}, {high:.2f}]"
        if self.undefined:
            figure = f"is undefined: {self.undefined}"
        skipped = f" ({self.skipped} more lacked a second rating)" if self.skipped else ""
        seen = f"{self.observed.value:.0%} agreement on {self.items} items{skipped}"
        return f"{seen}; {self.statistic} {figure}"


def agreement(
    *raters: Labels, weights: Weights = None, order: Sequence[Hashable] | None = None
) -> Agreement:
    """Cohen's kappa for two raters, or Krippendorff's alpha for more, with a 95% interval.

    Give one list of ratings for each rater; None or NaN marks a missing rating.
    """
    everything = line_up(raters)
    items = [item for item in everything if len(given(item)) > 1]
    pooled = len(raters) > 2
    statistic = ("weighted " if weights else "") + ("alpha" if pooled else "kappa")
    nowhere = (math.nan, math.nan)
    if not items:
        why = "no item was rated by two raters"
        return Agreement(statistic, math.nan, nowhere, None, 0, len(everything), (), why)
    table = tabulate(items, weights, order, pooled)
    value = table.value()
    matches = [fmean(a == b for a, b in combinations(given(item), 2)) for item in items]
    return Agreement(
        statistic=statistic,
        value=value,
        interval=nowhere if math.isnan(value) else table.interval(),
        observed=mean_rate(matches),
        items=len(items),
        skipped=len(everything) - len(items),
        disputed=tuple(n for n, item in enumerate(everything) if len(set(given(item))) > 1),
        undefined=UNDEFINED if math.isnan(value) else "",
    )


def agreement_by_criterion(
    *raters: Mapping[str, Labels], weights: Weights = None, order: Sequence[Hashable] | None = None
) -> dict[str, Agreement]:
    """Agreement on each criterion, the most disputed first: that is the one to rewrite.

    Each rater is a dict, or a DataFrame, with a list of ratings for each criterion.
    """
    if len(raters) < 2:
        raise ValueError("Give a dict of ratings by criterion for each of two raters or more.")
    found = {}
    for criterion in dict.fromkeys(name for rater in raters for name in rater):
        if any(criterion not in rater for rater in raters):
            raise ValueError(f"Not every rater has {criterion!r}. Use None for a missing rating.")
        columns = [rater[criterion] for rater in raters]
        try:
            found[criterion] = agreement(*columns, weights=weights, order=order)
        except ValueError as error:
            raise ValueError(f"{criterion}: {error}") from None
    return dict(sorted(found.items(), key=lambda entry: _ease(entry[1])))


def _ease(found: Agreement) -> tuple[float, float]:
    """Rank on disagreements, not on kappa, which one slip on a rare label can take to 0."""
    observed = found.observed.value if found.observed else math.inf
    return observed, math.inf if found.undefined else found.value
