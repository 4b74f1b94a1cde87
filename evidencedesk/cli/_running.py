"""The flags that say how a run is made and saved, which `run` and `rag eval` share."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Exit, Option

from evidencedesk.cli._output import warn

_INTERRUPTED = 130


@dataclass(frozen=True)
class RunFlags:
    trials: Annotated[int, Option(min=1, help="Attempts at each case.")] = 1
    concurrency: Annotated[int, Option(min=1, help="Attempts at once.")] = 1
    timeout: Annotated[float | None, Option(help="Stop an attempt after these seconds.")] = None
    journal: Annotated[Path | None, Option(help="Keep each trial here, and resume.")] = None
    trust_journal: Annotated[
        bool, Option("--trust-journal", help="Resume although the agent differs.")
    ] = False
    name: Annotated[str | None, Option(help="What reports and tables call this run.")] = None
    keep_cases: Annotated[bool, Option(help="Keep the cases and replies in the saved run.")] = True
    prices: Annotated[
        tuple[float, float] | None, Option(metavar="IN OUT", help="The price per million tokens.")
    ] = None
    out: Annotated[Path | None, Option(help="Save the run, for compare, gate, report.")] = None

    @contextmanager
    def arguments(self) -> Iterator[dict[str, Any]]:
        """Gives those of `evaluate`. Inside, an agent's prints go to stderr, and Ctrl-C is calm."""
        prices = self.prices and {"input": self.prices[0], "output": self.prices[1]}
        flags = {name: value for name, value in vars(self).items() if name != "out"}
        try:
            with redirect_stdout(sys.stderr):
                yield flags | {"prices": prices}
        except KeyboardInterrupt as interrupt:
            if self.journal:
                warn(f"Interrupted. The same command resumes from {self.journal}.")
            elif partial := getattr(interrupt, "run", None):
                warn(partial)
                if self.out:
                    partial.save(kept := self.out.with_suffix(".partial.json"))
                    warn(f"The finished trials are in {kept}. With --journal, a run can resume.")
            raise Exit(_INTERRUPTED) from None
