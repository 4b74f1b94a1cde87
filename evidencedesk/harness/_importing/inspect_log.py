"""An Inspect log: a sample is a case, an epoch is a trial, and a scorer is a check."""

from collections.abc import Sequence
from typing import Any

from evidencedesk._common.display import listed
from evidencedesk._common.preview import cut
from evidencedesk._common.trace import tokens_in, total
from evidencedesk.harness._importing.inspect_steps import (
    Json,
    messages_of,
    reply_of,
    resolved,
    steps_of,
    tokens_of,
)
from evidencedesk.harness._importing.samples import Recorded, Sample
from evidencedesk.harness._importing.scores import score_number
from evidencedesk.harness._record.trial import Notes

_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}  # Correct, partial, incorrect, no answer.
_MISSING = "this sample is missing from the log"
_TEXT_CHARACTERS = 4000


def is_inspect_log(content: Any) -> bool:
    return isinstance(content, dict) and isinstance(content.get("eval"), dict) and "plan" in content


def read_inspect_log(log: Json, path: object, chosen: Sequence[str]) -> Recorded:
    try:
        return _read(log, path, chosen)
    except (KeyError, TypeError, AttributeError) as error:
        raise ValueError(
            f"{path} is a damaged Inspect log: a part is missing or has the wrong type ({error})."
        ) from None


def _read(log: Json, path: object, chosen: Sequence[str]) -> Recorded:
    about, warnings = log["eval"], []
    names: dict[str, None] = {}
    found: dict[tuple[str, int], Sample] = {}
    for stored in log.get("samples") or []:
        scores = _scores(stored)
        names |= dict.fromkeys(scores)
        wanted = {name: scores[name] for name in scores if name in chosen or not chosen}
        if not chosen and len(names) > 1:
            wanted = {}  # The choice between them is asked for first.
        sample = _sample(stored, wanted, path)
        found[sample.case, sample.order] = sample
        if stored.get("invalidation"):
            warnings = [
                "The log marks some samples as invalid. They are counted as it scored them."
            ]
    if not found:
        raise ValueError(f"{path} has no samples. Inspect leaves them out with --no-log-samples.")
    if not names and not all(sample.error for sample in found.values()):
        raise ValueError(f"{path} has no scores. Add them with `inspect score`, then import it.")
    planned = _planned(log, list(found), path)
    samples = [found.get(key) or Sample(str(path), *key, error=_MISSING) for key in planned]
    if missing := len(planned) - len(found):
        warnings.append(
            f"{missing:,} of {len(planned):,} trials are not in the log, and count as failures."
        )
    if (reducers := about["config"].get("epochs_reducer")) not in (None, [], ["mean"]):
        warnings.append(
            f"Inspect combined the epochs by {listed(reducers)}. This rate is their mean, so it "
            "can differ from Inspect's."
        )
    return Recorded(
        source="an Inspect log",
        samples=samples,
        checks=_checks(list(names), chosen, path),
        dataset={"name": about["task"], "version": about.get("task_version", 0)},
        config={"agent": about["model"], **({"unfinished": missing} if missing else {})},
        warnings=warnings,
    )


def _scores(stored: Json) -> dict[str, tuple[Any, Json]]:
    """Each value with its score. A scorer that gives several has one name for each."""
    found: dict[str, tuple[Any, Json]] = {}
    for scorer, score in (stored.get("scores") or {}).items():
        if isinstance(value := score["value"], dict):
            found |= {f"{scorer}.{key}": (part, score) for key, part in value.items()}
        else:
            found[scorer] = value, score
    return found


def _checks(names: list[str], chosen: Sequence[str], path: object) -> list[str]:
    if not names:
        return list(chosen or ["score"])  # Every sample ended in an error before it was scored.
    if unknown := [name for name in chosen if name not in names]:
        raise ValueError(f"{path} has no scorer {unknown[0]!r}. It has: {listed(names, 30)}.")
    if not chosen and len(names) > 1:
        raise ValueError(
            f"{path} has several scorers: {listed(names, 30)}. Choose one with --score (score= in "
            "Python). Repeat --score if a pass needs more than one."
        )
    return list(chosen or names)


def _planned(log: Json, found: list[tuple[str, int]], path: object) -> list[tuple[str, int]]:
    """Every sample and epoch that the evaluation set out to run, in its order."""
    about, seen = log["eval"], list(dict.fromkeys(case for case, _ in found))
    epochs = about["config"].get("epochs") or 1
    if (ids := about["dataset"].get("sample_ids")) is None:  # An old log does not list them.
        planned = (log.get("results") or {}).get("total_samples")
        if not planned and log.get("status") != "success":
            raise ValueError(f"{path} is unfinished, and does not say which samples it was to run.")
        ids = seen + [f"missing {n + 1}" for n in range((planned or 0) // epochs - len(seen))]
    every = [(str(case), epoch) for case in ids for epoch in range(1, epochs + 1)]
    return list(dict.fromkeys(every + found))


def _sample(stored: Json, scores: dict[str, tuple[Any, Json]], path: object) -> Sample:
    where = f"{path}, sample {stored['id']}, epoch {stored['epoch']}"
    numbers: dict[str, float | None] = {}
    notes: Notes = {}
    for name, (value, score) in scores.items():
        graded = _GRADES.get(value, value) if isinstance(value, str) else value
        numbers[name] = score_number(graded, f"{where}: {name}")
        if note := score.get("explanation") or score.get("reason"):
            notes[name] = cut(resolved(note, stored), _TEXT_CHARACTERS)
    trace, error = steps_of(stored), stored.get("error") or {}
    # Without events, the sample's own total is all there is. It includes any judge's tokens.
    used = [tokens for use in stored.get("model_usage", {}).values() if (tokens := tokens_of(use))]
    return Sample(
        where=where,
        case=str(stored["id"]),
        order=stored["epoch"],
        scores=numbers,
        given=_given(stored),
        notes=notes,
        output=reply_of(stored.get("output") or {}, stored),
        trace=trace,
        tokens=tokens_in(trace) if stored.get("events") else total(used),
        seconds=stored.get("total_time"),
        error=cut(error["message"] or "an error with no message", _TEXT_CHARACTERS)
        if error
        else "",
        traceback=error.get("traceback", ""),
        limit=_limit(stored.get("limit")),
    )


def _given(stored: Json) -> dict[str, Any]:
    asked = stored["input"]
    given = resolved(asked, stored) if isinstance(asked, str) else messages_of(asked, stored)
    if choices := stored.get("choices"):  # A target such as "B" means nothing without them.
        given = {"question": given, "choices": {chr(65 + n): c for n, c in enumerate(choices)}}
    return {"input": given, "truth": stored["target"], "params": stored.get("metadata") or {}}


def _limit(limit: Json | None) -> tuple[str, str] | None:
    if not limit:
        return None
    outcome = "timeout" if limit["type"] in ("time", "working") else "limit"
    return outcome, f"Inspect stopped the sample at its {limit['type']} limit of {limit['limit']:g}"
