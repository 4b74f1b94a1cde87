"""Rates and their intervals. The case, never the trial, is the unit."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import NormalDist, fmean

SIGNIFICANT = 0.05
Z = NormalDist().inv_cdf(1 - SIGNIFICANT / 2)


@dataclass(frozen=True)
class Rate:
    """A share with its 95% interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.3f} [{self.low:.3f}, {self.high:.3f}]"


def wilson_interval(successes: float, n: float) -> tuple[float, float]:
    """The 95% interval for `successes` in `n` independent tries. It has width even at 0 and n."""
    if not (n > 0 and 0 <= successes <= n):
        raise ValueError(f"{successes} of {n} is not a rate.")
    return _score_interval(successes / n, n, successes / n * (1 - successes / n), 0.25)


def rate(successes: float, n: float) -> Rate:
    """The share of `successes` in `n` independent tries, with its 95% Wilson interval."""
    low, high = wilson_interval(successes, n)
    return Rate(float(successes / n), low, high)


def mean_rate(case_rates: Iterable[float]) -> Rate:
    """The mean of per-case rates. With every rate at 0 or 1, the interval is Wilson's.

    It is the union of two generalisations of Wilson's interval, since either alone covers too
    seldom on few cases: one adds imagined cases, and one uses the effective sample size.
    """
    rates = [float(value) for value in case_rates]
    if not rates or not all(0 <= value <= 1 for value in rates):
        raise ValueError("A mean rate needs at least one rate, each between 0 and 1.")
    n, mean = len(rates), fmean(rates)
    between = fmean((value - mean) ** 2 for value in rates)
    within = fmean(value * (1 - value) for value in rates)
    low, high = _score_interval(mean, n, between, 0.25 - within / 2)
    if between > 1e-12:
        effective = n * mean * (1 - mean) / between
        other = _score_interval(mean, effective, mean * (1 - mean), 0.25)
        low, high = min(low, other[0]), max(high, other[1])
    return Rate(mean, low, high)


def mean_of_trials(case_rates: Iterable[float], tries: float) -> Rate:
    """`mean_rate`, but never more certain than if all the cases' `tries` were independent.

    A few cases that happen to agree would otherwise hide the luck of their trials.
    """
    mean = mean_rate(case_rates)
    low, high = wilson_interval(mean.value * tries, tries)
    # Where the two agree but for rounding, the first stands.
    return Rate(
        mean.value,
        low if low < mean.low - 1e-12 else mean.low,
        high if high > mean.high + 1e-12 else mean.high,
    )


def _score_interval(mean: float, n: float, variance: float, prior: float) -> tuple[float, float]:
    centre = (n * mean + Z**2 / 2) / (n + Z**2)
    half = Z * math.sqrt(n * variance + Z**2 * prior) / (n + Z**2)
    low, high = max(0.0, min(centre - half, mean)), min(1.0, max(centre + half, mean))
    return float(low), float(high)


def pass_at(passes: int, trials: int, k: int) -> float:
    """The chance that at least one of k tries passes, estimated without bias."""
    return 1 - pass_all(trials - passes, trials, k)


def pass_all(passes: int, trials: int, k: int) -> float:
    """The chance that all of k tries pass, estimated without bias."""
    if not 1 <= k <= trials:
        raise ValueError(f"k must be between 1 and the number of trials, {trials}; got {k}.")
    return math.comb(passes, k) / math.comb(trials, k)
