"""A normal distribution of colour for each class, which helps where strokes are few and plain.

From a few dabs, trees learn what the middle of a bright object looks like, and so lose rims and dim
objects. Where colour alone tells the strokes apart, it is the safer guide.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from ...arrays import Array

_FLOOR = 0.28  # of the image's spread: the least that a class is taken to vary
_MOST_ERRORS = 0.02  # of the stroked pixels, by which colour alone has lost its say
_SHARE = 0.6  # its say where it makes no error


class ColourModel(NamedTuple):
    means: Array  # (classes, channels)
    deviations: Array
    share: float  # its say beside the trees

    @classmethod
    def fit(cls, colours: Array, classes: Array, weights: Array, survey: Array) -> "ColourModel":
        """From (n, channels) `colours`, their classes from 0, and `weights` that add up to 1."""
        member = np.eye(classes.max() + 1)[classes].T * weights
        member /= member.sum(axis=1, keepdims=True)
        means = member @ colours
        variances = member @ (colours - means[classes]) ** 2
        floor = _FLOOR * survey.std(axis=0) + 1e-9
        model = cls(means, np.sqrt(variances + floor**2), 0)
        errors = weights @ (model.probabilities(colours).argmax(axis=1) != classes)
        return model._replace(share=_SHARE * max(1 - errors / _MOST_ERRORS, 0))

    def probabilities(self, colours: Array) -> Array:
        """(n, classes)."""
        squares = (((colours[:, None] - self.means) / self.deviations) ** 2).mean(axis=2)
        return np.asarray(softmax(-squares / 2 - np.log(self.deviations).mean(axis=1), axis=1))
