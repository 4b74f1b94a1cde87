"""Run one case: observe what the assistant does, then check that against the labels."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from evidencedesk.citations import MIN_MARGIN, check_citations, guarded_answer
from evidencedesk.evals._cases import EvalCase, harness_case
from evidencedesk.evals._clients import Tape, running_case
from evidencedesk.evals._metrics import docs_in_top
from evidencedesk.harness import Spec
from evidencedesk.llm import Client, LLMResponse, Usage
from evidencedesk.rag import Retriever
from evidencedesk.results import parse_answer
from evidencedesk.tools import ToolCall, ToolRegistry


# `code` is a guard's reason, or a tool's or the parser's code. `said` is the model's own text,
# before any guard, and `valid` and `cited` count the citations in it.
class Observed(BaseModel):
    code: str
    said: str | None = None
    retrieved: list[str] = []
    cited_docs: list[str] = []
    valid: int = 0
    cited: int = 0


@dataclass(frozen=True)
class CaseResult:
    """`detail` is the guard's reason or the code. `valid` of the `cited` ids were shown."""

    id: str
    kind: str
    checks: dict[str, bool]
    detail: str = ""
    valid: int = 0
    cited: int = 0

    @property
    def passed(self) -> bool:
        return bool(self.checks) and all(self.checks.values())


def observe_rag(
    case_id: str, question: str, retriever: Retriever, client: Client, k: int, min_margin: float
) -> Observed:
    tape = Tape(client)
    outer = running_case.set(case_id)
    try:
        answer = guarded_answer(tape, retriever, question, min_margin)
    finally:
        running_case.reset(outer)
    seen = Observed(
        code=answer.reason,
        said=tape.replies[-1].text if tape.replies else None,
        retrieved=docs_in_top(retriever, question, k),
        cited_docs=list(dict.fromkeys(chunk.doc_id for chunk in answer.citations)),
    )
    if tape.replies and (said := parse_answer(tape.replies[-1]).value):
        shown = [found.passage_id for found in answer.evidence]
        check = check_citations(said.answer, said.cited_ids, shown, retriever.chunks)
        seen.valid = len(check.valid)
        seen.cited = len(check.valid + check.outside + check.invented)
    return seen


def observe_tool(case_id: str, call: Mapping[str, Any], registry: ToolRegistry) -> Observed:
    result = registry.execute(ToolCall(case_id, call["name"], call["arguments"]))
    return Observed(code=result.error["code"] if result.error else "ok")


def observe_format(reply: Mapping[str, str]) -> Observed:
    response = LLMResponse(reply["text"], "scripted", Usage(0, 0), reply["stop_reason"])
    return Observed(code=parse_answer(response).code)


def score_case(
    seen: Mapping[str, Any], truth: Mapping[str, Any], spec: Spec | None = None
) -> dict[str, bool]:
    if truth["expect"] not in ("answer", "abstain"):
        return {"outcome": seen["code"] == truth["expect"]}
    expected = set(truth["doc_ids"])
    checks = {"abstention": (seen["code"] == "ok") == (truth["expect"] == "answer")}
    if expected:
        checks["retrieved"] = not expected.isdisjoint(seen["retrieved"])
    if seen["said"] is not None:
        # A garbled reply also ends in a refusal, and must not earn a pass by it.
        checks["citations_resolve"] = seen["code"] in ("ok", "uncited")
    if truth["must_cite"]:
        checks["cites_expected"] = not expected.isdisjoint(seen["cited_docs"])
    return checks


def run_rag_case(
    case: EvalCase, retriever: Retriever, client: Client, k: int = 3, min_margin: float = MIN_MARGIN
) -> CaseResult:
    """`k` is the depth of the `retrieved` check; the model is shown the retriever's own k."""
    _require_kind(case, "rag")
    return _result(case, observe_rag(case.id, case.input, retriever, client, k, min_margin))


def run_tool_case(case: EvalCase, registry: ToolRegistry) -> CaseResult:
    _require_kind(case, "tool")
    return _result(case, observe_tool(case.id, case.input, registry))


def run_format_case(case: EvalCase) -> CaseResult:
    _require_kind(case, "format")
    return _result(case, observe_format(case.input))


def _require_kind(case: EvalCase, kind: str) -> None:
    if case.kind != kind:
        raise ValueError(f"{case.id} is a {case.kind} case: use run_{case.kind}_case.")


def _result(case: EvalCase, seen: Observed) -> CaseResult:
    checks = score_case(seen.model_dump(), harness_case(case).truth)
    return CaseResult(case.id, case.kind, checks, seen.code, seen.valid, seen.cited)
