"""The passages, indexed by word, and the comparisons of one sentence with them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import regex

from evidencedesk._common.units import same_unit
from evidencedesk.judging._support.figures import LOOSE
from evidencedesk.judging._support.languages import DENYING_PREFIXES, MONTHS
from evidencedesk.judging._support.text import Sentence, Word, is_syllabic, sentences, stem

_ROOT = 3  # letters that two forms of a word must share
_NEAR = 40  # words on each side that count as a word's context
_RIVALS = 100  # other figures that one is compared with, on each side
_PREMISE_SENTENCES = 3
_MONTHS = frozenset(map(stem, MONTHS))
_DATE = regex.compile(r"\b(\d{1,4})([-/.])(\d{1,2})\2(\d{1,4})\b")  # Its figures have an order.
_BARE_WORD = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]|\w+|[<>=≠]")


@dataclass(frozen=True)
class Place:
    """One word in its sentence."""

    sentence: Sentence
    at: int

    @property
    def word(self) -> Word:
        return self.sentence.words[self.at]

    @property
    def denials(self) -> list[str]:
        return self.sentence.denials.get(self.word.clause, [])

    def beside(self, step: int) -> str | None:
        words, at = self.sentence.words, self.at + step
        return words[at].key if 0 <= at < len(words) else None

    def runs(self) -> Iterator[tuple[str | None, ...]]:
        """The runs of characters through this one that are long enough to be a word."""
        size = 2 if is_syllabic(self.word) else 3
        size = min(size, len(self.sentence.words))
        for start in range(1 - size, 1):
            if None not in (run := tuple(map(self.beside, range(start, start + size)))):
                yield run

    @cached_property
    def context(self) -> dict[str, float]:
        """The words around this one. Those of its own clause weigh most."""
        words, weights = self.sentence.words, dict[str, float]()
        for other in words[max(0, self.at - _NEAR) : self.at + _NEAR]:
            if other is not self.word:
                weight = 1 if other.clause == self.word.clause else 0.25
                weight *= 0.5 if other.kind == "character" else 1
                weights[other.key] = max(weight, weights.get(other.key, 0))
        return weights

    def likeness(self, other: "Place") -> float:
        shared = sum(min(weight, other.context.get(key, 0)) for key, weight in self.context.items())
        sides = sum(self.beside(step) == other.beside(step) is not None for step in (-1, 1))
        return shared + sides / 2


def places(sentence: Sentence) -> list[Place]:
    return [Place(sentence, at) for at in range(len(sentence.words))]


def _same_root(one: str, other: str) -> bool:
    """Stands in for the stemmers of languages other than English."""
    short, long = sorted([len(one), len(other)])
    shared = next((n for n in range(short) if one[n] != other[n]), short)
    if one.isascii() and other.isascii():
        return shared > _ROOT and shared >= 0.7 * long
    return shared == short or shared >= 0.6 * long


class Evidence:
    def __init__(self, passages: Iterable[str]) -> None:
        self.sentences = [one for passage in dict.fromkeys(passages) for one in sentences(passage)]
        self._text = " ".join(sentence.text for sentence in self.sentences)
        every = [place for sentence in self.sentences for place in places(sentence)]
        self._figures: dict[tuple[int, str | None], list[Place]] = defaultdict(list)
        self._units = {place.word.unit for place in every} - {""}
        self._runs = {run for p in every if p.word.kind == "character" for run in p.runs()}
        self._places: dict[str, list[Place]] = defaultdict(list)
        self._roots: dict[str, set[str]] = defaultdict(set)
        for place in every:
            self._places[place.word.key].append(place)
            self._roots[place.word.key[:_ROOT]].add(place.word.key)
            for step in (-1, 1):  # Figures are found by the word on either side.
                if place.word.kind == "figure" and place.beside(step):
                    self._figures[step, place.beside(step)].append(place)

    def _forms(self, word: Word) -> list[Place]:
        """Where the word stands or, failing that, where it stands with another ending."""
        if word.key in self._places or word.kind in ("figure", "character"):
            return self._places.get(word.key, [])
        return [
            place
            for key in sorted(self._roots.get(word.key[:_ROOT], ()))
            if _same_root(key, word.key)
            for place in self._places[key]
        ]

    def credit(self, place: Place) -> float:
        """1 for a word that the passages have, and half for a character out of its word."""
        if place.word.kind != "figure" and place.word.unit in self._units:
            return 1  # "kilometres", where the passages have "km"
        if not self._forms(place.word):
            return 1 if self._opposite(place.word) else 0  # `wrong_negation` decides
        if place.word.kind != "character" or len(place.sentence.words) == 1:
            return 1
        if any(run in self._runs for run in place.runs()):
            return 1
        return 0.5 if is_syllabic(place.word) else 0

    def wrong_figure(self, sentence: Sentence) -> str:
        """A figure that the passages lack, or give for something else."""
        for date in _DATE.finditer(sentence.text):
            turned = "{0}{1}{3}{1}{2}" if len(date[1]) == 4 else "{2}{1}{0}{1}{3}"
            if (other := turned.format(*date.groups())) in self._text and date[0] not in self._text:
                return f"The passages have {other} where the answer has {date[0]}"
        for place in places(sentence):
            if place.word.kind != "figure":
                continue
            figure, same = place.word.text, self._forms(place.word)
            before, after = (self._figures.get((n, place.beside(n)), []) for n in (-1, 1))
            if figure.casefold() in LOOSE and (same or not after):
                continue
            if not same:
                return f"The figure {figure} is not in the passages"
            if not any(same_unit(place.word.unit, other.word.unit) for other in same):
                return f"The passages give the figure {figure} in another unit"
            rivals = before[:_RIVALS] + after[:_RIVALS]
            months = _MONTHS.intersection([place.beside(-1), place.beside(1)])
            if any(other.beside(step) in months for other in same for step in (-2, -1, 1)):
                # A day and a year both stand beside their month, and neither replaces the other.
                rivals = [o for o in rivals if (len(o.word.key) > 2) == (len(place.word.key) > 2)]
            rival = max(rivals, key=place.likeness, default=same[0])
            enough = place.likeness(rival) - 0.5
            if all(place.likeness(other) < enough for other in same):
                return f"The passages have {rival.word.text} where the answer has {figure}"
        return ""

    def wrong_negation(self, sentence: Sentence) -> str:
        """A word that is denied on one side only, where the passages are most like the answer."""
        for place in places(sentence):
            word, same, count = place.word, self._forms(place.word), len(place.denials)
            if not same and (opposite := self._opposite(word)):
                if bool(count) == bool(opposite.denials):
                    return f'The passages say "{opposite.word.text}", not "{word.text}"'
            elif word.denied:
                if all(len(other.denials) < count for other in self._closest(place, same)):
                    return f'The answer adds a negation, "{place.denials[0]}"'
            elif any(other.word.denied for other in same) and self.credit(place) == 1:
                closest = self._closest(place, same)
                if all(other.word.denied and len(other.denials) > count for other in closest):
                    return f'The answer drops a negation, "{closest[0].denials[0]}"'
        return ""

    def _closest(self, place: Place, same: list[Place]) -> list[Place]:
        if not same:  # A reworded denial is found through the rest of its clause.
            clause = [p for p in places(place.sentence) if p.word.clause == place.word.clause]
            same = [other for p in clause for other in self._forms(p.word)]
        likeness = [place.likeness(other) for other in same]
        best = max(likeness, default=0)
        return [other for other, its in zip(same, likeness, strict=True) if its == best]

    def _opposite(self, word: Word) -> Place | None:
        """Where the passages have "unsafe" for "safe", or the reverse."""
        text = word.text.casefold()
        for prefix in DENYING_PREFIXES:
            for other in (prefix + text, text.removeprefix(prefix)):
                if min(len(other), len(text)) >= 4 and stem(other) in self._places:
                    return self._places[stem(other)][0]
        return None

    def unknown_name(self, sentence: Sentence, asked: Collection[str]) -> str:
        for word in sentence.words:
            is_new = word.kind == "name" and not word.unit and word.key not in asked
            if is_new and not self._forms(word):
                return f'The name "{word.text}" is not in the passages'
        return ""

    def quotes(self, sentence: Sentence) -> bool:
        """Whether the passages have the sentence as it stands, but for case and punctuation."""
        bare = _bare(sentence.text)
        return any(bare in _bare(other.text) for other in self.sentences)

    def states(self, sentence: Sentence) -> bool:
        """Whether the passages have just the sentence's words, in its order."""
        wanted, *others = (
            f" {' '.join(word.key for word in one.words)} " for one in (sentence, *self.sentences)
        )
        return any(wanted in other for other in others)

    def premises(self, sentence: Sentence) -> list[str]:
        """What a model reads: the closest sentence, and the closest few in their own order."""
        keys = {word.key for word in sentence.words}
        shared = [len(keys.intersection(w.key for w in other.words)) for other in self.sentences]
        best = sorted(range(len(shared)), key=lambda n: -shared[n])[:_PREMISE_SENTENCES]
        few = sorted({*best, max(0, best[0] - 1)})  # The one before says who "it" is.
        texts = self.sentences[best[0]].text, " ".join(self.sentences[n].text for n in few)
        return list(dict.fromkeys(texts))


def _bare(text: str) -> str:
    return f" {' '.join(_BARE_WORD.findall(text.casefold()))} "
