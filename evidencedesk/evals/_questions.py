"""A file of labelled questions, as people write one."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from evidencedesk._common.files import StrPath, read_json_lines
from evidencedesk._common.sheets import column_key, read_sheet
from evidencedesk.citations import RagCase, checked_cases
from evidencedesk.evals._cases import EvalCase
from evidencedesk.evals._dataset import Dataset, load_dataset, parse_eval, parse_rag

CASE_FILES = (".jsonl", ".ndjson", ".csv", ".tsv")

_OTHER_NAMES = {
    "question": ("input", "query", "prompt"),
    "answer": ("truth", "answers", "reference", "expected", "expected_answer", "ground_truth"),
    "expected_doc_ids": ("doc_ids", "doc_id"),
}
_FIELDS = {name: field for field, names in _OTHER_NAMES.items() for name in (field, *names)}


def read_questions(file: StrPath, doc_ids: Collection[str] | None) -> Dataset:
    """A manifest, JSON Lines or a sheet. With `doc_ids`, a case may expect no other document."""
    path = Path(file)
    suffix = path.suffix.lower()
    if suffix == ".json":
        return load_dataset(path, doc_ids)
    if suffix in (".xlsx", ".xls", ".ods"):
        raise ValueError(f'{path} is a workbook. Save the sheet as "CSV UTF-8".')
    lines = _sheet_rows(path) if suffix in (".csv", ".tsv") else read_json_lines(path)
    return _dataset(path.stem, ((f"{path}, line {n}", x) for n, x in lines), doc_ids, str(path))


def questions_from(cases: Iterable[EvalCase | RagCase | Mapping[str, Any]]) -> Dataset:
    records = ((f"case {n}", case) for n, case in enumerate(cases, start=1))
    return _dataset("questions", records, None, "The list")


def _dataset(
    name: str, records: Iterable[tuple[str, Any]], doc_ids: Collection[str] | None, source: str
) -> Dataset:
    cases = ((where, _case(x, where, f"q{n}")) for n, (where, x) in enumerate(records, start=1))
    return Dataset.from_cases(name, 1, checked_cases(cases, doc_ids, {}, source))


def _case(record: Any, where: str, default_id: str) -> EvalCase:
    if isinstance(record, EvalCase | RagCase):
        return EvalCase.from_rag(record) if isinstance(record, RagCase) else record
    if not isinstance(record, Mapping) or "kind" in record:
        return parse_eval(record, where)
    return parse_rag({"id": default_id} | _renamed(record.items(), where), where)


def _renamed(fields: Iterable[tuple[str, Any]], where: str) -> dict[str, Any]:
    found = {}
    for name, value in fields:
        field = _FIELDS.get(key := column_key(str(name)), key)
        if field in found:
            raise ValueError(f"{where}: two fields could be the {field}. Keep one of them.")
        found[field] = value
    return found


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
