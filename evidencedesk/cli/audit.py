import sys
from contextlib import redirect_stdout
from typing import Annotated

from typer import Exit, Option

from evidencedesk.cli._groups import with_groups
from evidencedesk.cli._loading import load_agent
from evidencedesk.cli._output import JsonFlag, print_json, say
from evidencedesk.cli._task import TaskFlags


@with_groups
def command(
    task: TaskFlags,
    agent: Annotated[
        str | None, Option(help="FILE.py:agent, to see whether the exam is too easy.")
    ] = None,
    max_calls: Annotated[
        int | None,
        Option(help="The most calls of the scorer. By default 100, if the scorer calls a model."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Test a task's spec, cases and scorer. Exits 1 if a check fails."""
    from evidencedesk.auditing import audit

    with redirect_stdout(sys.stderr):
        found = audit(task.load(), load_agent(agent) if agent else None, max_calls=max_calls)
    if as_json:
        print_json(found.to_dict())
    else:
        say(found)
    raise Exit(0 if found.ok else 1)
