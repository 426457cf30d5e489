"""The MRF on a grid of pixels, whose costs come from predicted links."""

import numpy as np

from ..arrays import Array
from ..graph.potts import FREE, Potts, minimise_potts


def cut_pixels(scores: Array, guide: Array, seeds: Array, smoothness: float, edge: float) -> Array:
    """The (h, w) labels with the most (labels, h, w) `scores` less a Potts penalty.

    The penalty is `smoothness` between neighbours, and falls where they differ in `guide` by more
    than `edge`. `seeds` holds a label or FREE for each pixel.
    """
    start = np.where(seeds == FREE, best_labels(scores), seeds)
    if not smoothness:
        return start
    index = np.arange(guide.size, dtype=np.int32).reshape(guide.shape)
    first, second = np.append(index[:-1], index[:, :-1]), np.append(index[1:], index[:, 1:])
    steps = np.append(np.diff(guide, axis=0), np.diff(guide, axis=1)) / np.float32(edge)
    weight = smoothness / (1 + steps * steps)
    costs = np.negative(scores.reshape(len(scores), -1).T, dtype=np.float64, order="C")
    potts = Potts(first, second, weight.astype(np.float64))
    return minimise_potts(costs, potts, start.ravel(), seeds.ravel()).reshape(guide.shape)


def best_labels(scores: Array) -> Array:
    """`scores.argmax(axis=0)`, which NumPy is slow at along a short first axis."""
    labels, best = np.zeros(scores.shape[1:], np.int32), scores[0]
    for label in range(1, len(scores)):
        labels[scores[label] > best] = label
        best = np.maximum(best, scores[label])
    return labels
