import json
from pathlib import Path

import pytest

from evidencedesk.evals import KIT

BELL, PUMP = "The brass bell costs four pounds.", "The track pump is free to borrow."
ASKED = "What does the brass bell cost?"


def lines(*values):
    return "\n".join(map(json.dumps, values))


@pytest.fixture(autouse=True)
def sources(tmp_path, monkeypatch):
    """The same two documents and question, in each layout."""
    monkeypatch.chdir(tmp_path)
    qas = [
        {"id": "q1", "question": ASKED},
        {"id": "q2", "question": "Tandems?", "is_impossible": True},
    ]
    files = {
        "docs/bell.md": BELL,
        "docs/pump.txt": PUMP,
        "cases.jsonl": lines(
            {"id": "q1", "question": ASKED, "answerable": True, "expected_doc_ids": ["bell"]},
            {"id": "q2", "question": "Tandems?", "answerable": False},
        ),
        "squad.json": lines(
            {"data": [{"paragraphs": [{"context": BELL, "qas": qas}, {"context": PUMP}]}]}
        ),
        "beir/corpus.jsonl": lines({"_id": "bell", "text": BELL}, {"_id": "pump", "text": PUMP}),
        "beir/queries.jsonl": lines({"_id": "q1", "text": ASKED}),
        "beir/qrels/test.tsv": "query-id\tcorpus-id\tscore\nq1\tbell\t2\nq1\tpump\t0\n",
    }
    for name, text in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)


@pytest.mark.parametrize("source", ["docs", "squad.json", "beir"])
def test_ask(cli, source):
    assert cli("rag", "ask", source, ASKED).out.startswith(BELL)
    refused = json.loads(cli("rag", "ask", source, "Tandems?", "--json").out)
    assert (refused["abstained"], refused["reason"], refused["citations"]) == (True, "weak", [])


@pytest.mark.parametrize("source", [["docs", "--cases", "cases.jsonl"], ["squad.json"], ["beir"]])
def test_eval(cli, source):
    metrics = json.loads(cli("rag", "eval", *source, "--json").out)["metrics"]
    assert [metrics[name] for name in ("pass_rate", "recall_at_10", "ndcg_at_10")] == [1, 1, 1]
    assert "95% interval" in cli("rag", "eval", *source).out


def test_calibrate(cli):
    arguments = "rag", "calibrate", "docs", "--cases", "cases.jsonl"
    assert "Too few unanswerable questions" in cli(*arguments).out
    assert json.loads(cli(*arguments, "--json").out)["promised"] is False


def test_the_gate_passes_the_default_and_refuses_the_lenient_setting(cli):
    baseline = KIT / "data" / "baseline_v1.json"
    cli("rag", "eval", "--out", "same.json")
    cli("rag", "eval", "--min-score", 0.2, "--min-margin", 0, "--out", "lenient.json")
    assert Path("same.json").read_bytes() == baseline.read_bytes()
    assert [cli("gate", baseline, new).code for new in ("same.json", "lenient.json")] == [0, 1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["eval", "docs"], "no labelled questions"),
        (["eval", "nowhere"], "nowhere"),
        (["eval", "cases.jsonl"], "not a SQuAD-layout"),
        (["eval", "--cases", "cases.jsonl"], "line 1: unknown document 'bell'"),
        (["eval", "squad.json", "--out", "squad.json"], "also an input"),
        (["ask", "docs"], "the question in quotes"),
        (["calibrate", "beir"], "there are none"),
        (["calibrate", "--false-answer-rate", "5"], "5% is 0.05"),
    ],
)
def test_bad_input_is_named(cli, arguments, message):
    result = cli("rag", *arguments)
    assert result.code == 2
    assert message in result.err
