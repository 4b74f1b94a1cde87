"""Does the spec say what is wanted, and does the scorer keep to it?"""

import math
from collections.abc import Iterator
from typing import Any

from evidencedesk._common.display import one_line
from evidencedesk.auditing._examinee import Examinee, Probe
from evidencedesk.auditing._findings import Finding, brief, conclude, listed
from evidencedesk.auditing._schema import Slot, branches, edited, words

_FILLER = {"tol", "tolerance", "abs", "rel", "atol", "rtol", "error", "err", "max"}


def check_spec(examinee: Examinee) -> Iterator[Finding]:
    blank = [] if examinee.task.text.strip() else ["The spec's text is empty."]
    advice = "Say what the input is, what to report, in which units, and what passes."
    yield conclude("spec_text", blank, "The spec has a text.", advice=advice)
    yield _check_schema(examinee)
    yield _check_tolerances(examinee)
    yield _check_truths(examinee)


def _check_schema(examinee: Examinee) -> Finding:
    root = examinee.task.output
    shape = branches(root, root)[0]
    fields = shape.get("properties", {})
    untyped = [
        name
        for name, schema in fields.items()
        if any(not branch.keys() & {"type", "enum", "const"} for branch in branches(schema, root))
    ]
    return conclude(
        "schema",
        [] if fields or shape.get("additionalProperties") else ["The output model has no fields."],
        f"The answer is typed: {listed(fields, most=8) or 'a mapping'}.",
        doubts=[f"Anything at all is accepted as {listed(untyped)}."] if untyped else [],
        advice="Give the pydantic model a typed field for each thing to report.",
    )


def _check_truths(examinee: Examinee) -> Finding:
    misfits: dict[str, list[str]] = {}
    for case, verdict in zip(examinee.cases, examinee.perfect, strict=True):
        if verdict.problems:
            misfits.setdefault(one_line(verdict.problems[0]).rstrip("."), []).append(case.id)
    return conclude(
        "truth_fits_schema",
        [f"The truth of {listed(ids)} is no valid answer: {why}." for why, ids in misfits.items()],
        "Each truth holds a valid answer.",
        advice="Make each truth a dict with the output model's keys and types. It may hold more.",
    )


def _check_tolerances(examinee: Examinee) -> Finding:
    stated = examinee.task.tolerances
    faults = [
        f"The tolerance {name} is {brief(value)}. Make it a finite number, 0 or more."
        for name, value in stated.items()
        if _is_number(value) and not 0 <= value < math.inf
    ]
    numbers: dict[str, list[tuple[int, Slot]]] = {}
    for case in examinee.passable:
        for slot in examinee.slots[case]:
            if slot.kind == "number" and not slot.repeated and abs(slot.value) < 1e100:
                numbers.setdefault(slot.field, []).append((case, slot))
    limits = {field: _stated_for(field, stated) for field in numbers}
    passes = _try_errors(examinee, numbers, limits)

    doubts = []
    for field, limit in limits.items():
        near, far = passes.get((field, "near"), []), passes.get((field, "far"), [])
        if limit and near and not any(near):
            faults.append(
                f"The spec gives {field} a tolerance of {limit:g}, but the scorer fails the least "
                f"error. Compare abs(result - truth) with the tolerance; do not use ==."
            )
        elif limit and far and all(far):
            doubts.append(
                f"The scorer passes errors in {field} of three times its stated tolerance, "
                f"{limit:g}. Have it read spec.tolerances, so that the two agree."
            )
        elif any(near) and not stated and not any(map(str.isdigit, examinee.task.text)):
            doubts.append(
                f"The scorer allows some error in {field}, but the spec does not say how much. "
                f"State it in Spec(tolerances=...), and measure it with measure_tolerance."
            )
    praise = (
        f"Stated: {listed(stated, most=8)}." if stated else "None is stated apart from the text."
    )
    return conclude("tolerances", faults, praise, doubts=doubts)


def _try_errors(
    examinee: Examinee, numbers: dict[str, list[tuple[int, Slot]]], limits: dict[str, float | None]
) -> dict[tuple[str, str], list[bool]]:
    """For each field, whether errors far inside and far outside its tolerance pass."""
    keys, probes = [], []
    for field, places in numbers.items():
        for case, slot in places:
            value, limit = slot.value, limits[field] or 0
            whole = slot.schema.get("type") == "integer"
            # The tolerance may be absolute, a share of the value or a percentage of it.
            widest = 3 * limit * max(1, abs(value) if limit < 1 else abs(value) / 100)
            errors = {"far": math.ceil(widest) if whole else widest}
            if not whole:
                errors["near"] = 1e-9 * abs(value)
            for size, error in errors.items():
                for wrong in (value + error, value - error) if error else ():
                    keys.append((field, size))
                    answer = edited(examinee.answers[case], {slot.path: wrong})
                    probes.append(Probe(case, answer, f"{field} off by {error:.3g}"))
    passes: dict[tuple[str, str], list[bool]] = {}
    for (field, size), verdict in zip(keys, examinee.score(probes), strict=True):
        if size == "far" or not verdict.problems:
            passes.setdefault((field, size), []).append(verdict.passed)
    return passes


def _stated_for(field: str, stated: dict[str, Any]) -> float | None:
    """The tolerance whose name is the field's or a part of it, if there is just one."""
    matches = [
        value
        for name, value in stated.items()
        if _is_number(value) and set() < set(words(name)) - _FILLER <= set(words(field))
    ]
    return matches[0] if len(matches) == 1 and 0 < matches[0] < 1e100 else None


def _is_number(value: Any) -> bool:
    return type(value) in (int, float)
