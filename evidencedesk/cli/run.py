from typing import Annotated

from typer import Option

from evidencedesk.cli._groups import with_groups
from evidencedesk.cli._loading import file_in, load_agent, load_beside
from evidencedesk.cli._model import ModelFlags
from evidencedesk.cli._output import JsonFlag, print_json, require_writable, say
from evidencedesk.cli._running import RunFlags
from evidencedesk.cli._task import TaskFlags


@with_groups
def command(
    task: TaskFlags,
    llm: ModelFlags,
    running: RunFlags,
    agent: Annotated[str | None, Option(help="FILE.py:agent, a function of the input.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Score an agent, or a model, on a task.

    Exits 2 when the model's server refused a setting or never answered.
    """
    from evidencedesk.harness import evaluate, require_score
    from evidencedesk.llm import model_agent

    client = llm.client()
    if (agent is None) == (client is None):
        raise ValueError("Give either --agent FILE.py:agent or --model NAME.")
    require_writable(running.out, running.journal, task.file, file_in(agent) if agent else None)
    loaded = task.load()
    if client is None:
        function = load_agent(str(agent))
    else:
        function = model_agent(client, loaded.spec, load_beside(task.task, "as_prompt"))
    with running.arguments() as arguments:
        run = evaluate(loaded, function, isolate=agent is not None, **arguments)
    if running.out:
        run.save(running.out)
    if as_json:
        print_json(run.to_dict())
    else:
        say(run)
        say(f"Median latency: {run.latency or 0:.3g} s.")
    require_score(run)
