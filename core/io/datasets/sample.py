"""One labelled page on its way into an export."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ...errors import InputError
from ...image.palette import Colour
from ...image.picture import Header
from ...image.pixel_size import PixelSize
from ...masks.runs import Runs
from ..images.reader import read_header


class Category(NamedTuple):
    """A class of objects."""

    id: int
    name: str
    colour: Colour


class Counting(Enum):
    """What gets a row in the measurements, and a value in the label TIFF."""

    OBJECTS = auto()
    REGIONS = auto()  # each separate region of each object
    SPLIT_CLUMPS = auto()  # those regions, cut at the necks between their round parts

    @classmethod
    def of(cls, *, regions: bool, split: bool) -> "Counting":
        return (cls.SPLIT_CLUMPS if split else cls.REGIONS) if regions else cls.OBJECTS


@dataclass(frozen=True, kw_only=True)
class Sample:
    image: Path
    page: int = 0
    mask: Runs  # of object ids
    categories: Mapping[int, Category]  # by object id
    scale: PixelSize | None = None  # the user's own, which overrules the file's
    counting: Counting = Counting.OBJECTS
    done: bool = False

    @cached_property
    def header(self) -> Header:
        """Raises InputError unless the page is the size of the mask."""
        header = read_header(self.image, self.page)
        if header.shape != self.mask.shape:
            height, width = self.mask.shape
            raise InputError(f"{self.image}: its saved work is for {width} × {height} pixels")
        return header
