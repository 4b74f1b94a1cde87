"""Call an agent once, and come back with something whatever it does."""

import copy
import inspect
import pickle
import sys
from hashlib import sha256
from time import perf_counter
from typing import Any, NamedTuple

from evidencedesk._common.model_calls import ModelUnavailable, token_ledger
from evidencedesk.harness._record.reply import Reply, capture, describe_error
from evidencedesk.harness._record.task import Agent

_SERVER_AWAY = {
    "openai": ("APIConnectionError", "RateLimitError", "InternalServerError"),
    "anthropic": ("APIConnectionError", "RateLimitError", "InternalServerError"),
}


class Attempt(NamedTuple):
    """A reply, or else the outcome and the detail of a failure to give one."""

    reply: Reply | None
    outcome: str = ""
    detail: str = ""
    seconds: float | None = None
    tokens: tuple[int, int] = (0, 0)


def attempt(agent: Agent, given: Any, seed: int | None) -> Attempt:
    given = private_copy(given)
    ledger: list[tuple[int, int]] = []
    outer = token_ledger.set(ledger)
    reply, outcome, detail, started = None, "", "", perf_counter()
    try:
        result = agent(given) if seed is None else agent(given, seed=seed)
        if hasattr(type(result), "__await__"):
            from evidencedesk.harness._running.event_loop import wait_for

            result = wait_for(result)
        reply = capture(result)
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        outcome, detail = "unavailable" if server_away(error) else "crashed", describe_error(error)
    finally:
        token_ledger.reset(outer)
    tokens = (sum(n for n, _ in ledger), sum(n for _, n in ledger)) if ledger else (0, 0)
    return Attempt(reply, outcome, detail, perf_counter() - started, tokens)


def server_away(error: BaseException) -> bool:
    if isinstance(error, BaseExceptionGroup):
        return all(map(server_away, error.exceptions))
    return isinstance(error, ModelUnavailable | ConnectionError) or any(
        isinstance(error, getattr(sys.modules.get(library), name, ()))
        for library, names in _SERVER_AWAY.items()
        for name in names
    )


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
