import runpy
from itertools import combinations
from pathlib import Path
from types import SimpleNamespace

import pytest
from sklearn.metrics import cohen_kappa_score

from evidencedesk.judging import Judgment, Pair, cohens_kappa, examples, report_card

PAIRS = examples.PAIRS * 4


def card(verdicts, pairs=PAIRS):
    return report_card(Judgment(pair, verdicts(pair)) for pair in pairs)


def perfect(pair):
    return [pair.better] * 2


def longer(pair):
    return ["a" if len(pair.a) > len(pair.b) else "b"] * 2


def test_a_perfect_judge_is_cleared_only_on_enough_pairs():
    assert card(perfect).verdict == "use"
    assert card(perfect, PAIRS[:8]).verdict == "not enough evidence"


def test_a_judge_that_picks_the_first_answer_is_caught():
    found = card(lambda pair: ["a", "b"])
    assert (found.order_consistency.value, found.prefers_first.value) == (0, 1)
    assert (found.prefers_longer.value, found.kappa.value) == (0.5, 0)
    assert found.verdict == "do not use"


def test_a_judge_that_picks_the_longer_answer_is_caught_though_consistent():
    found = card(longer)
    assert (found.order_consistency.value, found.prefers_longer.value) == (1, 1)
    assert "picks the longer one: fails" in found.reasons


def test_a_perfect_judge_is_not_called_biased_where_longer_is_mostly_better():
    pairs = [Pair("?", "long", "x", "a")] * 90 + [Pair("?", "long", "x", "b")] * 10
    assert card(perfect, pairs).prefers_longer.value == 0.5
    assert card(perfect, pairs[:90]).prefers_longer is None


def test_unreadable_verdicts_count_against_every_measure_of_quality():
    found = card(lambda pair: [None, None] if pair in PAIRS[:6] else perfect(pair))
    assert (found.unreadable.value, found.order_consistency.value) == (0.25, 0.75)
    assert found.kappa.value == pytest.approx(0.6)
    assert "48 of them unreadable" in str(found)
    assert card(lambda pair: [None, None]).verdict == "do not use"


def test_a_change_of_mind_earns_no_credit_as_a_tie():
    assert card(lambda pair: ["a", "b"], [Pair("?", "x", "y", "tie")]).kappa.observed.value == 0


def test_what_was_not_measured_cannot_clear_a_judge():
    one_order = card(lambda pair: [pair.better])
    assert one_order.reasons == ["same verdict in both orders: not measured"]
    unlabelled = card(longer, [Pair("?", "long", "x")] * 100)
    assert one_order.verdict == unlabelled.verdict == "not enough evidence"
    with pytest.raises(ValueError, match="no judgments"):
        report_card([])


def test_the_lessons_pairs_separate_place_from_length():
    kinds = [(pair.better, longer(pair)[0]) for pair in examples.PAIRS]
    assert [kinds.count(kind) for kind in set(kinds)] == [6] * 4


@pytest.fixture(scope="module")
def benchmark():
    return SimpleNamespace(**runpy.run_path(Path(__file__).parents[2] / "benchmarks" / "judges.py"))


def test_the_three_human_kappas_on_pandalm(benchmark, shared_data):
    people = combinations(benchmark.pandalm_people(shared_data).values(), 2)
    assert [round(cohens_kappa(a, b), 3) for a, b in people] == [0.852, 0.879, 0.862]


def test_gpt_35_keeps_its_unreadable_verdicts(benchmark, shared_data):
    judgments = benchmark.pandalm_judgments(shared_data)
    found = report_card(judgments)
    labels = [(str(one.verdicts[0]), one.pair.better) for one in judgments]
    assert (found.unreadable_verdicts, found.kappa.items) == (25, 999)
    assert found.kappa.value == pytest.approx(cohen_kappa_score(*zip(*labels, strict=True)))


@pytest.mark.parametrize(("model", "consistent"), [("ChatGPT", 0.71), ("GPT-4", 0.95)])
def test_order_consistency_on_llmbar(benchmark, shared_data, model, consistent):
    found = report_card(benchmark.llmbar_judgments(shared_data, model))
    assert found.order_consistency.value == pytest.approx(consistent)
