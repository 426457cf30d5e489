"""A mask for each object, and the changes to them. Objects may overlap, as imported ones do."""

import math
from collections.abc import Iterable, Mapping

import numpy as np

from ..arrays import Box, ranges
from .runs import Runs, combine

Masks = Mapping[int, Runs]  # by label: 1 on the object. None is empty.
Effect = Mapping[int, Runs]  # by label: 1 where the object gained a pixel, and -1 where it lost one

_PIECES = 1 << 18  # painted at once, which bounds the memory however deep objects are piled


def split(labels: Runs) -> dict[int, Runs]:
    """The mask of each label in a label picture."""
    return {label: own.mapped(np.sign) for label, own in labels.by_label.items()}


def flatten(masks: Masks, shape: tuple[int, int]) -> Runs:
    """One label picture. Where objects overlap, the smaller shows, so that none vanishes."""
    if len(masks) < 2:
        return next((mask.times(label) for label, mask in masks.items()), Runs.empty(shape))
    labels = sorted(masks, key=lambda label: (-masks[label].area, label))
    # Cut the picture at every start and end of a run. Each run then covers a range of the pieces.
    edges = [masks[label].edges for label in labels]
    cuts = np.concatenate([[0], *edges])
    order = np.argsort(cuts, kind="stable")
    place = np.empty_like(order)
    place[order] = np.arange(len(order))
    firsts, lengths = place[1::2], place[2::2] - place[1::2]
    ranks = np.arange(1, len(labels) + 1, dtype=np.int32).repeat([len(e) // 2 for e in edges])
    top = np.zeros(len(cuts), np.int32)
    for part in np.array_split(np.arange(len(ranks)), lengths.sum() // _PIECES + 1):
        np.maximum.at(top, ranges(firsts[part], lengths[part]), ranks[part].repeat(lengths[part]))
    return Runs.of(shape, cuts[order], np.array([0, *labels], np.int32)[top])


def objects_at(masks: Masks, point: tuple[float, float]) -> list[int]:
    """The labels of the objects that cover an (x, y) point, from the one on top downwards."""
    column, row = map(math.floor, point)
    pixel = Box(row, column, row + 1, column + 1)
    found = [
        label
        for label, mask in masks.items()
        if mask.box.overlaps(pixel) and mask.at(np.array(row * mask.shape[1] + column))
    ]
    return sorted(found, key=lambda label: (masks[label].area, -label))


def chosen(masks: Masks, labels: Iterable[int]) -> dict[int, Runs]:
    """The entries for those of `labels` that have one."""
    return {label: masks[label] for label in labels if label in masks}


def changed(mask: Runs, change: Runs, *, undo: bool = False) -> Runs:
    """`mask` after one object's part of an effect, or with `undo` before it."""
    return combine(lambda old, new: np.where(new == 0, old, (new > 0) != undo), mask, change)


def after(masks: Masks, effect: Effect) -> dict[int, Runs]:
    """`masks` with `effect` applied."""
    result = dict(masks)
    for label, change in effect.items():
        result[label] = changed(masks.get(label, Runs.empty(change.shape)), change)
    return {label: mask for label, mask in result.items() if mask}


def difference(old: Masks, new: Masks) -> dict[int, Runs]:
    """The effect that turns `old` into `new`."""
    effect = dict(new)
    for label, mask in old.items():
        effect[label] = combine(np.subtract, new.get(label, Runs.empty(mask.shape)), mask)
    return {label: change for label, change in effect.items() if change}
