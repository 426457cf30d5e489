"""Finding an object as a whole on another page, by template matching under its mask."""

import math
from typing import NamedTuple

import numpy as np

from ...arrays import Box, Doubles, Floats, Int64s
from ...image.blur import blur
from ...kernel import kernel
from ...masks.runs import Runs
from ..pages import PageCrop, PagePixels, Window, size_of

_SIZE = 20  # pixels across the object, as it is matched
_MOST_PIXELS = 10_000  # of its bounds, for a long thin one
_RIM = 1 / 6  # of the blurred mask, from which a pixel counts in full
_NOISE = 4.0  # a squared colour difference that counts as none


class Match(NamedTuple):
    """Where a template fits best, and how well."""

    shift: Doubles  # of its middle, in full-size rows and columns
    scale: float
    unexplained: float  # the mean squared difference there, over the template's variance


class Template:
    """The colours of an object and of a rim round it, to be looked for on other pages."""

    def __init__(self, page: PagePixels, mask: Runs, cap: float = math.inf) -> None:
        """With a `cap`, no pixel costs more than so many variances, so a part may be hidden."""
        self._size = size_of(mask)
        step = max(self._size / _SIZE, math.sqrt(math.prod(mask.box.shape) / _MOST_PIXELS))
        self._step = step = max(round(step), 1)
        self._window = Window.on(mask.box.grown(2 * step, page.shape), step)
        weights = blur(self._window.share(mask)[None], 1)[0] + np.float32(1e-9)
        weights = np.minimum(weights / (_RIM * weights.max()), 1)
        used = weights > _RIM
        self._places, self._weights = np.argwhere(used).copy(), weights[used] / weights[used].sum()
        self._colours = np.ascontiguousarray(page.colours(self._window)[:, used].T)
        mean = self._weights @ self._colours
        self._variance = float(self._weights @ ((self._colours - mean) ** 2).sum(axis=1)) + _NOISE
        self._cap = min(cap * self._variance, float(np.finfo(np.float32).max))

    def placed(self, box: Box, match: Match) -> Box:
        """Return where a `box` of the template's own page lies on the page of a `match`."""
        middle = np.reshape(self._window.box, (2, 2)).mean(axis=0)
        corners = middle + match.shift + match.scale * (np.reshape(box, (2, 2)) - middle)
        return Box(*np.rint(corners).astype(int).ravel().tolist())

    def find(
        self,
        page: PagePixels | PageCrop,
        guess: Doubles,
        reach: float,
        inertia: float,
        scale: float = 1,
    ) -> Match:
        """Find the best match on `page` at one `scale`, within `reach` sizes of the shift `guess`.

        The cost is log(squared difference) + `inertia` × log(1 + (distance from `guess` / size)²).
        """
        far, guess = math.ceil(reach * self._size / self._step), np.rint(guess)
        box = Box(*(self._window.box + far * self._step * np.array([-1, -1, 1, 1])).tolist())
        shape = box.shape[0] // self._step, box.shape[1] // self._step
        scene = page.colours(Window(self.placed(box, Match(guess, scale, 0)), shape))
        errors = np.zeros((2 * far + 1, 2 * far + 1), np.float32)
        row = np.empty(len(errors), np.float32)
        _errors(scene, self._places, self._colours, self._weights, self._cap, errors, row)
        offsets = self._step * (np.indices(errors.shape).reshape(2, -1) - far)
        distances = np.log1p((offsets**2).sum(axis=0) / self._size**2)
        best = np.argmin(np.log(errors.ravel() + _NOISE) + inertia * distances)
        return Match(
            guess + scale * offsets[:, best], scale, float(errors.flat[best] / self._variance)
        )


@kernel
def _errors(
    scene: Floats,
    places: Int64s,
    colours: Floats,
    weights: Floats,
    cap: float,
    errors: Floats,
    row: Floats,
) -> None:
    """Add to `errors` the weighted sum of capped squared differences at each offset in `scene`.

    The template has (n, C) `colours` at (n, 2) `places`. `row` is scratch space.
    """
    for y in range(len(errors)):
        for i in range(len(places)):
            row[:] = 0
            top, left = np.uint32(places[i, 0] + y), np.uint32(places[i, 1])
            for channel in range(len(scene)):
                colour = colours[i, channel]
                for x in range(np.uint32(len(row))):
                    difference = scene[channel, top, left + x] - colour
                    row[x] += difference * difference
            weight = weights[i]
            for x in range(len(row)):
                errors[y, x] += weight * min(row[x], np.float32(cap))
