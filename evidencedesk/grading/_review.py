"""The instructor's review page, and one feedback page a student."""

from pathlib import Path

from markdown_it import MarkdownIt
from markupsafe import Markup

from evidencedesk._common.files import write_text
from evidencedesk._common.pages import render
from evidencedesk.grading._gradesheet import Grade
from evidencedesk.grading._notebook import OTHER
from evidencedesk.grading._points import FULL_MARKS, RUBRIC, SUGGESTED, title

_PROSE_CHARACTERS = 50_000

# Lists, tables and emphasis are shown as written. HTML, links and images stay text.
_MARKDOWN = MarkdownIt("js-default").disable(["link", "image", "autolink", "reference"])


def _prose(text: str) -> Markup:
    cut = "\n\n*The rest is in the notebook.*" if len(text) > _PROSE_CHARACTERS else ""
    return Markup(_MARKDOWN.render(text[:_PROSE_CHARACTERS] + cut))


def write_pages(out: Path, grades: list[Grade]) -> None:
    shared = {
        "rubric": RUBRIC,
        "suggested": SUGGESTED,
        "full_marks": FULL_MARKS,
        "other": OTHER,
        "title": title,
        "prose": _prose,
    }
    write_text(
        out / "review.html", render("grading/templates/review.html", grades=grades, **shared)
    )
    for grade in grades:
        page = render("grading/templates/feedback.html", grade=grade, **shared)
        write_text(out / "feedback" / f"{grade.result.slug}.html", page)
