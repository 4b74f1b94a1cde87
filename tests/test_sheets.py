import pytest

from evidencedesk._common.sheets import read_sheet, write_sheet


def read(path):
    return read_sheet(path, lambda keys: "item" in keys, "item")


def test_long_cells_and_formulas_come_back_as_they_were_written(tmp_path):
    rows = [["1", 'a "long",\nanswer.' * 10_000], ["2", "=SUM(A1)"], ["3", "-5"]]
    write_sheet(tmp_path / "sheet.csv", [["item", "text"], *rows])
    assert "'=SUM" in (tmp_path / "sheet.csv").read_text(encoding="utf-8")
    assert list(read(tmp_path / "sheet.csv").rows.values()) == rows


def test_an_open_quote_is_refused_and_swallows_no_rows(tmp_path):
    (tmp_path / "sheet.csv").write_text('item,text\n1,fine\n2,"open\n3,lost\n')
    with pytest.raises(ValueError, match=r"line 3: a quote .* never closes"):
        read(tmp_path / "sheet.csv")
