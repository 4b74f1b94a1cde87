"""An agent's steps: how to hand them over, and checks on them for a scorer that names `trace`."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

from evidencedesk._common.display import listed, one_line
from evidencedesk._common.numbers import numbers_in
from evidencedesk._common.trace import Step, add_step, tokens_of
from evidencedesk._common.transcripts import steps_from_messages

__all__ = [
    "Step",
    "called",
    "called_before",
    "never_called",
    "no_errors",
    "no_loop",
    "numbers_from_tools",
    "record_messages",
    "record_step",
]


@dataclass(frozen=True)
class _Checked:
    """True or false, with the reason that the report shows."""

    ok: bool
    reason: str = ""

    def __bool__(self) -> bool:
        return self.ok


def record_step(
    kind: str,
    name: str,
    input: Any = None,
    output: Any = None,
    *,
    error: str = "",
    tokens: tuple[int, int] | None = None,
) -> None:
    """Add one "model" or "tool" call to the running trial's trace."""
    add_step(Step(kind, name, input, output, error, tokens))


def record_messages(messages: Iterable[Any], usage: Iterable[Any] | None = None) -> None:
    """Add a conversation in OpenAI's layout to the running trial's trace.

    `usage` has each reply's `response.usage`, in order; without it the tokens are unknown.
    """
    steps = steps_from_messages(messages)
    if usage is not None:
        single = isinstance(usage, Mapping) or hasattr(usage, "model_dump")
        replies = [n for n, s in enumerate(steps) if s.kind == "model" and s.output is not None]
        counts = [tokens_of(usage)] if single else list(map(tokens_of, usage))
        if single:  # A total for the conversation is charged to its last reply.
            counts = [(0, 0)] * (len(replies) - 1) + counts
        if len(counts) != len(replies):
            raise ValueError(
                f"The messages hold {len(replies)} replies, and usage has {len(counts)}. Give one "
                "for each reply, and leave worked examples out of the messages."
            )
        for place, tokens in zip(replies, counts, strict=True):
            steps[place] = replace(steps[place], tokens=tokens)
    for step in steps:
        add_step(step)


def called(trace: Sequence[Step], tool: str, /, **arguments: Any) -> _Checked:
    """Check that a call to `tool`, with these arguments if any are given, succeeded."""
    calls = _calls(trace, tool)
    if not calls:
        return _Checked(False, f"{tool} was never called")
    given = [(call, call.input if isinstance(call.input, Mapping) else {}) for call in calls]
    calls = [call for call, sent in given if arguments.items() <= sent.items()]
    if not calls:
        return _Checked(False, f"{tool} was never called with {one_line(arguments)}")
    if all(call.error for call in calls):
        return _Checked(False, f"{tool} failed: {one_line(calls[-1].error)}")
    return _Checked(True)


def never_called(trace: Sequence[Step], tool: str) -> _Checked:
    """Check that `tool` was not called. A call that failed still counts."""
    if calls := _calls(trace, tool):
        return _Checked(False, f"{tool} was called with {one_line(calls[0].input)}")
    return _Checked(True)


def called_before(trace: Sequence[Step], first: str, second: str) -> _Checked:
    """Check that `first` succeeded, and that `second` was not called until it had."""
    for call in _calls(trace):
        if call.name == first and not call.error:
            return _Checked(True)
        if call.name == second:
            return _Checked(False, f"{second} was called before {first} gave a result")
    return called(trace, first)


def no_errors(trace: Sequence[Step]) -> _Checked:
    """Check that no call to a tool or a model failed."""
    if failed := [step for step in trace if step.error]:
        return _Checked(False, f"{failed[0].name} failed: {one_line(failed[0].error)}")
    return _Checked(True)


def no_loop(trace: Sequence[Step], most: int = 1) -> _Checked:
    """Check that no tool was called more than `most` times with the same arguments and result."""
    repeats = Counter(
        (call.name, json.dumps([call.input, call.output, call.error], sort_keys=True))
        for call in _calls(trace)
    )
    for (name, _), count in repeats.most_common(1):
        if count > most:
            return _Checked(False, f"{name} was called {count} times with the same arguments")
    return _Checked(True)


def numbers_from_tools(trace: Sequence[Step], answer: Any) -> _Checked:
    """Check that each number in `answer` is in some tool's result, exactly or rounded.

    It cannot tell that a number was put in the right field, or that a tool only repeated it.
    """
    given = {number for call in _calls(trace) if not call.error for number in _numbers(call.output)}
    missing = [n for n in _numbers(answer) if not any(_rounds_to(g, n) for g in given)]
    if missing:
        return _Checked(False, f"no tool gave {listed(map(str, missing))}")
    return _Checked(True)


def _calls(trace: Sequence[Step], tool: str | None = None) -> list[Step]:
    if not isinstance(trace, list | tuple) or not all(isinstance(s, Step) for s in trace):
        raise TypeError("The first argument of a check on the steps is the scorer's `trace`.")
    return [step for step in trace if step.kind == "tool" and tool in (step.name, None)]


def _numbers(value: Any) -> Iterator[Decimal]:
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        for item in value:
            yield from _numbers(item)
    elif isinstance(value, str):
        yield from numbers_in(value)
    elif isinstance(value, int | float) and not isinstance(value, bool):
        yield Decimal(repr(value).removesuffix(".0"))


def _rounds_to(given: Decimal, stated: Decimal) -> bool:
    """To the digits that the answer states, and within 5%: 0.4 does not vouch for 0."""
    last_digit = Decimal(1).scaleb(int(stated.as_tuple().exponent))
    return abs(given - stated) <= min(last_digit / 2, abs(given) / 20)
