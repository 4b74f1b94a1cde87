"""The manual's examples run, and print what it says that they print."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(?:^`(\S+)`:\n\n)?^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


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
                assert [line for line in shown if line not in printed] == []
    python("-c", script)


@pages_with("bash")
def test_commands_that_cannot_run_here_at_least_exist(page, cli):
    text = "".join(text for _, language, text in blocks(page) if language == "bash")
    for command in re.findall(r"^evidencedesk ((?:course |rag )?\w+)(.*)", text, re.MULTILINE):
        helped = cli(*command[0].split(), "--help")
        assert helped.code == 0
        assert [
            flag for flag in re.findall(r"--[\w-]+", command[1]) if flag not in helped.out
        ] == []
    targets = re.findall(r"^(\w+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    assert set(re.findall(r"\bmake (\w+)", text)) <= set(targets)
