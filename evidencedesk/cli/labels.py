from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from evidencedesk.cli._output import JsonFlag, print_json, say

app = Typer(help="Correct a judge's pass rate with a few labels of your own.")
SavedRun = Annotated[Path, Argument(help="A saved run.")]


@app.command()
def draw(
    run: SavedRun,
    out: Annotated[Path, Option(help="The sheet. It must not exist yet.")] = Path("labels.csv"),
    count: Annotated[int, Option(min=1, help="How many answers to draw.")] = 50,
    after: Annotated[int, Option(min=0, help="For a second sheet: how many you drew before.")] = 0,
    check: Annotated[str, Option(help="Label this one check, not the whole verdict.")] = "",
) -> None:
    """Write a random sample of a run's answers, without their verdicts, for you to label."""
    from evidencedesk.harness import Run
    from evidencedesk.judging import draw_label_sheet

    for line in draw_label_sheet(Run.load(run), out, count, after, check):
        say(line)
    say(f"Then run: evidencedesk labels read {run} {out}")


@app.command()
def read(
    run: SavedRun,
    sheets: Annotated[list[Path], Argument(help="The sheets that you drew from it and labelled.")],
    as_json: JsonFlag = False,
) -> None:
    """Read your labels, and print the corrected rate with its 95% interval."""
    from evidencedesk.harness import Run
    from evidencedesk.judging import read_label_sheets

    correction = read_label_sheets(Run.load(run), sheets)
    if as_json:
        print_json(correction.to_dict())
    else:
        say(correction)
