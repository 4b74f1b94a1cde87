"""One table that shows as text in a terminal and as HTML in a notebook."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from evidencedesk._common.pages import render

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def inert(value: object) -> str:
    """Spell out control characters, so that no document or model can drive the terminal."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], str(value))


def one_line(value: object, width: int = 160) -> str:
    text = inert(" ".join(str(value).split()))
    return text if len(text) <= width else text[: width - 3] + "..."


def listed(names: Iterable[str], most: int = 12) -> str:
    """The first few distinct names, and how many more there are."""
    every = list(dict.fromkeys(names))
    return ", ".join(every[:most]) + (f" and {len(every) - most:,} more" if every[most:] else "")


@dataclass(frozen=True)
class Table:
    """A headline, any alerts, the rows, and any notes."""

    headline: str
    headings: Sequence[str] = ()
    rows: Sequence[Sequence[object]] = ()
    alerts: Sequence[str] = ()
    notes: Sequence[str] = ()

    def text(self) -> str:
        cells = self._cells()
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        grid = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
        alerts = [f"WARNING: {alert}" for alert in self.alerts]
        return inert("\n".join([self.headline, *alerts, *grid, *self.notes]))

    def html(self) -> str:
        return inert(render("_common/templates/table.html", table=self, cells=self._cells()))

    def _cells(self) -> list[list[str]]:
        rows = [self.headings, *self.rows] if self.rows else []
        return [[one_line(cell, 400) for cell in row] for row in rows]


class ShownAsTable:
    """Gives a result its `repr` and its notebook display. A dataclass needs `repr=False`."""

    def _table(self) -> Table:
        raise NotImplementedError

    def __repr__(self) -> str:
        return self._table().text()

    def _repr_html_(self) -> str:
        return self._table().html()
