"""The support check against people's labels, planted errors and true paraphrases.

MLGEO_DATA=FOLDER python benchmarks/support.py [dev] [test] [planted] [--model --cache FILE]

The planted errors are made by rule from public text. support_cases.tsv is model-written and
model-labelled.
"""

import argparse
import csv
import json
import os
import sys
from functools import partial
from pathlib import Path
from random import Random

import regex

from evidencedesk.harness import rate
from evidencedesk.judging import EntailmentModel, agreement, cohens_kappa, support
from evidencedesk.judging._support import check
from evidencedesk.judging._support.model import DEFAULT_ENTAILMENT
from evidencedesk.judging._support.text import sentences

BATCH, PLANTED = 16, 200
# For each set: its file, where a negation can go, that negation, and one to drop.
LANGUAGES = {
    "English": ("xquad.en.json", r"\b(?:is|was|are|were)\b(?! not)", " not", r" not(?! only)\b"),
    "Chinese": ("xquad.zh.json", r"(?<![不但于])(?=是|可以)", "不", r"不(?=是|能|会|再|可)"),
    "Bangla": ("bengali_tydiqa_dev.json", r"(?<=হয়|করে|ছিল|করেন)(?=।)", " না", r" না(?=[।,])"),
}


class CachedModel:
    """Scores each pair once, in batches, and keeps the scores in a file."""

    def __init__(self, name, path):
        self.name, self.path, self.model = name, path, None
        self.saved = json.loads(path.read_text()) if path.exists() else {}

    def key(self, *pair):
        return json.dumps([self.name, *pair])

    def __call__(self, premise, claim):
        return self.saved[self.key(premise, claim)]

    def prepare(self, pairs):
        new = sorted({pair for pair in pairs if self.key(*pair) not in self.saved})
        new.sort(key=lambda pair: len("".join(pair)))
        for start in range(0, len(new), BATCH):
            self.model = self.model or EntailmentModel(self.name)
            batch = new[start : start + BATCH]
            scores = self.model._batch(batch)
            self.saved |= {self.key(*pair): p for pair, p in zip(batch, scores, strict=True)}
            self.path.write_text(json.dumps(self.saved))


def check_all(cases, model):
    """An answer that fails even with an entailment of 1 is not sent to the model."""
    if model is None:
        return [support(answer, [passage]) for answer, passage in cases]
    hopeful, needed = [], []
    for answer, passage in cases:
        pairs = []
        hopeful.append(support(answer, [passage], model=lambda *p, seen=pairs: seen.append(p) or 1))
        needed += pairs if hopeful[-1].ok else []
    model.prepare(needed)
    return [
        support(answer, [passage], model=model) if best.ok else best
        for (answer, passage), best in zip(cases, hopeful, strict=True)
    ]


def read_tsv(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def begin(folder, split):
    rows = read_tsv(folder / "support" / f"begin_{split}_wow.tsv")
    rows = [row for row in rows if row["begin_label"] != "Generic"]
    labels = [row["begin_label"] == "Fully attributable" for row in rows]
    return [(row["response"], row["knowledge"]) for row in rows], labels


def dev(folder, model):
    cases, labels = begin(folder, "dev")
    in_use, check.MODEL_THRESHOLD = check.MODEL_THRESHOLD, 0.5
    scores = [found.score for found in check_all(cases, model)]
    check.MODEL_THRESHOLD = in_use
    print(f"BEGIN dev, {len(cases)} rows. In use: {in_use if model else check.THRESHOLD}")
    for threshold in (n / 100 for n in range(50, 100, 5)):
        kappa = cohens_kappa(labels, [score >= threshold for score in scores])
        print(f"  threshold {threshold:.2f}: kappa {kappa:.3f}")


def test(folder, model, rows=None):
    shuffled = list(zip(*begin(folder, "test"), strict=True))
    Random(0).shuffle(shuffled)
    cases, labels = zip(*shuffled[:rows], strict=True)
    verdicts = [found.ok for found in check_all(cases, model)]
    found = agreement(labels, verdicts)
    print(
        f"BEGIN test: {found}; {found.value:.3f} [{found.interval[0]:.3f}, {found.interval[1]:.3f}]"
    )
    for label, name in ((True, "supported"), (False, "unsupported")):
        report(
            f"{name} by people", [ok for ok, y in zip(verdicts, labels, strict=True) if y == label]
        )


def report(name, verdicts):
    print(
        f"  {name}: passes {sum(verdicts)} of {len(verdicts)}, {rate(sum(verdicts), len(verdicts))}"
    )


def planted_cases(folder, file, slot, negation, droppable):
    """Each kind of answer, with the whole paragraph as its passage."""
    articles = json.loads((folder / "questions" / file).read_text(encoding="utf-8"))["data"]
    paragraphs = [paragraph for article in articles for paragraph in article["paragraphs"]]
    for paragraph in paragraphs:  # A footnote's number is no claim.
        paragraph["context"] = regex.sub(r"\[\d+\]", "", paragraph["context"])
    texts = list(dict.fromkeys(paragraph["context"] for paragraph in paragraphs))
    quoted = [(sentence.text, text) for text in texts for sentence in sentences(text)]
    draw = Random(0)

    def edited(pattern, change):
        edits = [
            (regex.sub(pattern, lambda m, t=t: change(m[0], t), s, count=1), s, t)
            for s, t in quoted
        ]
        return [(edit, text) for edit, sentence, text in edits if edit != sentence]

    def another(figure, text):
        return draw.choice(sorted(set(regex.findall(r"\d+", text)) - {figure}) or [figure])

    def next_digit(digit, _):
        return chr(ord(digit) - int(digit) + (int(digit) + 1) % 10)

    far = dict(zip(texts, texts[len(texts) // 2 :] + texts[: len(texts) // 2], strict=True))
    short = [(q["answers"][0]["text"], p["context"]) for p in paragraphs for q in p["qas"]]
    kinds = {
        "true: a sentence of the passage": quoted,
        "true: people's short answer": short,
        "false: that answer, another passage": [(answer, far[text]) for answer, text in short],
        "false: a digit changed": edited(r"\d(?!\d)", next_digit),
        "false: another figure of the passage": edited(r"\d+", another),
        "false: a negation added": edited(slot, lambda found, _: found + negation),
        "false: a negation dropped": edited(droppable, lambda *_: ""),
    }
    return {kind: draw.sample(cases, min(PLANTED, len(cases))) for kind, cases in kinds.items()}


def planted(folder, model):
    for language, settings in LANGUAGES.items():
        if model and language != "English":
            continue
        print(language)
        for kind, cases in planted_cases(folder, *settings).items():
            report(kind, [found.ok for found in check_all(cases, model)])
    print("Model-written")
    rows = read_tsv(Path(__file__).with_name("support_cases.tsv"))
    for kind in dict.fromkeys(row["kind"] for row in rows):
        cases = [(row["answer"], row["passage"]) for row in rows if row["kind"] == kind]
        report(kind, [found.ok for found in check_all(cases, model)])


def main():
    parts = {"dev": dev, "test": test, "planted": planted}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="|".join(parts))
    parser.add_argument("--model", nargs="?", const=DEFAULT_ENTAILMENT)
    parser.add_argument("--cache", type=Path, default=Path("build/entailment.json"))
    parser.add_argument("--rows", type=int, help="test on only this many rows, drawn at random")
    options = parser.parse_args()
    parts["test"] = partial(test, rows=options.rows)
    if not os.environ.get("MLGEO_DATA"):
        sys.exit("Set MLGEO_DATA to the folder of public data.")
    model = None
    if options.model:
        options.cache.parent.mkdir(parents=True, exist_ok=True)
        model = CachedModel(options.model, options.cache)
    for name in options.parts or parts:
        parts[name](Path(os.environ["MLGEO_DATA"]), model)


if __name__ == "__main__":
    main()
