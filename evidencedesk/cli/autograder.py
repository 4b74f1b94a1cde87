"""`evidencedesk autograder`: the zip that a Gradescope assignment needs before students submit."""

from pathlib import Path
from typing import Annotated

from typer import Option

from evidencedesk.cli._output import say


def command(
    out: Annotated[Path, Option(metavar="ZIP", help="Where it goes.")] = Path("autograder.zip"),
    data: Annotated[
        Path | None,
        Option(
            metavar="FOLDER",
            exists=True,
            file_okay=False,
            help="Copy this folder's files beside every notebook.",
        ),
    ] = None,
) -> None:
    """Build a Gradescope autograder that suggests points for the assignment of chapter 6.3."""
    from evidencedesk.grading import Limits, write_autograder

    write_autograder(out, Limits(), data)
    say(f"Wrote {out}. Upload it in Gradescope, under Configure Autograder.")
