"""Telling that a tracker has left its object for another thing."""

import math

import numpy as np

from ..arrays import Floats
from ..image.blur import blur
from ..masks.runs import Runs
from .motion.matching import Template
from .pages import PageCrop, PagePixels, Window, centre_of, size_of

# The first four come from a search on the benchmark's stacks.
_UNLIKE = 0.5  # of the object's best likeness to the key page's
_WAIST, _WIDER = 0.8, 1.1  # of its largest area so far, and then of that waist's
_CHANGE = 0.15  # of its contrast with its surroundings
_SPREADS = 1.5  # of its own colours, which stand in for a weaker contrast
_SIZE = 16  # pixels across an object, as its colours are measured
_STAYED = 0.5  # of a mask that lies on the one before, above which it has not jumped
_ALIKE = 0.5  # the most that a match of the same thing leaves unexplained
_RIVALLING, _NOISE = 2, 0.02  # how much more it may leave than the object itself does
_REACH, _OWN_REACH, _INERTIA = 2.0, 0.3, 1.0  # of template matching


class EndDetector:
    """Tells where an object of a volume ends, though something like it goes on in later sections.

    The object has ended once it stops looking as it did on the key page, or once it narrows and
    widens again in another colour.
    """

    def __init__(self, page: PagePixels, mask: Runs) -> None:
        self._colour, contrast, spread = _colours(page, mask)
        self._tolerance = _CHANGE * max(contrast, _SPREADS * spread, 1)
        self._widest = self._waist = mask.areas[1]
        self._likeness = 0.0

    def is_past(self, page: PagePixels, mask: Runs, likeness: float) -> bool:
        """Tell whether the object has ended. Call it with each page's results in turn."""
        area, self._likeness = mask.areas[1], max(self._likeness, likeness)
        if likeness < _UNLIKE * self._likeness:
            return True
        self._waist = area if area >= self._widest else min(self._waist, area)
        self._widest = max(self._widest, area)
        if self._waist > _WAIST * self._widest or area < _WIDER * self._waist:
            return False
        return bool(np.linalg.norm(_colours(page, mask)[0] - self._colour) > self._tolerance)


def _colours(page: PagePixels, mask: Runs) -> tuple[Floats, float, float]:
    """Return an object's mean colour, its contrast with its surroundings, and its spread."""
    size = size_of(mask)
    window = Window.on(mask.box.grown(math.ceil(size / 4) + 1, page.shape), int(size / _SIZE) or 1)
    share = window.share(mask)
    ring = (blur(share[None], 2)[0] > 0.03) * (1 - share)
    colours = blur(page.colours(window), 0.7).reshape(-1, share.size)
    inside, outside = (np.average(colours, 1, each.ravel() + 1e-9) for each in (share, ring))
    variance = np.average((colours - inside[:, None]) ** 2, 1, share.ravel() + 1e-9).sum()
    return inside, float(np.linalg.norm(inside - outside)), math.sqrt(variance)


def surroundings(page: PagePixels, mask: Runs, size: float) -> PageCrop:
    """Return the crop of `page` that `was_a_neighbour` needs, for an object of this `size`."""
    box = mask.box.grown(math.ceil(2 * _REACH * size), page.shape)
    window = Window.on(box, int(size / _SIZE / 2) or 1)
    return PageCrop(window, page.colours(window))


def was_a_neighbour(
    page: PagePixels, mask: Runs, before: PagePixels | PageCrop, last_mask: Runs
) -> bool:
    """Tell whether the tracker has jumped to a thing that lay beside the object.

    `mask` is what it found on `page`. `before` is the page where the object was last seen, and
    `last_mask` is its mask there.
    """
    least = min(mask.areas[1], last_mask.areas[1])
    if mask.where(last_mask).areas.get(1, 0) > _STAYED * least:
        return False
    template = Template(page, mask)
    match = template.find(before, np.zeros(2), _REACH, _INERTIA)
    own = template.find(before, centre_of(last_mask) - centre_of(mask), _OWN_REACH, _INERTIA)
    if match.unexplained > min(_ALIKE, _RIVALLING * (own.unexplained + _NOISE)):
        return False
    origin = Window.on(mask.box, math.ceil(size_of(mask) / _SIZE))
    on_last_mask = origin.moved(match.shift).share(last_mask)
    landed = np.sum(origin.share(mask) * on_last_mask) * origin.step**2
    return bool(landed < _STAYED / 2 * least)
