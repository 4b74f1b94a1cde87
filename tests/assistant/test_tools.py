import random

import pytest

from evidencedesk.evals import KIT
from evidencedesk.tools import ToolCall, default_registry

REGISTRY = default_registry(KIT / "corpus")


def calculate(expression):
    return REGISTRY.execute(ToolCall("1", "calculator", {"expression": expression}))


def random_expression(rng, depth=3):
    if not depth or rng.random() < 0.2:
        return rng.choice(["7", "2.5", "-3", ".5", "12"])
    left, right = (random_expression(rng, depth - 1) for _ in range(2))
    text = f"{left} {rng.choice('+-*/')} {right}"
    return f"({text})" if rng.random() < 0.5 else text


def test_the_calculator_agrees_with_python():
    rng = random.Random(0)
    for expression in (random_expression(rng) for _ in range(300)):
        try:
            assert calculate(expression).value == pytest.approx(eval(expression)), expression
        except ZeroDivisionError:
            assert calculate(expression).error["code"] == "bad_expression"


@pytest.mark.parametrize(
    "expression",
    [
        *("2 ** 3", "1 / 0", "", "1 +", "(1", "1 2", "1e999", "²", "abs(1)", "__import__('os')"),
        *("(" * 30 + "1" + ")" * 30, "-" * 100 + "1", "9" * 201),
    ],
)
def test_anything_else_is_refused(expression):
    assert calculate(expression).error["code"] == "bad_expression"


@pytest.mark.parametrize(
    ("name", "arguments", "code"),
    [
        ("refund", {}, "unknown_tool"),
        ("calculator", {"expression": 4}, "invalid_arguments"),
        ("calculator", {"expression": "4", "more": 1}, "invalid_arguments"),
        ("calculator", None, "invalid_arguments"),
        ("calculator", "{not json", "invalid_arguments"),
        ("lookup_document", {"doc_id": "../data/replies"}, "not_found"),
    ],
)
def test_a_bad_call_is_an_error_with_a_code(name, arguments, code):
    result = REGISTRY.execute(ToolCall("1", name, arguments))
    assert (result.ok, result.error["code"]) == (False, code)


def test_a_lookup_says_when_a_document_is_superseded():
    result = REGISTRY.execute(ToolCall("1", "lookup_document", '{"doc_id": "kc-returns-v2"}'))
    assert result.value["status"] == "superseded"
