"""`evidencedesk grade`, from a download to the exports."""

import csv
import json
import shutil
from pathlib import Path

import pytest
from filelock import FileLock

from evidencedesk.grading import _results, _sandbox
from evidencedesk.grading._check import Check
from evidencedesk.grading._points import RUBRIC

NOTEBOOKS = Path(__file__).parents[2] / "notebooks"
SCRIPT = "<script>alert(1)</script>"


def read_rows(path, separator=","):
    with path.open(encoding="utf-8-sig", newline="") as opened:
        return list(csv.DictReader(opened, delimiter=separator))


@pytest.fixture
def runs(monkeypatch):
    """The notebooks that would have been run; none is."""
    ran = []
    monkeypatch.setattr(_results, "check_notebook", lambda name, *_: ran.append(name) or Check())
    return ran


def test_a_canvas_download_is_graded_marked_and_exported(tmp_path, cli, write_notebook, sound_task):
    folder, out = tmp_path / "class", tmp_path / "out"
    write_notebook(
        folder / "parkzoe_101_1_hw (1).ipynb",
        sound_task,
        f"print(open('own.txt').read(), open('shared.txt').read(), {SCRIPT!r})",
        f"### Your answer: writeup\n**No** “real” data. {SCRIPT} [a](javascript:alert(1))",
    )
    (folder / "parkzoe_101_2_own.txt").write_text("mine")
    (folder / "=1+1_102_3_hw.ipynb").write_text("")
    (folder / "ohben_103_4_hw.pdf").write_text("")
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "shared.txt").write_text("ours")
    gradebook = tmp_path / "gradebook.csv"
    gradebook.write_text("Student,ID,Evals (9)\nPark,101,\nSum,102,\nOh,103,\n")
    archive = shutil.make_archive(str(folder), "zip", folder)
    command = ("grade", archive, "--out", out, "--data", tmp_path / "data", "--canvas", gradebook)

    first = cli(*command)
    assert first.code == 0, first.err
    assert "1 checked, 2 to review, 0 fully marked." in first.out
    rows = read_rows(out / "grades.csv")
    assert [[row[key] for key in ("student", "status", *RUBRIC, "notes")] for row in rows] == [
        ["'=1+1", "needs_review", "", "", "", "", "", "The file is empty."],
        ["ohben", "needs_review", "", "", "", "", "", "No notebook was submitted, only hw.pdf."],
        ["parkzoe", "checked", "25", "25", "20", "", "", ""],
    ]

    rows[2].update(failure_analysis="17,5", writeup="9", comment=f"Well done. {SCRIPT}")
    with (out / "grades.csv").open("w", encoding="utf-8", newline="") as opened:
        csv.writer(opened, delimiter=";").writerows([rows[0], *(r.values() for r in rows[::-1])])
    assert "1 of 3 grades filled in" in cli(*command).out
    assert read_rows(out / "grades.csv", ";") == rows[::-1]
    assert [row["Evals (9)"] for row in read_rows(out / "canvas.csv")] == ["96.5", "", ""]
    assert json.loads(next(out.glob("gradescope/parkzoe*/*")).read_bytes())["score"] == 96.5
    assert len(list(out.glob("feedback/*.html"))) == 3
    review = (out / "review.html").read_text(encoding="utf-8")
    feedback = next(out.glob("feedback/parkzoe*")).read_text(encoding="utf-8")
    for page in (review, feedback):
        assert "<strong>No</strong> “real” data. &lt;script&gt;" in page
        assert "<script" not in page
        assert 'href="javascript' not in page
    assert "mine ours" in feedback
    assert "Well done." in feedback
    assert "ohben" not in feedback


def test_the_example_earns_full_marks_and_the_unfilled_starter_needs_review(tmp_path, cli):
    for name in ("6.3_assignment", "6.3_assignment_example"):
        shutil.copy(NOTEBOOKS / f"{name}.ipynb", tmp_path)
    assert cli("grade", tmp_path, "--out", tmp_path / "out").code == 0
    starter, example = read_rows(tmp_path / "out" / "grades.csv")
    assert [example[key] for key in (*RUBRIC, "notes")] == ["25", "25", "20", "", "", ""]
    assert starter["notes"] == "The notebook ends without defining `task`."
    results = _results.load_results(tmp_path / "out" / ".state" / "results")
    starter, example = (results[row["id"]].check for row in (starter, example))
    assert set(starter.prose) == {"other"}
    assert set(example.prose) >= {"spec_clarity", "coverage", "failure_analysis", "writeup"}
    assert any(cell.figures for cell in example.cells)


def test_without_a_sandbox_grading_warns_and_works(
    tmp_path, cli, write_notebook, sound_task, monkeypatch
):
    monkeypatch.setattr(_sandbox, "sandbox_problem", lambda: "The sandbox needs Linux.")
    path = write_notebook(tmp_path / "ana.ipynb", "while True: print('x' * 999)", sound_task)
    refused = cli("grade", path, "--out", tmp_path / "out", "--sandbox")
    assert (refused.code, (tmp_path / "out").exists()) == (2, False)
    assert "warning: no sandbox" in cli("grade", path, "--out", tmp_path / "out").err
    (row,) = read_rows(tmp_path / "out" / "grades.csv")
    assert (row["coverage"], row["notes"]) == ("25", "Cell 1 was stopped: it kept printing.")
    assert "without a sandbox" in (tmp_path / "out" / "review.html").read_text(encoding="utf-8")


def test_only_changed_work_is_run_again(tmp_path, cli, write_notebook, runs):
    for name in ("ana", "ben"):
        write_notebook(tmp_path / "class" / f"{name}.ipynb", "1")

    def rerun(*options):
        runs.clear()
        ran = cli("grade", tmp_path / "class", "--out", tmp_path / "out", *options)
        return sorted(runs), "ben's work has changed" in ran.err

    assert rerun() == (["ana.ipynb", "ben.ipynb"], False)
    assert rerun() == ([], False)
    write_notebook(tmp_path / "class" / "ben.ipynb", "2")
    assert rerun() == (["ben.ipynb"], True)
    assert rerun("--rerun") == rerun("--cell-timeout", 99) == (["ana.ipynb", "ben.ipynb"], False)
    assert "replaces an earlier" in read_rows(tmp_path / "out" / "grades.csv")[1]["notes"]


def test_of_several_notebooks_the_latest_answered_one_is_graded(
    tmp_path, cli, write_notebook, runs
):
    answer = "### Your answer: writeup\nSome."
    for upload, name in [(9, "old"), (10, "new"), (11, "6.3_assignment_example")]:
        write_notebook(tmp_path / f"ana_1_{upload}_{name}.ipynb", answer)
    write_notebook(tmp_path / "ana_1_12_scratch.ipynb", "1")
    cli("grade", tmp_path, "--out", tmp_path / "out")
    assert runs == ["new.ipynb"]
    assert "and not old.ipynb" in read_rows(tmp_path / "out" / "grades.csv")[0]["notes"]


def test_ctrl_c_keeps_what_is_done(tmp_path, cli, write_notebook, runs, monkeypatch):
    for name in ("ana", "ben"):
        write_notebook(tmp_path / f"{name}.ipynb", "1")

    def interrupted_at_ben(name, *_):
        if name == "ben.ipynb":
            raise KeyboardInterrupt
        return Check()

    command = ("grade", tmp_path, "--out", tmp_path / "out", "--jobs", 1)
    with monkeypatch.context() as patched:
        patched.setattr(_results, "check_notebook", interrupted_at_ben)
        assert cli(*command).code == 130
    assert (cli(*command).code, runs) == (0, ["ben.ipynb"])


def test_mistakes_are_refused_before_any_notebook_runs(tmp_path, cli, write_notebook, runs):
    folder, out = write_notebook(tmp_path / "class" / "ana.ipynb", "1").parent, tmp_path / "out"

    def refusal(*options):
        ran = cli("grade", folder, *options)
        assert (ran.code, runs) == (2, [])
        return ran.err

    assert "a folder of its own" in refusal("--out", folder)
    assert "must not hold" in refusal("--out", out, "--data", tmp_path)
    assert "--canvas" in refusal("--out", out, "--assignment", "Evals")
    assert "rename your own" in refusal("--out", out, "--canvas", out / "canvas.csv")
    (out / ".state").mkdir(parents=True)
    with FileLock(out / ".state" / "lock"):
        assert "Another" in refusal("--out", out)
    (out / "grades.csv").write_text("my own notes")
    assert "no header row" in refusal("--out", out)
    assert (out / "grades.csv").read_text() == "my own notes"
