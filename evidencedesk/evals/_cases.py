"""One case of chapter 7's dataset: an input, what must come of it, and why the case exists."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, StringConstraints, model_validator

from evidencedesk.citations import Id, RagCase
from evidencedesk.harness import Case

REASONS = {
    "direct": "A plain question in the document's own words must work.",
    "exact_term": "A code or a product name must be matched exactly.",
    "paraphrase": "People rarely use the words that the document uses.",
    "bangla": "A question in Bangla must find the Bangla document.",
    "stale": "A superseded document matches better, and must not be used.",
    "unanswerable": "The documents do not say, so any answer would be made up.",
}
_GENERAL_REASON = "A labelled question about these documents."
_INPUT_KEYS = {"tool": ("name", "arguments"), "format": ("text", "stop_reason")}


class EvalCase(BaseModel):
    """A rag case's input is the question, and it expects `answer` or `abstain`.

    A tool case's is {name, arguments} and a format case's is {text, stop_reason}; these expect
    `ok` or an error code.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    id: Id
    kind: Literal["rag", "tool", "format"]
    input: Any
    expect: Id
    doc_ids: list[Id] = []
    must_cite: bool = False
    tags: list[str] = []
    reason: Annotated[str, StringConstraints(strip_whitespace=True, min_length=10)]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.kind == "rag":
            if not isinstance(self.input, str) or not self.input.strip():
                raise ValueError("a rag case's input is the question, as text")
            if self.expect not in ("answer", "abstain"):
                raise ValueError("a rag case expects 'answer' or 'abstain'")
        else:
            self._check_call()
        if bool(self.doc_ids) != (self.expect == "answer"):
            raise ValueError("give doc_ids if, and only if, the case expects an answer")
        if self.must_cite and self.expect != "answer":
            raise ValueError("only a case that expects an answer can require a citation")
        return self

    def _check_call(self) -> None:
        keys = _INPUT_KEYS[self.kind]
        if not isinstance(self.input, dict) or set(self.input) != set(keys):
            raise ValueError(f"a {self.kind} case's input has exactly {' and '.join(keys)}")
        for key in keys:
            if key != "arguments" and not isinstance(self.input[key], str):
                raise ValueError(f"a {self.kind} case's {key} must be text")
        if self.expect in ("answer", "abstain"):
            raise ValueError(f"a {self.kind} case expects 'ok' or an error code")

    @classmethod
    def from_rag(cls, case: RagCase, reason: str | None = None) -> Self:
        """Without a `reason`, the case takes that of its first tag from `REASONS`."""
        default = REASONS.get(case.tags[0], _GENERAL_REASON) if case.tags else _GENERAL_REASON
        return cls(
            id=case.id,
            kind="rag",
            input=case.question,
            expect="answer" if case.answerable else "abstain",
            doc_ids=case.expected_doc_ids,
            must_cite=case.must_cite,
            tags=case.tags,
            reason=default if reason is None else reason,
        )


def harness_case(case: EvalCase) -> Case:
    """What the assistant may see goes in the input; the labels go in the truth."""
    return Case(
        id=case.id,
        input={"id": case.id, "kind": case.kind, "input": case.input},
        truth={"expect": case.expect, "doc_ids": sorted(case.doc_ids), "must_cite": case.must_cite},
        reason=case.reason,
        tags=case.tags or [case.kind],
    )


@dataclass(frozen=True)
class Scores:
    """Three judgments of one answer, each 0, 1 or 2. A total would let one hide another."""

    relevance: int
    evidence_use: int
    format: int

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if isinstance(value, bool) or value not in (0, 1, 2):
                raise ValueError(f"{name} must be 0, 1 or 2, not {value!r}.")
