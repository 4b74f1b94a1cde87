"""A system is scored on the text that it returns. Is that the text of current documents?"""

from collections.abc import Iterator, Sequence
from functools import cache

from evidencedesk._common.display import listed
from evidencedesk.chunking import Document
from evidencedesk.evals._scoring import cited_passages, document_of, without_citations
from evidencedesk.evals._summary import result_of
from evidencedesk.evals._task import RagTask
from evidencedesk.harness import Run
from evidencedesk.scorers import normalise


def doubts(task: RagTask, run: Run, documents: Sequence[Document]) -> Iterator[str]:
    """Warnings, and not failures: a system may fairly translate or summarise its passages."""
    yield from _outdated(run, documents)
    support = getattr(task.scorer, "support", None)
    if not (support and documents):
        return
    texts = {document.id: document.text for document in documents}
    questions = {case.id: str(case.input) for case in task.cases}
    words_of = cache(lambda name: f" {normalise(texts[name])} ")
    invented, unknown = dict[str, None](), dict[str, None]()
    for row in run.rows:
        if not (row.checks.get("supported") and (result := result_of(row))):
            continue
        cited, _ = cited_passages(result, result["passages"])
        names = list(dict.fromkeys(map(document_of, cited)))
        if missing := [name for name in names if name not in texts]:
            unknown.update(dict.fromkeys(missing))
        elif any(f" {normalise(p['text'])} " not in words_of(document_of(p)) for p in cited):
            answer = without_citations(result["answer"], result["passages"])
            try:
                if not support(answer, [texts[name] for name in names], questions[row.case]):
                    invented[row.case] = None
            except ValueError:  # The documents are past the check's size limit.
                unknown.update(dict.fromkeys(names))
    if invented:
        yield (
            f"Do not trust answer_supported or pass_rate. In {listed(invented)}, the text that "
            "the agent cites is not in the document, and the document does not support the answer."
        )
    if unknown:
        yield (
            "Cited text was not compared with these documents, which are missing or too long: "
            f"{listed(unknown)}. Give each passage the `doc_id` of its document."
        )


def _outdated(run: Run, documents: Sequence[Document]) -> Iterator[str]:
    old = {document.id for document in documents if document.metadata.get("status") == "superseded"}
    cases = dict.fromkeys(
        row.case
        for row in run.rows
        if row.passed and (result := result_of(row)) and result["answer"] is not None
        if old.intersection(map(document_of, cited_passages(result, result["passages"])[0]))
    )
    if cases:
        yield f"In {listed(cases)}, an answer that passed cites a document that is superseded."
