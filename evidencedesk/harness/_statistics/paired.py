"""Do two runs differ? Tests on the per-case differences of their pass rates."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import lru_cache
from statistics import fmean
from typing import Any

from evidencedesk.harness._statistics.rates import SIGNIFICANT, Z

_PSEUDO_DIFFERENCES = 0.75  # The weight of one imagined fix and one imagined break.
_MOST_SUMS = 2**18  # How many different sums the exact distribution may hold.


def paired_test(differences: Sequence[float]) -> tuple[tuple[float, float], float]:
    """The 95% interval and two-sided p-value for the mean of per-case differences.

    The interval is Bonett and Price's adjusted Wald interval, with lighter imagined cases.
    """
    n = len(differences) + 2 * _PSEUDO_DIFFERENCES
    centre = math.fsum(differences) / n
    squares = math.fsum(d * d for d in differences) + 2 * _PSEUDO_DIFFERENCES
    error = math.sqrt((squares / n - centre**2) / n)
    mean = fmean(differences)
    low, high = min(centre - Z * error, mean), max(centre + Z * error, mean)
    p_value = sign_flip_test(differences)
    if p_value >= SIGNIFICANT:  # The interval must not claim what the exact test cannot.
        low, high = min(low, 0.0), max(high, 0.0)
    return (max(low, -1.0), min(high, 1.0)), p_value


def sign_flip_test(differences: Sequence[float]) -> float:
    """The exact chance of a sum this far from 0, if each difference is as likely to be negated.

    Where all changes have one size, this is McNemar's exact test.
    """
    import numpy as np

    changes = _as_integers(Counter(differences))
    rises = sum(size * count for size, count in changes.items() if size > 0)
    falls = -sum(size * count for size, count in changes.items() if size < 0)
    tail = min(rises, falls)
    chances = np.ones(1)  # chances[s]: that the changes which point one way add up to s.
    for size in {abs(size) for size in changes}:
        heads = _heads(changes[size] + changes[-size])[: tail // size + 1]
        sums = np.zeros(len(chances) + size * (len(heads) - 1))
        for count in np.flatnonzero(heads).tolist():
            sums[count * size : count * size + len(chances)] += heads[count] * chances
        chances = sums[: tail + 1]
    # Twelve digits leave out the rounding error, which differs between machines.
    return min(1.0, max(0.0, float(f"{2 * chances.sum():.12g}")))


@lru_cache(maxsize=256)
def _heads(coins: int) -> Any:
    """The chance of each number of heads."""
    from scipy.stats import binom

    return binom.pmf(range(coins + 1), coins, 0.5)


def _as_integers(counts: Mapping[float, int]) -> Counter[int]:
    """The changes in their common unit, such as one trial in five.

    Where that unit is too fine they are rounded. Rounding ignores signs, so the test is valid.
    """
    ratios = {d: _ratio(d) for d in counts}
    common = math.lcm(*(bottom for _, bottom in ratios.values()))
    exact = {d: top * common // bottom for d, (top, bottom) in ratios.items() if top}
    total = sum(abs(size) * counts[d] for d, size in exact.items())
    unit = max(math.gcd(*exact.values()), total // _MOST_SUMS)
    integers: Counter[int] = Counter()
    for d, size in exact.items():
        integers[max(1, round(abs(size) / unit)) * (1 if d > 0 else -1)] += counts[d]
    return integers


@lru_cache(maxsize=4096)
def _ratio(difference: float) -> tuple[int, int]:
    return Fraction(difference).limit_denominator(10**6).as_integer_ratio()


def holm(p_values: Sequence[float]) -> list[float]:
    """The p-values after Holm's correction for making all these tests at once."""
    adjusted, floor = [1.0] * len(p_values), 0.0
    for place, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        floor = max(floor, min(1.0, (len(p_values) - place) * p_values[index]))
        adjusted[index] = floor
    return adjusted
