import json

import pytest

from evidencedesk import evaluate
from evidencedesk.course.recordings import JUDGE, REVIEWS
from evidencedesk.llm import Replay
from evidencedesk.tasks import review
from evidencedesk.tasks.review_analyses import FLAWS, write_analysis


@pytest.mark.parametrize("flaw", [name for name in FLAWS if name != "none"])
def test_a_flaw_changes_one_line_and_the_text_decides_it(flaw):
    for seed in range(50):
        flawed, clean = write_analysis(flaw, seed), write_analysis("none", seed)
        pairs = zip(flawed.text.split("\n"), clean.text.split("\n"), strict=True)
        assert [n for n, (a, b) in enumerate(pairs, start=1) if a != b] == [flawed.line]
        assert review.sound_agent(flawed.text)["flaw"] == flaw
        assert review.sound_agent(clean.text)["flaw"] == "none"


@pytest.mark.parametrize("path", [REVIEWS, JUDGE])
def test_a_recording_keeps_its_model_prompt_and_settings(path):
    for call in map(json.loads, path.read_bytes().splitlines()):
        assert call["response"]["model"].startswith("olmo2")
        assert call["response"]["usage"]["input_tokens"] > 50
        assert {"messages", "temperature", "seed", "max_tokens"} <= set(call["request"])


def test_the_recorded_reviews_are_thirty_different_replies():
    run = evaluate(review.task, review.review_agent(Replay(REVIEWS)), trials=5)
    assert "unavailable" not in run.outcomes
    assert len({row.output for row in run.rows}) == 30


def test_recording_again_replaces_a_file_only_when_whole(cli, model_server, tmp_path, monkeypatch):
    monkeypatch.setenv("MLGEO_LIVE_URL", model_server.url)
    assert cli("record", "reviews", "--out", tmp_path).code == 0
    whole = (tmp_path / "reviews.jsonl").read_bytes()
    assert len(whole.splitlines()) == 30

    model_server.answer = lambda body: (500, {}) if body["seed"] % 2 else model_server.chat("x")
    assert cli("record", "reviews", "--out", tmp_path).code == 2
    assert (tmp_path / "reviews.jsonl").read_bytes() == whole
