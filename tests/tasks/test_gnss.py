import numpy as np
import pytest

from evidencedesk import evaluate
from evidencedesk.harness import measure_tolerance, redraw
from evidencedesk.tasks.gnss import SPECS, agent_v1, agent_v2, make_case, make_task, score_case
from mlgeo_synth import read_station


def test_the_arc():
    first = evaluate(make_task(version=1), agent_v1)
    assert sorted(set(first.trial_scores()) - set(first.failures)) == ["C01", "C03", "C12"]
    assert evaluate(make_task(version=2), agent_v2).failures == ["C09", "C10"]
    assert evaluate(make_task(), agent_v2).failures == []


def test_the_short_tolerance_is_the_measured_one():
    def error(seed):
        return agent_v2(make_case("x", "measured", seed, n_years=2).input)["velocity_mm_yr"] - 12

    assert SPECS[3].tolerances["short_velocity_mm_yr"] == round(measure_tolerance(error).value)


def test_fresh_seeds_do_not_repeat_the_perfect_score():
    run = redraw(make_task, agent_v2, draws=30, first_seed=77)
    assert 10 < 12 * run.pass_rate < 11.2
    assert run.case_rates()["C08"].value < 0.3


def test_agent_v2_is_exact_without_noise_whatever_the_gaps_and_order():
    quiet = {"white_mm": 0, "flicker_mm": 0, "random_walk_mm": 0}
    series = make_case("x", "no noise", 0, eq_day=2000, coseismic_mm=-9, **quiet).input
    series.loc[500:900, "disp_mm"] = np.nan
    expected = {"velocity_mm_yr": 12, "offset": True, "offset_day": 2000}
    assert agent_v2(series) == agent_v2(series.dropna()[::-1]) == expected


@pytest.mark.parametrize(
    ("velocity", "day", "failed"),
    [(13.5, 130, []), (13.6, 70, ["velocity"]), (12, 131, ["day"]), (12, None, ["offset", "day"])],
)
def test_the_scorer_at_its_limits(velocity, day, failed):
    truth = {"velocity_mm_yr": 12, "offset": True, "offset_day": 100, "n_years": 10}
    answer = {"velocity_mm_yr": velocity, "offset": day is not None, "offset_day": day}
    assert [name for name, ok in score_case(answer, truth, SPECS[3]).items() if not ok] == failed


def test_agent_v2_finds_ridgecrest(shared_data):
    station = read_station(shared_data / "stations" / "position.P570.cwu.nam14.csv")
    day = agent_v2(station.rename(columns={"east_mm": "disp_mm"}))["offset_day"]
    assert str(station["date"].min() + np.timedelta64(day, "D")).startswith("2019-07")
