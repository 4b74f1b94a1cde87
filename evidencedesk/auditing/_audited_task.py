"""The task as the examiner sees it: plain data, and a scorer that is asked from a distance."""

import json
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel, ValidationError

from evidencedesk.auditing._schema import Slot, prune, slots

Item = TypeVar("Item")
Reply = TypeVar("Reply", bound=BaseModel)

MAX_CASES_PROBED = 100


class CaseSummary(BaseModel):
    id: str
    reason: str
    tags: list[str]
    params: dict[str, str]  # Each value's fingerprint.
    input: str  # Its fingerprint.
    answer: dict[str, Any]  # The part of the truth that the schema asks for.
    extras: dict[str, Any]  # The rest of the truth, where it is small.
    visible: list[tuple[str, str, Any]]  # Place, kind and value of what shows in the input.


class TaskSummary(BaseModel):
    problem: str = ""
    text: str = ""
    output: dict[str, Any] = {}
    tolerances: dict[str, Any] = {}
    cases: list[CaseSummary] = []
    has_agent: bool = False


class ScorerResult(BaseModel):
    problems: list[str]  # Why the answer is malformed, if it is.
    checks: dict[str, bool] = {}
    error: str = ""
    touched: list[str] = []  # What the scorer changed.

    @property
    def passed(self) -> bool:
        return bool(self.checks) and all(self.checks.values())


class ScorerResults(BaseModel):
    results: list[ScorerResult]


class RunSummary(BaseModel):
    problem: str = ""
    rows: list[tuple[str, str, str]] = []  # Case, outcome and detail.


class Probe(NamedTuple):
    """An answer to put to the scorer, for the case at this position."""

    case: int
    answer: Any
    what: str


class AuditedTask:
    def __init__(self, ask: Callable[[str], str]) -> None:
        self._ask = ask
        self.task = self._request(TaskSummary, do="describe")
        self.cases = self.task.cases
        self.log: list[tuple[Probe, ScorerResult]] = []
        self.answers = [prune(case.answer, self.task.output) for case in self.cases]
        self.perfect = self.score(
            [Probe(case, answer, "the perfect answer") for case, answer in enumerate(self.answers)]
        )
        well_formed = [case for case, result in enumerate(self.perfect) if not result.problems]
        self.slots: dict[int, list[Slot]] = {
            case: slots(self.answers[case], self.task.output)
            for case in spread(well_formed, MAX_CASES_PROBED)
        }
        # Failing a wrong answer proves nothing where the right one fails too.
        self.passable = [case for case in self.slots if self.perfect[case].passed]

    def score(self, probes: Sequence[Probe], watch: bool = False) -> list[ScorerResult]:
        if not probes:
            return []
        answers = [(probe.case, probe.answer) for probe in probes]
        results = self._request(ScorerResults, do="score", answers=answers, watch=watch).results
        if len(results) != len(probes):
            raise ValueError(f"The audit sent {len(probes)} answers, and got {len(results)} back.")
        self.log += zip(probes, results, strict=True)
        return results

    def run_agent(self) -> RunSummary:
        try:
            return self._request(RunSummary, do="run")
        except TimeoutError:
            return RunSummary(problem="it ran out of time")

    def _request(self, reply: type[Reply], **request: Any) -> Reply:
        text = self._ask(json.dumps(request))
        try:
            return reply.model_validate(json.loads(text))
        except (json.JSONDecodeError, ValidationError, RecursionError):
            raise ValueError(f"The reply to the audit's {request['do']!r} was garbled.") from None


def spread(items: Sequence[Item], most: int) -> list[Item]:
    """At most this many items, in order. The uneven stride avoids any cycle in the items."""
    golden = 0.6180339887
    chosen = sorted(range(len(items)), key=lambda index: index * golden % 1)[:most]
    return [items[index] for index in sorted(chosen)]
