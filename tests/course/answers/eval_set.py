from evidencedesk.harness import rate

NOTEBOOK = {"rate": rate}

RIGHT = {"runs_needed": [35, 35.0, "35", " 35 runs"]}

WRONG = {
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
