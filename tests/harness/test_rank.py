import json
from dataclasses import replace

import pytest
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests

from evidencedesk import compare, evaluate, rank


def passing(count):
    return lambda x: {"v": x if x < count else -1}


@pytest.fixture
def runs(echo_task):
    counts = {"weak": 2, "strong": 20, "middling": 15}
    return {name: evaluate(echo_task(20), passing(count)) for name, count in counts.items()}


def test_rank_orders_runs_and_corrects_for_testing_every_pair(runs):
    ranking = rank(runs)
    assert [(row.name, row.rate) for row in ranking.rows] == [
        (name, runs[name].rate) for name in ("strong", "middling", "weak")
    ]
    raw = [mcnemar([[0, changed], [0, 0]]).pvalue for changed in (5, 18, 13)]
    expected = multipletests(raw, method="holm")[1]
    assert [pair.p_value for pair in ranking.pairs] == pytest.approx(expected)
    assert [pair.differs for pair in ranking.pairs] == [False, True, True]
    assert "strong is better than weak: +0.900" in repr(ranking)
    assert "do not show a difference for: strong vs middling." in repr(ranking)


def test_rank_shows_what_was_measured_and_says_unknown_for_the_rest(echo_task):
    run = evaluate(echo_task(), passing(2), trials=3)
    untimed = replace(run, rows=[replace(row, seconds=None) for row in run.rows])
    priced = replace(
        run,
        rows=[replace(row, tokens=(90, 10), seconds=1.5) for row in run.rows],
        config={**run.config, "prices": {"input": 1000, "output": 1000}},
    )
    headings, first, second = repr(rank({"a": priced, "b": untimed})).splitlines()[1:4]
    assert "pass^3" in headings
    assert first.split()[-4:] == ["200", "1.2", "1.500", "s"]
    assert second.split()[-3:] == ["unknown"] * 3
    assert "latency" not in repr(rank([priced, run], latency=False))
    assert rank([run, run], latency=False) == rank([untimed, untimed], latency=False)


def test_runs_with_one_name_are_told_apart(runs):
    assert len({row.name for row in rank(runs.values()).rows}) == 3
    with pytest.raises(ValueError, match="at least two"):
        rank([runs["weak"]])


def test_shared_compares_the_common_cases_and_names_the_rest(echo_task):
    task = echo_task(6)
    edited = [replace(task.cases[1], truth={"v": 9}), *task.cases[2:]]
    before = evaluate(echo_task(5), passing(3))
    after = evaluate(replace(task, cases=edited), passing(6))
    with pytest.raises(ValueError, match="--shared"):
        compare(before, after)
    result = compare(before, after, shared=True)
    assert (result.before.value, result.after.value) == (pytest.approx(1 / 3), 1)
    assert list(result.left_out) == ["c0", "c1", "c5"]
    assert "Left out 3 of 6 cases: c0, c5 (not in every run); c1 (the truth differs)." in repr(
        result
    )
    assert rank([before, after, after], shared=True).left_out == result.left_out
    with pytest.raises(ValueError, match="share no case"):
        compare(evaluate(echo_task(1), passing(1)), after, shared=True)


def test_the_command_ranks_three_runs(cli, runs, echo_task, tmp_path):
    runs["short"] = evaluate(echo_task(19), passing(1))
    paths = [tmp_path / f"{name}.json" for name in runs]
    for path, run in zip(paths, runs.values(), strict=True):
        run.save(path)
    assert "(strong.json) is better than" in cli("compare", *paths[:3]).out
    assert cli("compare", *paths).code == 2
    ranking = json.loads(cli("compare", *paths, "--shared", "--json").out)
    assert (len(ranking["pairs"]), list(ranking["left_out"])) == (6, ["c19"])
    assert "Left out 1 of 20" in cli("compare", paths[0], paths[3], "--shared").out
