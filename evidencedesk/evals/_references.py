"""Is an answer right? A short reference is looked for in it; a long one takes a judge."""

from collections.abc import Callable, Sequence

import regex

from evidencedesk._common.writing import UNSPACED
from evidencedesk.judging import Check, Rubric, UnreadableVerdict
from evidencedesk.scorers import normalise, same_units, without_article_no

Rater = Callable[..., object]

SHORT_WORDS = 12
# A pasted page holds every short answer about it, and answers nothing.
EXTRA_WORDS = 50

_AGREES = Check("correct", "Does the answer give the same facts as the reference answer?")
_UNSPACED = regex.compile(rf"(?!\p{{Hangul}})[{UNSPACED}]")  # Korean words can be counted.


def length(text: str) -> int:
    """In words. In a script that has no spaces, two letters count as one word."""
    spaced, letters = _UNSPACED.subn(" ", regex.sub(r"[\p{M}\p{P}]", "", text))
    return len(spaced.split()) + (letters + 1) // 2


def needs_judge(references: Sequence[str]) -> bool:
    return min(map(length, references)) > SHORT_WORDS


def check_answer(
    answer: str | None, references: Sequence[str], question: str, judge: Rater | None
) -> tuple[bool, str]:
    """Any one of the references makes the answer right."""
    expected = " or ".join(f'"{text}"' for text in references)
    if answer is None:
        return False, f"There is no answer; expected {expected}."
    found = [text for text in same_units(answer, references) if _says(answer, text)]
    wordy = bool(found) and length(answer) > max(map(length, found)) + EXTRA_WORDS
    if judge and (wordy or needs_judge(references)):
        return _judged(answer, expected, question, judge)
    if wordy:
        return False, (
            f"The answer has {expected}, but among more than {EXTRA_WORDS} other words. "
            "Only a judge can tell whether that answers the question."
        )
    return bool(found), "" if found else f"The answer does not have {expected}."


def _says(answer: str, reference: str) -> bool:
    said, wanted = f" {normalise(answer)} ", f" {normalise(reference)} "
    if wanted in (" yes ", " no "):  # "Yes, at no cost" does not say no.
        return f" {normalise(without_article_no(answer))} ".startswith(wanted)
    # "Not 30 days" does not say 30 days.
    return wanted in (said if " not " in wanted else said.replace(f" not{wanted}", " "))


def _judged(answer: str, expected: str, question: str, judge: Rater) -> tuple[bool, str]:
    context = f"question: {question}\nreference answer: {expected}"
    verdict = Rubric([_AGREES]).rate(judge, answer, context)[_AGREES.name]
    if verdict is None:
        raise UnreadableVerdict("the judge gave no verdict on whether the answer is correct")
    return bool(
        verdict
    ), f"The judge says that it {'agrees' if verdict else 'disagrees'} with {expected}."
