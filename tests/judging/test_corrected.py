import numpy as np
import pandas as pd
import pytest

from evidencedesk.harness import rate
from evidencedesk.judging import corrected_rate, support

# The judge passes 80 of 100. People agree with 5 of 10 passes, and overturn 1 of 5 failures.
VERDICTS = [True] * 80 + [False] * 20
LABELS = [True] * 5 + [False] * 5 + [None] * 70 + [True] + [False] * 4 + [None] * 15


def test_the_rate_weighs_each_verdict_by_how_often_people_pass_it():
    assert corrected_rate(VERDICTS, LABELS).value == pytest.approx(0.8 * 0.5 + 0.2 * 0.2)


def test_the_interval_matches_draws_from_the_posterior():
    draw, n = np.random.default_rng(0), 200_000
    share = draw.beta(80.5, 20.5, n)
    low = share * draw.beta(5.3, 5.8, n) + (1 - share) * draw.beta(1.3, 4.5, n)
    high = share * draw.beta(5.8, 5.3, n) + (1 - share) * draw.beta(1.5, 4.3, n)
    found = corrected_rate(VERDICTS, LABELS)
    assert found.low == pytest.approx(np.quantile(low, 0.025), abs=0.01)
    assert found.high == pytest.approx(np.quantile(high, 0.975), abs=0.01)


@pytest.mark.parametrize("truth", [0.03, 0.5, 0.9])
@pytest.mark.parametrize(("finds", "rejects"), [(0.5, 0.5), (1, 0), (0.95, 0.4), (0.95, 0.95)])
def test_thirty_labels_cover_the_truth_whatever_the_judge(truth, finds, rejects):
    draw, covered = np.random.default_rng(1), 0
    for _ in range(250):
        people = draw.random(100) < truth
        judge = draw.random(100) < np.where(people, finds, 1 - rejects)
        found = corrected_rate(judge.tolist(), people[:30].tolist() + [None] * 70)
        covered += found.low <= truth <= found.high
    assert covered >= 0.92 * 250


def test_a_good_judge_narrows_the_interval():
    verdicts = [True, False] * 500
    found, alone = corrected_rate(verdicts, verdicts[:50] + [None] * 950), rate(25, 50)
    assert found.high - found.low < 0.6 * (alone.high - alone.low)


def test_a_verdict_that_nobody_labelled_stays_unknown():
    found = corrected_rate([True] * 50 + [None] * 50, [True] * 40 + [None] * 60)
    assert found.low < 0.65
    assert found.high == 1


def test_columns_and_checks_are_read_like_lists():
    expected = corrected_rate(VERDICTS, LABELS)
    assert corrected_rate(np.array(VERDICTS), pd.Series(LABELS, dtype=float)) == expected
    assert corrected_rate(map(int, VERDICTS), pd.Series(LABELS, dtype="boolean")) == expected
    checks = [support("Tokyo" if verdict else "Osaka", ["Tokyo"]) for verdict in VERDICTS]
    assert corrected_rate(checks, LABELS) == expected


@pytest.mark.parametrize(
    ("verdicts", "labels", "message"),
    [
        ([True, False], [True], "2 verdicts and 1 labels"),
        ([True], [None], "No case has a label"),
        ([], [], "No case has a label"),
        ([True], ["no"], r"labels\[0\] is 'no'"),
        ([0.7], [True], r"verdicts\[0\] is 0.7"),
        ([True], {0: True}, "as a list"),
    ],
)
def test_unusable_input_is_refused(verdicts, labels, message):
    with pytest.raises(ValueError, match=message):
        corrected_rate(verdicts, labels)
