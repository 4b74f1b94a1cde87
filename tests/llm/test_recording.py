import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path

import pytest

from evidencedesk import evaluate
from evidencedesk.llm import (
    ChatClient,
    LLMRequest,
    LLMResponse,
    Message,
    ModelUnavailable,
    Recorder,
    Replay,
    ToolCall,
    ToolCallsUnsupported,
    ToolMessage,
    Usage,
    model_agent,
)

STORED = Path(__file__).parents[1] / "stored"
ADD = {"name": "add", "description": "Add.", "parameters": {"type": "object"}}


def ask(text="Hi", **settings):
    return LLMRequest([Message("user", text)], **settings)


class Counting:
    """A scripted model, whose every reply is different."""

    def __init__(self, model="a"):
        self.model, self.calls = model, 0

    def complete(self, request):
        self.calls += 1
        return LLMResponse(f"{self.model}\u2028{self.calls}", self.model, Usage(7, 3))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "replies.jsonl"


def test_replay_gives_what_was_recorded_and_nothing_else(path):
    recorder = Recorder(Counting(), path)
    requests = [ask(seed=0), ask(seed=2), ask(temperature=1), ask(temperature=1.0)]
    recorded = [recorder.complete(request) for request in requests]
    replay = pickle.loads(pickle.dumps(Replay(path)))
    assert [replay.complete(request) for request in requests] == recorded
    assert replay.complete(requests[0]) == recorded[0]
    others = [ask("Other", seed=2), ask(seed=2, max_tokens=5), ask(seed=2, tools=[ADD]), ask()]
    for unrecorded in [*others, ask(temperature=1)]:
        with pytest.raises(ModelUnavailable, match="Record it again"):
            replay.complete(unrecorded)


def test_a_recorder_leaves_other_files_alone(path):
    path.write_text('{"id": 1}\n')
    with pytest.raises(ValueError, match="line 1: not a recorded"):
        Recorder(None, path)


def test_two_models_in_one_file_each_answer_for_themselves(path):
    for model in "ab":
        Recorder(Counting(model), path).complete(ask())
    Recorder(Counting("b"), path).complete(ask("Only b was asked"))
    assert [Replay(path, model).complete(ask()).model for model in "ab"] == ["a", "b"]
    assert Replay(path, "a").journal_key != Replay(path, "b").journal_key
    assert Replay(path).complete(ask("Only b was asked")).model == "b"
    with pytest.raises(ModelUnavailable, match="from a and b"):
        Replay(path).complete(ask())
    with pytest.raises(ModelUnavailable, match="no reply"):
        Replay(path, "a").complete(ask("Only b was asked"))
    with pytest.raises(ValueError, match="It has: a, b"):
        Replay(path, "c")
    assert Recorder(Counting("c"), path, reuse=True).complete(ask()).model == "c"


def test_reuse_asks_only_for_the_rest_and_never_repeats_a_sample(path):
    client = Counting()
    first = [Recorder(client, path).complete(request) for request in (ask(), ask(temperature=1))]
    recorder = Recorder(client, path, reuse=True)
    assert recorder.model == "a"
    assert [recorder.complete(ask()), recorder.complete(ask(temperature=1))] == first
    assert client.calls == 2
    samples = {recorder.complete(ask(temperature=1)).text for _ in range(2)}
    assert recorder.complete(ask("New")) == recorder.complete(ask("New"))
    assert (len(samples), client.calls, len(path.read_bytes().splitlines())) == (2, 5, 5)


def test_a_field_added_later_changes_no_key_until_it_is_used(path):
    @dataclass(frozen=True)
    class Later(LLMRequest):
        effort: str | None = "low"

    recorded = Recorder(Counting(), path).complete(ask())
    assert Replay(path).complete(Later(ask().messages)) == recorded
    for effort in ("high", None):
        with pytest.raises(ModelUnavailable):
            Replay(path).complete(Later(ask().messages, effort=effort))


def test_a_format_1_recording_can_be_added_to(path):
    old = (STORED / "format_1" / "recording.jsonl").read_bytes()
    path.write_bytes(old.rstrip())
    call = json.loads(old)
    messages = [Message(**message) for message in call["request"]["messages"]]
    request = LLMRequest(**call["request"] | {"messages": messages})
    recorder = Recorder(Counting("olmo2:1b"), path, reuse=True)
    added = recorder.complete(LLMRequest(messages))
    for client in (recorder, Replay(path)):
        assert client.complete(request).text == call["response"]["text"]
        assert client.complete(LLMRequest(messages)) == added
    assert path.read_bytes().startswith(old)


def test_a_shared_prompt_is_written_once_even_from_threads(path):
    recorder, long = Recorder(Counting(), path), Message("system", "A long prompt. " * 200)
    requests = [LLMRequest([long, Message("user", str(n))], tools=[ADD]) for n in range(20)]
    with ThreadPoolExecutor(4) as pool:
        recorded = list(pool.map(recorder.complete, requests))
    text = path.read_text(encoding="utf-8")
    assert (text.count(long.content), text.count("Add.")) == (1, 1)
    assert list(map(Replay(path).complete, requests)) == recorded


def test_tool_calls_go_to_the_server_and_into_the_recording(model_server, path):
    sent = {"id": "c1", "type": "function", "function": {"name": "add", "arguments": '{"a": 1}'}}
    model_server.answer = lambda body: model_server.chat(None, "tool_calls", tool_calls=[sent])
    recorder = Recorder(ChatClient("olmo2", model_server.url), path)
    call = ToolCall("c1", "add", '{"a": 1}')
    turns = [ToolMessage("assistant", "", [call]), ToolMessage("tool", "1", tool_call_id="c1")]
    request = LLMRequest([*ask().messages, *turns], tools=[ADD])
    response = recorder.complete(request)
    assert response.tool_calls == (call,)
    assert model_server.chats[0]["tools"] == [{"type": "function", "function": ADD}]
    assert model_server.chats[0]["messages"] == [
        asdict(Message("user", "Hi")),
        {"role": "assistant", "content": "", "tool_calls": [sent]},
        {"role": "tool", "content": "1", "tool_call_id": "c1"},
    ]
    for name in (None, "olmo2", "olmo2:1b"):
        assert Replay(path, name).complete(request) == response


def test_a_refusal_of_tools_is_replayed_too(model_server, path):
    refusal = 400, {"error": {"message": "library/olmo2:1b does not support tools"}}
    model_server.answer = lambda body: refusal if "tools" in body else model_server.chat("ok")
    recorder = Recorder(ChatClient("olmo2", model_server.url), path)
    for client in (lambda: recorder, lambda: recorder, lambda: Replay(path)):
        with pytest.raises(ToolCallsUnsupported):
            client().complete(ask(tools=[ADD]))
        assert client().complete(ask()).text == "ok"
    assert sum("tools" in body for body in model_server.chats) == 1


def test_a_call_is_one_step_however_many_clients_wrap_it(model_server, echo_task, path):
    task = echo_task(1)
    recorder = Recorder(ChatClient("olmo2", model_server.url), path)
    runs = [evaluate(task, model_agent(recorder, task.spec))]
    runs.append(evaluate(task, model_agent(Replay(path), task.spec)))
    (step,) = runs[0].rows[0].trace
    assert (step.name, step.output, step.tokens) == ("olmo2", "hello", (7, 3))
    assert runs[1].rows[0].trace == (step,)
    assert evaluate(task, model_agent(Counting(), task.spec)).tokens == (7, 3)


def test_reuse_keeps_apart_one_model_under_two_settings(model_server, path):
    for settings in {"reasoning_effort": "low"}, {}, {}:
        client = ChatClient("olmo2:1b", model_server.url, settings=settings)
        Recorder(client, path, reuse=True).complete(ask())
    assert len(model_server.chats) == 2
