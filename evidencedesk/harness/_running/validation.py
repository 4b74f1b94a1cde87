"""Is this an answer at all? Strict about meaning, easy about packaging."""

import json
from typing import Any

from evidencedesk._common.json_text import after_reasoning, find_json, opens_with_json
from evidencedesk._common.plain import describe_error, plain, sketch
from evidencedesk._common.validation import place_and_message
from evidencedesk.harness._record.reply import Reply, capture
from evidencedesk.harness._record.task import Spec

Parsed = tuple[Any, list[str]]

_MOST_PROBLEMS = 10
_encode = json.JSONEncoder(check_circular=False).encode


def validate_result(result: Any, spec: Spec) -> list[str]:
    """The reasons why `result` is not a well-formed answer; empty when it is one."""
    return parse_result(result, spec)[1]


def parse_result(result: Any, spec: Spec) -> Parsed:
    """Read a reply: `(the answer as a dict or text, [])`, or `(None, problems)`. Never raises."""
    try:
        reply = capture(result)
    except Exception as error:
        return None, [f"the answer could not be read ({describe_error(error)})"]
    return parse_reply(reply, spec)


def parse_reply(reply: Reply, spec: Spec) -> Parsed:
    answer, problems = (None, [reply.problem]) if reply.problem else _parse(reply.output, spec)
    if reply.hit_token_limit and not problems and not opens_with_json(str(reply.output)):
        answer, problems = None, ["the reply was cut off, so its JSON may not be its last word"]
    if problems and reply.hit_token_limit:
        problems.append("the model stopped at its token limit")
    return answer, problems


def _parse_text(value: Any) -> Parsed:
    if not isinstance(value, str | int | float):
        return None, [f"expected text, got {sketch(value)}"]
    try:
        text = after_reasoning(str(value)).strip()
    except ValueError as error:
        return None, [str(error)]
    return (text, []) if text else (None, ["the reply is empty"])


def _parse(value: Any, spec: Spec) -> Parsed:
    if spec.output is str:
        return _parse_text(value)
    if isinstance(value, str):
        keys = [field.alias or name for name, field in spec.output.model_fields.items()]
        try:
            value = plain(find_json(value, keys))
        except ValueError as error:
            return None, [str(error)]
    if not isinstance(value, dict):
        return None, [f"expected an object with named fields, got {sketch(value)}"]
    answer, problems = _check_schema(value, spec)
    # A day of 1500.0 is the day 1500, though strict validation calls it a float.
    return _check_schema(_whole_numbers(value), spec) if problems else (answer, problems)


def _check_schema(value: dict[str, Any], spec: Spec) -> Parsed:
    model = spec.output
    extra = None if model.model_config.get("extra") == "allow" else "forbid"
    try:
        # As JSON, because strict JSON takes a date or an enum as text, yet never True as 1.
        valid = model.__pydantic_validator__.validate_json(_encode(value), strict=True, extra=extra)
        return model.__pydantic_serializer__.to_python(valid), []
    except Exception as error:
        if not hasattr(error, "errors"):
            return None, [f"the spec's own validator raised {describe_error(error)}"]
        return None, [_in_words(problem) for problem in error.errors()[:_MOST_PROBLEMS]]


def _in_words(problem: dict[str, Any]) -> str:
    where, message = place_and_message(problem)
    if problem["type"] == "missing":
        return f"{where} is missing"
    if problem["type"] == "extra_forbidden":
        return f"{where} is not a field of the answer"
    message = message.removeprefix("Input ")
    return f"{where}: {message}, got {sketch(problem['input'])}" if where else message


def _whole_numbers(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _whole_numbers(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_whole_numbers(item) for item in value]
    whole = isinstance(value, float) and value.is_integer() and abs(value) < 2**53
    return int(value) if whole else value
