"""Run an agent on a task."""

import math
from collections.abc import Mapping
from contextlib import ExitStack, closing
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

from evidencedesk._common.files import StrPath
from evidencedesk._common.progress import progress
from evidencedesk._common.trace import untraced
from evidencedesk.harness._record.fingerprint import case_fingerprints
from evidencedesk.harness._record.identity import name_of
from evidencedesk.harness._record.task import Agent, Case, Task, require_scorable
from evidencedesk.harness._record.trial import Trial
from evidencedesk.harness._run import Run
from evidencedesk.harness._running.assembly import assemble_run, scorer_parts
from evidencedesk.harness._running.attempt import Attempt, takes_seed, trial_seed
from evidencedesk.harness._running.journal import Journal
from evidencedesk.harness._running.resuming import resume
from evidencedesk.harness._running.scheduling import run_here, run_on
from evidencedesk.harness._running.scoring import Scoring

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
    name: str | None = None,
    keep_cases: bool = True,
    trust_journal: bool = False,
) -> Run:
    """Run an agent on every case of a task, and score each attempt.

    Give the agent each case `trials` times. Every attempt is a row, whatever became of it.

    concurrency: how many attempts run at once. An executor has its own setting.
    timeout: the seconds that an attempt may take. It implies `isolate`.
    journal: a file that keeps each attempt as it ends. The same call resumes from it.
    executor: any `concurrent.futures.Executor`, such as Dask's `client.get_executor()`.
    isolate: run the agent in a child process, so that even its death is only a row.
    prices: `{"input": ..., "output": ...}`, the price per million tokens, for `run.cost`.
    name: what reports and tables call this run; by default, the agent's name.
    keep_cases: False keeps the cases, and all that could quote them, out of saved runs and pages.
    trust_journal: resume although the agent or the spec differs. The run then says so.

    Ctrl-C raises KeyboardInterrupt as usual, with the finished trials in its `.run`.
    """
    require_scorable(task)
    require_count("trials", trials)
    require_count("concurrency", concurrency)
    settings: dict[str, Any] = {
        "agent": name_of(agent),
        **({} if name is None else {"name": str(name)}),
        "trials": int(trials),
        **_timeout_setting(timeout),
        **_price_setting(prices),
        **({} if keep_cases else {"keep_cases": False}),
    }
    seeded, isolate = takes_seed(agent), isolate or timeout is not None
    prints, scoring, scorer_before = (
        case_fingerprints(task.cases),
        Scoring(task),
        scorer_parts(task),
    )
    finished: dict[tuple[str, int], Trial] = {}

    def unfinished() -> int:
        return len(task.cases) * trials - len(finished)

    def as_run() -> Run:
        keys = ((case.id, trial) for case in task.cases for trial in range(trials))
        rows = [finished[key] for key in keys if key in finished]
        return assemble_run(task, rows, prints, settings, scorer_before)

    with ExitStack() as stack:
        stack.enter_context(untraced())
        kept = None
        if journal is not None:
            kept = stack.enter_context(
                resume(journal, task, agent, prints, settings, trust_journal)
            )
            if trusted := kept.facts.get("trusted"):
                settings["trusted_journal"] = trusted
        saved = kept.attempts if kept else {}
        jobs = (
            (case, trial, trial_seed(case.id, trial) if seeded else None)
            for case in task.cases
            for trial in range(trials)
            if (case.id, trial) not in saved
        )
        attempts = (
            run_here(jobs, agent, concurrency, timeout, isolate)
            if executor is None
            else run_on(executor, jobs, agent, timeout, isolate)
        )
        stack.enter_context(closing(attempts))
        try:
            cases = {case.id: case for case in task.cases} if saved else {}
            for key, attempt in saved.items():
                finished[key] = _row(scoring, cases[key[0]], key[1], attempt, kept)
            for (case, trial, _), attempt in progress(attempts, task.spec.name, unfinished()):
                if kept:
                    kept.add_attempt((case.id, trial), attempt)
                finished[case.id, trial] = _row(scoring, case, trial, attempt, kept)
        except KeyboardInterrupt as interrupt:
            settings["unfinished"] = unfinished()
            interrupt.run = as_run() if finished else None  # type: ignore[attr-defined]
            interrupt.add_note(f"{len(finished):,} finished trials are in `sys.last_value.run`.")
            raise
    return as_run()


def _row(scoring: Scoring, case: Case, trial: int, attempt: Attempt, kept: Journal | None) -> Trial:
    verdict = kept.verdicts.pop((case.id, trial), None) if kept else None
    if kept and attempt.reply and not verdict:
        verdict = scoring.verdict(case, attempt.reply, attempt.trace)
        kept.add_verdict((case.id, trial), verdict)
    return scoring.row(case, trial, attempt, verdict)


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
        raise ValueError('prices must be like {"input": 0.15, "output": 0.6}, per million tokens.')
    return {"prices": {side: float(prices[side]) for side in ("input", "output")}}
