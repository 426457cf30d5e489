"""What a tracker is asked about one object, and what it answers."""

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
    odds : (h, w) array
        The log-odds that each pixel of `window` belongs to the object: its signed link to it.
    doubt : float
        1 or more where the mask is likely to be bad.
    likeness : float
        The share of the object that looks more like the key page's than like its surroundings.
    traced : bool
        Whether the outline of `odds` is already exact and smooth, and needs no cut.
    """

    window: Window
    odds: Floats
    doubt: float
    likeness: float = 1.0
    traced: bool = False


class Tracker(ABC):
    """Follows one object away from its key page: `predict` for each page, then `remember`."""

    @abstractmethod
    def predict(self, page: PagePixels) -> TrackPrediction | None:
        """Predict the object on the next `page`, or return None if it is not there."""

    @abstractmethod
    def remember(self, page: PagePixels, mask: Runs, window: Window, share: Floats) -> None:
        """Take in the object's final full-size `mask`, on each page where it was found.

        `share` is the same mask as the (h, w) coverage of the pixels of `window`.
        """


# Takes a key page and one object's mask on it, and returns the tracker of that object.
StartTracker = Callable[[PagePixels, Runs], Tracker]
