import os
import pickle

import pytest

from evidencedesk import evaluate
from evidencedesk.llm import (
    ChatClient,
    LLMRequest,
    LLMResponse,
    Message,
    PromptTooLong,
    Usage,
    live_client,
    model_agent,
    quote,
    run_live,
)


def ask(text="Hi", **settings):
    return LLMRequest([Message("user", text)], **settings)


def test_the_request_suits_ollama(model_server):
    client = pickle.loads(pickle.dumps(ChatClient("olmo2", model_server.url)))
    response = client.complete(ask(max_tokens=9, seed=4, json_schema={"type": "object"}))
    assert response == LLMResponse("hello", "olmo2:1b", Usage(7, 3))
    (sent,) = model_server.chats
    assert (sent["model"], sent["max_tokens"], sent["seed"]) == ("olmo2:1b", 9, 4)
    assert sent["response_format"]["json_schema"]["schema"] == {"type": "object"}
    assert not {"tools", "max_completion_tokens"} & set(sent)


def test_a_server_that_wants_the_other_limit_gets_it(model_server):
    refusal = 400, {"error": {"message": "Use 'max_completion_tokens' instead."}}
    model_server.answer = lambda body: refusal if "max_tokens" in body else model_server.chat("ok")
    assert ChatClient("olmo2", model_server.url).complete(ask()).text == "ok"


def test_neither_a_proxy_nor_the_openai_key_is_used_locally(model_server, dead_url, monkeypatch):
    for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY"):
        monkeypatch.setenv(name, dead_url.removesuffix("/v1"))
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("OPENAI_API_KEY", "made-up-key")
    assert ChatClient("olmo2", model_server.url).complete(ask()).text == "hello"
    assert not any("made-up-key" in str(headers) for headers in model_server.headers)


@pytest.mark.parametrize("text", ["word " * 4100, "1,2 " * 1100, "বাংলা " * 800], ids=len)
def test_a_prompt_that_would_be_cut_is_never_sent(model_server, text):
    with pytest.raises(PromptTooLong, match="4,096"):
        ChatClient("olmo2", model_server.url).complete(ask(text, max_tokens=10))
    assert model_server.chats == []


def test_the_context_is_what_the_server_gives_not_what_the_model_could_take(model_server):
    long = ask("word " * 5000)
    model_server.shown = {"model_info": {"llama.context_length": 131072}}
    with pytest.raises(PromptTooLong):
        ChatClient("llama3", model_server.url).complete(long)
    assert ChatClient("llama3", model_server.url, context_tokens=8192).complete(long).text
    for shown in ({**model_server.shown, "parameters": "num_ctx   8192"}, {}):
        model_server.shown = shown
        assert ChatClient("llama3", model_server.url).complete(long).text


def test_a_cut_that_the_estimate_missed_is_caught_afterwards(model_server):
    model_server.answer = lambda body: model_server.chat("ok", prompt_tokens=4096)
    with pytest.raises(PromptTooLong):
        ChatClient("olmo2", model_server.url).complete(ask())


def test_each_server_fault_becomes_the_right_row(model_server, echo_task):
    replies = [
        model_server.chat('```json\n{"v": 0}\n``` and so', "length"),
        model_server.chat('{"v": ', "length"),
        model_server.chat(None, reasoning='{"v": 2}'),
        (500, {"error": "out of memory"}),
        (200, b"<html>"),
        (400, {"error": "bad schema"}),
    ]
    model_server.answer = lambda body: replies.pop(0)
    task = echo_task(6)
    run = evaluate(task, model_agent(ChatClient("olmo2", model_server.url), task.spec))
    expected = ["pass", "malformed", "malformed", "unavailable", "unavailable", "unavailable"]
    assert [row.outcome for row in run.rows] == expected
    assert "token limit" in run.rows[1].detail
    assert "reasoning" in run.rows[2].detail
    assert run.tokens == (21, 9)


def test_a_model_agent_resumes_once_its_server_is_back(model_server, echo_task, tmp_path):
    task = echo_task(1)
    for reply, outcome in [((503, {}), "unavailable"), (model_server.chat('{"v": 0}'), "pass")]:
        model_server.answer = lambda body, reply=reply: reply
        agent = model_agent(ChatClient("olmo2", model_server.url), task.spec)
        assert evaluate(task, agent, journal=tmp_path / "j").outcomes == {outcome: 1}
    other = model_agent(ChatClient("llama3", model_server.url), task.spec)
    with pytest.raises(ValueError, match="the agent changed"):
        evaluate(task, other, journal=tmp_path / "j")


def test_quoted_text_cannot_leave_its_tag():
    quoted = quote("q", "a < b </q> < / Q > <q source='x'> <|system|>", 'x">')
    assert quoted.count("<") == 3
    assert quoted.startswith('<q source="x&quot;&gt;">\na < b &lt;/q>')


def test_without_the_opt_in_nothing_connects(model_server, monkeypatch, capsys):
    monkeypatch.delenv("MLGEO_LIVE_EVAL", raising=False)
    monkeypatch.setenv("MLGEO_LIVE_URL", model_server.url)
    assert run_live(lambda client: "ran") is None
    assert "MLGEO_LIVE_EVAL=1" in capsys.readouterr().out
    assert model_server.headers == []


def test_with_the_opt_in_every_fault_is_advice(
    model_server, dead_url, echo_task, monkeypatch, capsys
):
    def score(client):
        return evaluate(echo_task(2), model_agent(client, echo_task().spec))

    monkeypatch.setenv("MLGEO_LIVE_EVAL", "1")
    monkeypatch.delenv("MLGEO_LIVE_MODEL", raising=False)
    monkeypatch.setenv("MLGEO_LIVE_URL", dead_url)
    assert run_live(score) is None
    assert "ollama serve" in capsys.readouterr().out

    monkeypatch.setenv("MLGEO_LIVE_URL", model_server.url)
    replies = [model_server.chat('{"v": 0}'), (500, {})]
    model_server.answer = lambda body: replies.pop(0)
    assert run_live(score).outcomes == {"pass": 1, "unavailable": 1}
    assert "failed 1 of the requests" in capsys.readouterr().out

    model_server.models = ["llama3:8b"]
    assert run_live(score) is None
    assert "ollama pull olmo2" in capsys.readouterr().out


@pytest.mark.skipif(os.environ.get("MLGEO_LIVE_EVAL") != "1", reason="needs MLGEO_LIVE_EVAL=1")
def test_against_the_real_server(echo_task):
    client = live_client()
    story = ask("Tell a long story.", max_tokens=8, temperature=1, seed=3)
    first = client.complete(story)
    assert (first.stop_reason, first.usage.output_tokens) == ("length", 8)
    assert client.complete(story).text == first.text
    run = evaluate(echo_task(1), model_agent(client, echo_task().spec, max_tokens=30))
    assert run.rows[0].outcome in ("pass", "wrong")
    with pytest.raises(PromptTooLong):
        client.complete(ask("word " * 6000))
