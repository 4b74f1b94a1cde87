"""Are there enough cases, do they differ, and do they make the agent do the work?"""

import statistics
from collections import Counter
from collections.abc import Iterator
from typing import Any

from evidencedesk.auditing._audited_task import AuditedTask, CaseSummary, Probe, spread
from evidencedesk.auditing._findings import (
    Finding,
    brief,
    conclude,
    counted,
    listed,
    not_checked,
)
from evidencedesk.auditing._leaks import check_leaks
from evidencedesk.auditing._mutants import distinct
from evidencedesk.auditing._schema import edited, words

MIN_CASES = 10
MIN_AXES = 3
_MOST_CONSTANTS = 12
_TAGS = {
    "negative": "where the right answer is that nothing is there",
    "edge": "at the edge of what can be detected",
}


def check_cases(audited: AuditedTask) -> Iterator[Finding]:
    cases = audited.cases
    count = counted(len(cases), "case")
    too_few = [f"It has only {count}. Write at least {MIN_CASES}."]
    yield conclude("case_count", too_few if len(cases) < MIN_CASES else [], f"{count}.")

    unexplained = listed(case.id for case in cases if not case.reason.strip())
    yield conclude(
        "case_reasons",
        [f"No reason is given for {unexplained}."] if unexplained else [],
        "Each case says why it exists.",
        advice="Say in Case(reason=...) which mistake the case would expose.",
    )
    yield _check_params(cases)
    for tag, meaning in _TAGS.items():
        tagged = listed(c.id for c in cases if tag in (t.strip().casefold() for t in c.tags))
        missing = [f"No case is tagged '{tag}'. Add one {meaning}, with tags=['{tag}']."]
        yield conclude(f"{tag}_case", [] if tagged else missing, f"Tagged '{tag}': {tagged}.")
    yield _check_duplicates(cases)
    yield check_leaks(audited)
    yield _check_constants(audited)


def _check_params(cases: list[CaseSummary]) -> Finding:
    names = dict.fromkeys(name for case in cases for name in case.params if not _is_seed(name))
    axes = [name for name in names if len({case.params.get(name) for case in cases}) > 1]
    found = f"{counted(len(axes), 'param')} ({listed(axes)})" if axes else "no params"
    return conclude(
        "varied_params",
        [f"The seed aside, the cases vary {found}."] if len(axes) < MIN_AXES else [],
        f"The cases vary {listed(axes, most=8)}.",
        advice=f"Vary at least {MIN_AXES} things that could make an agent fail, and record them "
        "in Case(params=...).",
    )


def _is_seed(name: str) -> bool:
    parts = [word.rstrip("0123456789") for word in words(name)]
    # Not seed_mass_g: to a botanist, that is an axis.
    return parts[-1:] in (["seed"], ["seeds"], ["rng"]) or parts == ["random", "state"]


def _check_duplicates(cases: list[CaseSummary]) -> Finding:
    repeats = [name for name, uses in Counter(case.id for case in cases).items() if uses > 1]
    failures = [f"The id {name} is duplicated." for name in repeats]
    by_input: dict[str, list[str]] = {}
    for case in cases:
        by_input.setdefault(case.input, []).append(case.id)
    failures += [
        f"{listed(ids)} are duplicates: they have the same input."
        for ids in by_input.values()
        if len(ids) > 1
    ]
    advice = "A repeat adds no evidence. Give each case its own id, and its own seed or settings."
    return conclude("no_duplicates", failures, "Every input is different.", advice=advice)


def _check_constants(audited: AuditedTask) -> Finding:
    if not audited.passable:
        return not_checked("no_constant_answer", "no perfect answer passes")
    constants, cases = _constants(audited), list(audited.slots)
    names = map(brief, constants)
    results = audited.score(
        [Probe(case, *pair) for pair in zip(constants, names, strict=True) for case in cases]
    )
    passes = [result.passed and not result.problems for result in results]
    scores = [sum(passes[at : at + len(cases)]) for at in range(0, len(passes), len(cases))]
    best = max(scores)
    share = f"{best} of {counted(len(cases), 'case')}"
    fault = f"The constant answer {brief(constants[scores.index(best)], 110)} passes {share}."
    return conclude(
        "no_constant_answer",
        [fault] if best > len(cases) / 2 else [],
        f"The best constant answer tried passes {share}.",
        advice="An agent could score that without reading its input. Spread the truths out, "
        "balance the classes or tighten the scorer.",
    )


def _constants(audited: AuditedTask) -> list[dict[str, Any]]:
    """What an agent might say without looking: a common truth, an average, or nothing."""
    answers = [audited.answers[case] for case in audited.slots]
    uses = Counter(map(repr, answers))
    by_use = sorted(distinct(answers), key=lambda answer: -uses[repr(answer)])
    constants = [*by_use[:3], *spread(by_use, _MOST_CONSTANTS)]

    values: dict[str, list[Any]] = {}
    shapes: dict[tuple[Any, ...], list[int]] = {}
    for case, slots in audited.slots.items():
        single = [slot for slot in slots if not slot.repeated]
        shapes.setdefault(tuple((s.field, s.state) for s in single), []).append(case)
        for slot in single:
            if slot.kind == "number" and abs(slot.value) < 1e300:
                values.setdefault(slot.field, []).append(slot.value)

    for cases in sorted(shapes.values(), key=len, reverse=True)[:2]:
        base = audited.answers[cases[0]]
        single = [slot for slot in audited.slots[cases[0]] if not slot.repeated]
        numbers = [slot for slot in single if slot.kind == "number" and slot.field in values]
        for middle in (statistics.median, lambda pool: (min(pool) + max(pool)) / 2, lambda _: 0):
            changes = {slot.path: middle(values[slot.field]) for slot in numbers}
            whole = [slot.path for slot in numbers if slot.schema.get("type") == "integer"]
            constants.append(edited(base, changes | {path: round(changes[path]) for path in whole}))
        for slot in single:
            blanks: list[Any] = [None] * slot.nullable + [[]] * (slot.kind == "array")
            for value in [*blanks, *spread(slot.labels, 6)]:
                constants.append(edited(base, {slot.path: value}))
    return distinct(constants)[: 4 * _MOST_CONSTANTS]
