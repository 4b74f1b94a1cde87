from pathlib import Path
from time import monotonic
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from evidencedesk.cli._output import say, warn

app = Typer(help="Copy the lessons, or execute them.")


@app.command()
def init(folder: Annotated[Path, Argument(help="Where the notebooks go.")]) -> None:
    """Copy the notebooks into a folder. A file that is already there is never overwritten."""
    from evidencedesk.course._lessons import copy_lessons

    for name, what_happened in copy_lessons(folder):
        say(f"{name}: {what_happened}")
    say("Open the folder with `jupyter lab`, and start with 6.3_build_an_eval_set.ipynb.")


@app.command()
def run(
    folder: Annotated[Path, Argument(help="A folder of notebooks, or one notebook.")],
    out: Annotated[Path | None, Option(help="For the pages; by default FOLDER/html.")] = None,
    cell_timeout: Annotated[int, Option(min=1, help="Seconds that one cell may take.")] = 1800,
) -> None:
    """Execute the notebooks offline, and write each as a page. They are left as they are."""
    from evidencedesk.course._execution import execute
    from evidencedesk.course._lessons import notebooks_in, read_notebook
    from evidencedesk.course._pages import write_index, write_page

    paths = notebooks_in(folder)
    out = out or paths[0].parent / "html"
    pages, failed = {}, False
    for path in paths:
        started = monotonic()
        try:
            notebook = read_notebook(path)
        except ValueError as error:
            fault: str | None = str(error)
        else:
            fault = execute(notebook, path.parent, cell_timeout)
            pages[path.stem] = write_page(notebook, out / f"{path.stem}.html")
        failed = failed or fault is not None
        if fault:
            warn(f"FAILED  {path.name}: {fault}")
        else:
            say(f"ok      {path.name} ({monotonic() - started:.0f} s)")
    say(f"Open {write_index(pages, out)}")
    raise Exit(int(failed))
