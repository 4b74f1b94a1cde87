"""Call an agent once, and come back with something whatever it does."""

import copy
import inspect
import pickle
from collections.abc import Callable
from hashlib import sha256
from time import perf_counter
from typing import Any, NamedTuple

from evidencedesk._common.plain import describe_error
from evidencedesk._common.trace import Step, Trace, tokens_in, traced_reply
from evidencedesk.harness._record.reply import Reply, capture, is_model_reply
from evidencedesk.harness._record.task import Agent
from evidencedesk.harness._record.trial import Trial
from evidencedesk.harness._running.crashes import Traceback, outcome_of, traceback_of


class Attempt(NamedTuple):
    """A reply, or else the outcome and the detail of a failure to give one."""

    reply: Reply | None
    outcome: str = ""
    detail: str = ""
    seconds: float | None = None
    tokens: tuple[int, int] = (0, 0)
    trace: tuple[Step, ...] = ()
    traceback: Traceback | str = ""


def attempt(
    agent: Agent, given: Any, seed: int | None, on_step: Callable[[int, Step], None] | None = None
) -> Attempt:
    given = private_copy(given)
    traceback: Traceback | str = ""
    reply, outcome, detail, started = None, "", "", perf_counter()
    with Trace(on_step) as trace:
        try:
            result = agent(given) if seed is None else agent(given, seed=seed)
            if hasattr(type(result), "__await__"):
                from evidencedesk.harness._running.event_loop import wait_for

                result = wait_for(result)
            if is_model_reply(result) and all(step.kind != "model" for step in trace.steps):
                traced_reply(getattr(result, "model", "model"), None, lambda: result)
            reply = capture(result)
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            outcome, detail = outcome_of(error, "crashed"), describe_error(error)
            traceback = traceback_of(error) if outcome == "crashed" else ""
    steps, seconds = tuple(trace.steps), perf_counter() - started
    return Attempt(reply, outcome, detail, seconds, tokens_in(steps), steps, traceback)


def attempt_in(row: Trial) -> Attempt:
    """The row as it was before it was scored."""
    failure = ("", "") if row._reply else (row.outcome, row.detail)
    traceback = "" if row._reply else row.traceback
    return Attempt(row._reply, *failure, row.seconds, row.tokens, row.trace, traceback)


def private_copy(value: Any) -> Any:
    if type(value) in (str, int, float):
        return value
    try:
        # Quicker than deepcopy, and deeper: that shares the lists in a DataFrame's cells.
        return pickle.loads(pickle.dumps(value, pickle.HIGHEST_PROTOCOL))
    except Exception:
        return copy.deepcopy(value)


def takes_seed(agent: Agent) -> bool:
    if not callable(agent):
        raise TypeError(f"An agent must be a function of the input, got {type(agent).__name__}.")
    try:
        _, *after_the_input = inspect.signature(agent).parameters
    except ValueError:
        return False
    return "seed" in after_the_input


def trial_seed(case: str, trial: int) -> int:
    """31 bits, which every model server and random generator accepts."""
    return int.from_bytes(sha256(ascii((case, trial)).encode()).digest()[:4]) >> 1
