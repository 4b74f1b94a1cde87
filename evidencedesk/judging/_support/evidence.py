"""The passages, indexed by word, and the comparisons of one sentence with them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from evidencedesk.judging._support.languages import DENYING_PREFIXES, UNITS
from evidencedesk.judging._support.text import Sentence, Word, is_syllabic, sentences, stem

_ROOT = 3  # letters that two forms of a word must share
_NEAR = 40  # words on each side that count as a word's context


@dataclass(frozen=True)
class Place:
    """One word in its sentence."""

    sentence: Sentence
    at: int

    @property
    def word(self) -> Word:
        return self.sentence.words[self.at]

    @property
    def denial(self) -> str:
        return self.sentence.denials.get(self.word.clause, "")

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
        return shared + self.neighbours(other) / 2

    def neighbours(self, other: "Place") -> int:
        """On how many sides the two have the same word."""
        return sum(self.beside(step) == other.beside(step) is not None for step in (-1, 1))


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
        self.sentences = [sentence for passage in passages for sentence in sentences(passage)]
        every = [place for sentence in self.sentences for place in places(sentence)]
        self._figures = [place for place in every if place.word.kind == "figure"]
        self._runs = {run for p in every if p.word.kind == "character" for run in p.runs()}
        self._places: dict[str, list[Place]] = defaultdict(list)
        self._roots: dict[str, set[str]] = defaultdict(set)
        for place in every:
            self._places[place.word.key].append(place)
            self._roots[place.word.key[:_ROOT]].add(place.word.key)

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
        if not self._forms(place.word):
            return 1 if self._opposite(place.word) else 0  # `wrong_negation` decides
        if place.word.kind != "character" or len(place.sentence.words) == 1:
            return 1
        if any(run in self._runs for run in place.runs()):
            return 1
        return 0.5 if is_syllabic(place.word) else 0

    def wrong_figure(self, sentence: Sentence) -> str:
        """A figure that the passages lack, or give for something else."""
        for place in places(sentence):
            if place.word.kind != "figure":
                continue
            figure, same = place.word.text, self._forms(place.word)
            if not same:
                return f"The figure {figure} is not in the passages"
            unit, units = place.beside(1), {other.beside(1) for other in same}
            if unit in UNITS and units <= UNITS and not any(unit in o.context for o in same):
                return f"The passages give the figure {figure} in another unit"
            rival = max(
                filter(place.neighbours, self._figures), key=place.likeness, default=same[0]
            )
            if place.likeness(rival) > max(map(place.likeness, same)) + 0.5:
                return f"The passages have {rival.word.text} where the answer has {figure}"
        return ""

    def wrong_negation(self, sentence: Sentence) -> str:
        """A word that is denied on one side only, where the passages are most like the answer."""
        for place in places(sentence):
            word, same = place.word, self._forms(place.word)
            if not same and (opposite := self._opposite(word)):
                if bool(place.denial) == bool(opposite.denial):
                    return f'The passages say "{opposite.word.text}", not "{word.text}"'
            elif word.denied and not any(p.denial for p in self._closest(place, same)):
                return f'The answer adds a negation, "{place.denial}"'
            elif not place.denial and any(other.word.denied for other in same):
                closest = self._closest(place, same)
                if all(other.word.denied for other in closest) and self.credit(place) == 1:
                    return f'The answer drops a negation, "{closest[0].denial}"'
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
            if word.kind == "name" and word.key not in asked and not self._forms(word):
                return f'The name "{word.text}" is not in the passages'
        return ""
