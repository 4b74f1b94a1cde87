"""Both ways of calling tools, against a real Ollama. `pytest -s` prints the figures."""

import os

import pytest

from evidencedesk import Task, evaluate
from evidencedesk.llm import ChatClient, Recorder, Replay, live_client, tool_agent
from evidencedesk.tasks import gnss, gnss_tools

pytestmark = pytest.mark.skipif(
    os.environ.get("MLGEO_LIVE_EVAL") != "1", reason="needs MLGEO_LIVE_EVAL=1"
)
TASK = Task(gnss.task.spec, gnss.task.cases[:2], gnss.score_case)


@pytest.mark.parametrize("native", [False, True], ids=["schema", "native"])
def test_a_real_model_answers_from_its_tools_and_replays(native, tmp_path):
    client = live_client()
    if native:
        name = os.environ.get("MLGEO_LIVE_TOOLS_MODEL", "tools-olmo2:1b")
        if name not in client.models():
            pytest.skip("set MLGEO_LIVE_TOOLS_MODEL to a model that has native tool calls")
        client = ChatClient(name, client.base_url)

    def run(client):
        given = {"examples": gnss_tools.examples, "as_prompt": gnss_tools.as_prompt}
        return evaluate(TASK, tool_agent(client, TASK.spec, gnss_tools.tools, 4, **given))

    path = tmp_path / "replies.jsonl"
    live = run(Recorder(client, path))
    print(client.model, live.outcomes, live.tokens)
    assert ('"tool_calls":[' in path.read_text(encoding="utf-8")) == native
    for row in live.rows:
        assert (row.trace[1].name, row.trace[1].error) == ("find_step", "")
        assert row.trace[2].tokens[0] > row.trace[0].tokens[0]  # The model was sent the result.
    assert live.pass_rate > 0  # No answer can pass without a fit: the model never sees the series.
    assert [row.trace for row in run(Replay(path)).rows] == [row.trace for row in live.rows]
