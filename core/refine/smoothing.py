"""γ on the pixels: rounding an outline off by blurring the mask and thresholding it again."""

import math

import numpy as np

from ..image.blur import blur
from ..masks.runs import Runs

# As a share of the object's side; γ = 0.5 then shortens an outline by a tenth.
_SIGMA_PER_GAMMA = 0.04
_WIDEST = 0.1  # the widest blur as a share of that side, beyond which the object itself would melt
_NARROWEST = 0.5  # pixels: a narrower blur moves none


def smoothing_sigma(gamma: float, area: float) -> float:
    """Return the width of the blur for an object of `area` pixels."""
    sigma = min(_SIGMA_PER_GAMMA * gamma, _WIDEST) * math.sqrt(max(area, 0))
    return sigma if sigma >= _NARROWEST else 0


def smoothed(labels: Runs, sigma: float) -> Runs:
    """Keep each label where it fills over half of a Gaussian window: motion by mean curvature."""
    if not sigma:
        return labels
    result = Runs.empty(labels.shape)
    for label, own in labels.by_label.items():
        box = own.box.grown(math.ceil(2 * sigma), labels.shape)
        share = blur((own.crop(box) != 0).astype(np.float32)[None], sigma)[0]
        result = Runs.from_dense((share > 0.5) * label).placed(labels.shape, box).over(result)
    return result
