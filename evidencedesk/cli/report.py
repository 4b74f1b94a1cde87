from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from evidencedesk._common.files import write_text
from evidencedesk.cli._output import require_writable, say


def command(
    run: Annotated[Path, Argument(help="A saved run.")],
    out: Annotated[Path | None, Option(help="The page; by default beside the run.")] = None,
) -> None:
    """Write a run as one self-contained HTML page."""
    from evidencedesk.harness import Run

    page = Run.load(run).to_html()
    out = out or run.with_suffix(".html")
    require_writable(out, run)
    write_text(out, page)
    say(f"Wrote {out}")
