from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from evidencedesk.cli._output import JsonFlag, print_json, print_table, require_writable, say, warn

if TYPE_CHECKING:
    from evidencedesk.evals import Dataset
    from evidencedesk.harness import Rate, Run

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
    from evidencedesk.evals import Settings, ask_source

    *sources, question = words
    misplaced = _is_path(question) and not any(map(_is_path, sources))
    if len(sources) > 1 or not question.strip() or misplaced:
        raise ValueError(
            'Give the source, then the question in quotes: rag ask docs "How do I...?"'
        )
    source = Path(sources[0]) if sources else None
    settings = Settings(source, min_margin, strategy, embeddings, k, min_score, model, base_url)
    found = ask_source(settings, question, warn)
    if as_json:
        print_json(found)
        return
    say(found["answer"])
    if found["abstained"]:
        causes = {
            "weak": f"no passage scores {min_score:g} (--min-score)",
            "ambiguous": f"the best document leads by less than {min_margin:g} (--min-margin)",
        }
        reason = found["reason"]
        say(f"Reason: {reason}; {causes.get(reason, 'the reply was not usable')}.")
    else:
        quoted = "" if model else " (quoted, as no --model was given)"
        say(f"Source: {', '.join(found['citations'])}{quoted}")
    if found["passages"]:
        say()
        rows = [[p["id"], f"{p['score']:.3f}", one_line(p["text"], 80)] for p in found["passages"]]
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
    from evidencedesk.evals import Settings, evaluate_source, save_results

    require_writable(out, source, cases)
    if out and out.is_file() and out.suffix.lower() != ".json":
        raise ValueError(f"{out} exists and may be a document or cases. Write to a .json file.")
    settings = Settings(source, min_margin, strategy, embeddings, k, min_score, model, base_url)
    run, dataset, rates = evaluate_source(settings, cases, warn)
    if out:
        save_results(run.to_dict(), out)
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
    from evidencedesk.evals import Settings, calibrate_source

    settings = Settings(source, min_margin, strategy, embeddings)
    found = calibrate_source(settings, cases, false_answer_rate, confidence, warn)
    if as_json:
        print_json(found._to_dict())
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
