"""Were two runs scored in the same way? Their configs say so, and so do their verdicts."""

from collections.abc import Iterable

from evidencedesk._common.display import listed
from evidencedesk.harness._record.fingerprint import fingerprint, scorer_changes
from evidencedesk.harness._record.run import Record
from evidencedesk.harness._record.trial import Trial, step_to_dict
from evidencedesk.harness._statistics.noise import CHANGED_SCORER, Tally, chance_of_fall

_Verdicts = dict[tuple[str, str], list[bool]]


def scoring_changes(before: Record, after: Record, noise: bool = False) -> list[str]:
    """In words, how the scorer, the schema or the tolerances differ; empty when none does.

    With `noise`, a scorer that is known to be the same may give other verdicts by chance.
    """
    changes = scorer_changes(before.config, after.config)
    changes += _in_words(_spec_parts(before, after)[0])
    if not changes and _validators_changed(before, after):
        changes.append("the schema's validators changed")
    if not changes and (cases := _scored_differently(before, after, noise)):
        changes.append(
            f"the same output got another verdict in {listed(cases)}, so the scorer changed or "
            "is a judge that varies"
        )
    return changes


def prompt_changes(before: Record, after: Record) -> list[str]:
    """How the rest of the spec differs. That changes what is asked, and not how it is scored."""
    return _in_words(_spec_parts(before, after)[1])


def _spec_parts(before: Record, after: Record) -> tuple[list[str], list[str]]:
    """The parts of the spec that differ: those that score, and those that only ask."""
    old, new = (run.config.get("spec", {}) for run in (before, after))
    parts = [part for part in new if part in old and old[part] != new[part]]
    rules = {
        run.config.get("schema_rules", spec.get("output"))
        for run, spec in [(before, old), (after, new)]
    }
    scoring = ("tolerances", "output") if len(rules) > 1 else ("tolerances",)
    return [p for p in parts if p in scoring], [p for p in parts if p not in scoring]


def _validators_changed(before: Record, after: Record) -> bool:
    """For schemas that are otherwise the same. Format 1 kept nothing of the validators."""
    old, new = before.config, after.config
    if not all("scorer_parts" in config and "spec" in config for config in (old, new)):
        return False
    same = old["spec"].get("output") == new["spec"].get("output")
    return bool(same and old.get("schema_rules") != new.get("schema_rules"))


def _in_words(parts: list[str]) -> list[str]:
    return [f"the spec changed ({', '.join(parts)})"] if parts else []


def _scored_differently(before: Record, after: Record, noise: bool) -> list[str]:
    """The cases in which one output got other verdicts, unless a scorer's scatter explains it."""
    if not all("spec" in run.config for run in (before, after)):
        return []  # An imported score may rest on things that the run does not hold.
    configs = before.config, after.config
    identified = all("scorer_parts" in config for config in configs)
    # A scorer may read the trace, unless it scored a run that kept none, as in format 1.
    traced = identified and all(config.get("traced", True) for config in configs)
    old, new = (_verdicts(run.rows, traced) for run in (before, after))
    tallies = {
        key: Tally(sum(old[key]), len(old[key]), sum(new[key]), len(new[key]))
        for key in old
        if key in new
    }
    cases = [case for (case, _), tally in tallies.items() if tally.fall]
    varies = any(len(set(verdicts)) > 1 for verdicts in (*old.values(), *new.values()))
    if cases and (varies or (noise and identified)):
        stricter = chance_of_fall(tallies.values())
        looser = chance_of_fall(tally.swapped() for tally in tallies.values())
        if 2 * min(stricter, looser) > CHANGED_SCORER:
            return []
    return cases


def _verdicts(rows: Iterable[Trial], with_trace: bool) -> _Verdicts:
    """The verdicts on each thing that the scorer saw. A judge's outage is not a verdict."""
    verdicts: _Verdicts = {}
    for row in rows:
        if row.outcome in ("pass", "wrong", "malformed") and row.output is not None:
            steps = [step_to_dict(step) for step in row.trace] if with_trace else []
            seen = fingerprint([row._reply, steps])
            verdicts.setdefault((row.case, seen), []).append(row.passed)
    return verdicts
