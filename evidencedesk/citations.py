"""The guards around the model: is the evidence good enough, and are the citations real?"""

import re
import unicodedata
from collections.abc import Callable, Collection, Container, Iterable
from dataclasses import dataclass
from typing import Annotated, Any, Protocol, Self, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, StringConstraints, model_validator

from evidencedesk._common.files import StrPath, read_json_lines
from evidencedesk._common.validation import validated
from evidencedesk.chunking import Chunk
from evidencedesk.llm import Client
from evidencedesk.rag import Retrieved, Retriever, build_request, check_share
from evidencedesk.results import parse_answer

__all__ = [
    "MIN_MARGIN",
    "CitationCheck",
    "GuardedAnswer",
    "RagCase",
    "check_citations",
    "guarded_answer",
    "load_rag_cases",
]

MIN_MARGIN = 0.05
REFUSAL = "I cannot answer that from the documents."

_BRACKETS = re.compile(r"\[([^\[\]]*)\]")
_CHUNK_ID = re.compile(r".+:c\d+")


@dataclass(frozen=True)
class CitationCheck:
    """Distinct cited ids: shown to the model, real but not shown, and not in the corpus."""

    valid: list[str]
    outside: list[str]
    invented: list[str]

    @property
    def ok(self) -> bool:
        return not self.outside and not self.invented


def check_citations(
    text: str, cited: Iterable[str], shown: Iterable[str], known: Container[str]
) -> CitationCheck:
    """Sort the ids in `cited`, and any that `text` gives in [square brackets], by what they are.

    An id that resolves may still not support the answer: that takes a judgment.
    """
    shown = set(shown)
    ids = dict.fromkeys([*cited, *_ids_in(text, known)])
    return CitationCheck(
        valid=[i for i in ids if i in shown],
        outside=[i for i in ids if i not in shown and i in known],
        invented=[i for i in ids if i not in shown and i not in known],
    )


def _ids_in(text: str, known: Container[str]) -> Iterable[str]:
    for inside in _BRACKETS.findall(text):
        parts = [inside] if inside in known else map(str.strip, re.split("[,;]", inside))
        yield from filter(_CHUNK_ID.fullmatch, parts)


@dataclass(frozen=True)
class GuardedAnswer:
    """`reason` is ok, weak, ambiguous, unknown_citation, uncited, or a `parse_answer` code.

    `evidence` is what the model was shown: nothing, when it was not called.
    """

    text: str
    reason: str
    citations: list[Chunk]
    evidence: list[Retrieved]

    @property
    def abstained(self) -> bool:
        return self.reason != "ok"


def guarded_answer(
    client: Client, retriever: Retriever, question: str, min_margin: float = MIN_MARGIN
) -> GuardedAnswer:
    """Answer with citations, or abstain. A model that cannot be reached raises instead.

    Evidence is weak when no chunk reaches the retriever's `min_score`, and ambiguous when the
    best document leads the next by less than `min_margin`. The model is then not called.
    """
    check_share("min_margin", min_margin)
    evidence = retriever.retrieve(question)
    if not evidence:
        return GuardedAnswer(REFUSAL, "weak", [], [])
    if min_margin and margin(retriever.rank_documents(question, 2)) < min_margin:
        return GuardedAnswer(REFUSAL, "ambiguous", [], [])

    parsed = parse_answer(client.complete(build_request(question, evidence)))
    if parsed.value is None:
        return GuardedAnswer(REFUSAL, parsed.code, [], evidence)
    shown = {found.passage_id: found.chunk for found in evidence}
    check = check_citations(parsed.value.answer, parsed.value.cited_ids, shown, retriever.chunks)
    if not check.ok or not check.valid:
        return GuardedAnswer(REFUSAL, "uncited" if check.ok else "unknown_citation", [], evidence)
    return GuardedAnswer(parsed.value.answer, "ok", [shown[i] for i in check.valid], evidence)


def margin(documents: list[Retrieved]) -> float:
    """How far the best document leads the next. Two passages of one document are no conflict."""
    first, second, *_ = [found.score for found in documents] + [0.0, 0.0]
    return round(first - second, 6)


Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Id = Annotated[Text, AfterValidator(lambda text: unicodedata.normalize("NFC", text))]


class RagCase(BaseModel):
    """A labelled question. Any one of `expected_doc_ids` answers it."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    id: Id
    question: Text
    answerable: bool
    expected_doc_ids: list[Id] = []
    must_cite: bool = False
    tags: list[str] = []

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.answerable != bool(self.expected_doc_ids):
            raise ValueError("give expected_doc_ids if, and only if, the case is answerable")
        if self.must_cite and not self.answerable:
            raise ValueError("only an answerable case can require a citation")
        return self

    @property
    def doc_ids(self) -> list[str]:
        return self.expected_doc_ids


def load_rag_cases(path: StrPath, doc_ids: Iterable[str] | None = None) -> list[RagCase]:
    """One case a line. With `doc_ids`, a case that expects any other document is an error."""
    known = None if doc_ids is None else set(doc_ids)
    return read_cases(path, lambda value, where: validated(RagCase, value, where), known, {})


class _Labelled(Protocol):
    @property
    def id(self) -> str: ...
    @property
    def doc_ids(self) -> list[str]: ...


C = TypeVar("C", bound=_Labelled)


def read_cases(
    path: StrPath,
    parse: Callable[[Any, str], C],
    doc_ids: Collection[str] | None,
    seen: dict[str, str],
) -> list[C]:
    """`seen` says where each id was first used, so that ids stay unique across files."""
    cases = []
    for line, value in read_json_lines(path):
        where = f"{path}, line {line}"
        case = parse(value, where)
        if case.id in seen:
            raise ValueError(f"{where}: duplicate id {case.id!r}, first used in {seen[case.id]}.")
        seen[case.id] = where
        if doc_ids is not None and (unknown := [i for i in case.doc_ids if i not in doc_ids]):
            raise ValueError(
                f"{where}: unknown document {unknown[0]!r}; the corpus has no such id."
            )
        cases.append(case)
    if not cases:
        raise ValueError(f"{path} holds no cases.")
    return cases
