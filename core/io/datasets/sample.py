"""One labelled page on its way into an export."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...document.page import Page
from ...document.suggestions import Origin
from ...document.work import ObjectInfo, Work
from ...errors import InputError
from ...image.calibration import TypedCalibration
from ...image.palette import Colour
from ...image.picture import Header
from ...masks.objects import PageMasks
from ...masks.runs import Runs
from ..images.reader import read_header

IGNORE = "__ignore__"  # labelme's name for the class of pixels that a trainer should leave out


class Category(NamedTuple):
    """A class of objects, as the formats need it."""

    id: int
    name: str
    colour: Colour
    coco_id: int | None = None  # the id that it was imported with
    supercategory: str = ""


@dataclass(frozen=True, kw_only=True)
class Sample:
    """A solved page of an image's work. It is immutable, so any thread may take it.

    Attributes
    ----------
    page
        The page's number, and `content` its work.
    categories
        By the class ids in `work`.
    calibration
        The pixel size, slice spacing and frame interval that the user gave.
    void
        1 where no object is and nothing is known.
    """

    image: Path
    page: int = 0
    work: Work
    content: Page
    categories: Mapping[int, Category]
    calibration: TypedCalibration = field(default_factory=TypedCalibration)
    void: Runs | None = None

    def with_void(self) -> "Sample":
        """Return the sample with the objects of the class IGNORE as `void`, and not as objects."""
        if all(category.name != IGNORE for category in self.categories.values()):
            return self
        ignored = [label for label in self.classes if self.category(label).name == IGNORE]
        if not ignored:
            return self
        content = self.content.without(ignored)
        return replace(self, content=content, void=self.mask.unless(content.labels).mapped(np.sign))

    @cached_property
    def header(self) -> Header:
        """The page's header, with the user's scale and axis. A wrong size raises InputError."""
        header = read_header(self.image, self.page)
        if header.shape != self.content.shape:
            height, width = self.content.shape
            raise InputError(f"{self.image}: its saved work is for {width} × {height} pixels")
        if self.work.along and header.axes == (("I", header.pages),):
            axis = "T" if self.work.along == "time" else "Z"
            header = replace(header, axes=((axis, header.pages),))
        return self.calibration.applied_to(header)

    @property
    def done(self) -> bool:
        return self.page in self.work.done

    @property
    def is_frame(self) -> bool:
        """Whether it is a clip's frame in a file of its own, which propagating to it shows."""
        run = self.content.filled_in
        return bool(run and run.origin == Origin.PROPAGATION and self.header.pages == 1)

    @cached_property
    def objects(self) -> PageMasks:
        """Each object's whole mask, also where others lie over it."""
        return self.content.objects

    @property
    def mask(self) -> Runs:
        """The id of the object that is in front at each pixel."""
        return self.objects.picture

    @cached_property
    def infos(self) -> dict[int, ObjectInfo]:
        """The record of each object, by id."""
        return self.work.infos_on(self.content)

    @cached_property
    def classes(self) -> dict[int, int]:
        """The class id of each object. It is quicker to get than `infos`."""
        return self.work.classes_on(self.content)

    @cached_property
    def class_shares(self) -> defaultdict[Category, float]:
        """The share of the page on which each class is in front, from 0 to 1."""
        pixels, (height, width) = Counter[Category](), self.content.shape
        for label, area in self.mask.areas.items():
            pixels[self.category(label)] += area
        return defaultdict(float, {each: area / (height * width) for each, area in pixels.items()})

    def category(self, label: int) -> Category:
        """Return the class of the object that has this id."""
        return self.categories[self.classes[label]]
