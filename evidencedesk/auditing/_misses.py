"""Which of the planted mistakes that a scorer let through are faults.

A sound scorer passes some: a sign within the tolerance, a neighbouring grade, the depth of an
event that did not happen, the wording of an explanation.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any, NamedTuple, TypeVar

from evidencedesk.auditing._examinee import Examinee
from evidencedesk.auditing._findings import Finding, conclude, counted, listed
from evidencedesk.auditing._planted import Plant, Rule, distinct
from evidencedesk.auditing._schema import Slot, words

Key = TypeVar("Key", bound=Hashable)

_COMMENTARY = (
    *("analysis", "caveat", "comment", "description", "detail", "evidence", "explanation"),
    *("feedback", "justif", "message", "method", "note", "quote", "rationale", "reason"),
    *("remark", "summary", "thought", "why"),
)
_SELF_REPORT = ("confiden", "certain", "uncertain")
_ABSTENTIONS = (
    *("abstain", "ambiguous", "cannot", "indeterminate", "insufficient", "uncertain", "unclear"),
    *("undecided", "undetermined", "unknown", "unsure"),
)


class Miss(NamedTuple):
    text: str
    certain: bool = True


def check_plants(examinee: Examinee, plants: list[Plant]) -> Finding:
    fields = _grouped(plants, lambda plant: plant.slot.field)
    scored = {name: some for name, some in fields.items() if not _is_unscored(examinee, name)}
    misses = [miss for some in scored.values() for miss in _field_misses(examinee, some, fields)]
    by_case = _grouped(plants, lambda plant: plant.case)
    lax = [case for case, some in by_case.items() if not any(plant.caught for plant in some)]
    if lax and not any(miss.certain for miss in misses):
        misses.append(Miss(f"No wrong answer fails {_ids(examinee, lax)}."))

    faults = [miss.text for miss in misses if miss.certain]
    spared = [name for name in fields if name not in scored and "[]" not in name]
    praise = (
        f"Planted mistakes are caught in {listed(scored or fields, most=8) or 'the schema itself'}."
        + (f" Taken as commentary, so not required: {listed(spared)}." if scored and spared else "")
    )
    advice = (
        "Compare every field with the truth, in both directions, within a tolerance smaller than "
        "the values. If a field is only commentary, say 'not scored' in its description."
        if faults
        else "If you meant that, say so in the spec; if not, tighten the scorer."
    )
    doubts = [miss.text for miss in misses]
    return conclude("wrong_answers", faults, praise, doubts=doubts, advice=advice)


def _field_misses(
    examinee: Examinee, plants: list[Plant], fields: dict[str, list[Plant]]
) -> Iterator[Miss]:
    name = plants[0].slot.field
    plants = [plant for plant in plants if plant.rule is not Rule.IF_NOTHING_ELSE] or plants
    alert = {plant.case for plant in plants if plant.caught}
    if not alert and any(p.rule not in (Rule.UNLESS_MOOT, Rule.USUALLY) for p in plants):
        mistakes = listed((plant.mistake for plant in plants), most=2)
        yield Miss(f"The scorer never fails a wrong {name} ({mistakes}).")
        return

    yield from _label_misses(examinee, [plant for plant in plants if plant.rule is Rule.LABEL])
    for mistake, tries in _grouped(plants, lambda plant: plant.mistake).items():
        rule, missed = tries[0].rule, [plant for plant in tries if not plant.caught]
        cases = {plant.case for plant in missed}
        text = f"The scorer passes {name} {mistake} ({_ids(examinee, sorted(cases))})."
        if rule is Rule.LABEL or not missed:
            continue
        if rule is Rule.ALWAYS:
            if cases & alert or not _set_apart(cases, alert, _states(examinee, name, extras=True)):
                yield Miss(text)
            elif not _hold_placeholder(missed, [p for p in plants if p.case in alert]):
                yield Miss(text, certain=False)
        elif len(missed) < len(tries):
            continue
        elif rule is Rule.UNLESS_MOOT:
            # Two fields that are both ignored when null cannot excuse each other.
            states = _states(examinee, name, extras=False)
            watched = {
                other: state
                for other, state in states.items()
                if any(p.caught and p.case in cases for p in fields.get(other, []))
            }
            if not _set_apart(cases, set(examinee.passable) - cases, watched):
                yield Miss(text)
        else:
            yield Miss(text, certain=rule is not Rule.USUALLY)


def _label_misses(examinee: Examinee, plants: list[Plant]) -> Iterator[Miss]:
    if not plants:
        return
    slot = plants[0].slot
    order = [label for label in slot.labels if not _is_abstention(label)]
    swaps = _grouped(
        (plant for plant in plants if not _is_abstention(plant.options[0])),
        lambda plant: (repr(plant.slot.value), repr(plant.options[0])),
    )
    allowed = {swap for swap, tries in swaps.items() if not any(p.caught for p in tries)}
    rank = {repr(label): place for place, label in enumerate(order)}
    neighbours = {(a, b) for a, b in swaps if abs(rank.get(a, -9) - rank.get(b, 999)) == 1}
    if allowed == neighbours and len(allowed) < len(swaps) and len(order) > 2:
        return  # An ordered scale, scored to within one step.

    for truth in dict.fromkeys(truth for truth, _ in swaps):
        own = [swap for swap in swaps if swap[0] == truth]
        if all(swap in allowed for swap in own):
            yield Miss(f"The scorer passes another {slot.field} wherever the truth is {truth}.")
            continue
        for swap in (swap for swap in own if swap in allowed):
            tries = swaps[swap]
            if not all(swap[1] in repr(examinee.cases[p.case].extras) for p in tries):
                text = f"The scorer always passes {slot.field} {tries[0].mistake}."
                yield Miss(text, certain=False)


def _states(examinee: Examinee, but: str, extras: bool) -> dict[str, dict[int, str]]:
    """For each other field, its flag, label or nullness in each case."""
    states: dict[str, dict[int, str]] = defaultdict(dict)
    for case in examinee.passable:
        for slot in examinee.slots[case]:
            if slot.field != but and not slot.repeated:
                states[slot.field][case] = slot.state
        for key, value in examinee.cases[case].extras.items() if extras else ():
            if isinstance(value, bool | None):
                states[key][case] = repr(value)
    return states


def _set_apart(some: set[int], others: set[int], states: dict[str, dict[int, str]]) -> bool:
    return bool(others) and any(
        {state.get(case) for case in some}.isdisjoint(state.get(case) for case in others)
        for state in states.values()
    )


def _hold_placeholder(missed: list[Plant], scored: list[Plant]) -> bool:
    """Whether the unscored cases all hold a stand-in, such as 0 or -999."""
    first, *rest = distinct(plant.slot.value for plant in missed)
    return not rest and (first == 0 or all(plant.slot.value != first for plant in scored))


def _is_unscored(examinee: Examinee, field: str) -> bool:
    """Whether a field is commentary, which an answer may word as it likes."""
    every = [slot for slots in examinee.slots.values() for slot in slots]
    if any(_inside(field, slot.field) and _says_unscored(slot) for slot in every):
        return True
    leaves = [
        slot
        for slot in every
        if _inside(slot.field, field) and slot.kind not in ("array", "object", "null")
    ]
    values, name = distinct(slot.value for slot in leaves), words(field)
    if len(values) == 1 and any(word.startswith(_SELF_REPORT) for word in name):
        return True
    if not leaves or any(slot.kind != "string" or "format" in slot.schema for slot in leaves):
        return False
    prose = any(len(text.split()) > 4 or len(text) > 60 for text in values)
    named_so = any(word.startswith(_COMMENTARY) for word in name)
    return named_so or len(values) == 1 or (prose and name != ["answer"])


def _inside(field: str, parent: str) -> bool:
    return field == parent or field.startswith((f"{parent}.", f"{parent}["))


def _says_unscored(slot: Slot) -> bool:
    description = str(slot.schema.get("description", "")).casefold()
    return "not scored" in description or "unscored" in description


def _is_abstention(label: Any) -> bool:
    return any(word in _ABSTENTIONS for word in words(str(label)))


def _ids(examinee: Examinee, cases: list[int]) -> str:
    if len(cases) == len(examinee.cases) > 3:
        return f"all {counted(len(cases), 'case')}"
    return listed((examinee.cases[case].id for case in cases), most=3)


def _grouped(plants: Iterable[Plant], key: Callable[[Plant], Key]) -> dict[Key, list[Plant]]:
    groups = defaultdict(list)
    for plant in plants:
        groups[key(plant)].append(plant)
    return groups
