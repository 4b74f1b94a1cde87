"""A program written against a release keeps working: its names, parameters and flags remain."""

import json
import runpy
from pathlib import Path

import pytest

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def today():
    return runpy.run_path(str(HERE / "surface.py"))["surface"]()


def accepts_the_same_calls(old, new):
    def positional(parameters):
        return [p.rstrip("=") for p in parameters if not p.startswith("*")]

    def required(parameters):
        return {p.lstrip("*") for p in parameters if not p.endswith("=")}

    return (
        positional(new)[: len(positional(old))] == positional(old)
        and {p.strip("*=") for p in old} <= {p.strip("*=") for p in new}
        and required(new) <= required(old)
    )


@pytest.mark.parametrize("release", sorted(HERE.glob("*.json")), ids=lambda path: path.stem)
def test_all_that_was_released_is_still_there(release, today):
    released = json.loads(release.read_text(encoding="utf-8"))
    assert [name for name in released["names"] if name not in today["names"]] == []
    assert {
        name: (old, today["names"][name])
        for name, old in released["names"].items()
        if not accepts_the_same_calls(old, today["names"][name])
    } == {}
    assert [
        (command, flag)
        for command, flags in released["commands"].items()
        for flag in [*flags, "--help"]
        if command not in today["commands"] or flag not in [*today["commands"][command], "--help"]
    ] == []


@pytest.mark.parametrize("new", [["b=", "a"], ["a"], ["a", "b"], ["a", "*b="], ["a", "b=", "*c"]])
def test_a_changed_signature_is_noticed(new):
    assert accepts_the_same_calls(["a", "b="], ["a", "b=", "*c="])
    assert not accepts_the_same_calls(["a", "b="], new)
