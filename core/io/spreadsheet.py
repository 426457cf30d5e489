"""CSV files that a spreadsheet opens without running or garbling anything in them."""

import csv
import io
from collections.abc import Iterable

_FORMULA_STARTS = ("=", "+", "-", "@")


def csv_bytes(rows: Iterable[Iterable[object]], delimiter: str = ",") -> bytes:
    """Pass numbers as numbers: a string that could be a formula gets a leading apostrophe."""
    table = io.StringIO()
    csv.writer(table, delimiter=delimiter).writerows(map(_as_text, row) for row in rows)
    text = table.getvalue()
    # Excel reads UTF-8 only after a byte order mark.
    return text.encode("ascii" if text.isascii() else "utf-8-sig", "replace")


def plain_text(cell: str) -> str:
    """A cell of ours, without the apostrophe that guards it."""
    return (cell[1:] if _as_text(cell[1:]) == cell else cell).strip()


def _as_text(cell: object) -> object:
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_STARTS)
    return f"'{cell}" if is_formula else cell
