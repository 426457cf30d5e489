"""What one image contributes to learning: the features of some of its pixels."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..arrays import Bools, Floats, Integers
from ..masks.components import Parts
from ..masks.runs import Runs
from ..masks.stroke import BACKGROUND
from .features import FeatureLayout
from .filters import SHARP, SMOOTH
from .scaling import Scaling

_MOST_ROWS = 1200  # of a label in one image; neighbours under a stroke are much alike
_LOOKS = 200  # rows of the object with which the rest of the image is compared


class FeatureRows(NamedTuple):
    """What the classifier sees of n pixels.

    `features` holds the (n, features) filter responses. `embedding` holds (n, channels) values from
    an assist model's maps, and has no columns without one.
    """

    features: Floats
    embedding: Floats

    def chosen(self, which: Bools) -> "FeatureRows":
        """Return the rows for which `which` is true."""
        return FeatureRows(self.features[which], self.embedding[which])


@dataclass(frozen=True, eq=False)
class Examples:
    """The marked pixels of one image, with their `labels`: BACKGROUND or an object's id."""

    rows: FeatureRows
    labels: Integers
    scaling: Scaling
    sample: FeatureRows  # unlabelled, from all over the image
    channels: int  # how many the features are of
    base: int  # the level of the image's pyramid on which they were measured

    def with_background(self) -> "Examples":
        """Return these examples with guessed background ones, for strokes that have none.

        Those are the pixels of `sample` that lie furthest from the strokes in brightness and
        colour: all past Otsu's threshold of that distance, and at least half.
        """
        from scipy.spatial.distance import cdist  # both are slow to import, and seldom needed
        from skimage.filters import threshold_otsu

        layout = FeatureLayout.of(self.channels)
        local = [SMOOTH, SHARP, *np.flatnonzero((layout.level == 0) & (layout.channel >= 0))]
        looks, sample = (
            (rows.features / self.scaling.width)[:, local] for rows in (self.rows, self.sample)
        )
        distance = cdist(sample, looks[:: len(looks) // _LOOKS + 1]).min(axis=1)
        distance = distance.astype(np.float32)  # so that the channels' order cannot break a tie
        least = min(np.median(distance), threshold_otsu(distance))
        unlike = self.sample.chosen((distance >= least) & (distance > 0))
        rows = FeatureRows(*map(np.concatenate, zip(self.rows, unlike, strict=True)))
        labels = np.append(self.labels, np.full(len(unlike.features), BACKGROUND))
        return replace(self, rows=rows, labels=labels)


def marked_pixels(marks: Runs) -> tuple[Integers, Integers, Integers]:
    """Sample each label's marked pixels, and return their rows, columns and labels.

    A stroke's share grows as the root of its area, so a dab counts beside a broad sweep.
    """
    rows, lefts, rights, values = marks.spans
    chosen, offsets = [np.zeros(0, np.int64)], [np.zeros(0, np.int64)]
    parts = Parts(marks)
    density = parts.area[parts.of_span] ** -0.5
    for label, area in marks.areas.items():
        own, count = np.flatnonzero(values == label), min(area, _MOST_ROWS)
        masses = (rights - lefts)[own] * density[own]
        ends = masses.cumsum()
        places = (np.arange(count) + 0.5) * (ends[-1] / count)
        span = np.searchsorted(ends, places)
        chosen.append(own[span])
        offsets.append(((ends[span] - places) / density[own[span]]).astype(np.int64))
    span = np.concatenate(chosen)
    return (
        rows[span],
        np.maximum(rights[span] - 1 - np.concatenate(offsets), lefts[span]),
        values[span],
    )
