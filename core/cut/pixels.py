"""The MRF on a grid of pixels, whose costs come from predicted links."""

import numpy as np

from ..arrays import Int32s, Integers, Reals
from ..graph.potts import Potts, minimise_potts
from ..graph.seeds import FREE

# A pixel that leads by this many Potts weights keeps its label. That spares the cut most of the
# image, and spares the specks and line ends of which the classifier is sure.
_DECISIVE = 2.5


def cut_pixels(
    scores: Reals, guide: Reals, seeds: Integers, smoothness: float, edge: float
) -> Integers:
    """Return the (h, w) labels that maximise the (labels, h, w) `scores` less a Potts penalty.

    The penalty between neighbours is `smoothness`, and half of that where they differ by `edge` in
    the (h, w) `guide`. `seeds` holds a label or FREE for each pixel.
    """
    best, lead = best_labels(scores)
    start = np.where(seeds == FREE, best, seeds)
    if not smoothness:
        return start
    seeds = np.where(lead > _DECISIVE * smoothness, start, seeds)
    steps = (np.diff(guide, axis=axis) / np.float32(edge) for axis in (0, 1))
    potts = Potts.on_grid(*(smoothness / (1 + step * step) for step in steps))
    costs = np.negative(scores.reshape(len(scores), -1).T, dtype=np.float64, order="C")
    return minimise_potts(costs, potts, start.ravel(), seeds.ravel()).reshape(guide.shape)


def best_labels(scores: Reals) -> tuple[Int32s, Reals]:
    """Return each pixel's label with the highest score, and its lead over the next."""
    labels = np.zeros(scores.shape[1:], np.int32)
    best, second = scores[0], np.full_like(scores[0], -np.inf)
    for label in range(1, len(scores)):  # NumPy's argmax is slow along so short an axis
        labels[scores[label] > best] = label
        second = np.maximum(second, np.minimum(best, scores[label]))
        best = np.maximum(best, scores[label])
    return labels, best - second
