"""Two trackers of one object, whose links are added."""

from ...arrays import Array
from ...masks.runs import Runs
from ..tracking import PagePixels, Tracker, TrackPrediction, Window

_WEIGHT, _SUREST = 0.8, 8  # of SAM's log-odds; from half to twice this weight scores alike


class JointTracker(Tracker):
    """Adds SAM's log-odds to motion's, for slices. SAM learnt on videos, where nothing ends."""

    def __init__(self, motion: Tracker, sam: Tracker) -> None:
        self._motion, self._sam = motion, sam

    def predict(self, page: PagePixels) -> TrackPrediction | None:
        if not (moved := self._motion.predict(page)) or not (seen := self._sam.predict(page)):
            return None
        odds = moved.window.resampled(seen.odds, seen.window).clip(-_SUREST, _SUREST)
        return moved._replace(odds=moved.odds + _WEIGHT * odds)

    def remember(self, page: PagePixels, mask: Runs, window: Window, share: Array) -> None:
        for tracker in (self._motion, self._sam):
            tracker.remember(page, mask, window, share)
