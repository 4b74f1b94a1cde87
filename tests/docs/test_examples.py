"""The manual's examples run, and print what it says that they print."""

import ast
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(?:^`(\S+)`:\n\n)?^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"(?:^|`|=\S+ )evidencedesk ([a-z][^`\n]*)", re.MULTILINE)
GROUPS = ("course", "labels", "rag")
FLAG = re.compile(r"--[\w-]+")


def blocks(page):
    return BLOCK.findall(page.read_text(encoding="utf-8"))


def pages_with(*languages):
    pages = [page for page in PAGES if any(block[1] in languages for block in blocks(page))]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def python(*arguments):
    command = [sys.executable, "-X", "utf8", *arguments]
    ran = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return " ".join(ran.stdout.split())


def is_shown(lines, printed):
    """Whether the lines were printed in this order, and as whole words: 2 is not 12 or 2.5."""
    lines = [re.escape(" ".join(line.split())) for line in lines if line.strip()]
    return bool(re.search(".*".join(rf"(?<!\S){line}(?!\S)" for line in lines), printed))


@pytest.mark.parametrize(
    ("printed", "same"),
    [
        ("so 2 of 4 pass, and rate 0.5", True),
        ("12 of 4 pass, rate 0.5", False),
        ("2 of 4 pass, rate 0.55", False),
        ("rate 0.5 2 of 4 pass,", False),
    ],
)
def test_another_answer_is_noticed(printed, same):
    assert is_shown(["2 of 4 pass,", "", "rate  0.5"], printed) == same


@pages_with("python", "console")
def test_every_example_can_fail(page):
    for name, language, text in blocks(page):
        if language == "console":
            assert not text.splitlines()[-1].startswith("$ "), f"It shows no output:\n{text}"
        elif language == "python" and not name:
            kinds = {type(statement) for statement in ast.parse(text).body}
            assert ast.Assert in kinds or kinds == {ast.FunctionDef}, f"It asserts nothing:\n{text}"


@pages_with("python", "console")
def test_the_examples_run(page, tmp_path, monkeypatch, model_server):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLGEO_LIVE_URL", model_server.url)
    model_server.models.append("llama3.1")
    script = ""
    for name, language, text in blocks(page):
        if name:
            Path(name).parent.mkdir(exist_ok=True)
            Path(name).write_text(text, encoding="utf-8")
        elif language == "python":
            script += text
        elif language == "console":
            for exchange in text.split("$ ")[1:]:
                command, *shown = exchange.splitlines()
                printed = python("-m", *shlex.split(command))
                assert is_shown(shown, printed), f"{exchange}\nIt printed: {printed}"
    python("-c", script)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_that_cannot_run_here_at_least_exist(page, cli):
    for command in COMMAND.findall(page.read_text(encoding="utf-8").replace("\\\n", " ")):
        words = command.split()
        helped = cli(*words[: 2 if words[0] in GROUPS else 1], "--help")
        assert helped.code == 0, command
        assert set(FLAG.findall(command)) <= set(FLAG.findall(helped.out)), command
    text = "".join(text for _, language, text in blocks(page) if language == "bash")
    targets = re.findall(r"^(\w+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    assert set(re.findall(r"\bmake (\w+)", text)) <= set(targets)
