"""A number with the words around it: its scale, its unit, and whether it is only a bound."""

import re
from dataclasses import dataclass
from decimal import Decimal

from evidencedesk._common.numbers import number_spans

_SCALES = {
    **{"hundred": 2, "thousand": 3, "million": 6, "billion": 9, "trillion": 12, "bn": 9},
    **{"lakh": 5, "crore": 7, "百": 2, "千": 3, "万": 4, "萬": 4, "亿": 8, "億": 8},
}
# 千米 and 千克 are units, as kilometre and kilogram are.
_SCALE = re.compile(rf"(?i)[ -]?({'|'.join(_SCALES)})s?(?![a-z米克瓦卡帕])")
_TIMES_TEN = re.compile(r" ?[x×*·] ?10(?:\^|\*\*)[({]?([-+]?\d{1,3})[)}]?")
_RAISED = re.compile(r"(?<=10)[⁻⁺]?[⁰¹²³⁴-⁹]+")
_LOWERED = str.maketrans("⁻⁺⁰¹²³⁴⁵⁶⁷⁸⁹", "-+0123456789")
_UNITS = {
    "mm": "mm|millimet(?:er|re)s?",
    "cm": "cm|centimet(?:er|re)s?",
    "m": "m|met(?:er|re)s?",
    "km": "km|kph|kilomet(?:er|re)s?",
    "feet": "ft|foot|feet",
    "inches": "inch(?:es)?",
    "miles": "mi|mph|miles?",
    "mg": "mg|milligrams?",
    "g": "g|grams?",
    "kg": "kg|kilograms?",
    "seconds": "s|secs?|seconds?",
    "minutes": "mins?|minutes?",
    "hours": "h|hrs?|hours?",
    "days": "days?",
    "weeks": "weeks?",
    "months": "months?",
    "years": "yrs?|years?",
    "°C": "° ?C|℃|(?:degrees )?[Cc]elsius",
    "°F": "° ?F|℉|(?:degrees )?[Ff]ahrenheit",
    "%": "%|per ?cent",
    "$": r"\$|USD|dollars?",
    "€": "€|EUR|euros?",
    "£": "£|GBP",
}
_BOUND = re.compile(
    r"(?i)(?:\b(?:not|never|(?:more|less|fewer|greater|other) than|at (?:least|most)|up to"
    r"|over|under|above|below)|n['’]t|(?<![-=])[<>]=?|[≤≥≠])[ *]*[$€£]?$"
)


@dataclass(frozen=True)
class Quantity:
    value: Decimal
    unit: str = ""  # empty unless it is a common one
    bound: str = ""  # such as "more than" or "not"


def quantities_in(text: str) -> list[Quantity]:
    """1.5 million, 150万 and 1.5 × 10^6 have the same value."""
    if (fraction := re.fullmatch(r"\s*(-?\d+) ?/ ?(\d+)\.?\s*", text)) and Decimal(fraction[2]):
        return [Quantity(Decimal(fraction[1]) / Decimal(fraction[2]))]
    text = _RAISED.sub(lambda power: "^" + power[0].translate(_LOWERED), text.replace("−", "-"))
    text = re.sub(r"\bM[wLbs]?(?=\d\.\d)", " ", text)  # M7.1 is a magnitude, and not a name.
    found, read = [], 0
    for value, start, end in number_spans(text):
        if start < read:
            continue
        if power := _TIMES_TEN.match(text, end):
            value, end = value.scaleb(int(power[1])), power.end()
        for _ in range(2):  # "3 hundred thousand"
            if scale := _SCALE.match(text, end):
                value, end = value.scaleb(_SCALES.get(scale[1].lower(), 0)), scale.end()
        before, read = text[max(0, start - 20) : start], end
        bound = _BOUND.search(before)
        unit = _unit(before, text[end : end + 30])
        found.append(Quantity(value, unit, bound[0].strip(" *$€£") if bound else ""))
    return found


def _unit(before: str, after: str) -> str:
    if before.endswith(("$", "€", "£")):
        return before[-1]
    units = (name for name, forms in _UNITS.items() if re.match(rf"\s?(?:{forms})(?!\w)", after))
    return next(units, "")
