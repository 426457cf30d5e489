"""What every reader of a dataset gives: its classes, and a way to read each image's instances."""

import csv
import io
from collections.abc import Callable, Mapping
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
_MOST_UNNAMED = 256
BOX_ONLY = "with only a box"
NO_PIXELS = "with no pixel in the image"


class ImportedClass(NamedTuple):
    name: str
    coco_id: int | None = None
    supercategory: str = ""


class Instance(NamedTuple):
    mask: Runs  # 1 on the instance
    class_name: str = ""  # empty where the format has no classes
    crowd: bool = False
    id: int = 0  # the object id that it had, if any


class Instances(NamedTuple):
    """One page's, with a few words on each annotation that was left out, such as BOX_ONLY."""

    found: list[Instance]
    left_out: list[str]


class Entry(NamedTuple):
    """One page's annotations, not yet read. `read` takes the page's header."""

    source: Path
    image: str  # the image's name or path as the source gives it, or else the source's own name
    read: Callable[[Header], Instances]
    page: int = 0  # unless the name gives another, as `a_p007` does
    embedded: Callable[[], tuple[str, bytes]] | None = None  # the image's suffix and file

    def describe(self, cause: object) -> str:
        """A line for the list of what was skipped."""
        named = "" if self.image == self.source.name else f" ({self.image})"
        return f"{self.source}{named}: {str(cause).removeprefix(f'{self.source}: ')}"


@dataclass
class Dataset:
    entries: list[Entry] = field(default_factory=list)
    classes: list[ImportedClass] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)  # a line each, naming the file and the cause
    first_number: int | None = None  # of `classes`, in a format that goes by their order

    def unnamed_before(self, name: str) -> list[str]:
        """For a class such as `class 7`, those that must come first for it to keep its number."""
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
        self.path, self.is_file, self._target = path, path.is_file(), target
        folder = self.folder = path.parent if self.is_file else path
        self._contents = None
        if not self.is_file or path.suffix.lower() in _DESCRIBE_A_FOLDER:
            self._contents = target if folder == target.path else Contents(folder)

    def choose(self, cause: str, option: str, choices: Mapping[str, str]) -> str:
        """Return the one of `choices` that the user gave for `option`, or raise `Ambiguous`."""
        if (answer := self.answers.get(option)) not in choices:
            raise Ambiguous(cause, option, choices)
        return answer

    def files(self, *suffixes: str) -> list[Path]:
        if self._contents:
            return list(self._contents.files(*suffixes))
        return [self.path] if self.path.name.lower().endswith(suffixes) else []

    def places(self, folder: Path, levels: int = 1) -> list[Path]:
        """`folder` and those above it: so many `levels`, or up to the source's own if further."""
        return [folder, *folder.parents[: max(len(folder.parts) - len(self.folder.parts), levels)]]

    @property
    def masks(self) -> list[Path]:
        """Those named so, but no stroke pictures; or else all of a source apart from the images."""
        if not self._contents:
            return self.files(*IMAGE_SUFFIXES)
        apart = not self._target.path.resolve().is_relative_to(self._contents.path.resolve())
        masks = [path for path in self._contents.masks if path.parent.name != "strokes"]
        return masks or (self._contents.images if apart else [])


def unnamed(number: int) -> str:
    return f"class {number}"


def read_text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror})") from error
    except UnicodeError as error:
        raise InputError(f"{path}: it is not UTF-8 text; save it as UTF-8") from error


def read_names(path: Path) -> list[str]:
    """A list of classes, with one name on each line."""
    return [line.strip() for line in read_text(path).splitlines() if line.strip()]


def read_table(path: Path, number: str, *columns: str) -> list[tuple[int, list[str]]]:
    """Each row's whole number in the column `number`, and its cells in the other `columns`."""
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


def fitted(mask: Runs, header: Header) -> Runs:
    """`mask` for the upright image. One that was made on the stored pixels is turned with them."""
    if mask.shape == header.shape:
        return mask
    require_fit(mask.shape, header)
    return Runs.from_dense(upright(mask.dense()[..., np.newaxis], header.orientation)[..., 0])


def require_fit(shape: tuple[int, int], header: Header) -> None:
    if shape != header.shape and not (
        is_transposed(header.orientation) and shape[::-1] == header.shape
    ):
        made_for, size = (f"{width} × {height}" for height, width in (shape, header.shape))
        raise InputError(f"it was labelled at {made_for} pixels, but the image is {size}")


def require_near(farthest: float, shape: tuple[int, int]) -> None:
    if not farthest <= _FARTHEST * max(shape):
        raise InputError("a shape lies far outside the image")
