"""A normal distribution of colour for each class, which helps where strokes are few and plain.

From a few dabs, trees learn what the middle of a bright object looks like, and so lose rims and dim
objects. Where colour alone tells the strokes apart, it is the safer guide.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Doubles, Integers

_FLOOR = 0.28  # of the image's spread: the least that a class is taken to vary
_MOST_ERRORS = 0.02  # the share of stroked pixels that it may get wrong before it has no vote
_SHARE = 0.6  # its weight in the vote if it makes no error


class ColourModel(NamedTuple):
    """Each class's mean colour, and its standard deviation in each channel."""

    means: Doubles  # (classes, channels)
    deviations: Doubles
    share: float  # its weight in the vote, beside the trees'

    @classmethod
    def fit(
        cls, colours: Doubles, classes: Integers, weights: Doubles, sample: Doubles
    ) -> "ColourModel":
        """Fit to (n, channels) `colours`, their `classes` from 0, and `weights` that add up to 1.

        `sample` holds colours from all over the image, and sets the least deviation.
        """
        member = np.eye(classes.max() + 1)[classes].T * weights
        member /= member.sum(axis=1, keepdims=True)
        means = member @ colours
        variances = member @ (colours - means[classes]) ** 2
        floor = _FLOOR * sample.std(axis=0) + 1e-9
        model = cls(means, np.sqrt(variances + floor**2), 0)
        errors = weights @ (model.probabilities(colours).argmax(axis=1) != classes)
        return model._replace(share=_SHARE * max(1 - errors / _MOST_ERRORS, 0))

    def probabilities(self, colours: Doubles) -> Doubles:
        """Return the (n, classes) posterior probabilities of (n, channels) `colours`."""
        # The pixels are on the last axis, since NumPy is slow along short ones.
        steps = (colours.T - self.means[..., None]) * (1 / self.deviations[..., None])
        costs = np.einsum("kcn,kcn->kn", steps, steps) * (0.5 / colours.shape[1])
        costs += np.log(self.deviations).mean(axis=1, keepdims=True)
        densities = np.exp(costs.min(axis=0) - costs)
        return np.transpose(densities / densities.sum(axis=0))
