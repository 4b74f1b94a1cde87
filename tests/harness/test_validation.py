import enum
import json
import random
from datetime import date

import numpy as np
import pytest
from pydantic import BaseModel

from evidencedesk import Spec, validate_result
from evidencedesk.harness import parse_result
from evidencedesk.llm import LLMResponse, Usage
from evidencedesk.tasks.gnss import SPECS, Answer

SPEC = SPECS[1]
GOOD = {"velocity_mm_yr": 12.0, "offset": True, "offset_day": 1500}
TEXT = json.dumps(GOOD)
OTHER = json.dumps({**GOOD, "offset_day": 7})


def response(text, stop_reason="end", reasoning=""):
    return LLMResponse(text, "scripted", Usage(1, 1), stop_reason, reasoning)


@pytest.mark.parametrize(
    "result",
    [
        GOOD,
        Answer(**GOOD),
        {"velocity_mm_yr": np.float32(12), "offset": np.bool_(True), "offset_day": 1500.0},
        {**GOOD, "velocity_mm_yr": 12, "offset_day": np.int64(1500)},
        TEXT,
        "\ufeff" + TEXT,
        f"```json\n{TEXT}\n```\nThe station moves {{east}}.",
        f'With {{"unit": "mm"}} and a 5" dish: {TEXT} So: {TEXT}',
        f"<think>{OTHER}</think>{TEXT}",
        f"{OTHER}</think>\n{TEXT}",
        response(f'{TEXT}\nHere is why: {{"velo', "length"),
    ],
)
def test_packaging_is_forgiven(result):
    answer, problems = parse_result(result, SPEC)
    assert (answer, problems) == (GOOD, [])
    assert [type(value) for value in answer.values()] == [float, bool, int]


@pytest.mark.parametrize(
    ("result", "reason"),
    [
        ({**GOOD, "offset_day": None}, "give offset_day"),
        ({**GOOD, "velocity_mm_yr": float("nan")}, "velocity_mm_yr is NaN"),
        ({**GOOD, "velocity_mm_yr": np.float32("-inf")}, "infinite"),
        (TEXT.replace("12.0", "1e999"), "infinite"),
        (TEXT.replace("12.0", "NaN"), "NaN"),
        ({**GOOD, "velocity_mm_yr": True}, "valid number"),
        ({**GOOD, "offset_day": True}, "valid integer"),
        ({**GOOD, "offset_day": 1500.5}, "valid integer"),
        ({**GOOD, "offset": 1}, "valid boolean"),
        ({**GOOD, "velocity_mm_yr": 10**400}, "too large"),
        ({**GOOD, "offset_day": 10**5000}, "too large"),
        ({**GOOD, "velocity_mm_yr": "about 12"}, "'about 12'"),
        ({**GOOD, "velocity_mm_yr": "12"}, "valid number"),
        ({"velocity_mm_yr": 12, "offset": False}, "offset_day is missing"),
        ({**GOOD, "note": "hi"}, "note is not a field"),
        (Answer.model_construct(**{**GOOD, "offset": "yes"}), "valid boolean"),
        (None, "got None"),
        ([GOOD], "expected an object"),
        (object(), "of type object"),
        ("about 12", "no JSON"),
        ("", "empty"),
        (TEXT[:-5], "cut off inside its JSON"),
        (f'{{"answer": {TEXT}, "why": "bec', "cut off inside its JSON"),
        (f"<think>perhaps {TEXT}", "cut off inside its reasoning"),
        (f"{TEXT} or {OTHER}", "more than one"),
        (TEXT[:-1] + ', "offset_day": 7}', "two different values"),
        (TEXT[:-1] + ",}", "not valid"),
        (response(TEXT[:9], "length"), "token limit"),
        (response("", reasoning=TEXT), "only under `reasoning`"),
        ('{"a":' * 50_000, "deep"),
        ("x" * 1_000_001, "1,000,000 characters"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "",
)
def test_meaning_is_not(result, reason):
    assert reason in "; ".join(validate_result(result, SPEC))


def test_nested_models_dates_and_enums():
    class Kind(enum.Enum):
        P = "p"

    class Pick(BaseModel):
        kind: Kind
        day: date
        window: tuple[int, int]

    class Picks(BaseModel):
        picks: list[Pick]

    spec = Spec("picks", 1, "", Picks)
    pick = {"kind": Kind.P, "day": date(2020, 1, 2), "window": (1, 2)}
    assert parse_result({"picks": [pick]}, spec) == ({"picks": [pick]}, [])
    assert validate_result({"picks": [{**pick, "x": 1}]}, spec) == [
        "picks.0.x is not a field of the answer"
    ]


def test_no_prefix_of_an_answer_passes_and_no_noise_raises():
    assert all(validate_result(TEXT[:end], SPEC) for end in range(len(TEXT)))
    rng = random.Random(0)
    pieces = [*'{}[]":,\\\n 1', "<think>", "</think>", "```", "\ud800", '"offset"', "null"]
    for _ in range(2000):
        assert validate_result("".join(rng.choices(pieces, k=rng.randrange(25))), SPEC)


@pytest.mark.parametrize("last", [OTHER[:-1], OTHER[:-1] + ",}", OTHER.replace('"', "'"), "{"])
def test_an_example_does_not_stand_in_for_a_broken_answer(last):
    assert parse_result(f"For example {TEXT}. My answer is {last}", SPEC)[0] is None


def test_no_cut_of_a_reply_passes_on_an_earlier_part_of_it():
    rng = random.Random(0)
    drafts = [
        f"<think>Perhaps {OTHER}. No.</think>",
        f"Perhaps {OTHER}</think>",
        "",
        'As {"a": 1}: ',
    ]
    for _ in range(30):
        answer = json.dumps(GOOD, indent=rng.choice([None, 1]))
        text = rng.choice(drafts) + rng.choice(["%s", "```json\n%s\n```", "So %s. Done."]) % answer
        assert parse_result(text, SPEC)[0] == GOOD
        for end in range(len(text)):
            assert parse_result(response(text[:end], "length"), SPEC)[0] in (None, GOOD)


def test_a_text_answer_is_given_to_the_scorer_as_text():
    spec = Spec("text", 1, "", str)
    for reply, text in (" Tokyo\n", "Tokyo"), ("<think>Kyoto?</think>Tokyo", "Tokyo"), (42, "42"):
        assert parse_result(reply, spec) == (text, [])
    for reply in "", None, {"answer": "Tokyo"}, "<think>Tokyo":
        assert parse_result(reply, spec)[0] is None
