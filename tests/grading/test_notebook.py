import json
from pathlib import Path

import pytest

from evidencedesk.grading import _notebook
from evidencedesk.grading._limits import NeedsReview
from evidencedesk.grading._notebook import Cell, find_prose, read_cells


def prose(*sources):
    return find_prose([Cell(1, text.startswith(">>>"), text) for text in sources])


@pytest.mark.parametrize(
    "heading",
    [
        "### Your answer: failure analysis\n",
        "## YOUR ANSWER – Failure Analysis\r\n",
        "**Your answer: failure analysis**\n",
        "### **Your answer:** failure_analysis\n\n*Write here.*\n",
        "###Your answer: failure analysis: ",
        "The question.\n\n### Your answer: failure analysis\n",
    ],
)
def test_a_heading_survives_editing(heading):
    assert prose(heading + "Short records fail.")["failure_analysis"] == "Short records fail."


@pytest.mark.parametrize("name", ["6.3_assignment", "6.3_assignment_example"])
def test_the_courses_own_text_is_no_part_of_an_answer(name):
    found = find_prose(read_cells(Path(__file__).parents[2] / "notebooks" / f"{name}.ipynb"))
    answers = [text for place, text in found.items() if place != "other"]
    assert len(answers) == (4 if "example" in name else 0)
    assert not any("## " in text for text in answers)


def test_an_answer_keeps_its_first_words_emphasis():
    assert prose("### Your answer: write-up\n**Scope.** None.") == {"writeup": "**Scope.** None."}


def test_an_answer_runs_on_to_the_next_section_and_no_text_is_lost():
    found = prose(
        "# Title",
        "### Your answer: failure analysis\nOne.\n## My own heading\nTwo.",
        ">>> code",
        "### Group 2\nThree.",
        "## 5. Scope\nThe question.",
        "### Your answer: writeup\n*Write here.*",
    )
    assert found == {
        "failure_analysis": "One.\n## My own heading\nTwo.\n\n### Group 2\nThree.",
        "other": "# Title\n\n## 5. Scope\nThe question.",
    }


def test_copied_cells_are_joined_without_repeats():
    heading = "### Your answer: coverage\n"
    found = prose(heading + "Write here", heading + "One.", heading + "One.", heading + "Two.")
    assert found == {"coverage": "One.\n\nTwo."}


def test_a_notebook_needs_neither_ids_nor_metadata(tmp_path):
    cells = [{"cell_type": "raw", "source": "“Hi”"}, {"cell_type": "code", "source": ["a\n", "b"]}]
    path = tmp_path / "hw.ipynb"
    path.write_text(json.dumps({"cells": cells}, ensure_ascii=False), encoding="utf-8-sig")
    assert read_cells(path) == [Cell(1, False, "“Hi”"), Cell(2, True, "a\nb")]


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "empty"),
        (b"\n<!DOCTYPE html><html>", "HTML"),
        (b'{"cells": [', "cut short"),
        (b"%PDF-1.7\xe2\xe3", "not UTF-8"),
        (b"[]", "not a notebook"),
        (b'{"cells": [3]}', "not a notebook"),
        (b'{"cells": [{"cell_type": "code", "source": 3}]}', "not a notebook"),
        pytest.param(b"[" * 50_000, "not a notebook|damaged", id="deep"),
        pytest.param(b" " * 2_000_000, "limit is 1 MB", id="large"),
    ],
)
def test_what_is_no_notebook_says_what_it_is(tmp_path, monkeypatch, content, reason):
    monkeypatch.setattr(_notebook, "MAX_MEGABYTES", 1)
    (tmp_path / "hw.ipynb").write_bytes(content)
    with pytest.raises(NeedsReview, match=reason) as raised:
        read_cells(tmp_path / "hw.ipynb")
    assert str(tmp_path) not in str(raised.value)
