"""FilledLabels in the empty labels of a sheet."""

import re
import unicodedata
from collections import Counter
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..graph.seeds import FREE
from .clustering import cluster
from .columns import MISSING, FeatureTable
from .sheet import Sheet

# What a spreadsheet would run. Labels such as -1 and +ve must stay equal to those they copy.
_FORMULA = re.compile(r"=.|[-+@].*[(|!]", re.DOTALL)
_WHOLE = re.compile(r"(?<=\d)[.,]00?$")  # a spreadsheet's format turns class 1 into 1.0
_CODE = 2  # letters: case can matter in a label this short, as in the genotypes AA, Aa and aa


class FilledLabels(NamedTuple):
    """The labels that were found for a sheet, and the counts that the user is told."""

    labels: dict[int, str]  # by row of the sheet
    counts: dict[str, int]  # of the rows filled with each label
    incomplete: int  # rows left without a label, for a missing value
    unused: int  # labelled rows that could not guide the others, for a missing value
    respelt: dict[str, str]  # labels that were taken as another, for differing only in spelling


def fill_labels(
    sheet: Sheet, features: FeatureTable, clusters: int | None = None, *, exact: bool = False
) -> FilledLabels:
    """Find a label for each unlabelled row of `sheet` that has all its `features`.

    With more `clusters` than labels, the others are named "cluster 1", "cluster 2" and so on.
    Unless `exact`, labels that differ only in case, spacing or a full stop are one class.
    """
    given = _given_labels(sheet)
    respelt = {} if exact else _respellings(sheet, given)
    given = [respelt.get(label, label) for label in given]
    complete = np.isfinite(features.values).all(axis=1)
    rows = np.flatnonzero(complete)
    if not len(rows):
        emptiest = features.names[np.isnan(features.values).sum(axis=0).argmax()]
        raise InputError(f"{sheet.path}: every row lacks a value, most often in {emptiest}")
    names = sorted({given[row] for row in rows} - {""})
    for lost in sorted(set(given) - {"", *names})[:1]:
        raise InputError(
            f"{sheet.path}: every row labelled {lost!r} lacks a value; label a complete one"
        )
    if len(names) < 2 and clusters is None:
        found = f"only {names[0]!r}" if names else "no label"
        raise InputError(
            f"{sheet.path}: {sheet.title(sheet.label_column)} holds {found}; label a row of each "
            "class, or give --clusters"
        )
    number = {name: i for i, name in enumerate(names)}
    try:
        known = [number.get(given[row], FREE) for row in rows]
        found_numbers = cluster(features.values[rows], n_clusters=clusters, labels=known)
    except InputError as error:
        raise InputError(f"{sheet.path}: {error}".replace("n_clusters", "--clusters")) from None
    spare = (f"cluster {n}" for n in range(1, found_numbers.max() + 2))
    names += [name for name in spare if name not in number]
    filled = {
        sheet.body[row]: names[found]
        for row, found in zip(rows, found_numbers, strict=True)
        if not given[row]
    }
    counts = Counter(filled.values())
    unused = sum(bool(given[row]) for row in np.flatnonzero(~complete))
    return FilledLabels(
        {row: f"'{name}" if _FORMULA.match(name) else name for row, name in filled.items()},
        {name: counts[name] for name in names if name in number or name in counts},
        len(given) - len(rows) - unused,
        unused,
        respelt,
    )


def _respellings(sheet: Sheet, labels: list[str]) -> dict[str, str]:
    """Map each rarer spelling of a label to its commonest spelling."""
    usual: dict[str, str] = {}
    respelt = {}
    for label, _ in Counter(labels).most_common():
        key = " ".join(unicodedata.normalize("NFKC", label).casefold().split())
        key = key.rstrip(".") or key
        key = _WHOLE.sub("", key) if key[:1].isdigit() or key[:1] == "-" else key
        if (first := usual.setdefault(key, label)) != label:
            if len(key) <= _CODE and key.isalpha() and first.rstrip(".") != label.rstrip("."):
                raise InputError(
                    f"{sheet.path}: the labels {first!r} and {label!r} differ only in case; spell "
                    "them alike, or give --exact-labels if they are two classes"
                )
            respelt[label] = first
    return respelt


def _given_labels(sheet: Sheet) -> list[str]:
    """Return each body row's label, or "" if unknown. NA is unknown only if no cell is empty."""
    cells = sheet.column(sheet.label_column)
    unknown = re.compile(r"\??") if "" in cells else MISSING
    bare = (cell[1:] if cell[:1] == "'" and _FORMULA.match(cell, 1) else cell for cell in cells)
    return ["" if unknown.fullmatch(cell) else cell for cell in bare]
