"""Which cases of several runs can be compared, and what else differs between the runs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from evidencedesk._common.display import listed
from evidencedesk.harness._record.fingerprint import case_changes
from evidencedesk.harness._record.run import Record
from evidencedesk.harness._record.storage import as_record
from evidencedesk.harness._views.scoring_changes import prompt_changes, scoring_changes

RunLike = Record | Mapping[str, Any]


def complete_run(results: RunLike) -> Record:
    run = as_record(results)
    if run.config.get("unfinished"):
        raise ValueError("An interrupted run cannot be compared. Finish it first.")
    return run


def drift(before: Record, after: Record) -> list[str]:
    """How the cases differ; empty when they are the same."""
    old, new = _prints(before), _prints(after)
    if old == new and before.dataset["sha256"] != after.dataset["sha256"]:
        return ["the dataset's fingerprint changed"]
    return case_changes(old, new)


def on_same_cases(runs: Sequence[RunLike], shared: bool) -> tuple[list[Record], dict[str, str]]:
    """The runs over one set of cases, and each case that `shared` left out, with the reason."""
    records = [complete_run(run) for run in runs]
    if not shared:
        for other in records[1:]:
            if changes := drift(records[0], other):
                raise ValueError(
                    f"These runs are over different cases: {'; '.join(changes)}. Run the agents on "
                    "the same cases, or compare only the cases they share with shared=True "
                    "(--shared)."
                )
        return records, {}
    prints = [_prints(run) for run in records]
    cases = dict.fromkeys(case for each in prints for case in each)
    left_out = {case: why for case in cases if (why := _why_not_shared(case, prints))}
    if len(left_out) == len(cases):
        raise ValueError(f"These runs share no case. {left_out_note(left_out, 0)}")
    kept = [replace(run, rows=[r for r in run.rows if r.case not in left_out]) for run in records]
    return kept, left_out


def left_out_note(left_out: Mapping[str, str], kept: int) -> str:
    reasons = "; ".join(
        f"{listed(case for case in left_out if left_out[case] == why)} ({why})"
        for why in dict.fromkeys(left_out.values())
    )
    return f"Left out {len(left_out):,} of {len(left_out) + kept:,} cases: {reasons}."


def setup_warnings(before: Record, after: Record, between: str = "these runs") -> list[str]:
    """Differences, other than the agent, that can move the score."""
    found = [
        f"Between {between} {change}, which can move the score by itself."
        for change in prompt_changes(before, after)
    ]
    if changes := scoring_changes(before, after):
        found.append(
            f"Between {between} {'; '.join(changes)}. That can move the score by itself: "
            "use `rescore` to score both runs in the same way."
        )
    return found


def _prints(run: Record) -> dict[str, Mapping[str, str]]:
    return {case: run._fingerprints.get(case, {}) for case in run._by_case}


def _why_not_shared(case: str, prints: Sequence[Mapping[str, Mapping[str, str]]]) -> str:
    if not all(case in each for each in prints):
        return "not in every run"
    first, *others = ({case: each[case]} for each in prints)
    for part in ("input", "truth"):
        if any(other != first and case_changes(first, other, [part]) for other in others):
            return f"the {part} differs"
    return ""
