import pytest

TASK = """
from evidencedesk import Case, Spec, Task

cases = [Case(name, "Greet me.", "hello", "a constructed case") for name in "ab"]
task = Task(Spec("greet", 1, "Answer.", str), cases, lambda said, truth, _: {"ok": said == truth})
"""
QUESTION = "How many days do I have to return an item?"
REFUSAL = 400, {"error": {"message": "Unsupported value: 'temperature' does not support 0"}}


@pytest.fixture
def model(model_server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "greet.py").write_text(TASK)
    return ["--model", "olmo2", "--base-url", model_server.url]


@pytest.mark.parametrize(
    "command",
    [
        ["run", "greet.py", "--journal", "j.jsonl"],
        ["rag", "eval", "--journal", "j.jsonl", "--trust-journal"],
        ["rag", "ask", QUESTION],
    ],
    ids=["run", "eval", "ask"],
)
def test_a_refused_setting_is_no_score_and_a_flag_omits_it(cli, model_server, model, command):
    hello = model_server.chat("hello")
    model_server.answer = lambda body: REFUSAL if "temperature" in body else hello
    refused = cli(*command, *model)
    assert refused.code == 2
    assert "does not support 0. Leave it out with --omit temperature" in refused.err
    fixed = cli(*command, *model, "--omit", "temperature")
    assert fixed.code == 0, fixed.err


def test_the_flags_reach_the_request(cli, model_server, model):
    flags = "--temperature 1 --max-tokens 70 --set seed=7 --set reasoning_effort=low --no-schema"
    assert cli("rag", "ask", QUESTION, *model, *flags.split()).code == 0
    (sent,) = model_server.chats
    assert {name: sent[name] for name in sent.keys() - {"model", "messages"}} == {
        "temperature": 1,
        "max_tokens": 70,
        "seed": 7,
        "reasoning_effort": "low",
    }
    assert "holds 50" in cli("rag", "ask", QUESTION, *model, "--context-tokens", 50).err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--set seed", "--set looks like"),
        ("--temperature 1 --omit temperature", "two different values"),
        ("--set stream=true", "not a setting"),
        ("--set max_tokens=many", "whole number"),
    ],
)
def test_a_mistaken_flag_is_named(cli, model, flags, message):
    result = cli("run", "greet.py", *model, *flags.split())
    assert (result.code, message in result.err) == (2, True)


def test_no_server_is_one_line_and_no_score(cli, model, dead_url):
    away = [*model[:3], dead_url]
    asked = cli("rag", "ask", QUESTION, *away)
    assert (asked.code, len(asked.err.splitlines())) == (2, 1)
    for command in (["run", "greet.py"], ["rag", "eval"]):
        assert cli(*command, *away).code == 2


def test_a_passing_outage_is_a_score_with_a_warning(cli, model_server, model):
    replies = [(500, {}), model_server.chat("hello")]
    model_server.answer = lambda body: replies.pop()
    result = cli("run", "greet.py", *model)
    assert (result.code, "unavailable in 1 of 2" in result.out) == (0, True)
