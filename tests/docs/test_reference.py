import re
from pathlib import Path
from runpy import run_path
from types import SimpleNamespace

import pytest

reference = SimpleNamespace(**run_path(Path(__file__).with_name("reference.py")))
# A whole sentence of three words or more, which opens with a word and not with a detail in code.
SAYS_WHAT_IT_IS = re.compile(r"[A-Z]\S* \S+ .+[.?]")


@pytest.mark.parametrize("module", list(reference.public_modules()), ids=lambda one: one.__name__)
def test_every_public_name_has_a_first_line_that_says_what_it_is(module):
    texts = {name: text for name, _, text in reference.entries(module)} | {"": module.__doc__}
    lines = {name: reference.first_line(text) for name, text in texts.items()}
    assert {name: line for name, line in lines.items() if not SAYS_WHAT_IT_IS.fullmatch(line)} == {}


def test_the_page_is_up_to_date():
    remedy = "Run `python tests/docs/reference.py`."
    assert reference.PAGE.read_text(encoding="utf-8") == reference.page(), remedy
