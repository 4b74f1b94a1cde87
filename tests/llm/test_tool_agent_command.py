"""`run --tools`, against a scripted server."""

import json

from evidencedesk import Run


def test_the_command_records_replays_and_records_the_rest(adding_server, cli, tmp_path, dead_url):
    source = tmp_path / f"adding_{tmp_path.name[-6:]}.py"
    source.write_text(
        "from pydantic import create_model\n"
        "from evidencedesk import Case, Spec, Task\n"
        "def add(a: int) -> int:\n    return a\n"
        "tools = [add]\n"
        "spec = Spec('sum', 1, 'Add.', create_model('Value', v=int))\n"
        "cases = [Case('c', '2 and 3', {'v': 5}, 'a sum')]\n"
        "task = Task(spec, cases, lambda result, truth, spec: {'v': result == truth})\n"
    )
    path = tmp_path / "r.jsonl"

    def run(*flags, url=adding_server.url):
        return cli("run", source, "--tools", f"{source}:tools", "--base-url", url, "--json", *flags)

    def outcomes(*flags, **options):
        return [row.outcome for row in Run.from_dict(json.loads(run(*flags, **options).out)).rows]

    assert outcomes("--model", "olmo2", "--record", path) == ["pass"]
    assert outcomes("--replay", path, "--trials", 2, url=dead_url) == ["pass", "unavailable"]
    both = "--model", "olmo2", "--replay", path, "--record", path
    assert outcomes(*both, url=dead_url) == ["pass"]
    adding_server.chats.clear()
    assert outcomes(*both, "--trials", 2) == ["pass", "pass"]
    assert len(adding_server.chats) == 2
    warm = "--model", "olmo2", "--temperature", 0.5
    assert outcomes(*warm, "--record", path) == outcomes(*warm, "--replay", path) == ["pass"]
    assert outcomes("--model", "olmo2", "--max-steps", 1) == ["limit"]
    for flags, words in [
        (["--agent", f"{source}:add"], "--model"),
        (["--record", path], "--model"),
        (["--replay", path], "Choose one"),
        (["--replay", path, "--temperature", 1], "also give --model"),
        (["--replay", tmp_path / "none.jsonl"], "none.jsonl"),
        (["--replay", path, "--model", "llama3"], "It has: olmo2"),
        (["--model", "olmo2", "--replay", path, "--record", tmp_path / "b"], "same file"),
        (["--model", "olmo2", "--record", source], "line 1"),
        (["--replay", path, "--out", path], "r.jsonl"),
        (["--model", "olmo2", "--tools", f"{source}:spec"], "list of functions"),
    ]:
        result = run(*flags)
        assert (result.code, words in result.err) == (2, True), result.err
