"""Does the scorer pass what is right, fail what is not, and do nothing else?"""

from collections.abc import Iterator

from evidencedesk.auditing._examinee import Examinee, Probe, Verdict, spread
from evidencedesk.auditing._findings import Finding, conclude, listed, not_checked
from evidencedesk.auditing._malformed import malformed_probes
from evidencedesk.auditing._misses import check_plants
from evidencedesk.auditing._planted import try_plants

_MOST_REPEATS = 300


def check_scorer(examinee: Examinee) -> Iterator[Finding]:
    """Call this last, since it also judges the verdicts that the other checks asked for."""
    yield _check_perfect(examinee)
    examinee.score(list(malformed_probes(examinee)))
    if examinee.passable:
        yield check_plants(examinee, try_plants(examinee))
    else:
        yield not_checked("wrong_answers", "no perfect answer passes")
    yield _check_malformed(examinee)
    yield _check_errors(examinee)
    yield _check_purity(examinee)


def _check_perfect(examinee: Examinee) -> Finding:
    if not examinee.slots:
        return not_checked("perfect_answer", "no truth fits the schema")
    failed: dict[str, list[str]] = {}
    for case, verdict in zip(examinee.cases, examinee.perfect, strict=True):
        if not verdict.passed and not verdict.problems:
            names = listed(repr(name) for name, passed in verdict.checks.items() if not passed)
            failed.setdefault(verdict.error or f"fails its check {names}", []).append(case.id)
    return conclude(
        "perfect_answer",
        [f"Given the truth of {listed(ids)}, the scorer {how}." for how, ids in failed.items()],
        "The truth, given as the answer, passes.",
        advice="Make scorer(truth's answer, truth, spec) return a dict whose values are all True.",
    )


def _check_malformed(examinee: Examinee) -> Finding:
    tried = [
        (probe, verdict)
        for probe, verdict in examinee.log[len(examinee.perfect) :]
        if verdict.problems
    ]
    broke = [(probe, verdict) for probe, verdict in tried if verdict.error]
    passed = [probe.what for probe, verdict in tried if verdict.passed]
    faults = [f"The scorer passes a malformed answer ({listed(passed)})."] if passed else []
    if broke:
        (probe, verdict), *others = broke
        also = (
            f" It also breaks on {listed((p.what for p, _ in others), most=3)}." if others else ""
        )
        faults.append(f"Given a malformed answer ({probe.what}), it {verdict.error}.{also}")
    return conclude(
        "malformed_answers",
        faults,
        "None, prose, NaN, wrong types and wrong keys fail cleanly.",
        advice='Start the scorer with: if validate_result(result, spec): return {"valid": False}',
    )


def _check_errors(examinee: Examinee) -> Finding:
    if not examinee.slots:
        return not_checked("never_raises", "no truth fits the schema")
    first: dict[str, str] = {}
    for probe, verdict in examinee.log:
        if verdict.error and not verdict.problems:
            text = f"Given {_describe(examinee, probe)}, the scorer {verdict.error}."
            first.setdefault(verdict.error.partition(":")[0], text)
    return conclude(
        "never_raises",
        list(first.values()),
        "Every well-formed answer gets a set of checks.",
        advice="Handle nulls, zeros and empty lists, and always return {name: True or False}.",
    )


def _check_purity(examinee: Examinee) -> Finding:
    # Backwards, so that a scorer that counts its calls or remembers the last is out of step.
    earlier = [*spread(examinee.log, _MOST_REPEATS), *examinee.log[: len(examinee.perfect)][:20]]
    earlier.reverse()
    again = examinee.score([probe for probe, _ in earlier], watch=True)
    touched = sorted({what for verdict in again for what in verdict.touched})
    faults = [f"The scorer {what}." for what in touched]
    for (probe, before), after in zip(earlier, again, strict=True):
        if _outcome(before) != _outcome(after):
            faults.append(f"Given {_describe(examinee, probe)} twice, it gave two verdicts.")
            break
    return conclude(
        "pure",
        faults,
        "Verdicts repeat, and the scorer changes nothing.",
        advice="Only read result, truth and spec: no edits, chance, clock or memory.",
    )


def _outcome(verdict: Verdict) -> tuple[dict[str, bool], bool]:
    return verdict.checks, bool(verdict.error)


def _describe(examinee: Examinee, probe: Probe) -> str:
    return f"{probe.what} for {examinee.cases[probe.case].id}"
