"""A submitted notebook's cells, and the prose under its "Your answer" headings."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from evidencedesk._common.files import read_text
from evidencedesk.grading._limits import NeedsReview
from evidencedesk.grading._points import RUBRIC

MAX_MEGABYTES = 50
MAX_CELLS = 2_000

OTHER = "other"

_PLACEHOLDER = re.compile(r"^[*_ \t]*write here[.*_ \t]*$", re.IGNORECASE | re.MULTILINE)
_SECTION = re.compile(r"\s*##?\s")
_NAMES = "|".join(name.replace("_", "[ _-]*") for name in RUBRIC).replace("writeup", "write[ -]?up")
_HEADING = re.compile(
    rf"^[#*_ \t]{{0,20}}your answer[^\w\n]{{0,9}}({_NAMES})(?![a-z])[*_:. \t#]*",
    re.IGNORECASE | re.MULTILINE,
)


@dataclass(frozen=True)
class Cell:
    number: int
    is_code: bool
    source: str


def read_cells(path: Path) -> list[Cell]:
    """The cells, counted from 1. Ids and metadata, which editors often break, are not read."""
    try:
        text = read_text(path, MAX_MEGABYTES).strip()
    except ValueError as error:
        raise NeedsReview(str(error).replace(str(path), "The file")) from None
    if not text:
        raise NeedsReview("The file is empty.")
    if text.startswith("<"):
        raise NeedsReview("The file is a web page (HTML), not a notebook. Download it as .ipynb.")
    try:
        cells = [
            Cell(number, cell["cell_type"] == "code", "".join(cell.get("source") or ""))
            for number, cell in enumerate(json.loads(text)["cells"], start=1)
        ]
    except json.JSONDecodeError as error:
        where = f"not valid JSON at line {error.lineno}"
        raise NeedsReview(f"The file is cut short, damaged or no notebook ({where}).") from None
    except (KeyError, TypeError, ValueError, RecursionError):
        raise NeedsReview("The file is JSON, but not a notebook in Jupyter's format 4.") from None
    if len(cells) > MAX_CELLS:
        raise NeedsReview(f"The notebook has {len(cells):,} cells; the limit is {MAX_CELLS:,}.")
    return cells


def find_prose(cells: list[Cell]) -> dict[str, str]:
    """The text written for each criterion, and under `OTHER` all the remaining Markdown.

    An answer runs from its heading to the next one, or to a cell that opens a new section.
    """
    by_letters = {name.replace("_", ""): name for name in RUBRIC}
    found: dict[str, list[str]] = {}
    place = OTHER
    for cell in cells:
        if cell.is_code:
            continue
        if _SECTION.match(cell.source):
            place = OTHER
        before, *marked = _HEADING.split(cell.source.replace("\r\n", "\n"))
        found.setdefault(place, []).append(before)
        for name, text in zip(marked[::2], marked[1::2], strict=True):
            place = by_letters.get(re.sub("[ _-]", "", name.casefold()), OTHER)
            found.setdefault(place, []).append(text)
    return {place: text for place, parts in found.items() if (text := _joined(parts))}


def _joined(parts: list[str]) -> str:
    written = (_PLACEHOLDER.sub("", part).strip() for part in parts)
    return "\n\n".join(dict.fromkeys(filter(None, written)))
