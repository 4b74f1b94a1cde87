"""The exercises of 6.3_build_an_eval_set."""

from typing import Any

from evidencedesk.course._exercises import Exercise, number, require
from evidencedesk.harness import rate


def _runs_needed(answer: Any) -> str:
    runs = number(answer)
    require(runs >= 1 and runs.is_integer(), "A number of runs is a whole number, 1 or more.")
    require(runs <= 10_000, "Far fewer runs are enough. Find the smallest number.")
    n = int(runs)
    found = f"{n} of {n} gives {rate(n, n)}."
    require(rate(n, n).low > 0.9, f"{found} Too few: the interval's lower end must be above 0.9.")
    require(rate(n - 1, n - 1).low <= 0.9, f"{found} That is enough, but fewer runs would do.")
    return f"{found} With one run fewer, the interval reaches below 0.9."


EXERCISES = {
    "runs_needed": Exercise(
        hint="look at rate(n, n).low as n grows.",
        judge=_runs_needed,
        explanation="With no failures the rate is always 1, so only the interval's lower end "
        "moves. Try each n in turn. It takes 35 runs without a failure to claim 90%.",
        code="""
        runs = next(n for n in range(1, 100) if rate(n, n).low > 0.9)
        check("runs_needed", runs)
        """,
    ),
}
