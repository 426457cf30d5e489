"""Relating one image's features to another's, so that exposure does not change the result."""

from typing import NamedTuple

import numpy as np

from ..arrays import Doubles, Floats
from .features import FeatureLayout
from .filters import SHARP, SMOOTH

_TAIL = 0.2  # per cent of a feature's values at each end that its range leaves out
_FLAT = 1e-3  # of the image's values: the range that a constant feature is given
# The least and most that exposure makes the contrast grow, for each unit by which the noise grows.
# Beyond them an image has lost or gained objects, as an empty or a crowded one has.
_LEAST_GAIN, _MOST_GAIN = 0.35, 1.5
_LEAST_GRAINS = 16  # a range of brightness that shrinks to fewer grains than this is noise too
_LEEWAY = 2  # the factor by which one feature's gain may differ from the image's
_MISMATCH = 0.02  # the scatter of the features' log gains at which likeness falls to 1/e


class Scaling(NamedTuple):
    """The middle and width of each feature's range over one image, and its median.

    `grain` is the typical difference between a pixel and its surroundings, which is mostly noise.
    """

    middle: Doubles
    width: Doubles
    median: Doubles
    grain: float

    @classmethod
    def of(cls, sample: Floats) -> "Scaling":
        """Measure an image's scaling from the (n, features) of a `sample` of its pixels."""
        low, median, high = np.percentile(sample.astype(np.float64), [_TAIL, 50, 100 - _TAIL], 0)
        width = np.where(high > low, high - low, _FLAT)
        grain = float(np.median(np.abs(sample[:, SHARP] - sample[:, SMOOTH])))
        return cls((low + high) / 2, width, median, grain + _FLAT * width[SMOOTH])

    def relative_to(self, taught: "Scaling", layout: FeatureLayout) -> tuple[Doubles, Doubles]:
        """Return the gains and offsets that turn the features of image `taught` into this one's.

        Each is a (2, features) array of two estimates. The first row has one gain for all features
        and one offset for the brightness, as a camera does. The second matches each feature's own
        range, which also follows a change of stain or focus.
        """
        ratio = self.width / taught.width
        least = np.clip(_LEAST_GRAINS * taught.grain / taught.width[SMOOTH], _LEAST_GAIN, 1)
        noise = self.grain / taught.grain
        growth = np.median(ratio) / noise
        # Far less contrast than `least` is an image without objects, whose noise shows its gain.
        gain = noise * np.clip(growth, min(least**2 / growth, 1), _MOST_GAIN)
        gains = np.stack([np.full_like(ratio, gain), ratio.clip(gain / _LEEWAY, gain * _LEEWAY)])
        # A range that does not follow the gain has gained or lost its objects, and its middle has
        # moved with them. The median then still lies on the background.
        trust = np.minimum(ratio / gains, gains / ratio)
        offsets = trust * (self.middle - gains * taught.middle)
        offsets += (1 - trust) * layout.absolute * (self.median - gains * taught.median)
        offsets[0] = layout.bright * offsets[0, SMOOTH]
        return gains, offsets

    def likeness(self, other: "Scaling") -> float:
        """Return 1 if `other` is this image at any exposure, falling towards 0 as they differ."""
        gains = np.log(self.width / other.width)
        return float(np.exp(-np.mean(np.abs(gains - np.median(gains))) / _MISMATCH))
