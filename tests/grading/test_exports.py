import csv

import pytest

from evidencedesk.grading._exports import gradescope_results, read_gradebook, write_gradebook
from evidencedesk.grading._gradesheet import Grade
from evidencedesk.grading._points import RUBRIC

GRADEBOOK = [
    [
        "Student",
        "ID",
        "SIS User ID",
        "SIS Login ID",
        "Section",
        "Quiz (7)",
        "Eval set (8)",
        "Total",
    ],
    ["", "", "", "", "", "", "Manual Posting", ""],
    ["Points Possible", "", "", "", "", "5.00", "50.00", "(read only)"],
    ["Park, Zoë", "101", "00123", "zoe@example.edu", "A", "4", "", "80"],
    ["Oh, Ben", "102", "00124", "boh", "A", "EX", "41", "82"],
    ["Ruiz, Ana", "103", "00125", "aruiz", "B", "", "", ""],
]
MARKED = {**RUBRIC, "writeup": 3}


@pytest.fixture
def export(tmp_path):
    def run(grades, rows=GRADEBOOK, assignment="eval set", separator=","):
        with (tmp_path / "in.csv").open("w", encoding="utf-8", newline="") as opened:
            csv.writer(opened, delimiter=separator).writerows(rows)
        gradebook = read_gradebook(tmp_path / "in.csv", assignment)
        outcome = write_gradebook(tmp_path / "out.csv", gradebook, grades)
        with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as opened:
            return list(csv.reader(opened, delimiter=separator)), outcome

    return run


@pytest.mark.parametrize(("separator", "score"), [(",", "46.5"), (";", "46,5")])
def test_only_finished_grades_are_filled_in_scaled(export, make_result, separator, score):
    grades = [
        Grade(make_result("parkzoe", id="canvas:101"), MARKED, "", []),
        Grade(make_result("ohben", id="canvas:102"), {"coverage": 25}, "", []),
        Grade(make_result("Ana Ruiz", id="moodle:103"), MARKED, "", []),
    ]
    expected = [list(row) for row in GRADEBOOK]
    expected[3][6] = score
    assert export(grades, separator=separator) == (expected, (1, ["Ana Ruiz"]))


def test_an_id_saved_as_a_decimal_still_matches(export, make_result):
    rows = [list(row) for row in GRADEBOOK]
    rows[3][1] = "101.0"
    written, outcome = export([Grade(make_result("zoe", id="canvas:101"), MARKED, "", [])], rows)
    assert (written[3][1], written[3][6], outcome) == ("101", "46.5", (1, []))


def test_other_submissions_match_on_a_login_unless_two_claim_it(export, make_result):
    grades = [
        Grade(make_result(name, logins=(login,)), MARKED, "", [])
        for name, login in [("a", "ARuiz"), ("b", "00123"), ("c", "zoe@example.edu")]
    ]
    rows, outcome = export(grades, [row[:5] + row[6:] for row in GRADEBOOK if row[1]], None)
    assert ([row[5] for row in rows[1:]], outcome) == (["", "41", "93"], (1, ["b", "c"]))


@pytest.mark.parametrize(
    ("rows", "assignment", "message"),
    [
        (GRADEBOOK, None, r"--assignment: 'Quiz \(7\)', 'Eval set \(8\)'"),
        (GRADEBOOK, "Essay", "Choose one assignment"),
        ([row[:5] for row in GRADEBOOK], None, "Create the assignment"),
        (GRADEBOOK[1:], None, "exported from Canvas"),
        ([GRADEBOOK[0], ["  Points Possible", *[""] * 5, "0"]], "8", "line 2: Points Possible"),
    ],
)
def test_a_gradebook_that_cannot_be_filled_says_why(export, rows, assignment, message):
    with pytest.raises(ValueError, match=message):
        export([], rows, assignment)


def test_gradescope_gets_a_test_for_each_marked_criterion(make_result):
    result = make_result("ana", 4)
    results = gradescope_results(Grade(result, {"coverage": 20, "writeup": 10}, "Good.", []))
    keys = ("name", "score", "max_score", "status", "output", "visibility")
    assert [[test[key] for key in keys] for test in results["tests"]] == [
        ["Coverage", 20, 25, "failed", "M4", "after_published"],
        ["Writeup", 10, 10, "passed", "", "after_published"],
    ]
    assert results["score"] == 30
    assert results["output"] == (
        "Not marked yet: spec clarity, scorer soundness, failure analysis.\nGood."
    )


def test_gradescope_gets_no_zero_for_a_notebook_that_needs_review(make_result):
    results = gradescope_results(Grade(make_result("ana", problem="It died."), {}, "", []))
    assert "score" not in results
    assert "It died." in results["output"]
