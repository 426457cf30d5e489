"""Which columns of a sheet are measurements, and the numbers in them."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..errors import InputError
from .dates import are_dates, may_count_time
from .sheet import Sheet

# As Excel, R, databases and the UCI repository write an absent value.
MISSING = re.compile(r"|\?|n/?a|n\.a\.|nan|null|#n/a", re.IGNORECASE)
_NO_NUMBER = re.compile(rf"{MISSING.pattern}|none|missing|[-–—.]+|#\S+|[-+]?inf", re.IGNORECASE)
_IDENTIFIER = re.compile(r"(?<![A-Za-z])(?i:id|index)(?![A-Za-z])|[a-z]I[Dd]$|^Unnamed: 0$")
_ADDRESS = re.compile(r"\b(zip|(zip|post|postal)[ _]?code|plz|(tele)?phone)\b", re.IGNORECASE)
# Most cells are like this, and are read a whole column at a time.
_SIMPLE = re.compile(r"-?(?:[1-9]\d{0,19}|0)(?:[.,](?:\d{4,20}[eE][-+]\d\d|\d{1,20}))?", re.ASCII)
_GROUPING = " '’"
_NUMBER = {
    decimal: re.compile(
        rf"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group}{_GROUPING}]\d\d\d?)*[{group}{_GROUPING}]\d{{3}})"
        rf"(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?"
    )
    for decimal, group in (".,", ",.")
}
_PLAIN = {
    decimal: str.maketrans(decimal, ".", group + _GROUPING) for decimal, group in (".,", ",.")
}


class Features(NamedTuple):
    values: Array  # (body rows, columns), with NaN where a value is missing
    names: list[str]
    left_out: list[str]  # each column's name, and why


def read_features(
    sheet: Sheet,
    only: Sequence[str] = (),
    ignore: Sequence[str] = (),
    decimal: str | None = None,
    keep: Sequence[str] = (),
) -> Features:
    """The columns named in `only`, or else all that hold measurements, less those to `ignore`.

    Those to `keep` are measurements, whatever they look like.
    """
    trusted = {index for name in (*only, *keep) for index in sheet.find(name)}
    chosen = {index for name in only for index in sheet.find(name)} or set(range(len(sheet.names)))
    chosen -= {sheet.label_column, *(index for name in ignore for index in sheet.find(name))}
    columns = {index: _Column.of(sheet.column(index)) for index in sorted(chosen)}
    # A row without any number, such as one of units or a footnote, is no mistyped measurement.
    has_number = np.any([column.numeric for column in columns.values()], axis=0)
    if has_number.any():
        columns = {i: c._replace(present=c.present & has_number) for i, c in columns.items()}
    kept, left_out = {}, []
    for index, column in columns.items():
        reason = None
        if index not in trusted:
            reason = _reason_to_leave_out(column, sheet.names[index], alone=len(columns) == 1)
            if reason is None and len(columns) > 1 and may_count_time(column.numbers):
                raise InputError(
                    f"{sheet.path}: {sheet.title(index)} may hold dates saved as serial numbers; "
                    "give its name to --ignore if so, and to --keep if it is a measurement"
                )
        if reason is None:
            kept[index] = column
        elif sheet.names[index] or column.present.any():
            left_out.append(f"{sheet.title(index)} ({reason})")
    if not kept:
        raise InputError(f"{sheet.path}: no column but the labels holds measurements")
    shown = {mark for column in kept.values() if (mark := column.evident_mark)}
    usual = shown.pop() if len(shown) == 1 else "." if sheet.delimiter == "," else None
    values = [_values(sheet, index, column, decimal, usual) for index, column in kept.items()]
    return Features(np.column_stack(values), list(map(sheet.title, kept)), left_out)


class _Column(NamedTuple):
    """One column's cells, whether each holds anything, and their values as numbers."""

    cells: list[str]
    present: Array
    readings: dict[str, Array]  # by decimal mark, with NaN where the cell is no such number

    @classmethod
    def of(cls, cells: list[str]) -> "_Column":
        simple = np.fromiter(map(bool, map(_SIMPLE.fullmatch, cells)), bool, len(cells))
        others = list(compress(cells, (~simple).tolist()))
        distinct = {cell: _readings(cell) for cell in set(others)}
        point, comma, present = table = np.ones((3, len(cells)))
        table[:2, simple] = _simple_readings(list(compress(cells, simple.tolist())))
        table[:, ~simple] = np.reshape([distinct[cell] for cell in others], (-1, 3)).T
        return cls(cells, present > 0, {".": point, ",": comma})

    def unread(self, mark: str) -> Array:
        """Whether each cell holds something that is no number with this decimal `mark`."""
        return self.present & ~np.isfinite(self.readings[mark])

    @property
    def numeric(self) -> Array:
        return np.isfinite(self.readings["."]) | np.isfinite(self.readings[","])

    @property
    def numbers(self) -> Array:
        """The values of the numeric cells, by the decimal mark that reads the most of them."""
        reading = self.readings[self.evident_mark or "."]
        return reading[np.isfinite(reading)]

    @property
    def evident_mark(self) -> str | None:
        """The decimal mark that reads more of the cells, if one does."""
        by_point, by_comma = self.unread(".").sum(), self.unread(",").sum()
        return None if by_point == by_comma else "." if by_point < by_comma else ","


def _simple_readings(cells: list[str]) -> list[Array]:
    """The values of _SIMPLE cells with a decimal point, and with a decimal comma."""
    values = np.fromiter(map(float, " ".join(cells).replace(",", ".").split()), float, len(cells))
    texts, readings = np.array(cells, "S"), []
    for thousands_mark in (b",", b"."):
        at = np.strings.find(texts, thousands_mark)
        grouped = (np.strings.str_len(texts) - at == 4) & (abs(values) >= 1) & (abs(values) < 1000)
        readings.append(np.select([at < 0, grouped], [values, np.rint(1000 * values)], np.nan))
    return readings


def _readings(cell: str) -> tuple[float, float, bool]:
    """The value with a decimal point and with a decimal comma, and whether anything is there."""
    if _NO_NUMBER.fullmatch(cell):
        return np.nan, np.nan, False
    text, scale = (cell, 1.0) if _NUMBER["."].fullmatch(cell) else _without_symbols(cell)
    point, comma = (
        scale * float(text.translate(_PLAIN[mark])) if _NUMBER[mark].fullmatch(text) else np.nan
        for mark in ".,"
    )
    return point, comma, True


def _without_symbols(cell: str) -> tuple[str, float]:
    """The cell without currency, per cent sign or accountant's minus, and the factor for those."""
    text = unicodedata.normalize("NFKC", cell).replace("−", "-").replace("–", "-").lstrip("'")
    text = "".join(c for c in text if unicodedata.category(c) != "Sc").strip()
    scale = 1.0
    if text.startswith("(") and text.endswith(")"):
        text, scale = text[1:-1], -1.0
    elif text.startswith("-") != text.endswith("-"):
        text, scale = text.strip("-"), -1.0
    if text.endswith("%"):
        text, scale = text[:-1], scale / 100
    return text.strip(), scale


def _reason_to_leave_out(column: _Column, name: str, *, alone: bool) -> str | None:
    """Why the column is no measurement, or None. If it is `alone`, any numbers will do."""
    present = column.present.sum()
    if not present:
        return "empty"
    if column.numeric.sum() < present / 2:
        return "text"
    numbers = column.numbers
    if not alone and are_dates(numbers, name):
        return "dates"
    counts_rows = len(numbers) > 2 and (np.diff(numbers) == 1).all()
    is_named = (numbers == np.rint(numbers)).all() and (
        _ADDRESS.search(name) or (_IDENTIFIER.search(name) and len(set(numbers)) > 0.8 * present)
    )
    return "an identifier" if not alone and (counts_rows or is_named) else None


def _values(
    sheet: Sheet, index: int, column: _Column, given: str | None, usual: str | None
) -> Array:
    """The column's numbers, with NaN where missing. Raises InputError for any other cell.

    The decimal mark is the `given` one, or else the column's own, or else the table's `usual` one.
    """

    def fault(cell: int, cause: str) -> InputError:
        place = f"row {sheet.body[cell] + 1}, {sheet.title(index)}"
        return InputError(f"{sheet.path}: {place}: {column.cells[cell]!r} {cause}")

    mark = given or column.evident_mark or usual
    for cell in np.flatnonzero(column.unread(mark or "."))[:1]:
        raise fault(
            cell,
            "is not a number like the others; correct it, empty it, or --ignore the column",
        )
    if mark is None:
        unclear = column.present & (column.readings["."] != column.readings[","])
        for cell in np.flatnonzero(unclear)[:1]:
            raise fault(cell, "could hold a decimal mark or a thousands mark; give --decimal")
    return column.readings[mark or "."]
