"""A mask for each object, and the changes to them. Objects may overlap, as imported ones do."""

import math
from collections.abc import Iterable, Mapping

import numpy as np

from ..arrays import Box
from .runs import Runs, combine

Masks = Mapping[int, Runs]  # by label: 1 on the object. None is empty.
Effect = Mapping[int, Runs]  # by label: 1 where the object gained a pixel, and -1 where it lost one


def split(labels: Runs) -> dict[int, Runs]:
    """The mask of each label in a label picture."""
    return {label: own.mapped(np.sign) for label, own in labels.by_label.items()}


def flatten(masks: Masks, shape: tuple[int, int]) -> Runs:
    """One label picture. Where objects overlap, the smaller shows, so that none vanishes."""
    labels = sorted(masks)
    if len(labels) < 2:
        return masks[labels[0]].times(labels[0]) if labels else Runs.empty(shape)
    spans = [masks[label].spans for label in labels]
    rows, lefts, rights = (np.concatenate([own[n] for own in spans]) for n in range(3))
    values = np.repeat(labels, [len(own[0]) for own in spans])
    order = np.argsort(rows * shape[1] + lefts, kind="stable")
    rows, lefts, rights = rows[order], lefts[order], rights[order]
    if not ((rows[1:] == rows[:-1]) & (lefts[1:] < rights[:-1])).any():
        return Runs.from_spans(shape, rows, lefts, rights, values[order])
    labels.sort(key=lambda label: -sum(masks[label].areas.values()))
    half = len(labels) // 2
    lower, upper = (flatten(chosen(masks, some), shape) for some in (labels[:half], labels[half:]))
    return upper.over(lower)


def objects_at(masks: Masks, point: tuple[float, float]) -> list[int]:
    """The labels of the objects that cover an (x, y) point, from the one on top downwards."""
    column, row = map(math.floor, point)
    pixel = Box(row, column, row + 1, column + 1)
    found = [
        label
        for label, mask in masks.items()
        if mask.box.overlaps(pixel) and mask.at(np.array(row * mask.shape[1] + column))
    ]
    return sorted(found, key=lambda label: (masks[label].areas[1], -label))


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
