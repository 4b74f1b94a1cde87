"""Does a real agent's run leave anything to analyse?"""

from collections import Counter
from collections.abc import Iterator

from evidencedesk._common.display import one_line
from evidencedesk.auditing._audited_task import AuditedTask
from evidencedesk.auditing._findings import Finding, conclude, listed, not_checked


def check_run(audited: AuditedTask) -> Iterator[Finding]:
    if not audited.task.has_agent:
        return
    run = audited.run_agent()
    if run.problem or not run.rows:
        fault = f"The agent could not be run: {one_line(run.problem).rstrip('.')}."
        yield conclude("agent_runs", [fault], "", advice="Get evaluate(task, agent) to finish.")
        yield not_checked("difficulty", "the agent could not be run")
        return

    outcomes = Counter(outcome for _, outcome, _ in run.rows)
    failures = [
        f"The scorer broke on the agent's answer to {case}: {one_line(detail).rstrip('.')}."
        for case, outcome, detail in run.rows
        if outcome == "scorer_error"
    ]
    case, outcome, detail = run.rows[0]
    silent = f"No answer reached the scorer ({case}, {outcome}: {one_line(detail).rstrip('.')})."
    answered = outcomes["pass"] + outcomes["wrong"]
    yield conclude(
        "agent_runs",
        failures[:1],
        f"Outcomes: {', '.join(f'{count} {name}' for name, count in sorted(outcomes.items()))}.",
        warnings=[] if answered else [silent],
        advice="Read the details in evaluate(task, agent).to_frame().",
    )

    failed = listed((case for case, outcome, _ in run.rows if outcome != "pass"), most=6)
    warnings = []
    if not failed:
        warnings = [
            f"The agent passes all {len(run.rows)} cases, so the exam may be too easy. "
            "Add harder cases until some fail: less signal, more noise, shorter records."
        ]
    elif not answered:
        warnings = ["The run says nothing of how hard the cases are. Mend the agent first."]
    yield conclude("difficulty", [], f"There are failures to analyse: {failed}.", warnings=warnings)
