"""From an attempt to a row. Only a well-formed answer that meets every check is a pass."""

from collections.abc import Mapping
from typing import Any

from evidencedesk.harness._record.reply import Reply, describe_error, sketch
from evidencedesk.harness._record.task import Case, Task
from evidencedesk.harness._record.trial import Trial
from evidencedesk.harness._running.attempt import Attempt, private_copy, server_away
from evidencedesk.harness._running.validation import parse_reply


def score(task: Task, case: Case, trial: int, attempt: Attempt) -> Trial:
    reply, outcome, detail, seconds, tokens = attempt
    if reply is None:
        return Trial(case.id, trial, outcome, detail, {}, None, tokens, seconds)
    outcome, detail, checks = _judge(task, case, reply)
    return Trial(case.id, trial, outcome, detail, checks, reply.output, tokens, seconds)


def _judge(task: Task, case: Case, reply: Reply) -> tuple[str, str, dict[str, bool]]:
    answer, problems = parse_reply(reply, task.spec)
    if problems:
        return "malformed", "; ".join(problems), {}
    try:
        checks = check_scores(task.scorer(answer, private_copy(case.truth), task.spec))
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        return "unavailable" if server_away(error) else "scorer_error", describe_error(error), {}
    if all(checks.values()):
        return "pass", "", checks
    return "wrong", "failed: " + ", ".join(name for name in checks if not checks[name]), checks


def check_scores(scores: Any) -> dict[str, bool]:
    """A scorer's return value as plain checks. Truthiness is not used: NaN and "no" are truthy."""
    if not (type(scores) is dict or isinstance(scores, Mapping)) or not scores:
        raise ValueError(f'a scorer must return {{"check name": bool}}, not {sketch(scores)}')
    checks = {}
    for name, value in scores.items():
        if type(value) is not bool and getattr(value, "shape", None) == ():
            value = value.item()
        if type(value) is not bool or not isinstance(name, str):
            raise ValueError(f"the check {name!r} must be True or False, not {sketch(value)}")
        checks[name] = value
    return checks
