"""CSV files that a spreadsheet opens without running or garbling anything in them."""

import csv
import io
from collections.abc import Iterable

_FORMULA_STARTS = ("=", "+", "-", "@")


def csv_text(rows: Iterable[Iterable[object]], delimiter: str = ",", point: str = ".") -> str:
    """Return rows as lines of text, in which a string that could be a formula is guarded.

    The guard is a leading apostrophe. So pass numbers as numbers, or negative ones get one too.
    Floats are written with the decimal mark `point`.
    """

    def written(cell: object) -> object:
        return str(cell).replace(".", point) if isinstance(cell, float) else _as_text(cell)

    table = io.StringIO()
    csv.writer(table, delimiter=delimiter).writerows(map(written, row) for row in rows)
    return table.getvalue()


def csv_bytes(rows: Iterable[Iterable[object]], delimiter: str = ",") -> bytes:
    """Return `csv_text` as a file's contents."""
    text = csv_text(rows, delimiter)
    # Excel reads UTF-8 only after a byte order mark.
    return text.encode("ascii" if text.isascii() else "utf-8-sig", "replace")


def plain_text(cell: str) -> str:
    """Return the text of a cell that `csv_text` wrote, without any apostrophe that guards it."""
    return (cell[1:] if _as_text(cell[1:]) == cell else cell).strip()


def _as_text(cell: object) -> object:
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_STARTS)
    return f"'{cell}" if is_formula else cell
