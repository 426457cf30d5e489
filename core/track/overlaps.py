"""Sharing out the pixels that several objects claim."""

from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np
from scipy import ndimage

from ..masks.runs import Runs

Pairs = Collection[frozenset[int]]  # each holds the ids of two objects


def overlapping_pairs(*pages: Mapping[int, Runs]) -> Pairs:
    """Return the pairs of objects that overlap on any of `pages`, which hold masks by id."""
    pairs = set()
    for masks in pages:
        ids = list(masks)
        pairs |= {
            frozenset((ids[i], ids[j])) for i, j in _overlapping_indices(list(masks.values()))
        }
    return pairs


def resolve_overlaps(masks: Sequence[Runs], ids: Sequence[int], exempt: Pairs) -> list[Runs]:
    """Return `masks` without overlaps, but for those between the `exempt` pairs of objects.

    A pixel that two masks claim goes to the one whose uncontested pixels are nearer to it. `ids`
    holds the id of each mask's object.
    """
    kept = list(masks)
    for i, j in _overlapping_indices(masks):
        if frozenset((ids[i], ids[j])) in exempt or not (contested := kept[i].where(kept[j])):
            continue
        box = contested.box.grown(2, contested.shape)
        first, second = (kept[index].crop(box) != 0 for index in (i, j))
        distances = [
            ndimage.distance_transform_edt(~own) if own.any() else np.full(own.shape, np.inf)
            for own in (first & ~second, second & ~first)
        ]
        nearer_first = Runs.from_dense(first & (distances[0] <= distances[1])).placed(
            contested.shape, box
        )
        kept[j] = kept[j].unless(nearer_first)
        kept[i] = kept[i].unless(kept[j])
    return kept


def _overlapping_indices(masks: Sequence[Runs]) -> Iterator[tuple[int, int]]:
    """Yield the indices i < j of each two masks that share a pixel."""
    boxes = np.reshape([mask.box for mask in masks], (-1, 4))
    for j, box in enumerate(boxes):
        near = np.all((boxes[:j, :2] < box[2:]) & (box[:2] < boxes[:j, 2:]), axis=1)
        yield from ((i, j) for i in np.flatnonzero(near).tolist() if masks[i].where(masks[j]))
