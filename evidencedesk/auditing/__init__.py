"""The audit: a test of the test.

It has two halves that talk in JSON, so that grading can keep them in different processes. The
responder sits beside the task: it describes it, calls its scorer and runs the agent. `examine`
makes up the answers to try, and draws every conclusion.
"""

from collections.abc import Callable
from typing import Any

from evidencedesk.auditing._agent_checks import check_run
from evidencedesk.auditing._audited_task import AuditedTask
from evidencedesk.auditing._case_checks import check_cases
from evidencedesk.auditing._findings import CHECKS, Audit, Finding, conclude, not_checked
from evidencedesk.auditing._responder import responder
from evidencedesk.auditing._scorer_checks import check_scorer
from evidencedesk.auditing._spec_checks import check_spec
from evidencedesk.harness import Task

__all__ = ["CHECKS", "Audit", "Finding", "audit", "examine", "responder"]


def audit(task: Task, agent: Callable[..., Any] | None = None) -> Audit:
    """Test a task's spec, cases and scorer, from its schema and each case's truth alone.

    With an agent, it also runs the task once and warns if the exam is too easy. It cannot tell
    whether the truth is true, or whether the cases span what matters in your field.
    """
    return examine(responder(task, agent))


def examine(ask: Callable[[str], str]) -> Audit:
    """Audit the task behind `ask`, which carries a request to a responder and returns its reply."""
    audited = AuditedTask(ask)
    if problem := audited.task.problem:
        first, *rest = CHECKS
        blocked = (not_checked(check, "there is no usable task") for check in rest)
        return Audit((conclude(first, [problem], ""), *blocked))
    found = [*check_spec(audited), *check_cases(audited), *check_scorer(audited)]
    found.sort(key=lambda finding: list(CHECKS).index(finding.check))
    return Audit((*found, *check_run(audited)))
