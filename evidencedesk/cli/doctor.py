from typing import Annotated

from typer import Exit, Option

from evidencedesk.cli._output import say


def command(
    live: Annotated[bool, Option("--live", help="Also ask the Ollama server and model.")] = False,
) -> None:
    """Check the kernel, the sandbox and, if asked, the live model; say how to mend each."""
    from evidencedesk.course._health import kernel_problem, live_problem
    from evidencedesk.grading._sandbox import sandbox_problem

    kernel = kernel_problem()
    say(f"FAILED   kernel: {kernel}" if kernel else "ok       kernel: it runs this installation")
    if sandbox := sandbox_problem():
        say(f"warning  sandbox, needed only for grading: {sandbox}")
    else:
        say("ok       sandbox: bubblewrap works")
    model = live_problem() if live else None
    if live:
        say(f"FAILED   live model: {model}" if model else "ok       live model: it replies")
    else:
        say("skipped  live model: add --live to check it")
    raise Exit(1 if kernel or model else 0)
