"""SAM's outline inside the nodes, wherever the cut agrees with SAM."""

import numpy as np
from scipy import ndimage
from scipy.special import softmax

from ...arrays import Array
from ..contract import Prompt
from .cues import Opinion
from .lattice import Lattice

_CLEAR = 0.85  # the share of a node that SAM must claim for the cut's other label to overrule it
_BESIDE = 0.15  # of a border along overruled nodes: then SAM's outline there is overruled too
_GAP = 3  # pixels: a neck that SAM's masks are too coarse to show may be this long
_SPREAD = 2  # steps between touching nodes, over which a candidate's agreement is averaged
_AGREEMENT = 40.0  # against a candidate's trust
_LIMIT = 6.0  # of logits, so that no candidate outvotes the others by its certainty alone


def traced(prompt: Prompt, lattice: Lattice, latest: Opinion, chosen: Array) -> Array:
    """The view's pixels for the `chosen` nodes. Where the cut overrules SAM, nodes stay whole."""
    graph = prompt.graph
    inside = lattice.on_pixels(_closest(prompt, lattice, latest, chosen)) > 0
    share = np.bincount(graph.regions[inside], minlength=graph.count) / graph.stats.area
    added, removed = (
        side & ((theirs > _CLEAR) | (graph.surround @ (side & (theirs > _CLEAR)) > _BESIDE))
        for side, theirs in ((chosen, 1 - share), (~chosen, share))
    )
    kept = graph.attached((share > 0) & ~removed | added, prompt.inside > 0)
    pixels = (kept.view(np.uint8) + (kept & added)).take(graph.regions) + inside > 1
    return _stroked_parts(prompt, pixels)


def _stroked_parts(prompt: Prompt, pixels: Array) -> Array:
    """The parts of `pixels` that reach a stroked node. One node can span a gap between things."""
    part, _ = ndimage.label(ndimage.maximum_filter(pixels, _GAP), np.ones((3, 3)))
    stroked = pixels & (prompt.inside > 0)[prompt.graph.regions]
    return pixels & np.isin(part, np.unique(part[stroked]))


def _closest(prompt: Prompt, lattice: Lattice, latest: Opinion, chosen: Array) -> Array:
    """Logits that follow, in each place, the candidates nearest to the `chosen` nodes."""
    error = np.abs(latest.shares - chosen).T
    for _ in range(_SPREAD):
        error = (error + prompt.graph.surround @ error) / 2
    weights = softmax(latest.trust - _AGREEMENT * error, axis=1).astype(np.float32).T
    weights = weights.take(lattice.node_of_cell, axis=1)
    return np.einsum("myx,myx->yx", weights, latest.logits.clip(-_LIMIT, _LIMIT))
