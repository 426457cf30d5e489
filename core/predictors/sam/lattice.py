"""Between the cells of SAM's masks, which span the whole image, and one view's nodes."""

import numpy as np
from PIL import Image
from scipy.sparse import csr_array
from scipy.special import expit

from ...arrays import Array
from ...graph.nodes import NodeGraph
from ...graph.view import View

CELLS = 256  # along each side of a mask, for every size of SAM 2.1


def cell_size(view: View) -> float:
    """The side of a cell, in the view's pixels."""
    return float(np.sqrt(np.prod(view.shape)) / CELLS / view.frame.step)


class Lattice:
    """It holds no reference to the graph, so that it can be cached for as long as that lives."""

    def __init__(self, view: View, graph: NodeGraph) -> None:
        self._shape = graph.regions.shape
        scale = CELLS * view.frame.step / np.array(view.shape)  # cells per pixel
        corners = np.reshape(view.frame.box, (2, 2)) * scale
        self._corners = np.minimum(corners, CELLS)[:, ::-1].ravel().tolist()
        axes = list(zip(corners[0], scale, self._shape, strict=True))
        rows, columns = (_indices(start + (np.arange(n) + 0.5) * s, CELLS) for start, s, n in axes)
        cells = (rows[:, None] * CELLS + columns).ravel()
        share = (1 / graph.stats.area).astype(np.float32)[graph.regions.ravel()]
        self._pooling = csr_array((share, (graph.regions.ravel(), cells)), (graph.count, CELLS**2))
        rows, columns = (_indices((np.arange(CELLS) + 0.5 - start) / s, n) for start, s, n in axes)
        self.node_of_cell = graph.regions[np.ix_(rows, columns)]

    def shares(self, logits: Array) -> Array:
        """(masks, nodes): how much of each node lies in each of the (masks, n, n) `logits`."""
        return np.array([self._pooling @ expit(mask.ravel()) for mask in logits])

    def on_pixels(self, logits: Array) -> Array:
        """(n, n) `logits`, interpolated at the view's pixels."""
        size = self._shape[1], self._shape[0]
        picture = Image.fromarray(logits.astype(np.float32))
        return np.asarray(picture.resize(size, Image.Resampling.BILINEAR, tuple(self._corners)))


def _indices(places: Array, count: int) -> Array:
    return places.astype(np.int32).clip(0, count - 1)
