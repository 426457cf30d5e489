"""The options and edits that divide a mask into regions. Nothing here loads SciPy."""

import math
from dataclasses import dataclass
from enum import StrEnum
from functools import partial

from ..errors import InputError
from ..settings import MAX_COUNT, require_number

FORMAT_1_SPLIT = 0.5  # what "split touching" means in work of saved format 1, for good
DEFAULT_SPLIT = 0.5  # for new work, once splitting is switched on


@dataclass(frozen=True)
class RegionOptions:
    """`split` is how eagerly clumps split, from 0 to 1, and None is not at all.

    Regions of fewer than `min_pixels` or more than `max_pixels`, once split, are left out.
    """

    split: float | None = None
    min_pixels: int = 0
    max_pixels: int | None = None

    def __post_init__(self) -> None:
        store = partial(object.__setattr__, self)  # as plain Python values, which can be saved
        # Areas are whole numbers, so this rounding leaves out the same regions.
        fewest = math.ceil(require_number("min_pixels", self.min_pixels))
        store("min_pixels", min(fewest, MAX_COUNT))
        if self.max_pixels is not None:
            store("max_pixels", min(int(require_number("max_pixels", self.max_pixels)), MAX_COUNT))
        if self.split is not None:
            store("split", require_number("split", self.split))
        if self.split is not None and self.split > 1:
            raise InputError(f"split must lie between 0 and 1, not {self.split!r}")


class EditKind(StrEnum):
    REMOVE = "remove"  # the region under each point
    SPLIT = "split"  # each region that the path crosses from edge to edge
    JOIN = "join"  # the regions of one object that the path passes over


@dataclass(frozen=True)
class RegionEdit:
    """A click or a path, as (x, y) points in the coordinates of a `Stroke`."""

    kind: EditKind
    points: tuple[tuple[float, float], ...]
