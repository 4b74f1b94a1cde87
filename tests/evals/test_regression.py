"""Chapter 7's regression test. Copy it to guard an assistant of your own."""

import pytest

from evidencedesk import evals

answers_the_unanswerable = pytest.mark.xfail(
    strict=True, raises=AssertionError, reason="the lenient setting answers the unanswerable"
)


@pytest.mark.parametrize(
    ("min_score", "min_margin"),
    [(0.3, 0.05), pytest.param(0.2, 0, marks=answers_the_unanswerable)],
)
def test_nothing_that_passed_now_fails(run, baseline, min_score, min_margin):
    assert set(run(min_score, min_margin)["failures"]) <= set(baseline["failures"])


def test_the_baseline_regenerates_byte_for_byte(run, tmp_path):
    evals.save_results(run(), tmp_path / "new.json")
    committed = evals.KIT / "data" / "baseline_v1.json"
    assert (tmp_path / "new.json").read_bytes() == committed.read_bytes()
