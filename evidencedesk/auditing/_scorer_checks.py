"""Does the scorer pass what is right, fail what is not, and do nothing else?"""

from collections.abc import Iterator

from evidencedesk.auditing._audited_task import AuditedTask, Probe, ScorerResult, spread
from evidencedesk.auditing._findings import Finding, conclude, listed, not_checked
from evidencedesk.auditing._malformed import malformed_probes
from evidencedesk.auditing._mutants import try_mutants
from evidencedesk.auditing._uncaught import check_mutants

_MOST_REPEATS = 300


def check_scorer(audited: AuditedTask) -> Iterator[Finding]:
    """Call this last, since it also judges the results that the other checks asked for."""
    yield _check_perfect(audited)
    audited.score(list(malformed_probes(audited)))
    if audited.passable:
        yield check_mutants(audited, try_mutants(audited))
    else:
        yield not_checked("wrong_answers", "no perfect answer passes")
    yield _check_malformed(audited)
    yield _check_errors(audited)
    yield _check_purity(audited)


def _check_perfect(audited: AuditedTask) -> Finding:
    if not audited.slots:
        return not_checked("perfect_answer", "no truth fits the schema")
    failed: dict[str, list[str]] = {}
    for case, result in zip(audited.cases, audited.perfect, strict=True):
        if not result.passed and not result.problems:
            names = listed(repr(name) for name, passed in result.checks.items() if not passed)
            failed.setdefault(result.error or f"fails its check {names}", []).append(case.id)
    return conclude(
        "perfect_answer",
        [f"Given the truth of {listed(ids)}, the scorer {how}." for how, ids in failed.items()],
        "The truth, given as the answer, passes.",
        advice="Make scorer(truth's answer, truth, spec) return a dict whose values are all True.",
    )


def _check_malformed(audited: AuditedTask) -> Finding:
    tried = [
        (probe, result) for probe, result in audited.log[len(audited.perfect) :] if result.problems
    ]
    broke = [(probe, result) for probe, result in tried if result.error]
    passed = [probe.what for probe, result in tried if result.passed]
    failures = [f"The scorer passes a malformed answer ({listed(passed)})."] if passed else []
    if broke:
        (probe, result), *others = broke
        also = (
            f" It also breaks on {listed((p.what for p, _ in others), most=3)}." if others else ""
        )
        failures.append(f"Given a malformed answer ({probe.what}), it {result.error}.{also}")
    return conclude(
        "malformed_answers",
        failures,
        "None, prose, NaN, wrong types and wrong keys fail cleanly.",
        advice='Start the scorer with: if validate_result(result, spec): return {"valid": False}',
    )


def _check_errors(audited: AuditedTask) -> Finding:
    if not audited.slots:
        return not_checked("never_raises", "no truth fits the schema")
    first: dict[str, str] = {}
    for probe, result in audited.log:
        if result.error and not result.problems:
            text = f"Given {_describe(audited, probe)}, the scorer {result.error}."
            first.setdefault(result.error.partition(":")[0], text)
    return conclude(
        "never_raises",
        list(first.values()),
        "Every well-formed answer gets a set of checks.",
        advice="Handle nulls, zeros and empty lists, and always return {name: True or False}.",
    )


def _check_purity(audited: AuditedTask) -> Finding:
    # Backwards, so that a scorer that counts its calls or remembers the last is out of step.
    earlier = [*spread(audited.log, _MOST_REPEATS), *audited.log[: len(audited.perfect)][:20]]
    earlier.reverse()
    again = audited.score([probe for probe, _ in earlier], watch=True)
    touched = sorted({what for result in again for what in result.touched})
    failures = [f"The scorer {what}." for what in touched]
    for (probe, before), after in zip(earlier, again, strict=True):
        if _outcome(before) != _outcome(after):
            failures.append(f"Given {_describe(audited, probe)} twice, it gave two results.")
            break
    return conclude(
        "pure",
        failures,
        "ScorerResults repeat, and the scorer changes nothing.",
        advice="Only read result, truth and spec: no edits, chance, clock or memory.",
    )


def _outcome(result: ScorerResult) -> tuple[dict[str, bool], bool]:
    return result.checks, bool(result.error)


def _describe(audited: AuditedTask, probe: Probe) -> str:
    return f"{probe.what} for {audited.cases[probe.case].id}"
