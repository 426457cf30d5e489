"""The MRF on a grid of pixels, whose costs come from predicted links."""

import numpy as np

from ..arrays import Array
from ..graph.potts import FREE, Potts, minimise_potts

# A pixel that leads by this many Potts weights keeps its label. That spares the cut most of the
# image, and spares the specks and line ends of which the classifier is sure.
_DECISIVE = 2.5


def cut_pixels(scores: Array, guide: Array, seeds: Array, smoothness: float, edge: float) -> Array:
    """The (h, w) labels with the most (labels, h, w) `scores` less a Potts penalty.

    The penalty is `smoothness` between neighbours, and falls where they differ in `guide` by more
    than `edge`. `seeds` holds a label or FREE for each pixel.
    """
    best, lead = best_labels(scores)
    start = np.where(seeds == FREE, best, seeds)
    if not smoothness:
        return start
    seeds = np.where(lead > _DECISIVE * smoothness, start, seeds)
    index = np.arange(guide.size, dtype=np.int32).reshape(guide.shape)
    first, second = np.append(index[:-1], index[:, :-1]), np.append(index[1:], index[:, 1:])
    steps = np.append(np.diff(guide, axis=0), np.diff(guide, axis=1)) / np.float32(edge)
    weight = smoothness / (1 + steps * steps)
    costs = np.negative(scores.reshape(len(scores), -1).T, dtype=np.float64, order="C")
    potts = Potts(first, second, weight.astype(np.float64))
    return minimise_potts(costs, potts, start.ravel(), seeds.ravel()).reshape(guide.shape)


def best_labels(scores: Array) -> tuple[Array, Array]:
    """Each pixel's label with the highest score, and its lead over the next."""
    labels = np.zeros(scores.shape[1:], np.int32)
    best, second = scores[0], np.full_like(scores[0], -np.inf)
    for label in range(1, len(scores)):  # NumPy's argmax is slow along so short an axis
        labels[scores[label] > best] = label
        second = np.maximum(second, np.minimum(best, scores[label]))
        best = np.maximum(best, scores[label])
    return labels, best - second
