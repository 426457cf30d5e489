"""A mask for each object, and the changes to those masks. Objects may overlap."""

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Box, Int32s, Int64s
from .runs import Runs, combine

Masks = Mapping[int, Runs]  # by id, from back to front: 1 on the object. None is empty.
Effect = Mapping[int, Runs]  # by id: 1 where the object gained a pixel, and -1 where it lost one

SAME_OBJECT = 0.5  # the Jaccard index above which two masks match, as benchmarks have it


@dataclass(frozen=True, eq=False)
class PageMasks(Mapping[int, Runs]):
    """The mask of every object on a page, by id, at a cost that does not grow with their number.

    The objects in `front` have a mask each, and may overlap. Those `behind` them share one
    picture of ids, which may hold tens of thousands. Their masks are cut from it on request.
    """

    front: Masks
    behind: Runs

    @classmethod
    def of(cls, masks: Masks, shape: tuple[int, int]) -> "PageMasks":
        return cls(masks, Runs.empty(shape))

    def __getitem__(self, label: int) -> Runs:
        if label in self.front or label not in self.behind.areas:
            return self.front[label]
        return self.behind.mapped(lambda ids: ids == label)

    def __contains__(self, label: object) -> bool:
        return label in self.front or label in self.behind.areas

    def __iter__(self) -> Iterator[int]:
        return iter(self.areas)

    def __len__(self) -> int:
        return len(self.front) + len(self.behind.areas)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, PageMasks):
            return NotImplemented
        return self.behind == other.behind and [*self.front.items()] == [*other.front.items()]

    @cached_property
    def areas(self) -> dict[int, int]:
        """The number of pixels of each object, including those that others cover."""
        return self.behind.areas | {label: mask.area for label, mask in self.front.items()}

    @cached_property
    def picture(self) -> Runs:
        """The id of the object that is in front at each pixel."""
        return flatten(self.front, self.behind.shape).over(self.behind)

    def each(self) -> dict[int, Runs]:
        """Return all the masks by rising id, which is far quicker than asking for one by one."""
        return dict(sorted(self.in_order().items()))

    def in_order(self) -> dict[int, Runs]:
        """Return all the masks from back to front."""
        return {**split(self.behind), **self.front}

    def only(self, labels: Collection[int]) -> "PageMasks":
        return PageMasks(chosen(self.front, labels), self.behind.only(*labels))

    def without(self, labels: Collection[int]) -> "PageMasks":
        if not any(label in self for label in labels):
            return self
        kept = self.front.keys() - labels
        return PageMasks(chosen(self.front, kept), self.behind.without(*labels))

    def at(self, point: tuple[float, float]) -> list[int]:
        """Return the ids of the objects that cover an (x, y) point, from front to back."""
        (column, row), (height, width) = map(math.floor, point), self.behind.shape
        if not (0 <= row < height and 0 <= column < width):
            return []
        pixel, flat = Box(row, column, row + 1, column + 1), np.array(row * width + column)
        found = [n for n, mask in self.front.items() if mask.box.overlaps(pixel) and mask.at(flat)]
        return [label for label in (*reversed(found), int(self.behind.at(flat))) if label]


def split(labels: Runs) -> dict[int, Runs]:
    """Return the mask of each label in a label picture."""
    return {label: own.mapped(np.sign) for label, own in labels.by_label.items()}


def flatten(masks: Masks, shape: tuple[int, int]) -> Runs:
    """Return one picture of the objects' ids. Where they overlap, the later one shows."""
    if len(masks) < 2:
        return next((mask.times(label) for label, mask in masks.items()), Runs.empty(shape))
    # Cut the picture at every start and end of a run. Each run then covers a range of the pieces.
    edges = [mask.edges for mask in masks.values()]
    cuts = np.concatenate([[0], *edges])
    order = np.argsort(cuts, kind="stable")
    place = np.empty_like(order)
    place[order] = np.arange(len(order))
    firsts, lengths = place[1::2], place[2::2] - place[1::2]
    ranks = np.arange(1, len(masks) + 1, dtype=np.int32).repeat([len(e) // 2 for e in edges])
    top = _highest(len(cuts), firsts, lengths, ranks)
    return Runs.of(shape, cuts[order], np.array([0, *masks], np.int32).take(top))


def _highest(count: int, firsts: Int64s, lengths: Int64s, ranks: Int32s) -> Int32s:
    """Return, for each of `count` places, the highest rank among the ranges that cover it, or 0.

    Each range is two blocks of 2ⁿ places, which may overlap. Blocks are halved down to single
    places, so the time does not grow with how deep the ranges are piled.
    """
    top, powers = np.zeros(count, np.int32), np.frexp(lengths)[1] - 1
    for power in range(powers.max(initial=0), -1, -1):
        size, own = 1 << power, np.flatnonzero(powers == power)
        top[size:] = np.maximum(top[size:], top[:-size])  # the second halves of larger blocks
        np.maximum.at(top, firsts[own], ranks[own])
        np.maximum.at(top, firsts[own] + lengths[own] - size, ranks[own])
    return top


def jaccard(one: Runs, other: Runs) -> float:
    """Return the share of two masks' pixels that belong to both. One of them must have a pixel."""
    shared = one.where(other).area if one.box.overlaps(other.box) else 0
    return shared / (one.area + other.area - shared)


def chosen(masks: Masks, labels: Collection[int]) -> dict[int, Runs]:
    """Return the entries of `masks` whose ids are among `labels`, in their own order."""
    return {label: mask for label, mask in masks.items() if label in labels}


def changed(mask: Runs, change: Runs, *, undo: bool = False) -> Runs:
    """Return `mask` after one object's part of an effect, or with `undo` before it."""
    return combine(lambda old, new: np.where(new == 0, old, (new > 0) != undo), mask, change)


def after(masks: Masks, effect: Effect) -> dict[int, Runs]:
    """Return `masks` with `effect` applied."""
    result = dict(masks)
    for label, change in effect.items():
        result[label] = changed(masks.get(label, Runs.empty(change.shape)), change)
    return {label: mask for label, mask in result.items() if mask}


def difference(old: Masks, new: Masks) -> dict[int, Runs]:
    """Return the effect that turns `old` into `new`."""
    effect = dict(new)
    for label, mask in old.items():
        effect[label] = combine(np.subtract, new.get(label, Runs.empty(mask.shape)), mask)
    return {label: change for label, change in effect.items() if change}
