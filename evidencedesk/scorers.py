"""Scorers for an answer in plain text. A truth is one text, or a list of acceptable ones."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal, InvalidOperation
from typing import Any

import regex

from evidencedesk._common.display import listed
from evidencedesk._common.notation import plain_notation
from evidencedesk._common.numbers import numbers_in
from evidencedesk._common.quantities import DENIAL, Quantity, quantities_in
from evidencedesk._common.units import same_unit
from evidencedesk._common.writing import UNSPACED
from evidencedesk.harness import Spec

__all__ = ["choice", "contains", "exact", "f1", "number"]

Checks = dict[str, bool | tuple[bool, str | float]]

DEFAULT_F1 = 0.8
# A number keeps its sign and its point, and C++ and C# are not C.
_TOKEN = regex.compile(
    rf"(?V1)(?:(?<![\w-])-)?(?:\d+(?:[.,]\d+)*|(?<![\w.])\.\d+)|[{UNSPACED}]\p{{M}}*"
    rf"|[[\p{{L}}\p{{M}}]--[{UNSPACED}]]+[+#]*|[<>≤≥≠√]"
)
_ARTICLES = ("a", "an", "the")
_OPPOSITES = ({"yes", "no"}, {"true", "false"})
# In "A good question", A is not an option. In "A is right" and "A or B", it is.
_A_AS_ARTICLE = re.compile(
    r"(?:^|(?<=[.!?] ))A (?!(?:or|and|but|nor|not|is|was|would|could|should|must|might|may|can"
    r"|because|since|as|has|best|[a-z]+s|[a-z]+ly|[a-z]+n['’]t)\b)(?=[a-z]{2})",
    re.MULTILINE,
)
_IS_WRONG = r"(?:is|are)(?: not|n['’]t| wrong| incorrect)\b"
# In "no idea" and "no doubt", no is not an answer. In "no it is not", it is.
_NO_AS_ARTICLE = re.compile(
    r"(?i)\bno (?!(?:or|and|but|because|since|as|is|not|i|it|he|she|we|you|they|the|there|this"
    r"|that)\b)(?=[a-z])"
)


class _Denied(str):
    """An option that the answer rules out. A label of its own may also begin with "not"."""


def exact(result: str, truth: Any, spec: Spec) -> Checks:
    """Pass an answer that equals the truth, apart from case, spacing, punctuation and articles."""
    rights = same_units(result, accepted(truth))
    return {"exact": any(_joined(result) == _joined(right) for right in rights)}


def contains(result: str, truth: Any, spec: Spec) -> Checks:
    """Pass an answer that holds the truth as whole words. So does one that lists every guess."""
    answer, rights = f" {normalise(result)} ", same_units(result, accepted(truth))
    return {"contains": any(f" {normalise(right)} " in answer for right in rights)}


def f1(result: str, truth: Any, spec: Spec) -> Checks:
    """Pass an answer whose token F1 reaches `spec.tolerances["f1"]`, by default 0.8."""
    score = max(token_f1(result, right) for right in accepted(truth))
    return {"f1": (score >= spec.tolerances.get("f1", DEFAULT_F1) - 1e-12, round(score, 3))}


def number(result: str, truth: Any, spec: Spec) -> Checks:
    """Pass an answer that states one number, within `spec.tolerances["number"]` of the truth.

    The tolerance is a number or a share such as "5%", and by default 0. A bound, such as "more
    than 12", fails. So does a common unit other than the truth's: units are not converted.
    """
    stated = quantities_in(result)
    values = list(dict.fromkeys(one.value for one in stated))
    if len(values) != 1:
        several = f"it gives several numbers: {listed((f'{value:f}' for value in values), 5)}"
        return {"number": (False, several if stated else "it gives no number in digits")}
    rights = list(map(one_number, accepted(truth)))
    if all(one.bound for one in stated) and not any(right.bound for right in rights):
        return {"number": (False, f'it says "{stated[0].bound}" beside the number')}
    units = {one.unit for one in stated} - {""}
    comparable = [right.value for right in rights if _fits(right, units or {""})]
    if not comparable:
        return {"number": (False, f"it is in {listed(sorted(units))}, not in {rights[0].unit}")}
    allowed, relative = read_tolerance(spec.tolerances.get("number", 0))
    errors = [(abs(values[0] - right), right) for right in comparable]
    passed = any(error <= allowed * (abs(right) if relative else 1) for error, right in errors)
    error = min(errors)[0]
    return {"number": (passed, f"off by {float(error):.6g}" if error else "")}


def choice(
    result: str, truth: Any, spec: Spec, *, options: Sequence[str] = (), input: Any = ""
) -> Checks:
    """Pass an answer that names the right option, and no other.

    A truth of one letter, yes or no, or true or false needs no `options`. For other labels, use
    `functools.partial(choice, options=[...])`. Where the input has lines such as "B. Rome", the
    option's text names it too.
    """
    rights = accepted(truth)
    if all(map(letter_of, [*rights, *options])):
        wanted = {letter_of(right) for right in rights}
        texts = dict(re.findall(r"(?m)^([A-Z])\. (.+)", input)) if isinstance(input, str) else {}
        with_i = "I" in {*wanted, *map(letter_of, options), *texts}
        named = _lettered_options_in(result, texts, with_i)
    else:
        wanted = set(map(normalise, rights))
        others = [pair for pair in _OPPOSITES if pair & wanted]
        if not options and not others:
            raise ValueError("choice needs the options: partial(choice, options=[...]).")
        named = _labels_in(result, wanted.union(map(normalise, options), *others))
    named = [name for name in named if not isinstance(name, _Denied)] or named  # "B, not C"
    if len(named) == 1:
        return {"choice": (named[0] in wanted, f"it chose {named[0]}")}
    reason = f"it names several options: {listed(named, 5)}" if named else "it names no option"
    return {"choice": (False, reason)}


def accepted(truth: Any) -> list[str]:
    return list(map(str, truth)) if isinstance(truth, list | tuple) else [str(truth)]


def normalise(text: str) -> str:
    """Its words and numbers, without case, punctuation or English articles, a space apart."""
    text = unicodedata.normalize("NFKC", plain_notation(str(text))).casefold().replace("−", "-")
    text = re.sub(r"\d", lambda digit: str(int(digit[0])), text)
    tokens = [_plain_number(token) for token in _TOKEN.findall(text)]
    # The last word stays, as in "vitamin A", and a text of symbols alone stays whole.
    kept = [token for token in tokens[:-1] if token not in _ARTICLES] + tokens[-1:]
    return " ".join(kept or text.split())


def token_f1(answer: str, truth: str) -> float:
    """SQuAD's F1 on normalised words. In a script without spaces, each character is a word."""
    given, right = Counter(normalise(answer).split()), Counter(normalise(truth).split())
    return 2 * (given & right).total() / max(given.total() + right.total(), 1)


def same_units(answer: str, rights: Sequence[str]) -> list[str]:
    """The truths whose numbers the answer gives, in no other unit or scale, such as millions."""
    units: dict[Decimal, set[str]] = {}
    for one in quantities_in(str(answer)):
        units.setdefault(one.value, set()).add(one.unit)
    return [
        right
        for right in rights
        if all(_fits(one, units.get(one.value, set())) for one in quantities_in(right))
    ]


def _fits(right: Quantity, units: set[str]) -> bool:
    return any(same_unit(right.unit, unit) for unit in units)


def without_article_no(text: str) -> str:
    return _NO_AS_ARTICLE.sub("none ", text)


def one_number(truth: str) -> Quantity:
    if len(found := quantities_in(truth)) != 1:
        raise ValueError(f"the scorer `number` needs a truth that is one number, not {truth!r}")
    return found[0]


def read_tolerance(tolerance: Any) -> tuple[Decimal, bool]:
    """The allowed error, and whether it is a share of the truth."""
    text = str(tolerance).strip()
    try:
        allowed = Decimal(text.removesuffix("%").strip())
        if allowed.is_finite() and allowed >= 0:
            return (allowed / 100, True) if text.endswith("%") else (allowed, False)
    except InvalidOperation:
        pass
    raise ValueError(f"A tolerance is a number such as 0.5, or a share such as 5%; got {text!r}.")


def letter_of(text: str) -> str:
    match = re.fullmatch(r"\W*([A-Za-z])\W*", text)
    return match[1].upper() if match else ""


def _plain_number(token: str) -> str:
    is_number = token[-1].isdecimal() and len(found := numbers_in(token)) == 1
    if not is_number or (token[0] == "0" and token[1:2].isdecimal()):  # 007 is a name.
        return token
    token = re.sub(r"(?<=\d)\.00?$", "", token)  # $12.00 is $12, but 1.000 may be a thousand.
    return token.replace(",", "") if "," in token and found[0] == found[0] // 1 else token


def _joined(text: str) -> str:
    """So that "U.S." is "US", while "1 2" is not "12"."""
    return re.sub(r"(?<!\d) | (?![\d.-])", "", normalise(text))


def _lettered_options_in(answer: str, texts: dict[str, str], with_i: bool) -> list[str]:
    """By their letters, or else by their texts. "B. Vitamin C" names B alone."""
    whole = [x for x, text in texts.items() if text.strip() == answer.strip().rstrip(".")]
    if whole and letter_of(answer) not in texts:
        return whole
    worded = [(x, re.escape(text.strip())) for x, text in texts.items() if not letter_of(text)]
    for letter, pattern in worded:
        answer = re.sub(rf"\b{letter}[.):* ]+{pattern}(?!\w)", f"{letter})", answer)
    for letter, pattern in worded:  # "B) Rome" and "Rome, since B ..." also name Rome's option.
        misquoted = rf"\b([A-Z][.):]) +{pattern}\W*$"
        answer = re.sub(misquoted, rf"\1 {letter}", answer)
        opening = rf"(?i)(^\W*|answer is:? \W*){pattern}(?=\**[.,!;](?!\d))"
        answer = re.sub(opening, rf"\1{letter})", answer)
    # Where the options are known, the N of "10 N" is none of them.
    if letters := [x for x in _letters_in(answer, with_i) if x in texts or not texts]:
        return [_Denied(f"not {x}") if _is_denied(x, answer) else x for x in letters]
    by_text = {normalise(text): letter for letter, text in texts.items()}
    return [by_text.get(label, label) for label in _labels_in(answer, set(by_text))]


def _is_denied(option: str, answer: str) -> bool:
    word = re.escape(option)
    others = r"(?:\(?[a-z]\)?(?:, ?|/)|(?:[\w()]+,? )?(?:or|and) ){0,9}"  # "not A, B or C"
    rest = r"(?:(?:, ?[a-z]){0,9},? and [a-z](?= are ))?"  # "A, C and D are wrong"
    pattern = rf"{DENIAL} {others}[(*\"']*{word}(?!\w)|(?<!\w){word}{rest}[)*\"']* {_IS_WRONG}"
    return bool(re.search(pattern, answer, re.IGNORECASE))


def _letters_in(answer: str, with_i: bool) -> list[str]:
    """Capitals that stand alone, and small letters that are marked as options."""
    answer = unicodedata.normalize("NFKC", plain_notation(answer))
    if letter := letter_of(answer):
        return [letter]
    answer = _A_AS_ARTICLE.sub("", answer)
    capital = r"(?<![A-Za-z\d°'’])(?<![A-Z]\.)[A-Z](?![A-Za-z\d'’]|\.[A-Z]\.)"
    small = r"(?<![\w'’])[a-z](?=\))|(?<![\w'’.])[b-h](?![\w'’]|\.\w)|\ba(?=,| or | and |\W*$)"
    found = (letter.upper() for letter in re.findall(f"{capital}|{small}", answer))
    return list(dict.fromkeys(letter for letter in found if with_i or letter != "I"))


def _labels_in(answer: str, labels: set[str]) -> list[str]:
    """The longest first, so that "not spam" does not also name "spam"."""
    if "no" in labels and not any("no" in label.split() for label in labels - {"no"}):
        answer = without_article_no(answer)
    text, named = f" {normalise(answer)} ", []
    for label in sorted(labels, key=lambda label: (-len(label), label)):
        if f" {label} " in text:
            negated = f" not {label} " in text or _is_denied(label, answer)
            named.append(_Denied(f"not {label}") if negated else label)
            text = re.sub(f"(?<= ){re.escape(label)}(?= )", "|", text)
    return named
