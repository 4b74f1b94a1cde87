"""The support check: every sentence of an answer against the passages."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass

import regex

from evidencedesk._common.notation import CITATION
from evidencedesk.judging._support import languages
from evidencedesk.judging._support.evidence import Evidence, places
from evidencedesk.judging._support.text import Sentence, sentences

# From a premise and a claim to the probability that the claim follows.
Entailment = Callable[[str, str], float]

THRESHOLD, MODEL_THRESHOLD = 0.8, 0.65  # chosen on BEGIN's dev rows, by benchmarks/support.py
_COMPARABLE = 0.5  # With fewer shared words, a negation has nothing to be compared with.
_QUOTED = 160
MAX_ANSWER, MAX_PASSAGES = 50_000, 1_000_000

_CITATION = regex.compile(CITATION.pattern + r"|\[(?=[^\]]*[\d#_-])\p{L}[^\]\s]{0,80}\]")
_YES_OR_NO = regex.compile(
    rf"\W*(?!no\. ?\d)(?:(?P<yes>{languages.YES})|{languages.NO})\s*(?:[,.!，。！、،।]+|\W*$)",
    regex.IGNORECASE,
)


@dataclass(frozen=True)
class Support:
    """The result of `support`: a verdict, a score from 0 to 1, and the reason in words."""

    ok: bool
    score: float
    reason: str

    def __bool__(self) -> bool:
        return self.ok


def support(
    answer: str, passages: Iterable[str], question: str = "", *, model: Entailment | None = None
) -> Support:
    """Check whether the passages support an answer, and name the sentence or figure that fails.

    The score is that of the weakest sentence: the share of its words that the passages have, or
    0 if it changes a figure, a name or a negation. That compares words, not meaning. With a
    `model`, such as `EntailmentModel()`, the share is averaged with the model's probability.
    A bare "yes" or "no" is checked as an answer to `question`.
    """
    texts = [passages] if isinstance(passages, str) else list(passages)
    for text in (answer, question, *texts):
        if not isinstance(text, str):
            kind = type(text).__name__
            raise ValueError(f"The answer, the question and each passage must be text, not {kind}.")
    if len(answer) > MAX_ANSWER or sum(map(len, texts)) > MAX_PASSAGES:
        raise ValueError(
            f"The limit is {MAX_ANSWER:,} characters for an answer, and {MAX_PASSAGES:,} for its "
            "passages. Give only the passages that the answer cites."
        )
    evidence = Evidence(texts)
    if not evidence.sentences:
        return Support(False, 0.0, "There is no passage to support the answer.")
    answer = languages.FRAMING.sub("", _CITATION.sub("", answer))
    opening = _YES_OR_NO.match(answer)
    claims = _claims(answer[opening.end() :] if opening else answer)
    if opening and not claims:
        return _yes_or_no(bool(opening["yes"]), question, evidence)
    if not claims:
        return Support(False, 0.0, "The answer makes no claim that can be checked.")
    if opening and (fault := _wrong_opening(bool(opening["yes"]), question, evidence)):
        return Support(False, 0.0, fault)
    asked = {word.key for sentence in sentences(question) for word in sentence.words}
    checks = [_check(claim, evidence, asked, model) for claim in claims]
    weakest = min(checks, key=lambda one: one.score)
    if weakest.ok and languages.UNKNOWN_SCRIPT.search(answer):
        return Support(True, weakest.score, f"{weakest.reason} Negation in this script is unknown.")
    return weakest


def _claims(text: str) -> list[Sentence]:
    return [sentence for sentence in sentences(text) if sentence.words]


def _check(
    claim: Sentence, evidence: Evidence, asked: Collection[str], model: Entailment | None = None
) -> Support:
    share, missing = _share(claim, evidence, asked)
    fault = evidence.wrong_figure(claim)
    if share >= _COMPARABLE:
        fault = fault or evidence.wrong_negation(claim)
    if share >= THRESHOLD:
        fault = fault or evidence.unknown_name(claim, asked)
    if fault:
        return Support(False, 0.0, f"{fault}: {_quote(claim.text)}")
    if model:
        return _check_meaning(claim, evidence, share, model)
    if share < THRESHOLD:
        return Support(False, share, f"The passages lack {_quote(missing)}: {_quote(claim.text)}")
    return Support(True, share, f"The passages have at least {share:.0%} of each sentence's words.")


def _check_meaning(claim: Sentence, evidence: Evidence, share: float, model: Entailment) -> Support:
    # Models are trained on sentences, and misjudge a quoted fragment such as "30 days".
    quoted = evidence.quotes(claim)
    entailed = 1 if quoted else max(model(text, claim.text) for text in evidence.premises(claim))
    score = (share + entailed) / 2
    if score >= MODEL_THRESHOLD:
        return Support(True, score, "Each sentence is in the passages, or follows from them.")
    measures = f"{share:.0%} of its words, entailment {entailed:.2f}"
    return Support(False, score, f"The passages do not imply {_quote(claim.text)} ({measures}).")


def _share(claim: Sentence, evidence: Evidence, asked: Collection[str]) -> tuple[float, str]:
    """The share of a sentence's words that the passages have, and the words that they lack."""
    credits = [(place.word, evidence.credit(place)) for place in places(claim)]
    # An answer may repeat the question's wording, so a missing word from there counts half.
    total = sum(1 - (1 - credit) / 2 if word.key in asked else 1 for word, credit in credits)
    missing, joined = "", False
    for word, credit in credits:
        if credit < 1:
            missing += word.text if joined and word.kind == "character" else f", {word.text}"
        joined = credit < 1 and word.kind == "character"
    return sum(credit for _, credit in credits) / total, missing.removeprefix(", ")


def _yes_or_no(yes: bool, question: str, evidence: Evidence) -> Support:
    """A yes claims what the question asks. A no needs passages that contradict it."""
    if not (asked := _claims(question)):
        return Support(False, 0.0, "A bare yes or no cannot be checked without the question.")
    claim = asked[-1]
    if yes:
        return _check(claim, evidence, ())
    words = [place for place in places(claim) if place.word.kind != "figure"]
    share = sum(map(evidence.credit, words)) / max(1, len(words))
    if share >= THRESHOLD and (evidence.wrong_negation(claim) or evidence.wrong_figure(claim)):
        return Support(True, share, f"The passages contradict {_quote(claim.text)}")
    return Support(False, 0.0, f"Nothing in the passages denies {_quote(claim.text)}")


def _wrong_opening(yes: bool, question: str, evidence: Evidence) -> str:
    """A yes or no that other words follow. They carry the claim, so only a plain clash counts."""
    if not (asked := _claims(question)) or asked[-1].denials or not evidence.states(asked[-1]):
        return ""
    if yes != bool(evidence.wrong_negation(asked[-1])):
        return ""
    return f"The passages say {'no' if yes else 'yes'} to {_quote(asked[-1].text)}"


def _quote(text: str) -> str:
    return f'"{text}"' if len(text) <= _QUOTED else f'"{text[:_QUOTED]}…"'
