"""Numbers in any script's digits, in English words or in Han numerals, in one spelling."""

import unicodedata
from decimal import Decimal

import regex

_ONES = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth"
_SMALL = {
    **{word: n for n, word in enumerate(_ONES.split())},
    **{word: 10 * n for n, word in enumerate(_TENS.split(), start=2)},
    **{word: n for n, word in enumerate("零一二三四五六七八九")},
    **{"〇": 0, "两": 2, "兩": 2},
}
_SCALES = {
    **{"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12},
    **{"十": 10, "百": 100, "千": 10**3, "万": 10**4, "萬": 10**4},
    **dict.fromkeys("亿億", 10**8),
}
_SCALE = rf"(?:[ -]?(?:{'|'.join(word for word in _SCALES if word.isascii())})\b)"
_WORD = rf"(?:(?:{_TENS.replace(' ', '|')})(?:[ -](?:{'|'.join(_ONES.split()[1:10])}))?"
_WORD += rf"|{'|'.join(_ONES.split())})\b"
_HAN = "".join(word for word in [*_SMALL, *_SCALES] if not word.isascii())
_DIGITS = r"(?:\d{1,3}(?: \d{3})+\b|\d+)(?:[.,٫٬]\d+)*"
_MINUS = r"(?:(?<![\w)%-]|\d\s)[-−](?=\d))"

FIGURE = (
    rf"{_MINUS}?{_DIGITS}(?:(?:st|nd|rd|th)\b|{_SCALE}+| ?[百千万萬亿億]+)?"
    rf"|\b{_WORD}(?:{_SCALE}+(?:(?: and)? {_WORD})?)*"
    rf"|\b(?:{_ORDINALS.replace(' ', '|')})\b"
    rf"|(?![百千万萬亿億])[{_HAN}]+"
)
# These are numbers only some of the time: "one of them", "a second look".
LOOSE = frozenset({"one", "first", "second", "一"})

_PART = regex.compile(rf"{_DIGITS}|[a-z]+|[{_HAN}]")
_THOUSANDS = regex.compile(r"[1-9]\d{0,2}(,\d{2,3})*,\d{3}(\.\d+)?")
_DOTTED_THOUSANDS = regex.compile(r"\d{1,3}(\.\d{3})+(\.\d{3}|,\d+)")
_PLAIN = regex.compile(r"\d{1,18}(\.(?!\d{3}$)\d{1,9})?")


def spell(figure: str) -> str:
    """`1,200`, `১২০০`, `twelve hundred` and `一千二百` all give `1200`."""
    if figure in _ORDINALS.split():
        return str(_ORDINALS.split().index(figure) + 1)
    sign = "-" if figure[0] in "-−" else ""
    parts = _PART.findall(figure)
    if len(parts) > 2 and all(not part.isascii() and part in _SMALL for part in parts):
        return "".join(str(_SMALL[part]) for part in parts)  # a year, digit by digit
    terms: list[Decimal] = []
    for part in parts:
        if part in _SMALL:
            terms.append(Decimal(_SMALL[part]))
        elif scale := _SCALES.get(part):
            scaled = terms.pop() if terms else Decimal(1)
            while terms and terms[-1] < scale:
                scaled += terms.pop()
            terms.append(scaled * scale)
        elif part[0].isdecimal():
            digits = _plain_digits(part)
            # 1.000 is one or a thousand, and 3.11.2 is a version: each matches only itself.
            if not _PLAIN.fullmatch(digits):
                return sign + digits + figure.partition(part)[2].strip()
            terms.append(Decimal(digits))
    return f"{sign}{sum(terms, Decimal(0)).normalize():f}"


def _plain_digits(text: str) -> str:
    text = "".join(str(unicodedata.decimal(character, character)) for character in text)
    text = text.replace(" ", "").replace("٬", "").replace("٫", ".")
    if _THOUSANDS.fullmatch(text):
        return text.replace(",", "")
    if _DOTTED_THOUSANDS.fullmatch(text):
        text = text.replace(".", "")
    return text.replace(",", ".")
