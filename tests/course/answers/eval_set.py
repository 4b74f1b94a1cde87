from evidencedesk import Task, evaluate, validate_result
from evidencedesk.harness import rate
from evidencedesk.tasks import gnss


def pass_rate_at(size_mm):
    planted = {"eq_day": 1800, "coseismic_mm": size_mm}
    drawn = [gnss.make_case(f"X{seed}", "one size", seed, **planted) for seed in range(100)]
    return evaluate(Task(gnss.SPECS[3], drawn, gnss.score_case), gnss.agent_v2).rate


def scorer(close=lambda error, allowed: abs(error) <= allowed, absent=None, validates=True):
    def score(result, truth, spec):
        if validates and validate_result(result, spec):
            return False
        size, true_size = result["size_mm"], truth["size_mm"]
        if size is None or true_size is None:
            return absent(size, true_size) if absent else size is true_size
        return close(size - true_size, spec.tolerances["size_mm"])

    return score


NOTEBOOK = {"rate": rate, "validate_result": validate_result, "pass_rate_at": pass_rate_at}

RIGHT = {
    "size_scorer": [scorer()],
    "offset_size": [8, 8.0, "8", "8 mm", "eight"],
    "runs_needed": [35, 35.0, "35", " 35 runs"],
}

WRONG = {
    "size_scorer": [
        (scorer(close=lambda error, allowed: error <= allowed), "abs()"),
        (scorer(close=lambda error, allowed: error == 0), "within the tolerance"),
        (scorer(close=lambda error, allowed: abs(error) <= 2), "spec.tolerances"),
        (scorer(close=lambda error, allowed: abs(error) < allowed), "Use <="),
        (scorer(close=lambda error, allowed: round(abs(error)) <= allowed), "Do not round"),
        (scorer(close=lambda error, allowed: abs(error) <= allowed or error == -50), "wrong sign"),
        (scorer(absent=lambda size, truth: True), "missed offset"),
        (scorer(absent=lambda size, truth: not size and not truth), "is None"),
        (scorer(validates=False), "raised TypeError"),
        (lambda result, truth, spec: {"size": True}, "must fail"),
        (lambda result, truth, spec: {}, "named checks"),
        ({"size": True}, "function itself"),
    ],
    "offset_size": [
        (0, "no offset"),
        (7, "below 0.8"),
        (9, "smaller offset"),
        (50, "smaller offset"),
        (-8, "1 or more"),
        (7.5, "whole number"),
    ],
    "runs_needed": [
        (0, "1 or more"),
        (-3, "1 or more"),
        (34.5, "whole number"),
        (10, "Too few"),
        (34, "Too few"),
        (36, "fewer runs would do"),
        (1e12, "Far fewer"),
        ("many", "one number"),
    ],
}
