from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from evidencedesk._common.files import write_text
from evidencedesk.cli._output import JsonFlag, print_json, require_writable, say


def command(
    baseline: Annotated[Path, Argument(help="The accepted run.")],
    new: Annotated[Path, Argument(help="The run to be judged.")],
    critical: Annotated[
        list[str] | None, Option(metavar="ID_OR_TAG", help="Cases that must not break. Repeat it.")
    ] = None,
    allow: Annotated[
        list[str] | None,
        Option(metavar="METRIC=FALL", help="How far a metric may fall, as pass_rate=0.05."),
    ] = None,
    noise: Annotated[
        bool, Option("--noise", help="Refuse only a fall that the trials' scatter cannot explain.")
    ] = False,
    accept_scorer: Annotated[
        bool, Option("--accept-scorer", help="Accept a changed scorer, schema or tolerance.")
    ] = False,
    markdown: Annotated[Path | None, Option(help="Write a summary for a pull request.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Refuse a change that makes a run worse.

    Exits 1 when a critical case broke, a metric fell past its allowance, or the cases or the
    scoring changed, and 2 on unusable input. With no --critical, no --allow and no case tagged
    `critical`, every case is critical.
    """
    from evidencedesk.harness import Run, gate

    require_writable(markdown, baseline, new)
    allowances = dict(map(_allowance, allow or []))
    runs = Run.load(baseline), Run.load(new)
    verdict = gate(*runs, critical or (), allowances, noise=noise, accept_scorer=accept_scorer)
    if markdown:
        write_text(markdown, verdict.to_markdown())
    if as_json:
        print_json({"ok": verdict.ok, **asdict(verdict)})
    else:
        say(verdict)
    raise Exit(0 if verdict.ok else 1)


def _allowance(text: str) -> tuple[str, float]:
    name, _, fall = text.partition("=")
    try:
        return name.strip(), float(fall)
    except ValueError:
        raise ValueError(f"--allow looks like pass_rate=0.05, not {text!r}.") from None
