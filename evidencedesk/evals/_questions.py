"""A file of labelled questions, as people write one."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any

from evidencedesk._common.files import read_json_lines
from evidencedesk._common.sheets import column_key, read_sheet
from evidencedesk._common.validation import validated
from evidencedesk.citations import RagCase, checked_cases
from evidencedesk.evals._cases import EvalCase

CASE_FILES = (".jsonl", ".ndjson", ".csv", ".tsv")

_OTHER_NAMES = {
    "question": ("input", "query", "prompt"),
    "answer": (
        *("truth", "answers", "target", "expected", "reference", "gold", "ground_truth"),
        *("expected_answer", "reference_answer", "correct_answer", "gold_answer"),
    ),
    "expected_doc_ids": ("doc_ids", "doc_id"),
    "tags": ("tag", "category"),
}
_FIELDS = {name: field for field, names in _OTHER_NAMES.items() for name in (field, *names)}


def cases_in_file(
    path: Path, doc_ids: Collection[str] | None, seen: dict[str, str]
) -> list[EvalCase]:
    """JSON Lines or a sheet. With `doc_ids`, a case may expect no other document."""
    suffix = path.suffix.lower()
    if suffix in (".xlsx", ".xls", ".ods"):
        raise ValueError(f'{path} is a workbook. Save the sheet as "CSV UTF-8".')
    lines = _sheet_rows(path) if suffix in (".csv", ".tsv") else read_json_lines(path)
    records = ((f"{path}, line {line}", record) for line, record in lines)
    return checked_cases(_numbered(records, len(seen) + 1), doc_ids, seen, str(path))


def cases_in_list(
    cases: Iterable[Any], doc_ids: Collection[str] | None = None, source: str = "The list"
) -> list[EvalCase]:
    records = ((f"{source}, case {n}", case) for n, case in enumerate(cases, start=1))
    return checked_cases(_numbered(records, 1), doc_ids, {}, source)


def _numbered(records: Iterable[tuple[str, Any]], first: int) -> Iterator[tuple[str, EvalCase]]:
    for number, (where, record) in enumerate(records, start=first):
        yield where, _case(record, where, f"q{number}")


def _case(record: Any, where: str, default_id: str) -> EvalCase:
    if isinstance(record, EvalCase):
        return record
    if isinstance(record, RagCase):
        return EvalCase.from_rag(record)
    if not isinstance(record, Mapping) or "expect" in record:
        return validated(EvalCase, record, where)
    fields = {"id": default_id} | _renamed(record.items(), where)
    return EvalCase.from_rag(validated(RagCase, fields, where))


def _renamed(fields: Iterable[tuple[str, Any]], where: str) -> dict[str, Any]:
    """Fields of the user's own are passed over, unless one looks like a misspelt field of ours."""
    found: dict[str, Any] = {}
    names: dict[str, str] = {}
    for name, value in fields:
        field = _FIELDS.get(key := column_key(str(name)), key)
        if field in found:
            raise ValueError(f"{where}: {names[field]!r} and {name!r} mean the same. Keep one.")
        if field in RagCase.model_fields:
            found[field], names[field] = value, name
        elif meant := _nearest_field(key):
            raise ValueError(f"{where}: there is no field {name!r}. Did you mean {meant[0]!r}?")
    return found


@cache
def _nearest_field(key: str) -> list[str]:
    return get_close_matches(key, [*RagCase.model_fields, *_FIELDS], n=1, cutoff=0.85)


def _sheet_rows(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """An empty cell says nothing. A list in a cell is separated by `|`."""

    def is_header(keys: list[str]) -> bool:
        return len(keys) > 1 and "question" in map(_FIELDS.get, keys)

    sheet = read_sheet(path, is_header, "the columns question and answer")
    for line, row in sheet.rows.items():
        cells = _renamed(zip(sheet.header, row, strict=True), f"{path}, the header")
        record = {name: cell for name, cell in cells.items() if cell}
        for name in {"answer", "expected_doc_ids", "tags"} & set(record):
            if "|" in record[name] or name != "answer":
                record[name] = [part.strip() for part in record[name].split("|")]
        yield line, record
