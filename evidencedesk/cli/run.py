import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from evidencedesk.cli._groups import with_groups
from evidencedesk.cli._loading import file_in, load_agent, load_beside
from evidencedesk.cli._model import ModelFlags
from evidencedesk.cli._output import JsonFlag, print_json, require_writable, say, warn
from evidencedesk.cli._task import TaskFlags

_INTERRUPTED = 130


@with_groups
def command(
    task: TaskFlags,
    llm: ModelFlags,
    agent: Annotated[str | None, Option(help="FILE.py:agent, a function of the input.")] = None,
    trials: Annotated[int, Option(min=1, help="Attempts at each case.")] = 1,
    concurrency: Annotated[int, Option(min=1, help="Attempts at once.")] = 1,
    timeout: Annotated[float | None, Option(help="Stop an attempt after these seconds.")] = None,
    journal: Annotated[Path | None, Option(help="Keep each trial here, and resume.")] = None,
    trust_journal: Annotated[
        bool, Option("--trust-journal", help="Resume although the agent differs.")
    ] = False,
    name: Annotated[str | None, Option(help="What reports and tables call this run.")] = None,
    keep_cases: Annotated[bool, Option(help="Keep the cases and replies in the saved run.")] = True,
    prices: Annotated[
        tuple[float, float] | None, Option(metavar="IN OUT", help="The price per million tokens.")
    ] = None,
    out: Annotated[Path | None, Option(help="Save the run, for compare, gate, report.")] = None,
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
    require_writable(out, journal, task.file, file_in(agent) if agent else None)
    loaded = task.load()
    if client is None:
        function = load_agent(str(agent))
    else:
        function = model_agent(client, loaded.spec, load_beside(task.task, "as_prompt"))
    priced = {"input": prices[0], "output": prices[1]} if prices else None
    try:
        with redirect_stdout(sys.stderr):
            run = evaluate(
                *(loaded, function, trials, concurrency, timeout, journal),
                isolate=agent is not None,
                prices=priced,
                name=name,
                keep_cases=keep_cases,
                trust_journal=trust_journal,
            )
    except KeyboardInterrupt as interrupt:
        if journal:
            warn(f"Interrupted. The same command resumes from {journal}.")
        elif partial := getattr(interrupt, "run", None):
            warn(partial)
            if out:
                partial.save(kept := out.with_suffix(".partial.json"))
                warn(f"The finished trials are in {kept}. With --journal, a run can resume.")
        raise Exit(_INTERRUPTED) from None
    if out:
        run.save(out)
    if as_json:
        print_json(run.to_dict())
    else:
        say(run)
        say(f"Median latency: {run.latency or 0:.3g} s.")
    require_score(run)
