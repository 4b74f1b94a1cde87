"""A number with the words around it: its scale, its unit, and whether it is only a bound."""

import re
from dataclasses import dataclass
from decimal import Decimal

from evidencedesk._common.notation import CITATION, plain_notation
from evidencedesk._common.numbers import number_spans
from evidencedesk._common.units import CURRENCIES, unit_of

# What may stand just before an answer to deny it.
DENIAL = (
    r"(?:(?:\b(?:not|cannot|never|neither|nor)|n['’]t)"
    r"(?: (?:say|be|choose|pick|option|answer|think|believe|that|it|the|is)|['’]s)*"
    r"|\b(?:anything but|except|(?:other|rather) than|rul(?:e|es|ing) out))"
)
_SCALES = {
    **{"hundred": 2, "thousand": 3, "million": 6, "billion": 9, "trillion": 12, "bn": 9},
    **{"lakh": 5, "crore": 7, "百": 2, "千": 3, "万": 4, "萬": 4, "亿": 8, "億": 8},
}
# 千米 and 千克 are units, as kilometre and kilogram are.
_SCALE = re.compile(rf"(?i)[ -]?({'|'.join(_SCALES)})s?(?![a-z米克瓦卡帕])|(?-i:k)(?!\w)")
_MONEY_SCALE = re.compile(r"(?i)[kmb]\b")
_TAG = re.compile(r"</?[A-Za-z_]{1,30}>")
_POWER = re.compile(r"(?P<times> ?[x×*·] ?10)?(?:\^|\*\*)[({]?(?P<power>[-+]?\d{1,3})[)}]?")
_BOUND_BEFORE = re.compile(
    rf"(?i)({DENIAL}|\b(?:(?:more|less|fewer|greater) than|at (?:least|most)|exceed(?:s|ing)?"
    r"|(?<!add )(?<!adds )up to|over|under|above|below|ln|log)|(?<![-=\n])[<>]=?|[≤≥≠√]|π/)"
    r"(?: (?:or equal to|about|around|roughly|approximately))*[ *{(]*[$€£]?$"
)
_BOUND_AFTER = re.compile(
    r"(?i),? ((?:or|and) (?:more|less|fewer|greater|higher|lower|above|below|over|under|up)"
    r"|at (?:least|most))(?=\s*(?:[^\w\s]|$))|(\+(?![-/\d])| ?π)"
)


@dataclass(frozen=True)
class Quantity:
    value: Decimal
    unit: str = ""  # empty unless it is a common one
    bound: str = ""  # such as "more than" or "not", or the rest of a formula


def quantities_in(text: str) -> list[Quantity]:
    """1.5 million, 150万 and 1.5 × 10^6 have the same value. A citation such as [1] is none."""
    text = CITATION.sub("", plain_notation(_TAG.sub(" ", text)).strip())
    if (fraction := re.fullmatch(r"(-?\d+) ?/ ?(\d+)\.?", text)) and Decimal(fraction[2]):
        return [Quantity(Decimal(fraction[1]) / Decimal(fraction[2]))]
    text = text.replace("−", "-")
    text = re.sub(r"\bM[wLbs]?(?=\d\.\d)", " ", text)  # M7.1 is a magnitude, and not a name.
    found, read = [], 0
    for value, start, end in number_spans(text):
        if start < read:
            continue
        if (power := _POWER.match(text, end)) and (power["times"] or 0 < abs(value) < 1000):
            exponent, end = int(power["power"]), power.end()
            value = value.scaleb(exponent) if power["times"] else value**exponent
        if text[start - 1 : start] in CURRENCIES and (suffix := _MONEY_SCALE.match(text, end)):
            value, end = value.scaleb(3 * ("kmb".index(suffix[0].lower()) + 1)), suffix.end()
        for _ in range(2):  # "3 hundred thousand"
            if scale := _SCALE.match(text, end):
                name = (scale[1] or "thousand").lower()
                value, end = value.scaleb(_SCALES.get(name, 0)), scale.end()
        unit, unit_end = unit_of(text, start, end)
        bound = _BOUND_BEFORE.search(text[max(0, start - 50) : start])
        bound = bound or _BOUND_AFTER.match(text, end) or _BOUND_AFTER.match(text, unit_end)
        found.append(Quantity(value, unit, bound[bound.lastindex or 0] if bound else ""))
        read = end
    return found
