"""A whole dataset as one task on the harness, with chapter 7's metrics added to the run."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from evidencedesk._common.files import StrPath, read_json, write_json
from evidencedesk.chunking import chunk_corpus
from evidencedesk.citations import MIN_MARGIN
from evidencedesk.evals._cases import harness_case
from evidencedesk.evals._checks import (
    Observed,
    observe_format,
    observe_rag,
    observe_tool,
    score_case,
)
from evidencedesk.evals._clients import CaseModel, Tape
from evidencedesk.evals._dataset import KIT, Dataset
from evidencedesk.evals._metrics import retrieval_recall
from evidencedesk.harness import Run, Spec, Task, Trial, evaluate
from evidencedesk.index import Model
from evidencedesk.llm import Client
from evidencedesk.rag import MIN_SCORE, RecordedReplies, Retriever, check_share
from evidencedesk.tools import ToolRegistry

SPEC = Spec(
    name="assistant",
    version=1,
    text="Answer from current documents with citations, or abstain. Refuse bad calls and replies.",
    output=Observed,
)


def build_retriever(
    corpus: StrPath,
    strategy: str = "paragraph",
    min_score: float = MIN_SCORE,
    k: int = 3,
    *,
    model: Model | None = None,
) -> Retriever:
    """A retriever on a folder of documents, with a fixed clock so that reruns are identical."""
    chunks = chunk_corpus(corpus, strategy)
    return Retriever(chunks, lambda: "2026-01-01T00:00:00+00:00", k, min_score, model=model)


def scripted_model() -> CaseModel:
    """A `CaseModel` with the kit's own scripted replies."""
    return CaseModel(read_json(KIT / "data" / "replies.json"))


def run_suite(
    dataset: Dataset,
    retriever: Retriever,
    client: Client,
    registry: ToolRegistry,
    k: int = 3,
    min_margin: float = MIN_MARGIN,
    notes: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """Run every case. The result is a saved run, which `compare`, `gate` and `report` read.

    `notes` join the config. A case whose model call fails is a failure, never an abstention.
    """
    check_share("min_margin", min_margin)
    if k < 1:
        raise ValueError(f"k must be 1 or more, not {k}.")
    config = {
        "k": k,
        "min_score": retriever.min_score,
        "min_margin": min_margin,
        "chunks": len(retriever.chunks),
    }
    if clashes := [name for name in notes or {} if name in (*config, "spec", "trials")]:
        raise ValueError(f"The config records {clashes[0]} itself. Give the note another name.")

    def assistant(given: Mapping[str, Any]) -> dict[str, Any]:
        if given["kind"] == "rag":
            seen = observe_rag(given["id"], given["input"], retriever, client, k, min_margin)
        elif given["kind"] == "tool":
            seen = observe_tool(given["id"], given["input"], registry)
        else:
            seen = observe_format(given["input"])
        return seen.model_dump(exclude_defaults=True)

    run = evaluate(Task(SPEC, list(map(harness_case, dataset.cases)), score_case), assistant)
    rows = {r.case: replace(r, detail=r.output["code"]) if r.checks else r for r in run.rows}
    counts = metric_counts(dataset, run.rows, retriever, k)
    used = {"retrieval": retriever.model.name, "client": _client_name(client)}
    return replace(
        run,
        rows=list(rows.values()),
        dataset={**run.dataset, "name": dataset.name, "version": dataset.version},
        config={**config, **used, **run.config, **(notes or {})},
        extra_metrics={name: round(x / n, 3) if n else None for name, (x, n) in counts.items()},
        extra={"confusion": _confusion(dataset, rows)},
    ).to_dict()


def _client_name(client: Client) -> str:
    if isinstance(client, Tape):
        return _client_name(client.client)
    if isinstance(client, RecordedReplies):
        return "scripted" if client.replies else "worst case"
    return str(getattr(client, "model", type(client).__name__))


def metric_counts(
    dataset: Dataset, trials: Iterable[Trial], retriever: Retriever, k: int
) -> dict[str, tuple[int, int]]:
    """The numerator and the denominator of each metric."""
    rows = {row.case: row for row in trials}
    rag, tool, form = (
        [rows[case.id] for case in dataset.of_kind(kind)] for kind in ("rag", "tool", "format")
    )
    outputs = [row.output for row in rag if row.checks]
    hits, answerable = _passing([rows[c.id] for c in dataset.cases if c.doc_ids], "retrieved")
    # Retrieval needs no model, so it is still measured for a case whose model call failed.
    unseen = [case for case in dataset.cases if case.doc_ids and not rows[case.id].checks]
    hits += len(unseen) - len(retrieval_recall(retriever, unseen, k)[1])
    return {
        "recall_at_k": (hits, answerable),
        "citation_validity": (
            sum(output.get("valid", 0) for output in outputs),
            sum(output.get("cited", 0) for output in outputs),
        ),
        "abstention_correct": _passing(rag, "abstention"),
        "tool_pass": _passing(tool, "outcome"),
        "format_pass": _passing(form, "outcome"),
    }


def _passing(rows: list[Trial], check: str) -> tuple[int, int]:
    return sum(row.checks.get(check, False) for row in rows), len(rows)


def _confusion(dataset: Dataset, rows: Mapping[str, Trial]) -> dict[str, dict[str, int]]:
    """`failed` appears only when a case ended in neither way, as when the server was down."""
    table = {label: {"answered": 0, "abstained": 0} for label in ("answerable", "unanswerable")}
    for case in dataset.of_kind("rag"):
        row, counts = rows[case.id], table["answerable" if case.doc_ids else "unanswerable"]
        ending = "failed" if not row.checks else "answered" if row.detail == "ok" else "abstained"
        counts[ending] = counts.get(ending, 0) + 1
    return table


def save_results(results: Mapping[str, Any], path: StrPath) -> None:
    """The same results give the same bytes, on every system."""
    write_json(path, results)


def load_results(path: StrPath) -> dict[str, Any]:
    """A saved run as a plain dict. One whose totals contradict its cases is refused."""
    Run.load(path)
    return dict(read_json(path))
