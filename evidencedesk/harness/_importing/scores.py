"""Another tool's score as a pass or a failure. What is neither needs a threshold."""

import math
import re
from collections.abc import Mapping
from typing import Any

from evidencedesk._common.display import one_line

_WORDS = {
    **dict.fromkeys(("true", "yes", "y", "pass", "passed", "correct", "success"), 1.0),
    **dict.fromkeys(("false", "no", "n", "fail", "failed", "incorrect", "failure"), 0.0),
}
_NO_SCORE = ("", "nan", "na", "n/a", "#n/a", "none", "null")
_DECIMAL_COMMA = re.compile(r"(?![+-]?[1-9]\d{0,2},\d{3}$)[+-]?\d+,\d+")  # Not 1,000.


def score_number(value: Any, where: str) -> float | None:
    """None where there is no score."""
    text = str(value).strip().casefold()
    if text in _NO_SCORE:
        return None
    if text in _WORDS:
        return _WORDS[text]
    try:
        number = float(text.replace(",", ".") if _DECIMAL_COMMA.fullmatch(text) else text)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise ValueError(
            f"{where} is {one_line(repr(value), 80)}, which is not a score. A score is a number, "
            "true or false, yes or no, pass or fail, or correct or incorrect."
        )
    return number


def verdicts(
    scores: Mapping[str, float | None], threshold: float | None, where: str
) -> dict[str, bool]:
    """A check for each score that is there."""
    given = {name: score for name, score in scores.items() if score is not None}
    if threshold is not None:
        return {name: score >= threshold for name, score in given.items()}
    for name, score in given.items():
        if score not in (0, 1):
            raise ValueError(
                f"{where}: {name} is {score}, which is neither a pass (1) nor a failure (0). "
                "Give the lowest score that passes, with --threshold (threshold= in Python)."
            )
    return {name: score == 1 for name, score in given.items()}
