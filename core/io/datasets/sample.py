"""One labelled page on its way into an export."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...arrays import Integers
from ...errors import InputError
from ...image.palette import Colour
from ...image.picture import Header
from ...image.pixel_size import PixelSize
from ...masks.edges import EdgeOptions
from ...masks.objects import Masks, chosen, flatten, split
from ...masks.regions import region_labels
from ...masks.runs import Runs
from ..images.reader import read_header

IGNORE = "__ignore__"  # labelme's name for the class of pixels that a trainer should leave out


class Category(NamedTuple):
    """A class of objects."""

    id: int
    name: str
    colour: Colour
    coco_id: int | None = None  # the id that it was imported with
    supercategory: str = ""


@dataclass(frozen=True, kw_only=True)
class Sample:
    """One page's finished masks and their classes, which is all that a writer is given."""

    image: Path
    page: int = 0
    mask: Runs  # of object ids
    categories: Mapping[int, Category]  # by object id
    scale: PixelSize | None = None  # the user's own, which overrules the file's
    regions: Runs | None = None  # numbered, each within one object; None: the objects themselves
    done: bool = False
    is_frame: bool = False  # of a clip in separate files, as is known once it is propagated to
    masks: Masks = field(default_factory=dict)  # each object whole, also where `mask` hides it
    crowds: frozenset[int] = frozenset()  # object ids
    hidden: frozenset[int] = frozenset()
    edges: EdgeOptions = field(default_factory=EdgeOptions)
    void: Runs | None = None  # 1 where no object is and nothing is known

    def with_void(self) -> "Sample":
        """Return a copy in which the objects of the class IGNORE are `void`, and not objects."""
        categories = {n: kind for n, kind in self.categories.items() if kind.name != IGNORE}
        if len(categories) == len(self.categories):
            return self
        masks = chosen(self.masks, categories)
        mask = flatten(masks, self.mask.shape)
        return replace(
            self,
            mask=mask,
            masks=masks,
            categories=categories,
            regions=self.regions and self.regions.where(self.mask.only(*categories)),
            void=self.mask.unless(mask).mapped(np.sign),
        )

    @cached_property
    def header(self) -> Header:
        """The page's header. Raises InputError unless the page is the size of the mask."""
        header = read_header(self.image, self.page)
        if header.shape != self.mask.shape:
            height, width = self.mask.shape
            raise InputError(f"{self.image}: its saved work is for {width} × {height} pixels")
        return header

    @property
    def instances(self) -> Runs:
        """The things that get an annotation or a row each, by number."""
        return self.mask if self.regions is None else self.regions

    @property
    def whole_instances(self) -> Masks:
        """The mask of each instance, by rising number, also where others lie over it."""
        is_whole = self.regions is None and self.masks
        return dict(sorted(self.masks.items())) if is_whole else split(self.instances)

    @cached_property
    def kept(self) -> Runs:
        """The mask without the regions that were removed or filtered out."""
        return self.mask if self.regions is None else self.mask.where(self.regions)

    @property
    def instance_objects(self) -> list[int]:
        """The id of each instance's object. An object that is divided into regions is repeated."""
        if self.regions is None and self.masks:
            return [label for label, mask in self.masks.items() if mask]
        return list(map(self.object_of, self.instances.areas))

    def object_of(self, instance: int) -> int:
        """Return the id of the object that an instance is, or is a region of."""
        return instance if self.regions is None else int(self._objects[instance])

    def category(self, instance: int) -> Category:
        return self.categories[self.object_of(instance)]

    @cached_property
    def _objects(self) -> Integers:
        return region_labels(self.instances, self.mask)
