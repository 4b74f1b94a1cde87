from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

from evidencedesk.cli._output import JsonFlag, print_json, print_table, require_writable, say, warn

if TYPE_CHECKING:
    from evidencedesk.evals import Dataset
    from evidencedesk.evals._collections import Collection
    from evidencedesk.harness import Rate, Run
    from evidencedesk.llm import Client
    from evidencedesk.rag import Retriever

app = Typer(help="Ask questions of documents, score the answers, and measure a threshold.")

_SOURCES = "A folder of documents, a SQuAD-layout file or a BEIR folder. Default: the course's own."
_OLLAMA = "http://localhost:11434/v1"
_MOST_FAILURES = 10

Source = Annotated[Path | None, Argument(help=_SOURCES, show_default=False)]
Cases = Annotated[Path | None, Option(help="Labelled questions: JSON Lines, or a manifest.")]
K = Annotated[int, Option("--k", "-k", min=1, help="Passages to retrieve.")]
MinScore = Annotated[float, Option(min=0, max=1, help="Abstain when no passage scores this.")]
MinMargin = Annotated[
    float, Option(min=0, max=1, help="Abstain when the best document leads by less.")
]
Strategy = Annotated[str | None, Option(help="Cut documents by paragraph, or to a fixed length.")]
Embeddings = Annotated[
    str | None,
    Option(help="Blend in an ONNX model: a folder, or a name such as Xenova/all-MiniLM-L6-v2."),
]
Model = Annotated[str | None, Option(help="Have this model write the answers.")]
BaseUrl = Annotated[
    str, Option(envvar="MLGEO_LIVE_URL", help="The model's OpenAI-compatible server.")
]


@app.command()
def ask(
    words: Annotated[list[str], Argument(metavar="[SOURCE] QUESTION", help=_SOURCES)],
    k: K = 3,
    min_score: MinScore = 0.3,
    min_margin: MinMargin = 0.05,
    strategy: Strategy = None,
    embeddings: Embeddings = None,
    model: Model = None,
    base_url: BaseUrl = _OLLAMA,
    as_json: JsonFlag = False,
) -> None:
    """Answer one question with citations, or abstain. With no model, quote the best passage."""
    from evidencedesk._common.display import one_line
    from evidencedesk.citations import guarded_answer

    *sources, question = words
    misplaced = _is_path(question) and not any(map(_is_path, sources))
    if len(sources) > 1 or not question.strip() or misplaced:
        raise ValueError(
            'Give the source, then the question in quotes: rag ask docs "How do I...?"'
        )
    collection = _load(Path(sources[0]) if sources else None, None, strategy)
    retriever = _retriever(collection, embeddings, k, min_score)
    answer = guarded_answer(_client(model, base_url), retriever, question, min_margin)
    ranked = retriever.rank(question, k)
    cited = [chunk.id for chunk in answer.citations]
    if as_json:
        passages = [
            {"id": hit.passage_id, "doc_id": hit.doc_id, "score": hit.score, "text": hit.text}
            for hit in ranked
        ]
        verdict = {"abstained": answer.abstained, "reason": answer.reason}
        print_json({"answer": answer.text, **verdict, "citations": cited, "passages": passages})
        return
    say(answer.text)
    if answer.abstained:
        causes = {
            "weak": f"no passage scores {min_score:g} (--min-score)",
            "ambiguous": f"the best document leads by less than {min_margin:g} (--min-margin)",
        }
        say(f"Reason: {answer.reason}; {causes.get(answer.reason, 'the reply was not usable')}.")
    else:
        say(f"Source: {', '.join(cited)}" + ("" if model else " (quoted, as no --model was given)"))
    if ranked:
        say()
        rows = [[hit.passage_id, f"{hit.score:.3f}", one_line(hit.text, 80)] for hit in ranked]
        print_table(["passage", "score", "text"], rows)


def _is_path(text: str) -> bool:
    with suppress(OSError):  # A long question is no valid file name.
        return Path(text).exists()
    return False


@app.command("eval")
def evaluate(
    source: Source = None,
    cases: Cases = None,
    k: K = 3,
    min_score: MinScore = 0.3,
    min_margin: MinMargin = 0.05,
    strategy: Strategy = None,
    embeddings: Embeddings = None,
    model: Model = None,
    base_url: BaseUrl = _OLLAMA,
    out: Annotated[Path | None, Option(help="Save the run, for compare, gate, report.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Score retrieval, citations and abstention on labelled questions."""
    from evidencedesk import evals
    from evidencedesk.evals._suite import metric_counts
    from evidencedesk.harness import Run, rate
    from evidencedesk.tools import default_registry

    require_writable(out, source, cases)
    if out and out.is_file() and out.suffix.lower() != ".json":
        raise ValueError(f"{out} exists and may be a document or cases. Write to a .json file.")
    collection = _load(source, cases, strategy)
    dataset = _questions(collection, source)
    retriever = _retriever(collection, embeddings, k, min_score)
    own_suite = source is None and cases is None
    # The scripted replies cite paragraph chunks by number, so they fit no other cut.
    scripted = own_suite and model is None and strategy in (None, "paragraph")
    client = evals.scripted_model() if scripted else _client(model, base_url)
    notes = {"strategy": strategy} if strategy else None
    registry = default_registry(collection.documents)
    run = Run.from_dict(evals.run_suite(dataset, retriever, client, registry, k, min_margin, notes))

    counts = metric_counts(dataset, run.rows, retriever, k)
    rates = {name: (rate(x, n), n) for name, (x, n) in counts.items() if n}
    if not own_suite:
        ranking = evals.ranking_metrics(retriever, dataset.cases, 10, grades=collection.grades)
        ranking = {f"{name}_at_10": found for name, found in ranking.items()}
        rates |= {name: (found, counts["recall_at_k"][1]) for name, found in ranking.items()}
        means = {name: round(found.value, 3) for name, found in ranking.items()}
        run = replace(run, extra_metrics={**run.extra_metrics, **means})
    if out:
        evals.save_results(run.to_dict(), out)
    if errors := [row for row in run.rows if not row.checks]:
        warn(f"{len(errors):,} cases could not be run, and count as failures. {errors[0].detail}")
    if as_json:
        print_json(run.to_dict())
    else:
        _show_run(run, dataset, rates)


def _show_run(run: "Run", dataset: "Dataset", rates: "dict[str, tuple[Rate, int]]") -> None:
    from evidencedesk._common.display import one_line

    config = run.config
    say(
        f"{dataset.name}, version {dataset.version}: {len(dataset.cases):,} cases, "
        f"{config['chunks']:,} passages. Replies: {config['client']}."
    )
    if config["client"] == "worst case":
        say("With no --model, the top passage is quoted and cited, so citations cannot be invalid.")
    say()
    labels = {"recall_at_k": f"recall_at_k (hit rate in the top {config['k']})"}
    rates = {**rates, "pass_rate": (run.rate, len(run.rows))}
    print_table(
        ["metric", "value [95% interval]", "out of"],
        [[labels.get(name, name), found, f"{n:,}"] for name, (found, n) in rates.items()],
    )
    say()
    confusion = run.extra["confusion"]
    endings = list(dict.fromkeys(ending for row in confusion.values() for ending in row))
    print_table(
        ["questions", *endings],
        [[label, *(f"{row.get(e, 0):,}" for e in endings)] for label, row in confusion.items()],
    )
    failed = [(c, row) for c, row in zip(dataset.cases, run.rows, strict=True) if not row.passed]
    if failed:
        say()
        print_table(
            ["failed case", "detail", "failed checks", "input"],
            [
                [
                    case.id,
                    one_line(row.detail, 20) if row.checks else row.outcome,
                    ", ".join(name for name, held in row.checks.items() if not held),
                    one_line(case.input, 48),
                ]
                for case, row in failed[:_MOST_FAILURES]
            ],
        )
    if more := failed[_MOST_FAILURES:]:
        say(f"And {len(more):,} more: save the run with --out, then use `evidencedesk report`.")


@app.command()
def calibrate(
    source: Source = None,
    cases: Cases = None,
    false_answer_rate: Annotated[
        float, Option(help="The share of unanswerable questions that may be let through.")
    ] = 0.05,
    confidence: Annotated[float, Option(help="How sure the bound must be.")] = 0.975,
    min_margin: MinMargin = 0.05,
    strategy: Strategy = None,
    embeddings: Embeddings = None,
    as_json: JsonFlag = False,
) -> None:
    """Measure --min-score from answerable and unanswerable questions."""
    from evidencedesk import evals

    collection = _load(source, cases, strategy)
    dataset = _questions(collection, source)
    retriever = _retriever(collection, embeddings)
    found = evals.calibrate(retriever, dataset.cases, false_answer_rate, confidence, min_margin)
    if as_json:
        print_json(_calibration_json(vars(found)) | {"promised": found.promised})
        return
    say(found)
    say()
    print_table(
        ["min_score", "answerable let through", "unanswerable let through"],
        [
            [f"{threshold:.2f}", f"{good:.3f}" if found.answered else "", f"{bad:.3f}"]
            for threshold, good, bad in found.curve()[9:60:5]
        ],
    )


def _calibration_json(fields: dict[str, Any]) -> dict[str, Any]:
    plain = {name: value for name, value in fields.items() if not name.endswith("_scores")}
    return plain | {
        "answered": fields["answered"] and vars(fields["answered"]),
        "answerable": len(fields["answerable_scores"]),
        "unanswerable": len(fields["unanswerable_scores"]),
    }


def _load(source: Path | None, cases: Path | None, strategy: str | None) -> "Collection":
    from evidencedesk.evals import KIT, load_collection

    if source is None:
        source, cases = KIT / "corpus", cases or KIT / "data" / "eval_manifest.json"
    collection = load_collection(source, cases, strategy)
    for notice in collection.notices:
        warn(notice)
    return collection


def _questions(collection: "Collection", source: Path | None) -> "Dataset":
    if collection.dataset is None:
        raise ValueError(
            f"{source} has no labelled questions. Give --cases FILE, with lines such as\n"
            '{"id": "q1", "question": "...", "answerable": true, "expected_doc_ids": ["faq"]}'
        )
    return collection.dataset


def _retriever(
    collection: "Collection", embeddings: str | None, k: int = 3, min_score: float = 0.0
) -> "Retriever":
    from evidencedesk.index import EmbeddingModel
    from evidencedesk.rag import Retriever

    model = EmbeddingModel(embeddings) if embeddings else None
    return Retriever(collection.chunks, k=k, min_score=min_score, model=model)


def _client(model: str | None, base_url: str) -> "Client":
    from evidencedesk.evals import CaseModel
    from evidencedesk.llm import ChatClient

    return ChatClient(model, base_url) if model else CaseModel({})
