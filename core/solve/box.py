"""The object that fills a box, decided by SNCut&MRF."""

import math

import numpy as np

from ..arrays import Box
from ..errors import Stop
from ..graph.seeds import FREE
from ..graph.views import Views
from ..masks.components import Parts
from ..masks.raster import cover
from ..masks.runs import Runs
from ..masks.stroke import Stroke
from ..predictors.contract import Neighbours, Predictor, Prompt
from ..refine.smoothing import smoothing_sigma
from ..settings import Settings
from .coarse import CoarseMask
from .nodes import cut_in_two, pixel_floors
from .reach import doubt_allowed

_MARGIN = 0.5  # of the box's longer side: the surroundings that its view shows
_ARMS = 0.3  # of the box's sides: the reach of the cross that stands in for its object
_GAP = 0.06  # of its size, from the box to the background stroke round it
_SPECK = 0.02  # of the largest part's area


def boxed(
    views: Views,
    predictor: Predictor,
    box: Box,
    neighbours: Neighbours,
    settings: Settings,
    refined: bool,
    cancelled: Stop,
) -> Runs:
    """Return 1 on the object that fills `box`. `Segmenter.box` has the guarantees."""
    inside = Runs.rectangle(views.shape, box)
    view = views.view(views.around(box, _MARGIN * max(box.shape)))
    prompt = Prompt(view, settings.k, _stand_ins(box, views.shape), whole=True)
    prompt = prompt.among(neighbours, box=box)
    prediction, graph = predictor.predict(prompt, cancelled), prompt.graph
    traced, doubt = prediction.pixel_odds is not None, doubt_allowed(settings.must_link_weight)
    odds, within = prediction.odds + np.float64(doubt), view.share(graph, inside)
    seeds = np.where((within == 0) | (prompt.neighbour_shares[0] > 0.5), 0, FREE)
    seeds[np.argmax(np.where(seeds == FREE, odds, -np.inf))] = 1  # the box holds something
    taken = cut_in_two(graph, odds, seeds, settings)
    if prediction.pixel_odds is None:
        labels = view.paint(graph, taken)
    else:
        floors = np.where(seeds == FREE, pixel_floors(taken, odds), 0) - doubt
        labels = view.placed(prediction.pixel_odds > floors.astype(np.float32).take(graph.regions))
    sigma = smoothing_sigma(settings.potts_weight, labels.area)
    coarse = CoarseMask(view.frame, labels, Runs.empty(views.shape), sigma, traced)
    found = coarse.refined(views, cancelled) if refined else coarse.enlarged
    found = found.where(inside) or inside
    parts = Parts(found.unless(neighbours.spared).unless(views.transparent))
    return parts.chosen(parts.area >= _SPECK * parts.area.max(initial=0))


def _stand_ins(box: Box, shape: tuple[int, int]) -> Runs:
    """Return strokes that say much what `box` says, for a predictor that knows only strokes."""
    (height, width), x, y = box.shape, (box.left + box.right) / 2, (box.top + box.bottom) / 2
    dx, dy, size = _ARMS * width, _ARMS * height, math.sqrt(height * width)
    radius, gap = max(size / 30, 1), max(_GAP * size, 2)
    cross = Stroke(1, radius, ((x - dx, y), (x + dx, y), (x, y), (x, y - dy), (x, y + dy)))
    inner, outer = (
        Runs.rectangle(shape, box.grown(int(n), shape)) for n in (gap, gap + 2 * radius)
    )
    return cover(cross, shape).over(outer.unless(inner).times(-1))
