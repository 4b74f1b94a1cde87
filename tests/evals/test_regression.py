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


def test_the_suite_still_gives_the_baselines_results(run):
    new, baseline = run(), evals.load_results(evals.KIT / "data" / "baseline_v1.json")
    for key in ("dataset", "metrics", "confusion", "failures"):
        assert new[key] == baseline[key]
    for case, saved in baseline["cases"].items():
        assert new["cases"][case]["checks"] == saved["checks"]
