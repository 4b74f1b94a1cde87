"""The real model replies that the lessons replay, and how to record them again."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from evidencedesk._common.files import StrPath, read_text, write_text
from evidencedesk.harness import Run, evaluate
from evidencedesk.judging import Judge, examples
from evidencedesk.llm import Client, ModelUnavailable, Recorder
from evidencedesk.tasks.review import review_agent, task

__all__ = ["JUDGE", "REVIEWS"]

_FOLDER = Path(__file__).parents[1] / "data" / "recordings"
REVIEWS = _FOLDER / "reviews.jsonl"
JUDGE = _FOLDER / "judge.jsonl"


def _review(client: Client) -> None:
    _require_replies(evaluate(task, review_agent(client), trials=5))


def _judge(client: Client) -> None:
    judge = Judge(client)
    judge.compare(examples.PAIRS)
    for agent in examples.AGENTS.values():
        _require_replies(evaluate(examples.make_task(judge), agent))


def _require_replies(run: Run) -> None:
    """A poor reply is worth keeping. A missing one would leave a hole in the lesson."""
    for row in run.rows:
        refused = row.outcome == "scorer_error" and "UnreadableVerdict" not in row.detail
        if refused or row.outcome in ("unavailable", "crashed"):
            raise ModelUnavailable(f"The model gave no reply on {row.case}. {row.detail}")


SCRIPTS: dict[str, Callable[[Client], None]] = {"reviews": _review, "judge": _judge}


def record(name: str, client: Client, folder: StrPath) -> Path:
    """Record `"reviews"` or `"judge"` into a folder. Only a whole recording replaces an old one."""
    target = Path(folder) / f"{name}.jsonl"
    with TemporaryDirectory() as scratch:
        draft = Path(scratch) / target.name
        SCRIPTS[name](Recorder(client, draft))
        write_text(target, read_text(draft))
    return target
