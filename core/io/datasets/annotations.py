"""What every reader of a dataset gives: its classes, and a way to read each image's instances."""

import csv
import io
import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...errors import Ambiguous, InputError
from ...image.picture import Header
from ...masks.runs import Runs
from ..images.orientation import is_transposed, upright
from ..listing import IMAGE_SUFFIXES
from ..spreadsheet import plain_text
from .contents import Contents

_DESCRIBE_A_FOLDER = (".yaml", ".yml", ".csv")
_FARTHEST = 10  # image sizes from the origin; a point beyond that is an error, and costly to draw
# In pixels. Filling takes about 100 bytes for each pixel of a polygon's outline.
_LONGEST_OUTLINE = 4_000_000
LONGEST_OUTLINES = 40_000_000  # of one image together
_MOST_UNNAMED = 256
# The escape of a byte that is not UTF-8, as Python writes it into a file's name in JSON.
_STRAY_BYTE = re.compile(r"(?<!\\u[dD][89abAB]..)\\udc([89a-f][0-9a-f])")
NO_PIXELS = "with no pixel in the image"


class ImportedClass(NamedTuple):
    """A class as the source lists it, with what a COCO export needs to give it back."""

    name: str
    coco_id: int | None = None
    supercategory: str = ""


class Instance(NamedTuple):
    """One object on one page."""

    mask: Runs  # 1 on the instance
    class_name: str = ""  # empty where the format has no classes
    crowd: bool = False
    id: int = 0  # the object id that it had, if any
    position: int = 0  # in its file; instances without an id are numbered in this order


class Instances(NamedTuple):
    """The instances of one page, and a few words on each annotation that was left out."""

    found: list[Instance]  # from the back to the front
    left_out: list[str]  # such as NO_PIXELS
    boxes: Sequence[Instance] = ()  # those that have only a box, which their masks fill


class Entry(NamedTuple):
    """One page's annotations, not yet read. `read` takes the page's header."""

    source: Path
    image: str  # the image's name or path as the source gives it, or else the source's own name
    read: Callable[[Header], Instances]
    page: int = 0  # unless the name gives another, as `a_p007` does
    embedded: Callable[[], tuple[str, bytes]] | None = None  # the image's suffix and file
    is_listed: bool = False  # whether the dataset's own description names this file's folder
    side: str = ""  # of the split, if that description gives one

    def describe(self, cause: object) -> str:
        """Return a line that names this entry and the `cause` for which it was skipped."""
        named = "" if self.image == self.source.name else f" ({self.image})"
        return f"{self.source}{named}: {str(cause).removeprefix(f'{self.source}: ')}"


@dataclass
class Dataset:
    """Everything that one reader found in a source."""

    entries: list[Entry] = field(default_factory=list)
    classes: list[ImportedClass] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)  # a line each, naming the file and the cause
    first_number: int | None = None  # of `classes`, in a format that goes by their order
    lists: dict[Path, str] = field(default_factory=dict)  # declared lists of images, with sides

    def unnamed_before(self, name: str) -> list[str]:
        """Return the classes that must come before one such as `class 7` to keep its number."""
        if self.first_number is not None:
            start = self.first_number + len(set(self.classes))
            names = list(map(unnamed, range(start, _MOST_UNNAMED)))
            if name in names:
                return names[: names.index(name)]
        return []


class Source:
    """The file or folder that is imported from. `target` is the folder of the images.

    `answers` holds the user's choices by option, for a reader that would else raise `Ambiguous`.
    """

    def __init__(
        self, path: Path, target: Contents, answers: Mapping[str, str] | None = None
    ) -> None:
        self.answers = answers or {}
        self.path, self.is_file, self.target = path, path.is_file(), target
        folder = self.folder = path.parent if self.is_file else path
        self._contents = None
        if not self.is_file or path.suffix.lower() in _DESCRIBE_A_FOLDER:
            self._contents = target if folder == target.path else Contents(folder)

    def choose(self, cause: str, option: str, choices: Mapping[str, str]) -> str:
        """Return the one of `choices` that the user gave for `option`, or raise `Ambiguous`."""
        if (answer := self.answers.get(option, "")) not in choices:
            raise Ambiguous(cause, option, choices)
        return answer

    def files(self, *suffixes: str) -> list[Path]:
        """Return the source's files whose names end in one of the lower-case `suffixes`."""
        if self._contents:
            return list(self._contents.files(*suffixes))
        return [self.path] if self.path.name.lower().endswith(suffixes) else []

    def places(self, folder: Path, levels: int = 1) -> list[Path]:
        """Return `folder` and so many `levels` above it, or up to the source's own if further."""
        return [folder, *folder.parents[: max(len(folder.parts) - len(self.folder.parts), levels)]]

    @property
    def has_named_masks(self) -> bool:
        """Whether some of the source's pictures are known as masks by their names."""
        return bool(self._contents and self._contents.masks)

    @property
    def masks(self) -> list[Path]:
        """The source's pictures that are named as masks, except stroke pictures.

        If there are none, and the source lies apart from the images, all its pictures count.
        """
        if not self._contents:
            return self.files(*IMAGE_SUFFIXES)
        apart = not self.target.path.resolve().is_relative_to(self._contents.path.resolve())
        masks = [path for path in self._contents.masks if path.parent.name != "strokes"]
        return masks or (self._contents.images if apart else [])


def unnamed(number: int) -> str:
    """Return the name for a class that the source knows only by its number."""
    return f"class {number}"


def is_unnamed(name: str) -> bool:
    """Tell whether a class's name was made up here, since its source gave none."""
    return bool(re.fullmatch(r"(class \d+)?", name))


def largest_first(instances: list[Instance]) -> list[Instance]:
    """Order the instances of a format that has no order, so that none is hidden by a larger."""
    return sorted(instances, key=lambda found: -found.mask.area) if instances[1:] else instances


def read_text(path: Path, errors: str = "strict") -> str:
    """Return the text of a UTF-8 file, or raise InputError. `errors` is as for `open`."""
    try:
        return path.read_text("utf-8-sig", errors)
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror})") from error
    except UnicodeError as error:
        raise InputError(f"{path}: it is not UTF-8 text; save it as UTF-8") from error


def read_json_text(path: Path) -> str:
    """Return a JSON file's text, without the escapes of stray bytes, which msgspec refuses."""
    text = read_text(path)
    return _STRAY_BYTE.sub(r"\\u00\1", text) if "\\" in text and "\\udc" in text else text


def read_list(path: Path) -> list[str]:
    """Return the paths in a list of images. Like names on a disk, they need not be UTF-8."""
    lines = read_text(path, "surrogateescape").splitlines()
    return [line.strip() for line in lines if line.strip() and "\0" not in line]


def read_table(path: Path, number: str, *columns: str) -> list[tuple[int, list[str]]]:
    """Return each CSV row's integer in the column `number`, and its cells in other `columns`."""
    text = read_text(path)
    delimiter = max(",;\t", key=text.partition("\n")[0].count)  # as a spreadsheet saved it again
    lines = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        header = [name.strip().lower() for name in next(lines, [])]
        places = list(map(header.index, (number, *columns)))
        rows = ([plain_text(row[n]) for n in places] for row in lines if "".join(row).strip())
        return [(int(float(first)), others) for first, *others in rows]
    except (IndexError, ValueError, OverflowError, csv.Error) as error:
        wanted = f"the columns {', '.join(columns)} and {number}, and a number for each {number}"
        raise InputError(f"{path}, line {lines.line_num}: the table needs {wanted}") from error


def box_mask(left: float, top: float, right: float, bottom: float, shape: tuple[int, int]) -> Runs:
    """Return 1 on the part of a box that is in the image. Its sides go to the nearest borders."""
    if not math.isfinite(left + top + right + bottom):
        raise InputError("a box has a side that is not a number")
    sides = np.clip([top, left, bottom, right], 0, shape * 2) + 0.5
    top, left, bottom, right = sides.astype(int).tolist()
    starts = np.arange(top, bottom if left < right else top) * shape[1]
    return Runs.from_intervals(shape, starts + left, starts + right)


def fitted(mask: Runs, header: Header) -> Runs:
    """Return `mask` for the upright image. One made on the stored pixels is turned with them."""
    if mask.shape == header.shape:
        return mask
    require_fit(mask.shape, header)
    return Runs.from_dense(upright(mask.dense()[..., np.newaxis], header.orientation)[..., 0])


def require_fit(shape: tuple[int, int], header: Header) -> None:
    """Raise InputError unless `shape` is that of the image, either upright or as it is stored."""
    if shape != header.shape and not (
        is_transposed(header.orientation) and shape[::-1] == header.shape
    ):
        made_for, size = (f"{width} × {height}" for height, width in (shape, header.shape))
        raise InputError(f"it was labelled at {made_for} pixels, but the image is {size}")


def require_drawable(rings: Sequence[Sequence[float]], shape: tuple[int, int]) -> None:
    """Raise InputError if one image's polygons would take too long or too much memory to fill.

    Each ring is x, y, x, y and so on, in the pixels of an image of `shape`.
    """
    reach, total = _FARTHEST * max(shape), 0.0
    for ring in rings:
        # The norm is quick to find, and bounds the farthest coordinate.
        if not (math.hypot(*ring) <= reach or np.abs(ring).max() <= reach):
            raise InputError("a shape lies far outside the image")
        total += len(ring) * reach  # which bounds the outline's length
    if total <= LONGEST_OUTLINES and max(map(len, rings), default=0) * reach <= _LONGEST_OUTLINE:
        return
    points = (np.reshape(ring, (-1, 2)) for ring in rings)
    lengths = [np.abs(np.diff(own, axis=0, append=own[:1])).max(axis=1).sum() for own in points]
    if max(lengths) > _LONGEST_OUTLINE:
        raise InputError(f"a polygon's outline is longer than {_LONGEST_OUTLINE:,} pixels")
    if sum(lengths) > LONGEST_OUTLINES:
        raise InputError(f"its outlines are together longer than {LONGEST_OUTLINES:,} pixels")
