"""Two uses of an endless supply of cases: to set a tolerance, and to check a score for luck."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

from evidencedesk._common.progress import progress
from evidencedesk.harness._record.fingerprint import case_fingerprints, fingerprint
from evidencedesk.harness._record.task import Agent, Task, require_scorable
from evidencedesk.harness._run import Run
from evidencedesk.harness._running.attempt import attempt, takes_seed, trial_seed
from evidencedesk.harness._running.evaluate import assemble_run, require_count
from evidencedesk.harness._running.scoring import score

_FEWEST_REALIZATIONS = 20


@dataclass(frozen=True)
class Tolerance:
    """`percentile` is the 95th of the absolute errors; `value` is that times the margin."""

    value: float
    percentile: float
    errors: tuple[float, ...] = field(repr=False)


def measure_tolerance(
    error_of_seed: Callable[[int], float],
    n: int = 200,
    *,
    margin: float = 1.5,
    first_seed: int = 100_000,
) -> Tolerance:
    """Derive a tolerance from a sound method's error on `n` realizations, one a seed."""
    import numpy as np

    if n < _FEWEST_REALIZATIONS:
        raise ValueError(f"A 95th percentile needs {_FEWEST_REALIZATIONS} realizations or more.")
    errors = []
    for seed in progress(range(first_seed, first_seed + n), "realizations"):
        errors.append(float(error_of_seed(seed)))
        if not math.isfinite(errors[-1]):
            raise ValueError(f"Seed {seed} gave an error of {errors[-1]}. Mend the method first.")
    percentile = float(np.percentile(np.abs(errors), 95))
    return Tolerance(margin * percentile, percentile, tuple(errors))


def redraw(
    make_task: Callable[[int], Task], agent: Agent, draws: int = 100, *, first_seed: int = 1000
) -> Run:
    """Score the agent on `make_task(seed)` for fresh seeds. Trial `i` of a case is draw `i`."""
    require_count("draws", draws)
    seeded, first = takes_seed(agent), make_task(first_seed)
    require_scorable(first)
    rows, prints = [], []
    for draw in progress(range(draws), "draws"):
        task = make_task(first_seed + draw) if draw else first
        if [case.id for case in task.cases] != [case.id for case in first.cases]:
            raise ValueError("make_task must give the same case ids, in order, for every seed.")
        prints.append(case_fingerprints(task.cases))
        if draw == 1 and prints[0] == prints[1]:
            raise ValueError("make_task gave the same cases for two seeds. Use its seed in them.")
        for case in task.cases:
            seed = trial_seed(case.id, draw) if seeded else None
            rows.append(score(task, case, draw, attempt(agent, case.input, seed)))
    combined = {
        case: {part: fingerprint([drawn[case][part] for drawn in prints]) for part in parts}
        for case, parts in prints[0].items()
    }
    count = len(first.cases)
    by_case = [row for position in range(count) for row in rows[position::count]]
    return assemble_run(first, agent, by_case, combined, {"draws": draws, "first_seed": first_seed})
