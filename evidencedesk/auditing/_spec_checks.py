"""Does the spec say what is wanted, and does the scorer keep to it?"""

import math
from collections.abc import Iterator
from typing import Any

from evidencedesk._common.display import one_line
from evidencedesk.auditing._audited_task import AuditedTask, Probe
from evidencedesk.auditing._findings import Finding, brief, conclude, listed
from evidencedesk.auditing._schema import Slot, branches, edited, words

_FILLER = {"tol", "tolerance", "abs", "rel", "atol", "rtol", "error", "err", "max"}


def check_spec(audited: AuditedTask) -> Iterator[Finding]:
    blank = [] if audited.task.text.strip() else ["The spec's text is empty."]
    advice = "Say what the input is, what to report, in which units, and what passes."
    yield conclude("spec_text", blank, "The spec has a text.", advice=advice)
    yield _check_schema(audited)
    yield _check_tolerances(audited)
    yield _check_truths(audited)


def _check_schema(audited: AuditedTask) -> Finding:
    root = audited.task.output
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
        warnings=[f"Anything at all is accepted as {listed(untyped)}."] if untyped else [],
        advice="Give the pydantic model a typed field for each thing to report.",
    )


def _check_truths(audited: AuditedTask) -> Finding:
    misfits: dict[str, list[str]] = {}
    for case, result in zip(audited.cases, audited.perfect, strict=True):
        if result.problems:
            misfits.setdefault(one_line(result.problems[0]).rstrip("."), []).append(case.id)
    return conclude(
        "truth_fits_schema",
        [f"The truth of {listed(ids)} is no valid answer: {why}." for why, ids in misfits.items()],
        "Each truth holds a valid answer.",
        advice="Make each truth a dict with the output model's keys and types. It may hold more.",
    )


def _check_tolerances(audited: AuditedTask) -> Finding:
    stated = audited.task.tolerances
    failures = [
        f"The tolerance {name} is {brief(value)}. Make it a finite number, 0 or more."
        for name, value in stated.items()
        if _is_number(value) and not 0 <= value < math.inf
    ]
    numbers: dict[str, list[tuple[int, Slot]]] = {}
    for case in audited.passable:
        for slot in audited.slots[case]:
            if slot.kind == "number" and not slot.repeated and abs(slot.value) < 1e100:
                numbers.setdefault(slot.field, []).append((case, slot))
    limits = {field: _stated_for(field, stated) for field in numbers}
    passes = _try_errors(audited, numbers, limits)

    warnings = []
    for field, limit in limits.items():
        near, far = passes.get((field, "near"), []), passes.get((field, "far"), [])
        if limit and near and not any(near):
            failures.append(
                f"The spec gives {field} a tolerance of {limit:g}, but the scorer fails the least "
                f"error. Compare abs(result - truth) with the tolerance; do not use ==."
            )
        elif limit and far and all(far):
            warnings.append(
                f"The scorer passes errors in {field} of three times its stated tolerance, "
                f"{limit:g}. Have it read spec.tolerances, so that the two agree."
            )
        elif any(near) and not stated and not any(map(str.isdigit, audited.task.text)):
            warnings.append(
                f"The scorer allows some error in {field}, but the spec does not say how much. "
                f"State it in Spec(tolerances=...), and measure it with measure_tolerance."
            )
    success = (
        f"Stated: {listed(stated, most=8)}." if stated else "None is stated apart from the text."
    )
    return conclude("tolerances", failures, success, warnings=warnings)


def _try_errors(
    audited: AuditedTask,
    numbers: dict[str, list[tuple[int, Slot]]],
    limits: dict[str, float | None],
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
                    answer = edited(audited.answers[case], {slot.path: wrong})
                    probes.append(Probe(case, answer, f"{field} off by {error:.3g}"))
    passes: dict[tuple[str, str], list[bool]] = {}
    for (field, size), result in zip(keys, audited.score(probes), strict=True):
        if size == "far" or not result.problems:
            passes.setdefault((field, size), []).append(result.passed)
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
