"""Score a run's saved replies again."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from evidencedesk._common.progress import progress
from evidencedesk._common.trace import untraced
from evidencedesk.harness._record.fingerprint import case_changes, case_fingerprints
from evidencedesk.harness._record.run import Record
from evidencedesk.harness._record.storage import as_record
from evidencedesk.harness._record.task import Task, require_scorable
from evidencedesk.harness._run import Run
from evidencedesk.harness._running.assembly import assemble_run, scorer_parts
from evidencedesk.harness._running.attempt import attempt_in
from evidencedesk.harness._running.scoring import Scoring


def rescore(run: Run | Mapping[str, Any], task: Task) -> Run:
    """A new run from the saved replies and traces, scored by `task`. The agent is not called.

    The task needs the same case ids and inputs. Its scorer, schema, tolerances and truths may
    differ. Metrics from the old scorer are left out; a RAG task measures its own again.
    """
    require_scorable(task)
    saved, scoring = as_record(run), Scoring(task)
    prints, cases = case_fingerprints(task.cases), {case.id: case for case in task.cases}
    _require_replies(saved, scoring)
    old = {case: saved._fingerprints.get(case, {}) for case in saved._by_case}
    checked = ["input"] if saved._fingerprints else []
    if changes := case_changes(old, prints, checked):
        raise ValueError(
            f"The saved replies answer other cases than this task's: {'; '.join(changes)}. "
            "Run the agent again."
        )
    before = scorer_parts(task)
    with untraced():
        rows = [
            scoring.row(cases[row.case], row.trial, attempt_in(row))
            for row in progress(saved.rows, "scoring")
        ]
    new = assemble_run(task, rows, prints, saved.config, before)
    config, asked = dict(new.config), saved.config.get("spec", {}).get("text")
    if asked not in (None, config["spec"]["text"]):
        # The agent was asked the old text, and the record must not say otherwise.
        config["spec"] = {**config["spec"], "text": asked}
        config["spec_text"] = saved.config.get("spec_text", "")
    if saved._version == 1:
        config["traced"] = False
    return replace(new, config=config)


def _require_replies(run: Record, scoring: Scoring) -> None:
    if run.config.get("unfinished"):
        raise ValueError("This run was interrupted. Finish it first.")
    if "draws" in run.config:
        raise ValueError("Each trial of this run had cases of its own. Call redraw again.")
    if run._withheld:
        raise ValueError(
            "This run was saved with keep_cases=False, so it holds no replies. Evaluate again "
            "with its journal: a changed scorer scores the journal's attempts again."
        )
    if "trace" in scoring.extras and (run._version == 1 or run.config.get("traced") is False):
        raise ValueError(
            "The scorer reads the trace, and a run of format 1 kept none. Run the agent again."
        )
