"""Predicting an object on the next page, from SAM's memory of the pages before.

SAM sees a window that follows the object, and not the page. That gives the object as many cells as
a whole photo of 1024 pixels would, at a quarter of the cells and a sixteenth of their pairs.
"""

import math
from collections import deque
from pathlib import Path

import numpy as np

from ...arrays import Box, Floats
from ...errors import Stop
from ...masks.runs import Runs
from ...predictors.sam.encoder import TILE
from ..contract import StartTracker, Tracker, TrackPrediction
from ..motion.tracker import MotionTracker
from ..pages import PagePixels, Window, centre_of
from .attention import POINTERS, Cells
from .joint import JointTracker
from .model import VideoSam, load

# By `slices`. A section needs its surroundings more than detail, which motion adds.
_MOST_TILES = {False: 256, True: 100}
_MARGIN = {False: 0.1, True: 0.5}  # of the object's size
_FEWEST_TILES, _ZOOM = 64, 2  # a small object is enlarged twice, or to fill so many tiles
_LEAST_MARGIN = 12  # pixels
_WIDENING, _FURTHEST = 0.5, 2  # of its size, each time that it is missed or cut off, and in all
_OUTGROWN = 1.8  # times its tiles, that a window must need before it gets them
_TRIES = 3
_MEMORIES = 2  # beside the key page's
_DOUBTFUL = 0.25  # the shortfall of SAM's score of its own mask


def trackers(folder: Path, slices: bool, cancelled: Stop) -> StartTracker:
    """Load the model in `folder`, and return the function that starts a tracker with it.

    `propagate` calls this. Through `slices`, SAM's log-odds are added to those of optical flow.
    """
    model = load(folder)

    def start(page: PagePixels, mask: Runs) -> Tracker:
        tracker = SamTracker(model, page, mask, slices, cancelled)
        return JointTracker(MotionTracker(page, mask, slices), tracker) if slices else tracker

    return start


class SamTracker(Tracker):
    """Follows one object with SAM, which remembers the key page and the latest pages."""

    def __init__(
        self, sam: VideoSam, page: PagePixels, mask: Runs, slices: bool, cancelled: Stop
    ) -> None:
        self._sam, self._cancelled, self._slices = sam, cancelled, slices
        self._mask, self._velocity, self._key_size = mask, np.zeros(2), _size(mask.box)
        box = self._around(mask.box, _MARGIN[slices])
        self._window = Window(box, self._shape(box))
        self._features = sam.encode(page.photo(self._window), cancelled)
        share = self._window.share(mask)
        self._key_memory = sam.memory(self._features, share)
        self._key_pointer = self._pointer = sam.pointer(self._features, share)
        self._memories: deque[Cells] = deque(maxlen=_MEMORIES)
        self._pointers: deque[Floats] = deque(maxlen=POINTERS - 1)
        self._age = self._unseen = 0

    def _shape(self, box: Box) -> tuple[int, int]:
        """Return the size at which `box` is encoded: whole tiles, and halfway to square."""
        tiles = np.clip((_ZOOM * _size(box) / TILE) ** 2, _FEWEST_TILES, _MOST_TILES[self._slices])
        down = round(math.sqrt(tiles * np.clip(math.sqrt(box.shape[0] / box.shape[1]), 0.5, 2)))
        return down * TILE, round(tiles / down) * TILE

    def _around(self, box: Box, margin: float) -> Box:
        """Grow `box` by `margin` times its size, or more if part of the object may be hidden."""
        hidden = 0 if self._slices else (self._key_size - _size(box)) / 2
        return box.grown(round(max(margin * _size(box), hidden, _LEAST_MARGIN)), self._mask.shape)

    def predict(self, page: PagePixels) -> TrackPrediction | None:
        self._age, self._unseen = self._age + 1, self._unseen + 1
        last = self._window._replace(box=self._mask.box)
        box = last.box.joined(last.moved(self._velocity * self._unseen).box).grown(0, page.shape)
        strayed = min(_WIDENING * (self._unseen - 1), _FURTHEST) * self._key_size
        box = self._around(box, _MARGIN[self._slices]).grown(round(strayed), page.shape)
        if math.prod(shape := self._shape(box)) > _OUTGROWN * math.prod(last.shape):
            self._window = Window(box, shape)
        for attempt in range(_TRIES):
            self._window = self._window._replace(box=box)
            if prediction := self._look(page):
                inside = prediction.odds > 0
                cut_off = [
                    side.any() for side in (inside[0], inside.T[0], inside[-1], inside.T[-1])
                ]
            else:
                cut_off = [not (attempt or self._slices or self._unseen > 1)] * 4
            box = Box(*np.where(cut_off, self._around(box, _WIDENING), box).tolist())
            if box == self._window.box:
                break
        return prediction

    def _look(self, page: PagePixels) -> TrackPrediction | None:
        """Encode the current window of `page`, and find the object in it."""
        window = self._window
        self._features = self._sam.encode(page.photo(window), self._cancelled)
        memories = [(0, self._key_memory), *enumerate(self._memories, start=1)]
        pointers = [(self._age, self._key_pointer), *enumerate(self._pointers, start=1)]
        shares = [(age / (POINTERS - 1), pointer) for age, pointer in pointers]
        answer = self._sam.find(self._features, memories, shares)
        if answer.presence <= 0:
            return None
        best = answer.scores.argmax()
        logits, self._pointer = answer.logits[best], answer.pointers[best]
        odds = window.resampled(logits, window._replace(shape=logits.shape))
        return TrackPrediction(
            window, odds, float(1 - answer.scores[best]) / _DOUBTFUL, traced=True
        )

    def remember(self, page: PagePixels, mask: Runs, window: Window, share: Floats) -> None:
        share = self._window.resampled(share, window)
        self._memories.appendleft(self._sam.memory(self._features, share))
        self._pointers.appendleft(self._pointer)
        if not self._slices:
            self._velocity = (centre_of(mask) - centre_of(self._mask)) / self._unseen
        self._mask, self._unseen = mask, 0


def _size(box: Box) -> float:
    return math.sqrt(math.prod(box.shape))
