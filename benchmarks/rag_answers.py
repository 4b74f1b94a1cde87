"""Are a real model's answers right, and are they supported? And how good is the check for right?

    MLGEO_DATA=... python benchmarks/rag_answers.py              # the check, offline
    MLGEO_DATA=... python benchmarks/rag_answers.py live [N]     # OLMo 2 on N XQuAD questions

`live` runs `evidencedesk rag eval --agent` on `ask` below. It keeps the sample, a journal and the
run in build/rag_answers, and the same command resumes. Any flags after N go to `rag eval`.
"""

import json
import os
import random
import sys
from functools import cache
from pathlib import Path

from evidencedesk import cli
from evidencedesk.evals import load_collection
from evidencedesk.evals._references import check_answer
from evidencedesk.harness import rate
from evidencedesk.llm import ChatClient, LLMRequest, Message
from evidencedesk.rag import Retriever

QUESTIONS = Path(os.environ.get("MLGEO_DATA", ""), "questions")
XQUAD, FOLDER = QUESTIONS / "xquad.en.json", Path("build/rag_answers")
URL = os.environ.get("MLGEO_LIVE_URL", "http://localhost:11434/v1")
MODEL = os.environ.get("MLGEO_LIVE_MODEL", "olmo2")


@cache
def system():
    return Retriever(load_collection(XQUAD).chunks), ChatClient(MODEL, URL, timeout=900)


def ask(question):
    """The model reads the best of 240 paragraphs, and that one is cited."""
    retriever, client = system()
    best = retriever.rank(question, 1)[0]
    prompt = f"{best.text}\n\nAnswer in a few words, from the text above: {question}"
    reply = client.complete(LLMRequest([Message("user", prompt)], max_tokens=40, seed=0))
    passage = {"id": best.passage_id, "doc_id": best.doc_id, "score": best.score, "text": best.text}
    return {"answer": reply.text.strip(), "passages": [passage], "cited": [best.passage_id]}


def live(count, flags):
    """One question from each of `count` random paragraphs, so that the cases are independent."""
    xquad, rng = json.loads(XQUAD.read_text(encoding="utf-8")), random.Random(0)
    paragraphs = [one for article in xquad["data"] for one in article["paragraphs"]]
    chosen = rng.sample(range(len(paragraphs)), count)
    for number, paragraph in enumerate(paragraphs):
        paragraph["qas"] = [rng.choice(paragraph["qas"])] if number in chosen else []
    FOLDER.mkdir(parents=True, exist_ok=True)
    (FOLDER / "xquad.json").write_text(json.dumps(xquad), encoding="utf-8")
    cli.main(
        [
            *("rag", "eval", str(FOLDER / "xquad.json"), "--agent", f"{__file__}:ask"),
            *("--timeout", "900", "--journal", str(FOLDER / "journal.jsonl"), "--name", MODEL),
            *("--out", str(FOLDER / "run.json"), *flags),
        ]
    )


def the_check():
    """SQuAD has several people's answers to a question. The first serves as the reference."""
    squad = json.loads((QUESTIONS / "dev-v2.0-half.json").read_text(encoding="utf-8"))
    right, wrong, pasted = [], [], []
    for paragraph in (one for article in squad["data"] for one in article["paragraphs"]):
        answers = [[a["text"] for a in qa["answers"]] for qa in paragraph["qas"] if qa["answers"]]
        for n, (reference, *others) in enumerate(answers):
            tried = [(pasted, paragraph["context"])]
            tried += [(right, others[0])] if others else []
            tried += [(wrong, answers[n - 1][0])] if len(answers) > 1 else []
            for verdicts, answer in tried:
                verdicts.append(check_answer(answer, [reference], "", None)[0])
    for name, verdicts in {
        "a second person's answer": right,
        "the answer to another question on the paragraph": wrong,
        "the whole paragraph": pasted,
    }.items():
        print(f"Accepts {name}: {rate(sum(verdicts), len(verdicts))} of {len(verdicts):,}")


if __name__ == "__main__":
    if not os.environ.get("MLGEO_DATA"):
        print("Skipped: set MLGEO_DATA to the folder that holds questions/.")
    elif sys.argv[1:2] == ["live"]:
        live(int(sys.argv[2]) if sys.argv[2:] else 32, sys.argv[3:])
    else:
        the_check()
