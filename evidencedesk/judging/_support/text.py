"""Text in any script as sentences of words, each marked as a figure, a name or denied."""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

import regex

from evidencedesk._common.notation import plain_notation
from evidencedesk._common.units import unit_of
from evidencedesk._common.writing import OPTIONAL_MARKS, SYLLABIC, UNSPACED, english_stem
from evidencedesk.judging._support import figures, languages

_OPTIONAL = regex.compile(f"[{OPTIONAL_MARKS}]")
_TIME_OF_DAY = regex.compile(r"(?<=\d) ?(?:([ap])\.m\b(?:\.(?= (?-i:[a-z])))?|([ap])m\b)", regex.I)
_ACCENT = regex.compile(r"[\u0300-\u036f]")
_LIST_MARK = r"^[ \t]*(?:[-*•#>]+|\d{1,2}[.)])[ \t]+"
_SENTENCE_END = regex.compile(
    rf"(?<=[.!?][\"'”’)]?)(?<!\b(?:\p{{L}}|{languages.ABBREVIATIONS})\.)(?!(?<=\bno\.) \d)\s+"
    rf"|(?<=[。।۔؟։።])|(?<=[^\x00-\x7f][!?])|\n\s*\n|{_LIST_MARK}|(?<=\|)\n",
    regex.IGNORECASE | regex.MULTILINE,
)
_LETTER = rf"[[\p{{L}}\p{{M}}]--[{UNSPACED}]]"
_TOKEN = regex.compile(
    rf"(?P<denies_next>{languages.DENIES_NEXT})|(?P<denies_last>{languages.DENIES_LAST})"
    rf"|(?P<figure>{figures.FIGURE})|(?P<pause>[,;:()—、،]|\b(?:{languages.CLAUSE_WORDS})\b)"
    rf"|(?P<character>[{UNSPACED}]\p{{M}}*)"
    rf"|(?P<word>(?!তিনি|যিনি)\p{{Bengali}}+?(?={languages.BANGLA_DENIAL}\b)|{_LETTER}+"
    rf"|[{''.join(languages.SYMBOLS)}])",
    regex.IGNORECASE | regex.V1,
)
_IS_SYLLABIC = regex.compile(rf"[{SYLLABIC}]")


@dataclass
class Word:
    """A word, a figure, or one character of a script without spaces."""

    text: str
    key: str  # what is compared: a stem, or a figure's value
    kind: str  # "word", "name", "figure" or "character"
    clause: int
    denied: bool = False
    unit: str = ""  # a common unit, on its figure and on the words that spell it


@dataclass
class Sentence:
    text: str
    words: list[Word] = field(default_factory=list)
    denials: dict[int, list[str]] = field(default_factory=dict)  # the negations in each clause


def sentences(text: str) -> Iterator[Sentence]:
    text = _TIME_OF_DAY.sub(lambda half: f" {(half[1] or half[2]).lower()}m", plain_notation(text))
    for piece in _SENTENCE_END.split(_OPTIONAL.sub("", unicodedata.normalize("NFKC", text))):
        if piece := " ".join(piece.split()):
            yield _parse(piece)


def _parse(text: str) -> Sentence:
    sentence, clause, denying = Sentence(text), 0, False
    words, unit, unit_end = sentence.words, "", 0
    for token in _TOKEN.finditer(text):
        kind, folded = str(token.lastgroup), token[0].casefold().replace("\u0307", "")
        ends_clause = kind == "pause" and folded != "or"  # "not A or B" denies both
        if words and (kind == "denies_last" or (ends_clause and denying)):
            words[-1].denied |= words[-1].clause == clause
        if kind == "pause":
            clause, denying = clause + ends_clause, denying and not ends_clause
        elif kind.startswith("denies"):
            sentence.denials.setdefault(clause, []).append(token[0])
            denying = kind == "denies_next"
        elif folded not in languages.FUNCTION_WORDS or _is_label(token, text):
            if kind == "figure":
                unit, unit_end = unit_of(text, *token.span())
            unit = unit if token.end() <= unit_end else ""
            words.append(Word(token[0], *_key_and_kind(token, folded, text), clause, denying, unit))
            denying = False
    if denying and words:  # "Das stimmt nicht"
        words[-1].denied |= words[-1].clause == clause
    return sentence


def _is_label(token: regex.Match[str], text: str) -> bool:
    """Whether what looks like a function word is a name: "May", "WHO", "vitamin D"."""
    if token[0] == "am":  # "5 am"
        return text[: token.start()].rstrip()[-1:].isdecimal()
    if token[0] in ("May", text.rstrip(".")) and not token[0].islower():
        return True
    return token[0].isupper() and token.end() > 1 and not text.isupper()


def _key_and_kind(token: regex.Match[str], folded: str, text: str) -> tuple[str, str]:
    if token.lastgroup == "figure":
        return figures.spell(folded), "figure"
    key = stem(languages.SYMBOLS.get(folded, folded))
    if token.lastgroup == "character":
        return key, "character"
    opens = token.start() < 8 and not text[: token.start()].strip("\"'“‘*_( ")
    return key, "name" if token[0][0].isupper() and not opens and token[0] != "I" else "word"


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    word = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFD", word)))
    return english_stem(word)


def is_syllabic(word: Word) -> bool:
    """Whether one character carries meaning alone, as in Chinese, or is a letter, as in Thai."""
    return bool(_IS_SYLLABIC.match(word.text))
