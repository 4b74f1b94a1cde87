from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument

from evidencedesk.cli._output import JsonFlag, print_json, say


def command(
    before: Annotated[Path, Argument(help="A saved run.")],
    after: Annotated[Path, Argument(help="A saved run over the same cases.")],
    as_json: JsonFlag = False,
) -> None:
    """Test whether two runs differ, case by case."""
    from evidencedesk.harness import Run, compare

    comparison = compare(Run.load(before), Run.load(after))
    if as_json:
        print_json(asdict(comparison))
    else:
        say(comparison)
