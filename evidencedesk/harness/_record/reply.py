"""Whatever an agent returned, as data that can be stored and sent between processes."""

from typing import Any, NamedTuple

from evidencedesk._common.display import one_line
from evidencedesk._common.model_calls import CUT_OFF, WITHHELD
from evidencedesk._common.plain import plain, sketch

MAX_CHARACTERS = 1_000_000


class Reply(NamedTuple):
    """`problem` is set when no spec could accept the output."""

    output: Any
    problem: str = ""
    hit_token_limit: bool = False


def is_model_reply(result: Any) -> bool:
    return type(result) is not dict and hasattr(result, "stop_reason") and hasattr(result, "usage")


def capture(result: Any) -> Reply:
    if is_model_reply(result):
        return _from_model(result)
    if isinstance(result, str) and len(result) > MAX_CHARACTERS:
        return Reply(result[:1000], f"the reply is over {MAX_CHARACTERS:,} characters long")
    try:
        return Reply(plain(result))
    except ValueError as error:
        return Reply(sketch(result), str(error))


def _from_model(response: Any) -> Reply:
    text, reasoning = getattr(response, "text", ""), getattr(response, "reasoning", "")
    if cause := WITHHELD.get(response.stop_reason):
        said = f": {one_line(text)}" if text and response.stop_reason == "refusal" else ""
        return capture(text)._replace(problem=cause + said)
    if reasoning and not text.strip():
        problem = "the reply is empty: the model wrote only under `reasoning`"
        return Reply(reasoning[:MAX_CHARACTERS], problem, response.stop_reason in CUT_OFF)
    return capture(text)._replace(hit_token_limit=response.stop_reason in CUT_OFF)
