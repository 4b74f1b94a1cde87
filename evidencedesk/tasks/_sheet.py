"""A sheet of questions and answers, as a task."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from evidencedesk import scorers
from evidencedesk._common.display import listed
from evidencedesk._common.files import StrPath, read_json, read_json_lines
from evidencedesk._common.sheets import column_key, read_sheet
from evidencedesk.harness import Case, Spec, Task

Rows = dict[str, Mapping[str, Any]]  # by where each stands in the file

SUFFIXES = (".csv", ".tsv", ".txt", ".jsonl", ".ndjson", ".json")
_HEADINGS = {
    "input": ("input", "question", "prompt", "query", "problem", "q"),
    "truth": (
        *("truth", "answer", "answers", "target", "expected", "reference", "label", "ideal"),
        *("gold", "ground_truth", "expected_answer", "expected_output", "reference_answer"),
        *("correct_answer", "gold_answer"),
    ),
    "id": ("id", "case", "case_id", "question_id", "qid"),
    "reason": ("reason", "why"),
    "tags": ("tags", "tag", "category"),
    "options": ("choices", "options"),
}
_FORMULA_ERRORS = ("#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!")
_LETTERS = set(ascii_uppercase)
_ASKS = {
    "exact": "Answer the question. Give only the answer, in as few words as you can.",
    "contains": "Answer the question briefly.",
    "f1": "Answer the question. Give only the answer.",
    "number": "Answer the question with one number, in digits, and no other number.",
    "choice": "Answer the question with one option, and name no other.",
}


def sheet_task(
    path: StrPath,
    scorer: str | Callable[..., Any] = "exact",
    *,
    input: str | Sequence[str] | None = None,
    truth: str | None = None,
    tolerance: float | str | None = None,
    threshold: float | None = None,
    choices: Sequence[str] = (),
    text: str | None = None,
) -> Task:
    """A task from a CSV or JSON Lines file of questions and answers. Its agent returns text.

    scorer: "exact", "contains", "number", "choice", "f1", or your own function.
    input, truth: the columns, where their headings are not the usual ones. With several input
        columns, the agent gets a dict.
    tolerance: for "number", such as 0.5 or "5%". threshold: for "f1", by default 0.8.
    choices: for "choice", any options that are never the right answer.
    text: the spec's text, which a model is shown.
    """
    if isinstance(scorer, str) and scorer not in _ASKS:
        raise ValueError(f"No scorer is called {scorer!r}. Choose from {', '.join(_ASKS)}.")
    name = scorer if isinstance(scorer, str) else ""
    tolerances = _tolerances(name, tolerance, threshold, choices)
    inputs = [input] if isinstance(input, str) else list(input or ())
    rows = _read(path, [*inputs, *filter(None, [truth])], name)
    headings = list(dict.fromkeys(key for row in rows.values() for key in row))
    inputs = [_column(path, headings, "input", given) for given in inputs or [""]]
    truth = _column(path, [h for h in headings if h not in inputs], "truth", truth)
    cases: dict[str, Case] = {}
    for number, (where, row) in enumerate(rows.items(), start=1):
        try:
            case = _case(row, f"q{number}", inputs, truth, name)
            if cases.setdefault(case.id, case) is not case:
                raise ValueError(f"the id {case.id} is used twice")
        except ValueError as error:
            raise ValueError(f"{path}, {where}: {error}.") from None
    function: Any = getattr(scorers, name) if name else scorer
    ask = _ASKS.get(name, "Answer the question.")
    if name == "choice":
        rights = [right for case in cases.values() for right in scorers.accepted(case.truth)]
        options = sorted({*rights, *choices})
        function = partial(function, options=options)
        by_letter = all(map(scorers.letter_of, options))
        ask += " Give only its letter." if by_letter else f" The options: {listed(options, 200)}."
    spec = Spec(Path(path).stem, 1, text or ask, str, tolerances)
    return Task(spec, list(cases.values()), function)


def _tolerances(
    scorer: str, tolerance: float | str | None, threshold: float | None, choices: Sequence[str]
) -> dict[str, Any]:
    given = {"tolerance": tolerance, "threshold": threshold, "choices": choices or None}
    for (option, value), owner in zip(given.items(), ("number", "f1", "choice"), strict=True):
        if value is not None and scorer not in (owner, ""):
            raise ValueError(f"--{option} is for the scorer `{owner}`; `{scorer}` would ignore it.")
    found: dict[str, Any] = {}
    if scorer == "number" or tolerance is not None:
        allowed, relative = scorers.read_tolerance(tolerance or 0)
        found["number"] = f"{float(allowed * 100):g}%" if relative else float(allowed)
    if scorer == "f1" or threshold is not None:
        found["f1"] = scorers.DEFAULT_F1 if threshold is None else float(threshold)
        if not 0 < found["f1"] <= 1:
            raise ValueError(f"The threshold must be above 0, and 1 at most; got {threshold}.")
    return found


def _read(path: StrPath, named: list[str], scorer: str) -> Rows:
    suffix = Path(path).suffix.casefold()
    if suffix not in SUFFIXES:
        raise ValueError(f'{path} is not CSV or JSON Lines. In Excel, save it as "CSV UTF-8".')
    rows: dict[str, Any]
    if suffix == ".json":
        if not isinstance(records := read_json(path), list):
            raise ValueError(f"{path} is not a list of questions.")
        rows = {f"item {number}": row for number, row in enumerate(records, start=1)}
    elif suffix in (".jsonl", ".ndjson"):
        rows = {f"line {number}": row for number, row in read_json_lines(path)}
    else:
        rows = _read_csv(path, named, scorer)
    if not rows:
        raise ValueError(f"{path} holds no questions.")
    for where, row in rows.items():
        if not isinstance(row, dict):
            raise ValueError(f"{path}, {where}: expected one JSON object, {{...}}.")
    return rows


def _read_csv(path: StrPath, named: list[str], scorer: str) -> dict[str, Any]:
    known = {*map(column_key, named), *_HEADINGS["input"], *_HEADINGS["truth"]}
    expected = "`question` and `answer`, or the headings that --input and --truth name"
    sheet = read_sheet(path, lambda keys: len(keys) > 1 and not known.isdisjoint(keys), expected)
    if repeated := [h for h in sheet.header if h and sheet.header.count(h) > 1]:
        raise ValueError(f"{path}: two columns are headed {repeated[0]!r}. Rename one.")
    rows = {f"line {n}": dict(zip(sheet.header, row, strict=True)) for n, row in sheet.rows.items()}
    if scorer == "number":
        _refuse_unclear_thousands(path, rows, sheet.separator)
    return rows


def _refuse_unclear_thousands(
    path: StrPath, rows: Mapping[str, Mapping[str, str]], separator: str
) -> None:
    """Where a comma may be the decimal mark, so 1,500 is unclear. Beside 3,5, so is 1.500."""
    cells = [(where, cell) for where, row in rows.items() for cell in row.values()]
    commas = any(re.fullmatch(r"-?\d+,(\d\d?|\d{4,})( \D+)?", cell) for _, cell in cells)
    if separator == "," and not commas:
        return
    unclear = re.compile(rf"(-?[1-9]\d{{0,2}})[{',.' if commas else ','}](\d{{3}})( ?\D{{1,12}})?")
    for where, cell in cells:
        if found := unclear.fullmatch(cell):
            raise ValueError(
                f"{path}, {where}: {cell} could be thousands or a decimal. Write the number as "
                f"{found[1]}{found[2]} or as {found[1]}.{found[2]}0."
            )


def _column(path: StrPath, headings: list[str], role: str, given: str | None) -> str:
    wanted = [column_key(given)] if given else _HEADINGS[role]
    found = (
        [given] if given and given in headings else [h for h in headings if column_key(h) in wanted]
    )
    if len(found) == 1:
        return str(found[0])
    if found:
        problem = f"any of {listed(map(repr, found))} could be the {role}"
    else:
        problem = f"no column is headed {given!r}" if given else f"no column is clearly the {role}"
    raise ValueError(f"{path}: {problem}. Name it with --{role}, from: {listed(headings)}.")


def _case(
    row: Mapping[str, Any], fallback: str, inputs: list[str], truth: str, scorer: str
) -> Case:
    for column in (*inputs, truth):
        if row.get(column) in (None, []) or not str(row[column]).strip():
            raise ValueError(f"{column} is empty")
    right = row[truth]
    if str(right).strip() in _FORMULA_ERRORS:
        raise ValueError(
            f"{truth} is {right}, which a spreadsheet writes for a formula that failed"
        )
    if scorer and any(
        isinstance(x, dict | list) for x in (right if type(right) is list else [right])
    ):
        raise ValueError(f"{truth} must be text, a number, or a list of acceptable answers")
    if scorer == "number":
        list(map(scorers.one_number, scorers.accepted(right)))
    rest = {k: v for k, v in row.items() if k and k not in (*inputs, truth) and v not in ("", None)}

    def take(*headings: str) -> Any:
        return next((rest.pop(key) for key in list(rest) if column_key(key) in headings), None)

    given = row[inputs[0]] if len(inputs) == 1 else {column: row[column] for column in inputs}
    if isinstance(given, str):
        others = dict(rest)
        options = _options(take)
        lettered = isinstance(options, dict) and bool(options) and set(options) <= _LETTERS
        if scorer == "choice" and lettered:
            letters = [_letter(one, options) for one in scorers.accepted(right)]
            right = letters if isinstance(right, list) else letters[0]
        if scorer == "choice" or (scorer and lettered and str(right).upper() in options):
            given += _lines(options)
        else:  # Columns headed a and b need not be options.
            rest = others
    case_id, reason, tags = (take(*_HEADINGS[role]) for role in ("id", "reason", "tags"))
    tags = tags if isinstance(tags, list) else re.split(r"[,;|]", str(tags or ""))
    tags = [name for tag in tags if (name := str(tag).strip())]
    case_id = fallback if case_id is None else str(case_id)
    return Case(case_id, given, right, str(reason or ""), tags, rest)


def _options(take: Callable[..., Any]) -> Any:
    """A multiple-choice question's options by letter, or as given if they are not a list."""
    options = take(*_HEADINGS["options"])
    if isinstance(options, str) and "|" in options:
        options = [option.strip() for option in options.split("|")]
    if isinstance(options, list):
        options = dict(zip(ascii_uppercase, options, strict=False))
        options = {x: re.sub(rf"^\(?{x}[.)] +", "", str(text)) for x, text in options.items()}
    elif options is None:
        keys = {x: (x.lower(), f"option_{x.lower()}", f"choice_{x.lower()}") for x in "ABCDEFGHIJ"}
        options = {x: text for x in keys if (text := take(*keys[x])) is not None}
    return options


def _letter(right: str, options: Mapping[str, Any]) -> str:
    """The right option's letter, from that letter, from the option's text, or from both."""
    if scorers.letter_of(right) in options:
        return right
    for form in (str.strip, scorers.normalise):
        found = [
            letter
            for letter, text in options.items()
            if form(right) in (form(str(text)), form(f"{letter}. {text}"))
        ]
        if len(found) == 1:
            return found[0]
    raise ValueError(
        f"the answer {right!r} is not clearly one of the options. "
        f"Give its letter: {listed(options, 26)}"
    )


def _lines(options: Any) -> str:
    if not isinstance(options, dict):
        return f"\n{options}"
    return "".join(f"\n{letter}. {text}" for letter, text in options.items())
