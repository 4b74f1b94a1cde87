"""The numbers that a text states."""

import re
from decimal import Decimal

# A hyphen after a digit or a letter, as in a date or a range, is no minus sign. Digits that end
# a name or a unit, as in CO2 or m/s^2, are no number.
_NUMBER = re.compile(
    r"(?P<sign>(?<![A-Za-z\d-])-[$€£]?)?(?<![A-Za-z_\d^])(?<!\^-)(?<!\d\.)"
    r"(?:(?P<grouped>[1-9]\d{0,2}(?:(?:,\d\d)*(?:[,\u00a0\u202f]\d{3})+)(?!\d)(?:\.\d+)?)"
    r"|(?P<plain>(?<!\d,)\d+,\d+(?![.,]?\d)|\d+(?:\.\d+)?|(?<![\w.])\.\d+))"
    r"(?P<power>[eE][-+]?\d{1,3}(?!\w))?"
)


def numbers_in(text: str) -> list[Decimal]:
    """In any script's digits. 1,500 is fifteen hundred, and 1,5 is one and a half."""
    return [value for value, _, _ in number_spans(text)]


def number_spans(text: str) -> list[tuple[Decimal, int, int]]:
    """Each number, with where it starts and ends."""
    found = []
    for match in _NUMBER.finditer(text.replace("−", "-").replace("٫", ".").replace("٬", ",")):
        if match["grouped"]:
            digits = re.sub(r"[^\d.]", "", match["grouped"])
        else:
            digits = match["plain"].replace(",", ".")
        value = Decimal("-" * bool(match["sign"]) + digits + (match["power"] or ""))
        found.append((value, *match.span()))
    return found
