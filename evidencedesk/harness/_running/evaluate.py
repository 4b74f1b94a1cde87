"""Run an agent on a task."""

import math
from collections.abc import Mapping
from contextlib import ExitStack, closing
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

from evidencedesk._common.files import StrPath
from evidencedesk._common.progress import progress
from evidencedesk.harness._record.fingerprint import (
    CasePrints,
    case_fingerprints,
    fingerprint,
    spec_fingerprints,
)
from evidencedesk.harness._record.task import Agent, Task, require_scorable
from evidencedesk.harness._record.trial import Trial
from evidencedesk.harness._run import Run
from evidencedesk.harness._running.attempt import takes_seed, trial_seed
from evidencedesk.harness._running.identity import identity, name_of
from evidencedesk.harness._running.journal import open_journal
from evidencedesk.harness._running.scheduling import run_here, run_on
from evidencedesk.harness._running.scoring import score

if TYPE_CHECKING:
    from concurrent.futures import Executor


def evaluate(
    task: Task,
    agent: Agent,
    trials: int = 1,
    concurrency: int = 1,
    timeout: float | None = None,
    journal: StrPath | None = None,
    executor: "Executor | None" = None,
    *,
    isolate: bool = False,
    prices: Mapping[str, float] | None = None,
) -> Run:
    """Give the agent each case `trials` times. Every attempt is a row, whatever became of it.

    concurrency: how many attempts run at once. An executor has its own setting.
    timeout: the seconds that an attempt may take. It implies `isolate`.
    journal: a file that keeps each trial as it ends. The same call resumes from it.
    executor: any `concurrent.futures.Executor`, such as Dask's `client.get_executor()`.
    isolate: run the agent in a child process, so that even its death is only a row.
    prices: `{"input": ..., "output": ...}` a million tokens, from which `run.cost` follows.

    Ctrl-C raises KeyboardInterrupt as usual, with the finished trials in its `.run`.
    """
    require_scorable(task)
    require_count("trials", trials)
    require_count("concurrency", concurrency)
    settings = {"trials": int(trials), **_timeout_setting(timeout), **_price_setting(prices)}
    seeded, isolate = takes_seed(agent), isolate or timeout is not None
    prints = case_fingerprints(task.cases)
    finished: dict[tuple[str, int], Trial] = {}

    def unfinished() -> int:
        return len(task.cases) * trials - len(finished)

    def as_run() -> Run:
        keys = ((case.id, trial) for case in task.cases for trial in range(trials))
        rows = [finished[key] for key in keys if key in finished]
        return assemble_run(task, agent, rows, prints, settings)

    with ExitStack() as stack:
        kept = None
        if journal is not None:
            kept = stack.enter_context(open_journal(journal, _journal_header(task, agent, prints)))
            # The journal may be of a run with more trials than this one.
            finished.update((key, row) for key, row in kept.finished.items() if row.trial < trials)
        jobs = (
            (case, trial, trial_seed(case.id, trial) if seeded else None)
            for case in task.cases
            for trial in range(trials)
            if (case.id, trial) not in finished
        )
        attempts = (
            run_here(jobs, agent, concurrency, timeout, isolate)
            if executor is None
            else run_on(executor, jobs, agent, timeout, isolate)
        )
        stack.enter_context(closing(attempts))
        try:
            for (case, trial, _), attempt in progress(attempts, task.spec.name, unfinished()):
                finished[case.id, trial] = row = score(task, case, trial, attempt)
                if kept is not None:
                    kept.add(row)
        except KeyboardInterrupt as interrupt:
            settings["unfinished"] = unfinished()
            interrupt.run = as_run() if finished else None  # type: ignore[attr-defined]
            interrupt.add_note(f"{len(finished):,} finished trials are in `sys.last_value.run`.")
            raise
    return as_run()


def assemble_run(
    task: Task, agent: Agent, rows: list[Trial], prints: CasePrints, settings: dict[str, Any]
) -> Run:
    """The config omits concurrency, the executor and the journal: they must not alter a result."""
    spec = task.spec
    return Run(
        rows=rows,
        dataset={"name": spec.name, "version": spec.version, "sha256": fingerprint(prints)},
        config={
            "agent": name_of(agent),
            "scorer": name_of(task.scorer),
            "spec": spec_fingerprints(spec),
            **settings,
        },
        _tags={case.id: list(case.tags) for case in task.cases if case.tags},
        _fingerprints=prints,
    )


def _journal_header(task: Task, agent: Agent, prints: CasePrints) -> dict[str, Any]:
    return {
        "spec": spec_fingerprints(task.spec),
        "scorer": identity(task.scorer),
        "agent": identity(agent),
        "cases": prints,
    }


def require_count(name: str, value: Any) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
        raise ValueError(f"{name} must be a whole number, 1 or more; got {value!r}.")


def _timeout_setting(timeout: Any) -> dict[str, float]:
    if timeout is None:
        return {}
    if not isinstance(timeout, Real) or not 0 < float(timeout) < 1e6:
        raise ValueError(f"timeout must be above 0 and under a million seconds; got {timeout!r}.")
    return {"timeout": float(timeout)}


def _price_setting(prices: Any) -> dict[str, dict[str, float]]:
    if prices is None:
        return {}
    named = isinstance(prices, Mapping) and set(prices) == {"input", "output"}
    if not named or not all(isinstance(p, Real) and 0 <= p < math.inf for p in prices.values()):  # type: ignore[operator]
        raise ValueError('prices must look like {"input": 0.15, "output": 0.6}, a million tokens.')
    return {"prices": {side: float(prices[side]) for side in ("input", "output")}}
