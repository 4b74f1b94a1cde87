from typing import Annotated

from typer import Argument, Option

from evidencedesk.cli._output import say


def command(
    before: Annotated[float, Argument(help="The pass rate now, such as 0.7.")],
    after: Annotated[float, Argument(help="The rate to be told from it, such as 0.8.")],
    trials: Annotated[int, Option(min=1, help="Trials of each case.")] = 1,
    cases: Annotated[int | None, Option(min=1, help="Ask for trials, given these cases.")] = None,
    repeatability: Annotated[
        float, Option(help="Correlation between trials of one case; 1 if deterministic.")
    ] = 0.5,
    power: Annotated[float, Option(help="The chance of seeing the difference.")] = 0.8,
) -> None:
    """Say how many cases or trials it takes to see a difference."""
    from evidencedesk.harness import cases_needed, trials_needed

    aim = f"tell {before:g} from {after:g} in {power:.0%} of comparisons"
    shared = {"repeatability": repeatability, "power": power}
    if cases is None:
        needed = cases_needed(after - before, before, trials=trials, **shared)
        say(f"{_design(needed, trials)}, {aim}.")
    elif repeats := trials_needed(after - before, cases, before, **shared):
        say(f"{_design(cases, repeats)}, {aim}.")
    else:
        say(f"No number of trials lets {cases:,} cases {aim}. Write more cases.")


def _design(cases: int, trials: int) -> str:
    return f"{cases:,} cases, with {trials:,} trial{'s' * (trials != 1)} each"
