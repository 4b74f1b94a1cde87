"""Files that a release wrote must open in every later one. Never regenerate these samples.

All are constructed, except the recording: one real reply of OLMo 2. A new format gets a new folder.
"""

import csv
import json
import shutil
from pathlib import Path

import pytest
from pydantic import BaseModel

from evidencedesk import Case, Run, Spec, Task, compare, evaluate
from evidencedesk.evals import load_dataset
from evidencedesk.llm import LLMRequest, Message, Replay


class Value(BaseModel):
    v: int


class Scorer:
    journal_key = "stored scorer"  # A function's own key would depend on the version of Python.

    def __call__(self, result, truth, spec):
        return {"v": result["v"] == truth["v"]}


class Agent:
    journal_key = "stored agent"
    calls = 0

    def __call__(self, number):
        self.calls += 1
        return [{"v": 0}, {"v": 9}, "no idea"][number]


CASES = [Case(f"c{n}", n, {"v": n}, "a constructed case", ["critical"]) for n in range(4)]
TASK = Task(Spec("stored", 1, "Return the input.", Value, {"v": 0}), CASES, Scorer())
OUTCOMES = {"pass": 2, "wrong": 2, "malformed": 2, "crashed": 2}


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(Path(__file__).with_name("format_1"), tmp_path / "copy")


def test_a_run_opens_whole_and_compares_with_a_new_one(stored):
    run = Run.load(stored / "run.json")
    assert run.outcomes == OUTCOMES
    assert (run.rows[2].output, run.latency > 0) == ({"v": 9}, True)
    assert compare(run, evaluate(TASK, Agent(), trials=2)).difference == 0


def test_a_journal_resumes(stored):
    agent = Agent()
    assert evaluate(TASK, agent, trials=2, journal=stored / "journal.jsonl").outcomes == OUTCOMES
    assert agent.calls == 0


def test_a_recording_replays(stored):
    call = json.loads((stored / "recording.jsonl").read_text(encoding="utf-8"))
    messages = [Message(**message) for message in call["request"]["messages"]]
    request = LLMRequest(**call["request"] | {"messages": messages})
    assert Replay(stored / "recording.jsonl").complete(request).text == call["response"]["text"]


def test_a_manifest_loads_with_the_same_fingerprint(stored):
    assert load_dataset(stored / "eval_manifest.json").sha256 == "62ad8dfed1f944bd"


def test_grades_keep_the_instructors_points_and_the_findings(stored, cli):
    (stored / "late").mkdir()
    (stored / "late" / "student_b.ipynb").write_text("")
    assert cli("grade", stored / "late", "--out", stored / "grades").code == 0
    with (stored / "grades" / "grades.csv").open(encoding="utf-8-sig", newline="") as sheet:
        assert list(csv.reader(sheet))[1][1:7] == ["checked", "25", "21", "20", "15", "8"]
    assert "12 cases" in (stored / "grades" / "review.html").read_text(encoding="utf-8")
