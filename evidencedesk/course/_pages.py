"""Executed notebooks as HTML pages that need no network."""

import re
from pathlib import Path

from nbconvert import HTMLExporter
from nbformat import NotebookNode

from evidencedesk._common.files import write_text
from evidencedesk._common.pages import render

_LINK_TO_NOTEBOOK = re.compile(r"(\]\([^:/()\s]+)\.ipynb\)")
_FIGURE_ALT = "A figure drawn by the cell above"


def write_page(notebook: NotebookNode, path: Path) -> str:
    """Returns the notebook's title."""
    prose = [cell for cell in notebook.cells if cell.cell_type == "markdown"]
    for cell in prose:
        cell.source = _LINK_TO_NOTEBOOK.sub(r"\1.html)", cell.source)
    heading = re.match(r"# (.+)", prose[0].source) if prose else None
    title = heading[1] if heading else path.stem
    exporter = HTMLExporter(mathjax_url="", require_js_url="")
    exporter.log.disabled = True  # It would warn of each figure's missing description.
    page, _ = exporter.from_notebook_node(notebook, {"metadata": {"name": title}})
    write_text(path, page.replace("No description has been provided for this image", _FIGURE_ALT))
    return title


def write_index(titles: dict[str, str], folder: Path) -> Path:
    write_text(folder / "index.html", render("course/index.html", titles=titles))
    return folder / "index.html"
