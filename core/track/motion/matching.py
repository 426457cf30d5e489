"""Finding an object as a whole on another page, by template matching under its mask."""

import math
from typing import NamedTuple

import numpy as np
from scipy import fft

from ...arrays import Box, Doubles, Reals
from ...image.blur import blur
from ...masks.runs import Runs
from ..pages import PageCrop, PagePixels, Window, size_of

_SIZE = 20  # pixels across the object, as it is matched
_MOST_PIXELS = 10_000  # of its bounds, for a long thin one
_RIM = 1 / 6  # of the blurred mask, from which a pixel counts in full
_NOISE = 4.0  # a squared colour difference that counts as none


class Match(NamedTuple):
    """Where a template fits best, and how well."""

    shift: Doubles  # full-size rows and columns
    unexplained: float  # the mean squared difference there, over the template's variance


class Template:
    """The colours of an object and of a rim round it, to be looked for on other pages."""

    def __init__(self, page: PagePixels, mask: Runs) -> None:
        self._size = size_of(mask)
        step = max(self._size / _SIZE, math.sqrt(math.prod(mask.box.shape) / _MOST_PIXELS))
        self._step = step = max(round(step), 1)
        self._window = Window.on(mask.box.grown(2 * step, page.shape), step)
        self._colours = page.colours(self._window)
        weight = blur(self._window.share(mask)[None], 1).astype(np.float64) + 1e-9
        weight = np.minimum(weight, _RIM * weight.max())
        self._weight = weight / weight.sum()

    def find(
        self, page: PagePixels | PageCrop, guess: Doubles, reach: float, inertia: float
    ) -> Match:
        """Find the best match on `page`, within `reach` object sizes of the shift `guess`.

        The cost is the log of the squared difference, plus `inertia` × (distance from `guess` /
        size)².
        """
        step, weight, colours = self._step, self._weight, self._colours
        far, guess = math.ceil(reach * self._size / step), np.rint(guess)
        top, left, bottom, right = self._window.moved(guess).box
        box = Box(top - far * step, left - far * step, bottom + far * step, right + far * step)
        scene = page.colours(Window(box, (box.shape[0] // step, box.shape[1] // step)))
        scene = np.concatenate([-2 * scene, (scene**2).sum(axis=0)[None]], dtype=np.float64)
        kernel = np.concatenate([weight * colours, weight])[:, ::-1, ::-1]
        energy = (weight * colours**2).sum()
        errors = _convolved(scene, kernel) + energy
        offsets = step * (np.indices(errors.shape).reshape(2, -1) - far)
        costs = np.log(errors.ravel() + _NOISE) + inertia * (offsets**2).sum(axis=0) / self._size**2
        best, variance = costs.argmin(), energy - ((weight * colours).sum(axis=(1, 2)) ** 2).sum()
        return Match(guess + offsets[:, best], float(errors.flat[best] / (variance + _NOISE)))


def _convolved(planes: Reals, kernels: Reals) -> Doubles:
    """Sum the "valid" 2-D convolutions of (C, h, w) `planes` with as many `kernels`.

    `scipy.signal` has this too, but takes half a second to import.
    """
    (height, width), (rows, columns) = planes.shape[1:], kernels.shape[1:]
    size = [fft.next_fast_len(side, real=True) for side in (height, width)]
    spectrum = (fft.rfft2(planes, size) * fft.rfft2(kernels, size)).sum(axis=0)
    return fft.irfft2(spectrum, size)[rows - 1 : height, columns - 1 : width]
