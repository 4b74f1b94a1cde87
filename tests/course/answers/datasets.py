from evidencedesk import compare, evals
from evidencedesk.tools import default_registry

corpus = evals.KIT / "corpus"
dataset = evals.load_dataset(evals.KIT / "data" / "eval_manifest.json")
retriever, fixed = (evals.build_retriever(corpus, cut) for cut in ("paragraph", "fixed"))
registry = default_registry(corpus)
FILES = {"rag_cases.jsonl": "rag", "eval_extra.jsonl": "eval"}


def tool_case(expression="7/0", argument="expression", **changes):
    call = {"name": "calculator", "arguments": {argument: expression}}
    fields = {"id": "mine", "kind": "tool", "input": call, "expect": "bad_expression"}
    return {**fields, "reason": "It must not crash.", **changes}


def publish(name=dataset.name, version=2, files=FILES):
    return lambda folder: evals.write_manifest(folder, name, version, files)


def without_return(folder):
    publish()(folder)


def suite(retriever, model=None, **options):
    return evals.run_suite(dataset, retriever, model or evals.CaseModel({}), registry, **options)


NOTEBOOK = {
    "compare": compare,
    "dataset": dataset,
    "evals": evals,
    "fixed": fixed,
    "rag_cases": dataset.of_kind("rag"),
    "registry": registry,
    "retriever": retriever,
    "worst": suite(retriever),
}

RIGHT = {
    "tool_case": [tool_case("5 / (2 - 2)"), tool_case("1 / 0.0"), evals.EvalCase(**tool_case())],
    "new_version": [publish(version=3), publish(version="1.0.1"), without_return],
    "lost_without_filter": ["rc09", "RC09", " rc9 ", "RC-09", 9, ["rc09"], dataset.cases[8]],
    "fair_chunks": [suite(fixed)],
}

WRONG = {
    "tool_case": [
        (tool_case(reason=""), "reason"),
        (tool_case(id="tl02"), "is taken"),
        (tool_case(reason=dataset.of_kind("tool")[1].reason), "another case's"),
        (tool_case("2 ** 3"), "does not divide by zero"),
        *((tool_case(text), "cannot read it") for text in ["abc / 0", "1 / 0)", "1 / 0 ="]),
        (tool_case("1 / 0.5", expect="ok"), "does not divide by zero"),
        (tool_case(argument="sum", expect="invalid_arguments"), "does not reach the calculator"),
        (tool_case(expect="ok"), "the tool gives bad_expression"),
    ],
    "new_version": [
        *((publish(version=same), "version must change") for same in [1, "1", "v1.0", 0]),
        (publish(name="mine"), "Keep the dataset's name"),
        (publish(files={"eval_extra.jsonl": "eval"}), "both files"),
        (lambda folder: 2, "old file's hash"),
    ],
    "lost_without_filter": [
        ("rc06", "with the filter too"),
        ("rc14", "unanswerable"),
        ("rc01", "found either way"),
        ("rc09 or rc01", "one of these"),
    ],
    "fair_chunks": [
        (suite(fixed, evals.scripted_model()), "unknown_citation"),
        (NOTEBOOK["worst"], "did not use `fixed`"),
        (suite(fixed, min_margin=0), "one thing at a time"),
        (suite(fixed, k=5), "one thing at a time"),
        (fixed, "run_suite returns"),
    ],
}
