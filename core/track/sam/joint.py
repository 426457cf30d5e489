"""Following an object through slices with optical flow and SAM together."""

from ...arrays import Floats
from ...masks.runs import Runs
from ..contract import Tracker, TrackPrediction
from ..pages import PagePixels, Window

_WEIGHT, _SUREST = 0.8, 8  # of SAM's log-odds; from half to twice this weight scores alike


class JointTracker(Tracker):
    """Adds SAM's log-odds to those of motion, since SAM learnt on videos, where nothing ends."""

    def __init__(self, motion: Tracker, sam: Tracker) -> None:
        self._motion, self._sam = motion, sam

    def predict(self, page: PagePixels) -> TrackPrediction | None:
        if not (moved := self._motion.predict(page)) or not (seen := self._sam.predict(page)):
            return None
        odds = moved.window.resampled(seen.odds, seen.window).clip(-_SUREST, _SUREST)
        return moved._replace(odds=moved.odds + _WEIGHT * odds)

    def remember(self, page: PagePixels, mask: Runs, window: Window, share: Floats) -> None:
        for tracker in (self._motion, self._sam):
            tracker.remember(page, mask, window, share)
