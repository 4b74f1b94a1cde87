import hashlib
import shutil

import pytest

from evidencedesk import evals

FILES = {"rag_cases.jsonl": "rag", "eval_extra.jsonl": "eval"}
CASE = {"id": "a", "kind": "rag", "input": "Why?", "expect": "abstain", "reason": "a good reason"}


@pytest.fixture
def manifest(tmp_path):
    return shutil.copytree(evals.KIT / "data", tmp_path / "data") / "eval_manifest.json"


@pytest.mark.parametrize(
    "changes",
    [
        {"reason": "because"},
        {"expect": "answer"},
        {"expect": "ok"},
        {"doc_ids": ["faq"]},
        {"must_cite": True},
        {"colour": "red"},
        {"kind": "tool", "expect": "ok"},
        {"kind": "format", "expect": "ok", "input": {"text": "x"}},
    ],
)
def test_an_inconsistent_case_is_refused(changes):
    evals.EvalCase(**CASE)
    with pytest.raises(ValueError):
        evals.EvalCase(**CASE | changes)


def test_the_manifest_regenerates_and_hashes_as_stated(manifest):
    committed = manifest.read_bytes()
    written = evals.write_manifest(manifest.parent, "evidencedesk-eval", 1, FILES)
    assert manifest.read_bytes() == committed
    digest = hashlib.sha256(manifest.with_name("rag_cases.jsonl").read_bytes()).hexdigest()
    assert written["files"]["rag_cases.jsonl"] == {"format": "rag", "sha256": digest[:16]}


def test_an_edit_is_drift_but_windows_line_ends_are_not(manifest, dataset):
    file = manifest.with_name("rag_cases.jsonl")
    file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    assert evals.load_dataset(manifest) == dataset

    file.write_bytes(file.read_bytes().replace(b"voucher", b"gift card"))
    with pytest.raises(evals.DatasetDrift, match=r"rag_cases\.jsonl has changed.*bump"):
        evals.load_dataset(manifest)
    evals.write_manifest(manifest.parent, "evidencedesk-eval", 2, FILES)
    assert evals.load_dataset(manifest).sha256 != dataset.sha256


def test_ids_are_unique_across_files(manifest):
    with manifest.with_name("eval_extra.jsonl").open("a") as file:
        print(evals.EvalCase(**CASE | {"id": "rc01"}).model_dump_json(), file=file)
    evals.write_manifest(manifest.parent, "x", 2, FILES)
    with pytest.raises(ValueError, match=r"eval_extra\.jsonl, line 12: duplicate id 'rc01'"):
        evals.load_dataset(manifest)


@pytest.mark.parametrize("score", [3, -1, True, 1.5])
def test_a_score_is_0_1_or_2(score):
    with pytest.raises(ValueError, match="relevance"):
        evals.Scores(score, 2, 2)
