"""Common units, each under one name however it is spelt. They are compared, and never converted."""

import re

CURRENCIES = ("$", "€", "£")
_PREFIXES = {"n": "nano", "µ": "micro", "m": "milli", "c": "centi", "": "", "k": "kilo"}
_PREFIXES |= {"M": "mega", "G": "giga"}
_METRIC = {
    **{"m": "metre meter", "g": "gram", "L": "litre liter", "s": "second", "mol": "mole"},
    **{"Pa": "pascal", "Hz": "hertz", "W": "watt", "Wh": "", "J": "joule", "V": "volt"},
    **{"N": "newton", "A": "ampere", "B": "byte"},
}
# The other spellings of each name. One of three letters or more may be in any case, or plural.
_SPELLINGS = {
    **{
        short + symbol: " ".join(long + word for word in words.split())
        for short, long in _PREFIXES.items()
        for symbol, words in _METRIC.items()
    },
    **{"feet": "ft foot", "inches": "inch", "miles": "mi mile", "ounces": "oz ounce"},
    **{"minutes": "min minute", "hours": "h hr hrs hour", "days": "day 天", "weeks": "week 周"},
    **{"months": "month 月", "years": "yr yrs year 年", "decades": "decade", "am": "", "pm": ""},
    **{"°C": "℃ celsius", "°F": "℉ fahrenheit", "K": "kelvin", "%": "percent ٪", "‰": ""},
    **{"$": "USD dollar", "€": "EUR euro", "£": "GBP pound", "cents": "cent", "rpm": ""},
    **{"km/hours": "kph", "miles/hours": "mph"},
}
_NAMES = {form: name for name, forms in _SPELLINGS.items() for form in (name, *forms.split())}
_NAMES |= {"sec": "s", "秒": "s", "ml": "mL", "µl": "µL", "um": "µm", "ug": "µg", "mcg": "µg"}
_ONE = r"(?:degrees )?(per cent\b|° ?[CF]\b|[%‰٪$€£℃℉秒天周月年]|[A-Za-zµμ]+)(\^?[23]\b|[²³])?"
_UNIT = re.compile(rf"[\s-]?{_ONE}(?!\d)(?:(?: ?/ ?| per ){_ONE})?")


def unit_of(text: str, start: int, end: int) -> tuple[str, int]:
    """The unit of the number at text[start:end], such as "mm/years", and where it ends.

    It is empty unless it is a common one.
    """
    if text[start - 1 : start] in CURRENCIES:
        return text[start - 1], end
    if not (found := _UNIT.match(text, end)) or not (unit := _name(found[1], found[2])):
        return "", end
    per = found[3] and _name(found[3], found[4])
    return f"{unit}/{per}" if per else unit, found.end()


def same_unit(one: str, other: str) -> bool:
    """Whether nothing that both state differs: "mm" fits "mm/years", and no unit fits any."""
    parts = zip(one.split("/"), other.split("/"), strict=False)
    return not (one and other) or all(mine == theirs for mine, theirs in parts)


def _name(written: str, power: str | None) -> str:
    written = written.replace(" ", "").replace("μ", "µ")
    words = written.lower(), written.lower().removesuffix("s")
    forms = [written, *(word for word in words if len(word) > 2)]
    name = next((_NAMES[form] for form in forms if form in _NAMES), "")
    return name and name + (power or "").lstrip("^").translate(str.maketrans("23", "²³"))
