"""What `rag eval` prints: the metrics, the abstentions, and the first failures."""

from evidencedesk._common.display import Table, one_line
from evidencedesk.evals._summary import measures
from evidencedesk.evals._task import RagTask
from evidencedesk.harness import Run, Trial

_MOST_FAILURES = 10


def tables(task: RagTask, run: Run) -> list[Table]:
    return [
        _metrics(task, run),
        _abstentions(run),
        *([_failures(task, run)] if run.failures else []),
    ]


def _metrics(task: RagTask, run: Run) -> Table:
    config, found = run.config, measures(task.cases, run.rows, task.grades)
    headline = f"{run.dataset['name']}, version {run.dataset['version']}: {len(task.cases):,} cases"
    if "client" in config:
        replies = "quoted" if config["client"] == "worst case" else config["client"]
        headline += f", {config['chunks']:,} passages. Replies: {replies}."
    else:
        headline += f". Agent: {run.name}."
    if config["trials"] > 1:
        headline += f" Each case ran {config['trials']:,} times."
    k = config.get("k") or getattr(task.scorer, "k", None)
    labels = {
        "recall_at_k": f"recall_at_k (hit rate in {f'the top {k}' if k else 'all passages'})",
        "answer_supported": "answer_supported (of the answers given)",
    }
    rows = [[labels.get(name, name), rate, f"{n:,}"] for name, (rate, n) in found.items()]
    rows.append(["pass_rate", run.rate, f"{len(task.cases):,}"])
    notes = []
    if config.get("client") == "worst case":
        notes.append(
            "With no --model, the top passage is quoted and cited, so citations cannot be invalid."
        )
    if not getattr(task.scorer, "support", None):
        unread = "answer_correct" not in found
        notes.append(
            "No check read the answers, so a false one can pass. Add --support."
            if unread
            else "Add --support to check that the cited text supports each answer."
        )
    return Table(headline, ["metric", "value [95% interval]", "out of"], rows, notes=notes)


def _abstentions(run: Run) -> Table:
    confusion = run.extra["confusion"]
    endings = list(dict.fromkeys(ending for row in confusion.values() for ending in row))
    rows = [[label, *(f"{row.get(e, 0):,}" for e in endings)] for label, row in confusion.items()]
    return Table("", ["questions", *endings], rows)


def _failures(task: RagTask, run: Run) -> Table:
    failed: dict[str, Trial] = {}
    for row in run.rows:
        if not row.passed:
            failed.setdefault(row.case, row)
    inputs = {case.id: case.input for case in task.cases}
    rows = [
        [case, one_line(inputs[case], 60), ", ".join(row._causes), one_line(_why(row), 200)]
        for case, row in list(failed.items())[:_MOST_FAILURES]
    ]
    more = len(failed) - len(rows)
    notes = [f"And {more:,} more: save the run with --out, then use `evidencedesk report`."]
    return Table("", ["failed case", "input", "failed", "why"], rows, notes=notes if more else [])


def _why(row: Trial) -> object:
    return row.notes.get(row._causes[0], row.detail)
