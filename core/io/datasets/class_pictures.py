"""Pictures whose values are class numbers, and the text files that name those classes."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...errors import InputError
from ...image.palette import Colour
from ...masks.objects import split
from ...masks.runs import Runs
from ..images.mask_labels import has_equal_channels
from ..images.reader import read_image, read_indexed
from .annotations import Instance, read_names, read_table, unnamed
from .sample import IGNORE

VOID = 255  # the 8-bit value that trainers leave out of the loss
NAME_FILES = ("class_names.txt", "labelmap.txt", "classes.txt", "labels.txt", "_classes.csv")
_BACKGROUNDS = ("background", "bg", "unlabeled", "unlabelled")
_HEADINGS = ("# label", IGNORE)  # of CVAT and labelme
_CVAT_LINE = re.compile(r"(.*):(\d+),(\d+),(\d+):.*")  # name:red,green,blue:parts:actions
VOID_LABEL = 2**30  # above the number of any class


class Legend(NamedTuple):
    names: dict[int, str]  # numbered from 1, without the background
    colours: dict[Colour, int]  # the numbers that colours stand for, where the file says
    background: int = 0  # its stored value

    def name(self, number: int) -> str:
        return IGNORE if number == VOID_LABEL else self.names.get(number, unnamed(number))


def legend_in(places: Iterable[Path]) -> Legend | None:
    """From the first list of names in any of these folders."""
    paths = (place / name for place in places for name in NAME_FILES)
    return next(map(read_legend, filter(Path.is_file, paths)), None)


def read_legend(path: Path) -> Legend:
    """A name on each line. They are the values from 0 if one is the background, or else from 1."""
    if path.suffix == ".csv":  # Roboflow's
        given = {n: name.strip() for n, (name,) in read_table(path, "pixel value", "class")}
        last = max((n for n in given if n < VOID), default=0)
        return Legend({n: given.get(n) or unnamed(n) for n in range(1, last + 1)}, {})
    lines = [line for line in read_names(path) if not line.startswith(_HEADINGS)]
    cvat = [_CVAT_LINE.fullmatch(line) for line in lines]
    names = [found[1].strip() if found else line for found, line in zip(cvat, lines, strict=True)]
    grounds = [n for n, name in enumerate(names) if name.strip("_").lower() in _BACKGROUNDS][:1]
    numbers = {line: n for n, line in enumerate(sorted({*range(len(names))} - {*grounds}), 1)}
    return Legend(
        {number: names[line] for line, number in numbers.items()},
        {(int(f[2]), int(f[3]), int(f[4])): numbers.get(n, 0) for n, f in enumerate(cvat) if f},
        # CVAT sorts its list by name, but always numbers the background first.
        grounds[0] if grounds and not any(cvat) else 0,
    )


def numbers_in(path: Path, legend: Legend | None = None) -> Runs:
    """The legend's number for each palette index, grey or colour, or VOID_LABEL.

    Colours are VOC's, unless the legend has its own.
    """
    _, colours, ground = legend or Legend({}, {})
    if not colours and (indexed := read_indexed(path)):
        values = indexed.indices[..., np.newaxis]
    else:
        values = read_image(path, raw=True).values
    if values.dtype.kind == "f":
        raise InputError(f"{path.name} holds fractions, not numbers of classes")
    if values.shape[2] < 3 or (not colours and has_equal_channels(values)):
        void = VOID if values.dtype == np.uint8 else VOID_LABEL
        return Runs.from_dense(values[..., 0]).mapped(
            lambda v: np.select(
                [(v == void) | (v < 0), v == ground], [VOID_LABEL, 0], v + (v < ground)
            )
        )
    table = {(0, 0, 0): 0, _voc_colour(VOID): VOID_LABEL}
    table |= colours or {_voc_colour(value): value for value in range(VOID)}
    codes = {int.from_bytes(bytes(c & 255 for c in colour)): n for colour, n in table.items()}
    packed = Runs.from_dense(values[..., :3] @ np.array([2**16, 2**8, 1], np.int32))
    if unknown := packed.areas.keys() - codes.keys():
        raise InputError(f"the colour #{min(unknown):06x} in {path.name} stands for no class")
    return packed.mapped(np.vectorize(codes.__getitem__))


def class_instances(numbers: Runs, legend: Legend) -> list[Instance]:
    """One for each class in the picture, and one for its void."""
    return [Instance(mask, legend.name(number)) for number, mask in split(numbers).items()]


def _voc_colour(value: int) -> Colour:
    """The value's bits are dealt to red, green and blue in turn, from their highest bit down."""
    red, green, blue = (
        sum((value >> (3 * bit + channel) & 1) << (7 - bit) for bit in range(3))
        for channel in range(3)
    )
    return red, green, blue
