import sys
from contextlib import redirect_stdout
from typing import Annotated

from typer import Argument, Exit, Option

from evidencedesk.cli._loading import load_agent, load_task
from evidencedesk.cli._output import JsonFlag, print_json, say


def command(
    task: Annotated[str, Argument(help="FILE.py:task, or package.module:task.")],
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
        found = audit(load_task(task), load_agent(agent) if agent else None, max_calls=max_calls)
    if as_json:
        print_json(found.to_dict())
    else:
        say(found)
    raise Exit(0 if found.ok else 1)
