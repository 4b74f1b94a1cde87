"""The work of `evidencedesk rag ask`, `eval` and `calibrate`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from evidencedesk.citations import guarded_answer
from evidencedesk.evals._calibration import Calibration, calibrate
from evidencedesk.evals._clients import CaseModel
from evidencedesk.evals._collections import Collection, load_collection
from evidencedesk.evals._dataset import KIT, Dataset
from evidencedesk.evals._metrics import ranking_metrics
from evidencedesk.evals._suite import metric_counts, run_suite, scripted_model
from evidencedesk.harness import Rate, Run, rate
from evidencedesk.index import EmbeddingModel
from evidencedesk.llm import ChatClient, Client
from evidencedesk.rag import Retriever
from evidencedesk.tools import default_registry

Warn = Callable[[str], None]


@dataclass(frozen=True)
class Settings:
    """The built-in assistant, as the flags describe it. With no `source`, the course's own."""

    source: Path | None
    min_margin: float
    strategy: str | None
    embeddings: str | None
    k: int = 3
    min_score: float = 0.0
    model: str | None = None
    base_url: str = ""


def ask_source(settings: Settings, question: str, warn: Warn) -> dict[str, Any]:
    retriever = _retriever(settings, _load(settings, None, warn))
    answer = guarded_answer(_client(settings), retriever, question, settings.min_margin)
    return {
        "answer": answer.text,
        "abstained": answer.abstained,
        "reason": answer.reason,
        "citations": [chunk.id for chunk in answer.citations],
        "passages": [
            {"id": hit.passage_id, "doc_id": hit.doc_id, "score": hit.score, "text": hit.text}
            for hit in retriever.rank(question, settings.k)
        ],
    }


def evaluate_source(
    settings: Settings, cases: Path | None, warn: Warn
) -> tuple[Run, Dataset, dict[str, tuple[Rate, int]]]:
    """The run, its cases, and each metric with the count that it is out of."""
    collection = _load(settings, cases, warn)
    dataset = _questions(collection, settings.source)
    retriever, k, strategy = _retriever(settings, collection), settings.k, settings.strategy
    own_suite = settings.source is None and cases is None
    # The scripted replies cite paragraph chunks by number, so they fit no other cut.
    scripted = own_suite and settings.model is None and strategy in (None, "paragraph")
    client = scripted_model() if scripted else _client(settings)
    notes = {"strategy": strategy} if strategy else None
    registry = default_registry(collection.documents)
    results = run_suite(dataset, retriever, client, registry, k, settings.min_margin, notes)
    run = Run.from_dict(results)

    counts = metric_counts(dataset, run.rows, retriever, k)
    rates = {name: (rate(x, n), n) for name, (x, n) in counts.items() if n}
    if not own_suite:
        ranking = ranking_metrics(retriever, dataset.cases, 10, grades=collection.grades)
        ranking = {f"{name}_at_10": found for name, found in ranking.items()}
        rates |= {name: (found, counts["recall_at_k"][1]) for name, found in ranking.items()}
        means = {name: round(found.value, 3) for name, found in ranking.items()}
        run = replace(run, extra_metrics={**run.extra_metrics, **means})
    if errors := [row for row in run.rows if not row.checks]:
        warn(f"{len(errors):,} cases could not be run, and count as failures. {errors[0].detail}")
    return run, dataset, rates


def calibrate_source(
    settings: Settings, cases: Path | None, false_answer_rate: float, confidence: float, warn: Warn
) -> Calibration:
    collection = _load(settings, cases, warn)
    dataset = _questions(collection, settings.source)
    retriever = _retriever(settings, collection)
    return calibrate(retriever, dataset.cases, false_answer_rate, confidence, settings.min_margin)


def _load(settings: Settings, cases: Path | None, warn: Warn) -> Collection:
    source = settings.source
    if source is None:
        source, cases = KIT / "corpus", cases or KIT / "data" / "eval_manifest.json"
    collection = load_collection(source, cases, settings.strategy)
    for notice in collection.notices:
        warn(notice)
    return collection


def _questions(collection: Collection, source: Path | None) -> Dataset:
    if collection.dataset is None:
        raise ValueError(
            f"{source} has no labelled questions. Give --cases FILE, with lines such as\n"
            '{"id": "q1", "question": "...", "answerable": true, "expected_doc_ids": ["faq"]}'
        )
    return collection.dataset


def _retriever(settings: Settings, collection: Collection) -> Retriever:
    model = EmbeddingModel(settings.embeddings) if settings.embeddings else None
    return Retriever(collection.chunks, k=settings.k, min_score=settings.min_score, model=model)


def _client(settings: Settings) -> Client:
    return ChatClient(settings.model, settings.base_url) if settings.model else CaseModel({})
