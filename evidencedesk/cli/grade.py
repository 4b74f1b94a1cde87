"""`evidencedesk grade`: run and audit a class's notebooks."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from evidencedesk.cli._output import print_table, say, warn

if TYPE_CHECKING:
    from evidencedesk.grading._gradesheet import Grade

INTERRUPTED = 130


def command(
    submissions: Annotated[
        Path,
        Argument(help="A folder or zip of notebooks, or a Canvas, Moodle or Gradescope download."),
    ],
    out: Annotated[Path, Option(metavar="FOLDER", help="Where grades.csv and the pages go.")],
    cell_timeout: Annotated[
        float, Option(metavar="SECONDS", min=0.1, help="Stop a cell after this long.")
    ] = 60,
    notebook_timeout: Annotated[
        float, Option(metavar="SECONDS", min=1, help="Give a notebook up after this long.")
    ] = 600,
    memory: Annotated[
        int, Option(metavar="MB", min=200, help="Give up a notebook that uses more.")
    ] = 2000,
    jobs: Annotated[
        int | None, Option(metavar="N", min=1, help="Notebooks at a time. [default: one a core]")
    ] = None,
    data: Annotated[
        Path | None,
        Option(
            metavar="FOLDER",
            exists=True,
            file_okay=False,
            help="Copy this folder's files beside every notebook.",
        ),
    ] = None,
    canvas: Annotated[
        Path | None,
        Option(metavar="CSV", help="Your Canvas gradebook. A filled-in copy goes to canvas.csv."),
    ] = None,
    assignment: Annotated[
        str | None, Option(metavar="NAME", help="The gradebook's column to fill, by name or id.")
    ] = None,
    sandbox: Annotated[
        bool | None,
        Option(help="Insist on the sandbox, or do without. [default: use it where it works]"),
    ] = None,
    rerun: Annotated[bool, Option("--rerun", help="Run unchanged notebooks again too.")] = False,
) -> None:
    """Grade a class's notebooks for the assignment of chapter 6.3.

    Fill in grades.csv, then run the same command again: it keeps all that you wrote, and brings
    the feedback pages and exports up to date.
    """
    from evidencedesk.grading._classroom import grade_class
    from evidencedesk.grading._exports import read_gradebook, write_gradebook
    from evidencedesk.grading._limits import Limits

    if assignment and not canvas:
        raise ValueError("--assignment names a column of the gradebook. Give that with --canvas.")
    export = out / "canvas.csv"
    if canvas and canvas.resolve() == export.resolve():
        raise ValueError(f"{export} is where the copy goes. Move or rename your own gradebook.")
    gradebook = read_gradebook(canvas, assignment) if canvas else None
    limits = Limits(cell_timeout, notebook_timeout, memory, _use_sandbox(sandbox))
    try:
        grades = grade_class(submissions, out, limits, _warning, data=data, jobs=jobs, rerun=rerun)
    except KeyboardInterrupt:
        warn("Interrupted. The same command goes on from the notebooks that are done.")
        raise typer.Exit(INTERRUPTED) from None
    _summarise(grades, out)
    if gradebook:
        filled, unmatched = write_gradebook(export, gradebook, grades)
        say(f"Canvas:   {export} ({filled} of {len(grades)} grades filled in)")
        if unmatched:
            _warning(f"not matched to a row of {canvas}, so enter by hand: {'; '.join(unmatched)}")


def _warning(text: str) -> None:
    warn(f"warning: {text}")


def _use_sandbox(wanted: bool | None) -> bool:
    from evidencedesk.grading._sandbox import sandbox_problem

    problem = "You gave --no-sandbox." if wanted is False else sandbox_problem()
    if problem and wanted:
        raise ValueError(f"There is no sandbox. {problem}")
    if problem:
        _warning(
            "no sandbox. Students' code runs as you: it can read and change your files, and use "
            f"the network. {problem}"
        )
    return problem is None


def _summarise(grades: list["Grade"], out: Path) -> None:
    stuck = [grade.result for grade in grades if grade.result.check.problem]
    if stuck:
        print_table(["Needs review", "Why"], [(one.student, one.check.problem) for one in stuck])
        say()
    finished = sum(grade.total is not None for grade in grades)
    say(f"{len(grades) - len(stuck)} checked, {len(stuck)} to review, {finished} fully marked.")
    say(f"Read:     {out / 'review.html'}")
    say(f"Fill in:  {out / 'grades.csv'}, then run this command again")
    say(f"Feedback: {out / 'feedback'}")
