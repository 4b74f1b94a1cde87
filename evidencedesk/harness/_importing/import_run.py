"""Open a file that another tool wrote, and hand it to the reader of its layout."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from evidencedesk._common.display import listed
from evidencedesk._common.files import StrPath, read_json, read_json_lines
from evidencedesk._common.sheets import column_key, read_sheet
from evidencedesk.harness._importing.archive import open_eval
from evidencedesk.harness._importing.inspect_log import is_inspect_log, read_inspect_log
from evidencedesk.harness._importing.records import SHEETS, FieldNames, Records, read_records
from evidencedesk.harness._importing.samples import Recorded, as_run
from evidencedesk.harness._run import Run

Names = str | Sequence[str] | None


def import_run(
    path: StrPath,
    case: Names = None,
    trial: str | None = None,
    score: Names = None,
    messages: str | None = None,
    *,
    input: Names = None,
    truth: Names = None,
    output: Names = None,
    error: str | None = None,
    tokens: tuple[str, str] | None = None,
    threshold: float | None = None,
    name: str | None = None,
) -> Run:
    """Read an Inspect log, or JSON, JSON Lines or CSV with one record for each trial, as a `Run`.

    For records, the arguments name fields; a dot goes inside one, as in "info.task". `case` and
    `score` are required. An Inspect log needs none, but `score` chooses among several scorers.

    messages: a conversation in OpenAI's layout, which becomes the trial's trace.
    error: a field that is empty unless the trial crashed.
    tokens: the two fields that count input and output tokens.
    threshold: the lowest score that passes. Scores other than 0 and 1 need it.
    name: the run's name in tables and pages.
    """
    if threshold is not None and not math.isfinite(threshold):
        raise ValueError(f"The threshold must be a number; got {threshold}.")
    if tokens is not None and len(_listed(tokens)) != 2:
        raise ValueError("tokens takes two different fields: input tokens, then output tokens.")
    given = (case, trial, score, messages, input, truth, output, error, tokens)
    return as_run(_read(Path(path), FieldNames(*map(_listed, given))), threshold, name)


def _listed(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(dict.fromkeys(names or ()))


def _read(path: Path, names: FieldNames) -> Recorded:
    match path.suffix.casefold():
        case ".eval":
            with open_eval(path) as log:
                return _read_log(log, path, names)
        case ".json":
            if is_inspect_log(content := _json_or_lines(path)):
                return _read_log(content, path, names)
            return read_records(_json_records(content, path), path, names)
        case ".jsonl" | ".ndjson":
            return read_records({f"line {n}": v for n, v in read_json_lines(path)}, path, names)
        case suffix if suffix in SHEETS:
            return read_records(_sheet_records(path, names), path, names)
    raise ValueError(f"{path}: import reads .eval, .json, .jsonl, .ndjson, .csv and .tsv files.")


def _read_log(log: Any, path: Path, names: FieldNames) -> Recorded:
    if flags := [f"--{flag}" for flag, given in vars(names).items() if given and flag != "score"]:
        raise ValueError(f"{path} is an Inspect log, whose fields are known. Omit {listed(flags)}.")
    return read_inspect_log(log, path, names.score)


def _json_or_lines(path: Path) -> Any:
    """pandas and Hugging Face's datasets save JSON Lines under the name `.json`."""
    try:
        return read_json(path)
    except ValueError as error:
        if "Extra data" not in str(error):
            raise
    return [record for _, record in read_json_lines(path)]


def _json_records(content: Any, path: Path) -> Records:
    if isinstance(content, dict):
        if {"format", "dataset", "cases"} <= content.keys():
            raise ValueError(f"{path} is already a saved run, so it needs no import.")
        lists = [
            k for k, v in content.items() if isinstance(v, list) and v and isinstance(v[0], dict)
        ]
        if len(lists) > 1:
            raise ValueError(
                f"{path} has several lists of records: {listed(lists)}. Save one alone."
            )
        content = content[lists[0]] if lists else None
    if not isinstance(content, list):
        raise ValueError(
            f"{path} is neither an Inspect log nor a list of records, [{{...}}, ...]. If such a "
            "list lies deeper in the file, save it alone."
        )
    return {f"record {number}": record for number, record in enumerate(content, start=1)}


def _sheet_records(path: Path, names: FieldNames) -> Records:
    """The header is the first row that has a named field, or any that could be a header."""
    wanted = {column_key(name) for name in (*names.case, *names.score)}
    sheet = read_sheet(
        path,
        lambda cells: len(cells) > 1 and (not wanted or not wanted.isdisjoint(cells)),
        f"the columns {listed([*names.case, *names.score]) or 'of the cases and their scores'}",
    )
    headings = [column_key(heading) for heading in sheet.header]
    if repeated := [name for name in names.every() if headings.count(column_key(name)) > 1]:
        raise ValueError(f"{path} has two columns named {repeated[0]!r}. Rename one.")
    return {f"line {n}": dict(zip(sheet.header, row, strict=True)) for n, row in sheet.rows.items()}
