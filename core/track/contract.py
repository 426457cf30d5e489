"""The interface of a tracker, which follows one object from page to page."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

from ..arrays import Floats
from ..masks.runs import Runs
from .pages import PagePixels, Window


class TrackPrediction(NamedTuple):
    """What a tracker predicts for one object on one page.

    Attributes
    ----------
    window : Window
        The part of the page that the tracker has looked at.
    odds : (h, w) float32 array
        The log-odds that each pixel of `window` belongs to the object.
    doubt : float
        The tracker's own measure of uncertainty, scaled so that 1 or more means a likely bad mask.
    likeness : float
        The share of the predicted pixels whose colours on the key page belong to the object more
        than to its surroundings. It falls when the tracker drifts on to something else.
    is_smooth : bool
        Whether `odds > 0` already has a clean outline, so that no min-cut is needed.
    """

    window: Window
    odds: Floats
    doubt: float
    likeness: float = 1.0
    is_smooth: bool = False


class Tracker(ABC):
    """Follows one object away from its key page.

    The caller asks `predict` for each page in turn, makes a mask of the answer, and hands that mask
    to `remember`. The steps are apart because other objects may take some of the predicted pixels.
    """

    @abstractmethod
    def predict(self, page: PagePixels) -> TrackPrediction | None:
        """Predict the object on the next `page`, or return None if it is not there."""

    @abstractmethod
    def remember(self, page: PagePixels, mask: Runs, window: Window, share: Floats) -> None:
        """Record the object's final full-size `mask` on the `page` that was just predicted.

        `share` is the same mask as seen in `window`: the part of each of its (h, w) pixels that
        the object covers. This is not called for a page on which the object is absent.
        """


# Takes a key page and one object's mask on it, and returns the tracker of that object.
StartTracker = Callable[[PagePixels, Runs], Tracker]
