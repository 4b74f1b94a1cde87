"""The half of the audit that sits beside the task. It reports what happens, and judges nothing."""

import json
import random
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pydantic import BaseModel

from evidencedesk._common.display import one_line
from evidencedesk.auditing._audited_task import MAX_CASES_PROBED, spread
from evidencedesk.harness import Case, Task, check_scores, evaluate, fingerprint, parse_result
from evidencedesk.harness._record.reply import describe_error, plain, sketch
from evidencedesk.harness._running.attempt import private_copy


def responder(task: Any, agent: Any = None) -> Callable[[str], str]:
    """A function from the examiner's request to the reply, both as JSON text."""

    def respond(text: str) -> str:
        request = json.loads(text)
        if request["do"] == "describe":
            return json.dumps(_describe(task) | {"has_agent": agent is not None})
        if request["do"] == "run":
            return json.dumps(_run(task, agent))
        with warnings.catch_warnings(action="ignore"):  # Absurd answers make numpy complain.
            verdicts = [
                _score(task, at, given, request["watch"]) for at, given in request["answers"]
            ]
        return json.dumps({"results": verdicts})

    return respond


def _describe(task: Any) -> dict[str, Any]:
    if not isinstance(task, Task):
        kind = type(task).__name__
        return {"problem": f"The task is a {kind}. Make it with Task(spec, cases, scorer)."}
    if not task.cases:
        return {"problem": "The task has no cases. Write at least ten."}
    try:
        searched = set(spread(range(len(task.cases)), MAX_CASES_PROBED))
        return {
            "text": str(task.spec.text or ""),
            "output": task.spec.output.model_json_schema(),
            "tolerances": {str(k): _small(v) for k, v in (task.spec.tolerances or {}).items()},
            "cases": [
                _describe_case(case, task.spec.output, position in searched)
                for position, case in enumerate(task.cases)
            ],
        }
    except Exception as error:
        return {
            "problem": f"The task could not be read ({one_line(describe_error(error))}). Give the "
            "output model JSON's own types, and make tolerances and params dicts."
        }


def _describe_case(case: Case, output: type[BaseModel], search: bool) -> dict[str, Any]:
    from evidencedesk.auditing._visible_values import visible_values

    truth = case.truth if isinstance(case.truth, Mapping) else _as_json(case.truth)
    truth = truth if isinstance(truth, Mapping) else {}
    asked = {key for name, field in output.model_fields.items() for key in (name, field.alias)}
    if output.__pydantic_root_model__:
        asked = set(truth)
    answer = {key: _as_json(value) for key, value in truth.items() if key in asked}
    return {
        "id": case.id,
        "reason": str(case.reason or ""),
        "tags": case.tags,
        "params": {str(name): fingerprint(value) for name, value in (case.params or {}).items()},
        "input": fingerprint(case.input),
        "answer": _with_aliases(answer, output),
        "extras": {str(key): _small(value) for key, value in truth.items() if key not in asked},
        "visible": visible_values(case.input) if search else [],
    }


def _with_aliases(answer: dict[str, Any], output: type[BaseModel]) -> Any:
    """The scorer sees a field by its name, but an agent must answer with its alias."""
    with suppress(Exception):
        model = output.model_validate_json(json.dumps(answer), strict=True, by_name=True)
        if model.model_dump(by_alias=True) != model.model_dump(by_alias=False):
            return plain(model.model_dump(by_alias=True, exclude_unset=True))
    return answer


def _as_json(value: Any) -> Any:
    """What JSON cannot hold becomes NaN, which no schema accepts."""
    try:
        return plain(value)
    except ValueError:
        return value if isinstance(value, float) else float("nan")


def _small(value: Any) -> Any:
    if isinstance(value, float):
        return float(value)
    with suppress(ValueError):
        if len(json.dumps(simple := plain(value))) < 500:
            return simple
    return sketch(value)


def _score(task: Task, position: int, answer: Any, watch: bool) -> dict[str, Any]:
    parsed, problems = parse_result(answer, task.spec)
    # Copies, so that a scorer that edits its arguments cannot damage the task.
    result, truth = answer if problems else parsed, private_copy(task.cases[position].truth)
    spec = replace(task.spec, tolerances=private_copy(task.spec.tolerances))

    def state() -> dict[str, Any]:
        import numpy as np

        return {
            "edits the result": fingerprint(result),
            "edits the truth": fingerprint(truth),
            "edits the spec's tolerances": fingerprint(spec.tolerances),
            "draws random numbers": (random.getstate(), fingerprint(np.random.get_state())),
        }

    before = state() if watch else {}
    verdict = {"problems": problems, **_call(lambda: task.scorer(result, truth, spec))}
    after = state() if watch else {}
    return verdict | {"touched": [what for what in before if before[what] != after[what]]}


def _call(scorer: Callable[[], Any]) -> dict[str, Any]:
    try:
        scores = scorer()
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        return {"error": f"raises {one_line(describe_error(error), 120).rstrip('.')}"}
    try:
        return {"checks": check_scores(scores)}
    except ValueError as error:
        return {"error": f"returns no usable checks: {one_line(error, 120)}"}


def _run(task: Task, agent: Any) -> dict[str, Any]:
    try:
        run = evaluate(task, agent)
    except Exception as error:
        return {"problem": str(error)}
    return {"rows": [(row.case, row.outcome, row.detail) for row in run.rows]}
