import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from evidencedesk.cli._groups import with_groups
from evidencedesk.cli._output import JsonFlag, print_json, require_writable, say
from evidencedesk.cli._task import TaskFlags


@with_groups
def command(
    run: Annotated[Path, Argument(help="A saved run.")],
    task: TaskFlags,
    out: Annotated[Path | None, Option(help="Save the new run here.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Score a run's saved replies again. The agent is not called."""
    from evidencedesk.harness import Run, rescore

    require_writable(out, run, task.file)
    with redirect_stdout(sys.stderr):
        new = rescore(Run.load(run), task.load())
    if out:
        new.save(out)
    if as_json:
        print_json(new.to_dict())
    else:
        say(new)
