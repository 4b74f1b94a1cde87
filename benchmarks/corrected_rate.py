"""The coverage and width of `corrected_rate`, beside ppi-python and the plain intervals.

MLGEO_DATA=FOLDER python benchmarks/corrected_rate.py [simulated] [pandalm] [--draws N]
"""

import argparse
import os
import sys
from functools import cache
from importlib.util import find_spec
from itertools import product
from pathlib import Path

import numpy as np
from judges import pandalm_judgments

from evidencedesk.harness import wilson_interval
from evidencedesk.judging import corrected_rate

CASES = 300
RATES = (0.02, 0.1, 0.3, 0.5, 0.8, 0.95)
# The share of good answers that a judge passes, and of bad ones that it fails.
JUDGES = ((0.5, 0.5), (1, 0), (0.7, 0.7), (0.98, 0.4), (0.85, 0.85), (0.97, 0.97))


def ours(verdicts, labels):
    found = corrected_rate(verdicts, labels + [None] * (len(verdicts) - len(labels)))
    return found.low, found.high


def ppi(verdicts, labels):
    """PPI++, with the weight that it tunes itself."""
    from ppi_py import ppi_mean_ci

    judged, n = np.array(verdicts, dtype=float), len(labels)
    with np.errstate(all="ignore"):
        try:
            ends = ppi_mean_ci(np.array(labels, dtype=float), judged[:n], judged[n:], alpha=0.05)
        except ValueError:
            return np.nan, np.nan
    return tuple(np.clip(np.ravel(ends), 0, 1))


METHODS = {
    "corrected_rate": ours,
    "labels alone": lambda verdicts, labels: wilson_interval(sum(labels), len(labels)),
    "judge alone": lambda verdicts, labels: wilson_interval(sum(verdicts), len(verdicts)),
    **({"ppi-python": ppi} if find_spec("ppi_py") else {}),
}


@cache
def intervals(both, judge_only, person_only, neither, passed, failed):
    """Each method's interval, from the labelled cases' counts and the other cases' verdicts."""
    verdicts = [True] * (both + judge_only) + [False] * (person_only + neither)
    labels = [True] * both + [False] * judge_only + [True] * person_only + [False] * neither
    verdicts += [True] * passed + [False] * failed
    return [method(verdicts, labels) for method in METHODS.values()]


def score(samples, truth):
    """Each method's coverage and mean width. Giving no interval counts as a miss."""
    low, high = np.array([intervals(*map(int, sample)) for sample in samples]).T
    return ((low <= truth) & (truth <= high)).mean(axis=1), np.nanmean(high - low, axis=1)


def draw_samples(random, shares, labels, cases, draws):
    rest = random.binomial(cases - labels, min(1, shares[0] + shares[1]), draws)
    return np.c_[random.multinomial(labels, shares, draws), rest, cases - labels - rest]


def simulated(draws):
    random = np.random.default_rng(0)
    for labels in (30, 100):
        found = []
        for p, (finds, rejects) in product(RATES, JUDGES):
            shares = [p * finds, (1 - p) * (1 - rejects), p * (1 - finds), (1 - p) * rejects]
            found.append(score(draw_samples(random, shares, labels, CASES, draws), p))
        print(f"{labels} labels of {CASES} cases; {len(found)} settings of {draws} draws")
        for name, (coverage, width) in zip(METHODS, np.transpose(found, (2, 1, 0)), strict=True):
            print(
                f"  {name}: lowest coverage {coverage.min():.1%}, mean {coverage.mean():.1%}, "
                f"mean width {np.nanmean(width):.3f}"
            )


def pandalm(draws):
    """GPT-3.5 is the judge, the majority of three people the truth, and a pass is a win."""
    if not os.environ.get("MLGEO_DATA"):
        sys.exit("Set MLGEO_DATA to the folder of public data.")
    judgments, random = pandalm_judgments(Path(os.environ["MLGEO_DATA"])), np.random.default_rng(0)
    for side in "ab":
        kinds = [2 * (one.winner != side) + (one.pair.better != side) for one in judgments]
        shares = np.bincount(kinds) / len(kinds)
        truth = shares[0] + shares[2]
        coverage, width = score(draw_samples(random, shares, 100, len(kinds), draws), truth)
        print(f"PandaLM, answer {side} wins ({truth:.3f}); 100 labels; {draws} resamples")
        for name, its_coverage, its_width in zip(METHODS, coverage, width, strict=True):
            print(
                f"  {name}: coverage {its_coverage:.1%}, width {its_width:.3f}, "
                f"{1 - its_width / width[1]:.1%} narrower than the labels alone"
            )


def main():
    parts = {"simulated": simulated, "pandalm": pandalm}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="|".join(parts))
    parser.add_argument("--draws", type=int, default=1000)
    options = parser.parse_args()
    if "ppi-python" not in METHODS:
        print("ppi-python is not installed, and is left out.")
    for name in options.parts or parts:
        parts[name](options.draws)


if __name__ == "__main__":
    main()
