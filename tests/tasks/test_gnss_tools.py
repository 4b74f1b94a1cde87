import pytest

from evidencedesk.tasks import gnss, gnss_tools


def test_the_tools_agree_with_agent_v2_on_fresh_cases():
    cases = gnss_tools.fresh_task().cases
    assert len({case.params["seed"] for case in [*cases, *gnss.task.cases]}) == 48
    for case in cases:
        expected = gnss.agent_v2(case.input)
        find_step, fit_trend, fit_with_step = gnss_tools.tools(case.input)
        day = expected["offset_day"]
        assert (f"on day {day}," if day else "No earthquake") in find_step()
        fitted = fit_with_step(day) if day else fit_trend()
        assert fitted == pytest.approx(expected, abs=0.051)


def test_a_day_outside_the_record_is_refused():
    *_, fit_with_step = gnss_tools.tools(gnss.task.cases[0].input)
    for day in (0, 3652):
        with pytest.raises(ValueError, match="from 1 to 3651"):
            fit_with_step(day)


def test_an_answer_copied_from_an_example_passes_no_case():
    for example in gnss_tools.examples:
        for case in gnss.task.cases:
            assert not gnss.score_case(example.answer, case.truth, gnss.task.spec)["velocity"]
