"""The model and tool calls of one sample of an Inspect log, from its events."""

from collections.abc import Iterator, Mapping
from typing import Any

from evidencedesk._common.trace import Step, Tokens, kept
from evidencedesk._common.transcripts import text_of

_ATTACHMENT = "attachment://"
_SCORING = ("scorer", "scorers")

Json = Mapping[str, Any]


def steps_of(sample: Json) -> tuple[Step, ...]:
    steps: list[Step] = []
    for event in _agent_events(sample.get("events") or []):
        if event["event"] == "model":
            steps.append(_model_step(event, sample, first=not steps))
        elif event["event"] == "tool":
            error = (event.get("error") or {}).get("message", "")
            parts = (resolved(event.get(part), sample) for part in ("arguments", "result"))
            arguments, result = parts
            output = text_of(result) if isinstance(result, list) else result
            steps.append(
                Step(
                    "tool", event["function"], arguments, output or None if error else output, error
                )
            )
    return tuple(map(kept, steps))


def tokens_of(usage: Json | None) -> Tokens | None:
    if not usage:
        return None
    sent, received = usage.get("input_tokens", 0), usage.get("output_tokens", 0)
    cached = sum(usage.get(f"input_tokens_cache_{way}") or 0 for way in ("read", "write"))
    # Inspect counts cached tokens apart from the input. Its older logs count them in it.
    apart = sent + cached + received <= usage.get("total_tokens", 0)
    return sent + cached * apart, received


def resolved(value: Any, sample: Json) -> Any:
    """Inspect stores a long text once, as an attachment, and refers to it."""
    if isinstance(value, str) and value.startswith(_ATTACHMENT):
        return sample.get("attachments", {}).get(value.removeprefix(_ATTACHMENT), value)
    if isinstance(value, list):
        return [resolved(item, sample) for item in value]
    if isinstance(value, dict):
        return {key: resolved(item, sample) for key, item in value.items()}
    return value


def messages_of(messages: list[Json], sample: Json) -> list[dict[str, str]]:
    return [
        {"role": message["role"], "content": text_of(resolved(message["content"], sample))}
        for message in messages
    ]


def _agent_events(events: list[Json]) -> Iterator[Json]:
    """A judge's calls are not the agent's. Logs mark them by spans, and older ones by steps."""
    scoring_spans, in_scoring_step = set(), False
    for event in events:
        if event["event"] == "span_begin":
            if event.get("type") in _SCORING or event.get("parent_id") in scoring_spans:
                scoring_spans.add(event["id"])
        elif event["event"] == "step" and event.get("type") in _SCORING:
            in_scoring_step = event["action"] == "begin"
        elif not in_scoring_step and event.get("span_id") not in scoring_spans:
            yield event
            yield from _agent_events(event.get("events") or [])


def _model_step(event: Json, sample: Json, first: bool) -> Step:
    """As in a trace of our own, a later call keeps only what followed the last reply."""
    messages = event.get("input") or []
    if spans := event.get("input_refs"):
        pool = sample["events_data"]["messages"]
        messages = [message for start, end in spans for message in pool[start:end]]
    replies = [n for n, message in enumerate(messages) if message["role"] == "assistant"]
    if replies and not first:
        messages = messages[replies[-1] + 1 :]
    output = event.get("output") or {}
    error = event.get("error") or output.get("error") or ""
    given, said = messages_of(messages, sample), reply_of(output, sample)
    return Step("model", event["model"], given, said, error, tokens_of(output.get("usage")))


def reply_of(output: Json, sample: Json) -> str | None:
    if not output.get("choices"):
        return None
    message = output["choices"][0]["message"]
    calls = ", ".join(call["function"] for call in message.get("tool_calls") or [])
    return text_of(resolved(message["content"], sample)) or (calls and f"(calls {calls})")
