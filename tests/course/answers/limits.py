from evidencedesk.tasks import gnss, gnss_hard
from mlgeo_synth import fit_series

hard = gnss_hard.make_task()


def case(**arguments):
    return lambda seed: gnss.make_case("M01", "an attempt", seed, **arguments)


NOTEBOOK = {"fit_series": fit_series, "gnss": gnss, "hard": hard}

RIGHT = {
    "three_causes": ["Spec, Physics, Agent", "1. the spec 2. physics 3. the agent"],
    "snow_fit": [fit_series(hard.cases[5].input[["date", "disp_mm"]])],
    "agent_at_fault": [case(n_years=5, eq_day=700, coseismic_mm=100, postseismic_mm=30)],
}

WRONG = {
    "three_causes": [
        ("agent agent agent", "failure 1"),
        ("spec, agent, agent", "failure 2"),
        (["spec", "physics", "physics"], "failure 3"),
        ("spec", "three words"),
        ({"spec", "physics", "agent"}, "no order"),
    ],
    "snow_fit": [
        (fit_series(hard.cases[6].input), "another record, H07"),
        (fit_series(gnss.task.cases[8].input), "another record."),
        (hard.cases[5].input, "the fit itself"),
        (60, "the fit itself"),
    ],
    "agent_at_fault": [
        (case(), "too easy"),
        (case(n_years=2, eq_day=300, coseismic_mm=1), "physics or the spec"),
        (lambda seed: case()(1), "Pass the seed on"),
        (case(afterslip=3), "raised TypeError"),
        (case()(1), "function itself"),
    ],
}
