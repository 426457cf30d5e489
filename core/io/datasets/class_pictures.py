"""Pictures whose values are class numbers, and the text files that name those classes."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...errors import InputError
from ...image.palette import Colour
from ...masks.runs import Runs
from ..images.reader import read_image, read_indexed
from .annotations import file_near, read_names

VOID = 255  # the 8-bit value that trainers leave out of the loss
NAME_FILES = ("class_names.txt", "labelmap.txt", "classes.txt", "labels.txt")
_BACKGROUNDS = ("background", "bg", "unlabeled", "unlabelled")
_CVAT_LINE = re.compile(r"(.*):(\d+),(\d+),(\d+):.*")  # name:red,green,blue:parts:actions


class Legend(NamedTuple):
    names: dict[int, str]  # by value, without the background's 0
    colours: dict[Colour, int]  # the values that colours stand for, where the file says

    def name(self, value: int) -> str:
        return self.names.get(value, f"class {value}")


def legend_near(folder: Path) -> Legend | None:
    """From a list of names in `folder` or the one above."""
    path = file_near(folder, NAME_FILES, 1)
    return read_legend(path) if path else None


def read_legend(path: Path) -> Legend:
    """A name on each line, numbered from 1, after the background if that comes first."""
    lines = [n for n in read_names(path) if not n.startswith(("# label:", "__ignore__"))]
    cvat = [_CVAT_LINE.fullmatch(line) for line in lines]
    names = [found[1].strip() if found else line for found, line in zip(cvat, lines, strict=True)]
    first = 0 if names and names[0].strip("_").lower() in _BACKGROUNDS else 1
    return Legend(
        {value: name for value, name in enumerate(names, first) if value},
        {(int(f[2]), int(f[3]), int(f[4])): value for value, f in enumerate(cvat, first) if f},
    )


def stored_values(path: Path, colours: dict[Colour, int] | None = None) -> Runs:
    """The palette indices or grey values, with 0 for void. `colours` default to VOC's."""
    if not colours and (indexed := read_indexed(path)):
        return Runs.from_dense(indexed.indices).without(VOID)
    values = read_image(path, raw=True).values
    if values.dtype.kind == "f":
        raise InputError(f"{path.name} holds fractions, not numbers of classes")
    if values.shape[2] < 3 or (not colours and (values == values[..., :1]).all()):
        greys = Runs.from_dense(values[..., 0])
        return greys.without(VOID) if values.dtype == np.uint8 else greys
    table = {(0, 0, 0): 0, _voc_colour(VOID): 0}
    table |= colours or {_voc_colour(value): value for value in range(VOID)}
    codes = {int.from_bytes(bytes(c & 255 for c in colour)): n for colour, n in table.items()}
    packed = Runs.from_dense(values[..., :3] @ np.array([2**16, 2**8, 1], np.int32))
    if unknown := packed.areas.keys() - codes.keys():
        raise InputError(f"the colour #{min(unknown):06x} in {path.name} stands for no class")
    return packed.mapped(np.vectorize(codes.__getitem__))


def _voc_colour(value: int) -> Colour:
    """The value's bits are dealt to red, green and blue in turn, from their highest bit down."""
    red, green, blue = (
        sum((value >> (3 * bit + channel) & 1) << (7 - bit) for bit in range(3))
        for channel in range(3)
    )
    return red, green, blue
