import subprocess
import sys
from dataclasses import replace
from functools import partial

import pytest

from evidencedesk import evaluate
from evidencedesk.llm import ModelUnavailable

KILLED_AT_60 = """
import os, sys
from pathlib import Path
from pydantic import BaseModel
from evidencedesk import Case, Spec, Task, evaluate
class Value(BaseModel):
    v: int
def agent(x):
    if x == 60 and not Path("died").exists():
        Path("died").touch()
        os.kill(os.getpid(), 9)
    print(x)
    return {"v": x if str(x) not in {"a", "b", "c"} else 0}
cases = [Case(f"c{i}", i, {"v": i}, "constructed") for i in range(100)]
task = Task(Spec("echo", 1, "", Value), cases, lambda r, t, s: {"v": r == t})
assert evaluate(task, agent, journal="journal").outcomes == {"pass": 100}
"""


def right(x):
    return {"v": x}


@pytest.fixture
def journal(tmp_path):
    return tmp_path / "new folder" / "journal.jsonl"


def test_an_interrupted_run_is_no_score_though_its_journal_holds_more_trials(echo_task, tmp_path):
    def agent(x):
        if x == 2:
            raise KeyboardInterrupt
        return {"v": x}

    for trials, unfinished in (2, 4), (1, 2):
        with pytest.raises(KeyboardInterrupt) as stopped:
            evaluate(echo_task(), agent, trials, journal=tmp_path / "journal")
        assert f"{unfinished} trials never ran" in repr(stopped.value.run)


def test_after_a_kill_only_unfinished_cases_run(tmp_path):
    run = partial(subprocess.run, cwd=tmp_path, capture_output=True, text=True)
    assert run([sys.executable, "-c", KILLED_AT_60]).returncode != 0
    with (tmp_path / "journal").open("ab") as file:
        file.write(b'["c60",0,0.1,{"pas')
    resumed = run([sys.executable, "-c", KILLED_AT_60], check=True)
    assert resumed.stdout.split() == [str(x) for x in range(60, 100)]
    assert run([sys.executable, "-c", KILLED_AT_60], check=True).stdout == ""


def test_a_journal_cut_anywhere_resumes_to_the_same_run(echo_task, journal):
    whole = evaluate(echo_task(2), right, journal=journal)
    content = journal.read_bytes()
    for end in [*range(20), *range(20, len(content), 7)]:
        journal.write_bytes(content[:end])
        assert evaluate(echo_task(2), right, journal=journal) == whole
        assert journal.read_bytes().count(b'{"reply"') == 2


def test_a_counting_agent_gives_five_outputs_and_resumes(echo_task, journal):
    calls = []

    def agent(x):
        calls.append(x)
        return right(len(calls))

    evaluate(echo_task(1), agent, trials=3, journal=journal)
    run = evaluate(echo_task(1), agent, trials=5, journal=journal)
    assert [row.output["v"] for row in run.rows] == [1, 2, 3, 4, 5]


def test_only_unavailable_trials_are_tried_again(echo_task, journal):
    calls = []

    def agent(x):
        calls.append(x)
        if len(calls) <= 2:
            raise [ModelUnavailable, RuntimeError][x]
        return right(x)

    assert evaluate(echo_task(3), agent, journal=journal).failures == ["c0", "c1"]
    assert evaluate(echo_task(3), agent, journal=journal).failures == ["c1"]
    assert calls == [0, 1, 2, 0]


def test_any_change_is_refused_by_name(echo_task, journal):
    task = echo_task(2)
    evaluate(task, right, journal=journal)
    content, (first, second) = journal.read_bytes(), task.cases
    changes = {
        "the truth changed in c1": {"cases": [first, replace(second, truth={"v": 5})]},
        "the input changed in c1": {"cases": [first, replace(second, input=5)]},
        "cases removed c1": {"cases": [first]},
        r"the spec changed \(tolerances\)": {"spec": replace(task.spec, tolerances={"v": 1})},
    }
    for message, change in changes.items():
        with pytest.raises(ValueError, match=message):
            evaluate(replace(task, **change), right, journal=journal)
    with pytest.raises(ValueError, match="the agent changed"):
        evaluate(task, lambda x: right(0), journal=journal)
    assert journal.read_bytes() == content


def test_a_second_run_cannot_open_a_journal_in_use(echo_task, journal):
    run = evaluate(
        echo_task(1), lambda x: evaluate(echo_task(), right, journal=journal), 1, 1, None, journal
    )
    assert "Another run is writing" in run.rows[0].detail


def test_other_files_and_damaged_journals_are_left_alone(echo_task, tmp_path, journal):
    (tmp_path / "notes").write_text("my notes")
    with pytest.raises(ValueError, match="not a journal"):
        evaluate(echo_task(), right, journal=tmp_path / "notes")
    assert (tmp_path / "notes").read_text() == "my notes"

    evaluate(echo_task(), right, journal=journal)
    journal.write_bytes(damaged := journal.read_bytes().replace(b'["c1"', b"oops"))
    with pytest.raises(ValueError, match="line 4 is damaged"):
        evaluate(echo_task(), right, journal=journal)
    assert journal.read_bytes() == damaged
