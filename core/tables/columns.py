"""Choosing the columns of a sheet that are measurements, and reading the numbers in them."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from ..arrays import Bools, Doubles
from ..errors import InputError
from .sheet import Sheet

# As Excel, R, databases and the UCI repository write an absent value.
MISSING = re.compile(r"|\?|n/?a|n\.a\.|nan|null|#n/a", re.IGNORECASE)
_NO_NUMBER = re.compile(rf"{MISSING.pattern}|none|missing|[-–—.]+|#\S+|[-+]?inf", re.IGNORECASE)
_IDENTIFIER = re.compile(r"(?<![A-Za-z])(?i:id|index)(?![A-Za-z])|[a-z]I[Dd]$|^Unnamed: 0$")
_ADDRESS = re.compile(r"\b(zip|(zip|post|postal)[ _]?code|plz|(tele)?phone)\b", re.IGNORECASE)
_DATE = re.compile(
    r"\b(date|datetime|timestamp|dob|born|birthday|birthdate|fecha|дата)\b|datum\b|日付|日期",
    re.IGNORECASE,
)
_LEAST_DATE = 10_000  # 1927 as a spreadsheet's day number; less is a year, or a count of days
# The ranges from 1990 to 2040 in a spreadsheet's days, and in Unix's seconds and milliseconds.
_DATE_COUNTS = ((32874, 51136), (6.3e8, 2.2e9), (6.3e11, 2.2e12))
_DATE_DIGITS = re.compile(r"(19|20)\d\d[01]\d[0-3]\d(\d{4}|\d{6})?|[0-3]?\d[0-3]\d(19|20)\d\d")
_UNCLEAR_SIGN = re.compile(r"\( *\d[\d.,'’ %]*\)|\d[\d.,'’ %]*-")
# Most cells match this, and are read a whole column at a time.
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


class FeatureTable(NamedTuple):
    """The measurements by which the rows of a sheet are compared."""

    values: Doubles  # (body rows, columns), with NaN where a value is missing
    names: list[str]
    left_out: list[str]  # each column's name, and why


def read_features(
    sheet: Sheet,
    only: Sequence[str] = (),
    ignore: Sequence[str] = (),
    decimal: str | None = None,
    keep: Sequence[str] = (),
) -> FeatureTable:
    """Read the columns named in `only`, or else all that hold measurements, less those to `ignore`.

    Columns to `keep` count as measurements, whatever they look like. `decimal` is the decimal mark,
    if the user gave one. Raises `InputError` where only the user can say how a column is to be
    read.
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
            if reason is None and len(columns) > 1 and _may_be_dates(column.numbers):
                raise InputError(
                    f"{sheet.path}: {sheet.title(index)} may hold dates saved as numbers; "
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
    return FeatureTable(np.column_stack(values), list(map(sheet.title, kept)), left_out)


class _Column(NamedTuple):
    """The cells of one column, whether each holds anything, and their values as numbers."""

    cells: list[str]
    present: Bools
    readings: dict[str, Doubles]  # by decimal mark, with NaN where the cell is no such number

    @classmethod
    def of(cls, cells: list[str]) -> "_Column":
        simple = np.fromiter(map(bool, map(_SIMPLE.fullmatch, cells)), bool, len(cells))
        others = list(compress(cells, (~simple).tolist()))
        distinct = {cell: _readings(cell) for cell in set(others)}
        point, comma, present = table = np.ones((3, len(cells)))
        table[:2, simple] = _simple_readings(list(compress(cells, simple.tolist())))
        table[:, ~simple] = np.reshape([distinct[cell] for cell in others], (-1, 3)).T
        return cls(cells, present > 0, {".": point, ",": comma})

    def unread(self, mark: str) -> Bools:
        """Tell which cells hold something that is no number with this decimal `mark`."""
        return self.present & ~np.isfinite(self.readings[mark])

    @property
    def numeric(self) -> Bools:
        """Whether each cell is a number with one decimal mark or the other."""
        return ~(np.isnan(self.readings["."]) & np.isnan(self.readings[","]))

    @property
    def numbers(self) -> Doubles:
        """The values of the numeric cells, by the decimal mark that reads the most of them."""
        reading = self.readings[self.evident_mark or "."]
        return reading[np.isfinite(reading)]

    @property
    def evident_mark(self) -> str | None:
        """The decimal mark that reads more of the cells, if one does."""
        by_point, by_comma = self.unread(".").sum(), self.unread(",").sum()
        return None if by_point == by_comma else "." if by_point < by_comma else ","


def _simple_readings(cells: list[str]) -> list[Doubles]:
    """Return the values of `_SIMPLE` cells with a decimal point, and with a decimal comma."""
    values = np.fromiter(map(float, " ".join(cells).replace(",", ".").split()), float, len(cells))
    texts, readings = np.array(cells, "S"), []
    for thousands_mark in (b",", b"."):
        at = np.strings.find(texts, thousands_mark)
        grouped = (np.strings.str_len(texts) - at == 4) & (abs(values) >= 1) & (abs(values) < 1000)
        readings.append(np.select([at < 0, grouped], [values, np.rint(1000 * values)], np.nan))
    return readings


def _readings(cell: str) -> tuple[float, float, bool]:
    """Return a cell's value with a decimal point, its value with a comma, and if it is filled.

    A currency sign is dropped, and a per cent sign divides by 100. `(7)` and `7-` read as infinity:
    they belong to a column of numbers, but only the user knows whether they are negative.
    """
    if _NO_NUMBER.fullmatch(cell):
        return np.nan, np.nan, False
    text = unicodedata.normalize("NFKC", cell).replace("−", "-").replace("–", "-").lstrip("'")
    text = "".join(letter for letter in text if not _is_currency(letter)).strip()
    if _UNCLEAR_SIGN.fullmatch(text):
        return np.inf, np.inf, True
    scale = 0.01 if text.endswith("%") else 1.0
    text = re.sub(r"^- +", "-", text.removesuffix("%").strip())
    point, comma = (
        scale * float(text.translate(_PLAIN[mark])) if _NUMBER[mark].fullmatch(text) else np.nan
        for mark in ".,"
    )
    return point, comma, True


def _is_currency(letter: str) -> bool:
    return unicodedata.category(letter) == "Sc"


def _may_be_dates(numbers: Doubles) -> bool:
    """Tell whether every number could be a date, as a count of days or seconds or as its digits."""
    return len(numbers) > 0 and (
        any(low <= numbers.min() and numbers.max() <= high for low, high in _DATE_COUNTS)
        or all(_DATE_DIGITS.fullmatch(f"{number:.15g}") for number in numbers)
    )


def _reason_to_leave_out(column: _Column, name: str, *, alone: bool) -> str | None:
    """Return why a column is no measurement, or None. If it is `alone`, any numbers will do."""
    present = column.present.sum()
    if not present:
        return "empty"
    if column.numeric.sum() < present / 2:
        return "text"
    numbers = column.numbers
    if alone or not len(numbers):
        return None
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[_\d]", " ", name)
    if _DATE.search(words) and numbers.min() >= _LEAST_DATE:
        return "dates"
    counts_rows = len(numbers) > 2 and (np.diff(numbers) == 1).all()
    is_named = (numbers == np.rint(numbers)).all() and (
        _ADDRESS.search(name) or (_IDENTIFIER.search(name) and len(set(numbers)) > 0.8 * present)
    )
    return "an identifier" if counts_rows or is_named else None


def _values(
    sheet: Sheet, index: int, column: _Column, given: str | None, usual: str | None
) -> Doubles:
    """Return a column's numbers, with NaN where missing, or raise `InputError` for a bad cell.

    The decimal mark is the `given` one, or else the column's own, or else the table's `usual` one.
    """

    def fault(cell: int, cause: str) -> InputError:
        place = f"row {sheet.body[cell] + 1}, {sheet.title(index)}"
        return InputError(f"{sheet.path}: {place}: {column.cells[cell]!r} {cause}")

    for cell in np.flatnonzero(np.isinf(column.readings["."]))[:1]:
        raise fault(cell, "is not a plain number; write a negative one with a minus in front")
    if len(signs := sorted(filter(_is_currency, set("".join(column.cells))))) > 1:
        raise InputError(
            f"{sheet.path}: {sheet.title(index)} mixes the currencies {' and '.join(signs)}; "
            "convert it to one, or --ignore the column"
        )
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
