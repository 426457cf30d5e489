"""A table as a spreadsheet saves it, which can be written back with every cell as it was."""

import csv
import io
import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from pathlib import Path

from ..errors import InputError

_DELIMITERS = ",;\t|"
_HEADER_SEARCH = 100  # rows, which is more than any title and notes take
_SUMMARY = re.compile(r"(grand |sub)?totals?:?|(sum|mean|average|median):?", re.IGNORECASE)
_BOM = "\ufeff"
# Bytes of another encoding pass through unchanged, so none has to be guessed.
_CODEC = ("utf-8", "surrogateescape")


@dataclass(frozen=True)
class Sheet:
    """A CSV file's rows, with the place of its body and the details of its format."""

    path: Path
    rows: list[list[str]]  # every row of the file, titles and empty ones too
    names: list[str]  # of the columns
    body: list[int]  # the indices of the rows below the header that hold something
    summaries: list[int]  # rows of totals, which are no part of the body
    label_column: int
    delimiter: str
    byte_order_mark: str  # empty if there was none
    line_end: str

    def column(self, index: int) -> list[str]:
        """Return the body's cells in one column, without outer spaces and quotes."""
        if index >= len(self._columns):
            return [""] * len(self.body)
        cells = list(map(str.strip, self._columns[index]))
        text = "".join(cells)
        return cells if text.isascii() and '"' not in text else list(map(tidy, cells))

    @cached_property
    def _columns(self) -> list[tuple[str, ...]]:
        return list(zip_longest(*(self.rows[row] for row in self.body), fillvalue=""))

    def title(self, index: int) -> str:
        """Return the name by which messages refer to a column."""
        return self.names[index] or f"column {index + 1}"

    def find(self, name: str) -> list[int]:
        """Return the indices of the columns with this name, or else raise `InputError`."""
        if found := _matches(self.names, name):
            return found
        raise InputError(f"{self.path}: there is no column {name!r} among {', '.join(self.names)}")

    def with_labels(self, labels: dict[int, str]) -> bytes:
        """Return the file's bytes again, with the label cells of these rows replaced."""
        text = io.StringIO()
        writer = csv.writer(text, delimiter=self.delimiter, lineterminator=self.line_end)
        for index, row in enumerate(self.rows):
            if index in labels:
                row = row + [""] * (self.label_column + 1 - len(row))
                row[self.label_column] = labels[index]
            writer.writerow(row)
        return (self.byte_order_mark + text.getvalue()).encode(*_CODEC)


def read_sheet(path: Path, label_column: str, *, header: bool = True) -> Sheet:
    """Read a CSV file, finding its delimiter and header row by the name of `label_column`.

    Without a `header`, the columns are named 1, 2 and so on.
    """
    whole = path.read_bytes().decode(*_CODEC)
    text = whole.removeprefix(_BOM)
    if "\0" in text:
        raise InputError(f'{path}: this is a workbook or UTF-16 text; save it as "CSV UTF-8"')
    if not text.strip():
        raise InputError(f"{path}: the file is empty")
    delimiter, start, names = _layout(path, text, label_column) if header else _bare_layout(text)
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, strict=True)
    try:
        rows = list(reader)
    except csv.Error as error:
        raise InputError(
            f"{path}: a quote is misplaced by line {reader.line_num} ({error})"
        ) from None
    found = _matches(names, label_column)
    if len(found) != 1:
        raise InputError(
            f"{path}: {len(found)} of the {len(names)} columns are named {label_column!r}"
        )
    body = [i for i in range(start, len(rows)) if "".join(rows[i]).strip() and rows[i] != names]
    for index in body:
        if "".join(rows[index][len(names) :]).strip():
            raise InputError(
                f"{path}: row {index + 1} has more cells than the {len(names)} columns"
            )
    summaries = [index for index in body if _is_summary(rows[index], found[0])]
    body = sorted({*body} - {*summaries})
    if not body:
        raise InputError(f"{path}: there are no rows below the header")
    mark, line_end = _BOM if whole != text else "", "\r\n" if "\r" in text else "\n"
    return Sheet(
        path, rows, list(map(tidy, names)), body, summaries, found[0], delimiter, mark, line_end
    )


def tidy(cell: str) -> str:
    """Return a cell without outer spaces, or the quotes that the csv module leaves after one."""
    cell = unicodedata.normalize("NFC", cell.strip())
    return cell[1:-1].strip() if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell


def _is_summary(row: list[str], label_column: int) -> bool:
    """Tell whether a row starts with a word such as "Total" and has no label."""
    first = next(cell for cell in row if cell.strip())
    return bool(_SUMMARY.fullmatch(first.strip())) and not "".join(row[label_column:][:1]).strip()


def _layout(path: Path, text: str, label_column: str) -> tuple[str, int, list[str]]:
    """Return the delimiter, the index of the first row after the header, and the header.

    A title may hold the name too, so the header is the fullest row that does.
    """
    best: tuple[int, str, int, list[str]] = (1, "", 0, [])
    for delimiter in _DELIMITERS:
        for index, row in enumerate(_opening_rows(text, delimiter)):
            filled = sum(bool(cell.strip()) for cell in row)
            if filled > best[0] and _matches(row, label_column):
                best = filled, delimiter, index + 1, row
    if not best[1]:
        raise InputError(
            f"{path}: no header has a column {label_column!r} beside others; check its spelling, "
            "or give its number with --no-header"
        )
    return best[1:]


def _bare_layout(text: str) -> tuple[str, int, list[str]]:
    """Return the same as `_layout` for a file with no header, whose columns get numbers.

    Commas are tried last, since they may be decimal marks.
    """
    for delimiter in reversed(_DELIMITERS):
        widths = [len(row) for row in _opening_rows(text, delimiter) if row]
        if sum(width > 1 for width in widths) > len(widths) / 2:
            break
    return delimiter, 0, [str(number + 1) for number in range(max(widths, default=0))]


def _opening_rows(text: str, delimiter: str) -> list[list[str]]:
    """Return the rows among which the header is looked for, as split by this `delimiter`."""
    rows: list[list[str]] = []
    with suppress(csv.Error):  # the wrong delimiter can make one endless cell
        for row in csv.reader(io.StringIO(text, newline=""), delimiter=delimiter):
            rows.append(row)
            if len(rows) == _HEADER_SEARCH:
                break
    return rows


def _matches(names: list[str], wanted: str) -> list[int]:
    """Return the columns of this name or, failing that, of this name in other case and spacing."""
    exact = [i for i, name in enumerate(names) if tidy(name) == tidy(wanted)]
    loose = tidy(wanted).casefold().split()
    return exact or [i for i, name in enumerate(names) if tidy(name).casefold().split() == loose]
