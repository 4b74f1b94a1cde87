"""Raters and judges on real data, and the coverage of the agreement interval.

MLGEO_DATA=FOLDER python benchmarks/judges.py [published] [coverage] [live]
"""

import argparse
import json
import os
import sys
from collections import Counter
from itertools import combinations, product
from pathlib import Path
from random import Random

import numpy as np

from evidencedesk.judging import Judge, Judgment, Pair, agreement, report_card
from evidencedesk.llm import live_client

SIDES = {"1": "a", "2": "b", "0": "tie", "Tie": "tie"}


def read(folder, name):
    return json.loads((folder / "ratings" / name).read_text(encoding="utf-8"))


def pandalm_people(folder):
    rows = read(folder, "pandalm/testset-v1.json")
    return {n: [row[f"annotator{n}"] for row in rows] for n in (1, 2, 3)}


def pandalm_judgments(folder):
    """GPT-3.5, asked in one order only, against the majority of three people."""
    replies = read(folder, "pandalm/gpt-3.5-turbo-testset-v1.json")
    verdicts = {reply["idx"]: SIDES.get(reply["gpt_result"]) for reply in replies}
    judgments = []
    for row in read(folder, "pandalm/testset-v1.json"):
        [(majority, _)] = Counter(row[f"annotator{n}"] for n in (1, 2, 3)).most_common(1)
        # Six of the responses are stored as JSON's true.
        answers = str(row["response1"]), str(row["response2"])
        pair = Pair(row["instruction"], *answers, SIDES[str(majority)])
        judgments.append(Judgment(pair, [verdicts[row["idx"]]]))
    return judgments


def llmbar_pair(row):
    return Pair(row["input"], row["output_1"], row["output_2"], SIDES[str(row["label"])])


def llmbar_judgments(folder, model):
    judgments = []
    for row in read(folder, f"llmbar/{model}_Vanilla_result.json"):
        orders = [row["results"][0][f"swap = {swap}"] for swap in (False, True)]
        judgments.append(Judgment(llmbar_pair(row), [SIDES.get(o["winner"]) for o in orders]))
    return judgments


def published(folder):
    people = pandalm_people(folder)
    for a, b in combinations(people, 2):
        found = agreement(people[a], people[b])
        print(f"PandaLM, people {a} and {b}: {found} ({found.value:.3f})")
    print(f"PandaLM, all three: {agreement(*people.values())}")
    judgments = pandalm_judgments(folder)
    card = report_card(judgments)
    readable = report_card(one for one in judgments if one.winner != "unreadable")
    print(f"\nGPT-3.5 on PandaLM\n{card}")
    print(f"kappa {card.kappa.value:.3f}; dropping the unreadable gives {readable.kappa.value:.3f}")
    for model in ("ChatGPT", "GPT-4"):
        print(f"\n{model} on LLMBar\n{report_card(llmbar_judgments(folder, model))}")


def live(folder, pairs, journal):
    rows = read(folder, "llmbar/dataset.json")
    Random(0).shuffle(rows)
    client = live_client()
    judgments = Judge(client).compare(map(llmbar_pair, rows[:pairs]), journal=journal)
    print(f"\n{client.model} on LLMBar\n{report_card(judgments)}")


def coverage(repeats=400):
    """Each rater copies an item's true label with chance sqrt(kappa), and otherwise guesses."""
    random = np.random.default_rng(0)
    designs = {
        "2 raters, even yes/no": (2, [0.5, 0.5], None, 0),
        "2 raters, 85% yes": (2, [0.15, 0.85], None, 0),
        "2 raters, 0 to 2, weighted": (2, [0.3, 0.3, 0.4], "quadratic", 0),
        "4 raters, 20% missing": (4, [0.3, 0.7], None, 0.2),
    }
    sizes, kappas = (12, 30, 100), (0.2, 0.6, 0.9)
    print(f"\nCoverage of the 95% interval, {repeats} draws; true values {kappas}")
    for (name, (raters, shares, weights, missing)), items in product(designs.items(), sizes):
        covered = []
        for kappa in kappas:
            hits = []
            for _ in range(repeats):
                truth, *guesses = random.choice(len(shares), (raters + 1, items), p=shares)
                ratings = np.where(random.random((raters, items)) < kappa**0.5, truth, guesses)
                ratings = np.where(random.random(ratings.shape) < missing, np.nan, ratings)
                found = agreement(*ratings, weights=weights)
                if not found.undefined:  # It gives no interval, so it claims nothing.
                    hits.append(found.interval[0] <= kappa <= found.interval[1])
            covered.append(f"{np.mean(hits):.3f}")
        print(f"{name:28}{items:4} items  {'  '.join(covered)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["published", "coverage"])
    parser.add_argument("--pairs", type=int, default=40, help="LLMBar pairs for the live judge")
    parser.add_argument("--journal", help="a file from which the live run can resume")
    options = parser.parse_args()
    if unknown := set(options.parts) - {"published", "coverage", "live"}:
        parser.error(f"no part is called {unknown.pop()}")
    if "coverage" in options.parts:
        coverage()
    if set(options.parts) == {"coverage"}:
        return
    if not os.environ.get("MLGEO_DATA"):
        print("Skipped the real ratings: set MLGEO_DATA to their folder.", file=sys.stderr)
        return
    folder = Path(os.environ["MLGEO_DATA"])
    if "published" in options.parts:
        published(folder)
    if "live" in options.parts:
        live(folder, options.pairs, options.journal)


if __name__ == "__main__":
    main()
