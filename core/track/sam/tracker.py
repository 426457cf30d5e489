"""Predicting an object on the next page, from SAM's memory of the pages before.

SAM sees a window that follows the object, and not the page. That gives the object as many cells as
a whole photo of 1024 pixels would, at a quarter of the cells and a sixteenth of their pairs.
"""

import math
from collections import deque
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage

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
_REMEMBERED = 0.997  # of the object's largest height and width, from one page to the next
_SPARE = 1.5  # times the hidden length, for an object that has come closer meanwhile
_WIDENING = 0.5  # of its size, each time that it is missed or cut off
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
        self._mask, self._velocity = mask, np.zeros(2)
        self._extent = np.array(mask.box.shape, float)
        self._age = self._unseen = 0
        box = self._search_box()
        self._window = Window(box, self._shape(box))
        self._features = sam.encode(page.photo(self._window), cancelled)
        self._key_memory = self._memory(mask)
        self._key_pointer = self._pointer = sam.pointer(self._features, self._window.share(mask))
        self._memories: deque[Cells] = deque(maxlen=_MEMORIES)
        self._pointers: deque[Floats] = deque(maxlen=POINTERS - 1)

    def _shape(self, box: Box) -> tuple[int, int]:
        """Return the size at which `box` is encoded: whole tiles, and halfway to square."""
        tiles = np.clip((_ZOOM * _size(box) / TILE) ** 2, _FEWEST_TILES, _MOST_TILES[self._slices])
        down = round(math.sqrt(tiles * np.clip(math.sqrt(box.shape[0] / box.shape[1]), 0.5, 2)))
        return down * TILE, round(tiles / down) * TILE

    def _search_box(self) -> Box:
        """Return the part of the next page in which to look for the object.

        It leaves room for the object's full extent on either side of what was last seen of it,
        since a hidden part may come out on either. It widens while the object is missing.
        """
        box, size = self._mask.box, math.sqrt(self._extent.prod())
        margin = max(_MARGIN[self._slices] * size, _LEAST_MARGIN)
        room = np.maximum(_SPARE * (self._extent - box.shape), margin)
        room += _WIDENING * size * max(self._unseen - 1, 0)
        starts = box[:2] - room + self._velocity.clip(max=0)
        ends = box[2:] + room + self._velocity.clip(min=0)
        return Box(*np.rint([*starts, *ends]).astype(int).tolist()).grown(0, self._mask.shape)

    def predict(self, page: PagePixels) -> TrackPrediction | None:
        self._age, self._unseen = self._age + 1, self._unseen + 1
        box = self._search_box()
        if math.prod(shape := self._shape(box)) > _OUTGROWN * math.prod(self._window.shape):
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
            wider = box.grown(round(max(_WIDENING * _size(box), _LEAST_MARGIN)), page.shape)
            box = Box(*np.where(cut_off, wider, box).tolist())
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
        logits, self._pointer = Image.fromarray(answer.logits[best]), answer.pointers[best]
        odds = np.array(logits.resize(window.shape[::-1], Image.Resampling.BICUBIC))
        doubt = float(1 - answer.scores[best]) / _DOUBTFUL
        return TrackPrediction(window, odds, doubt, is_smooth=True)

    def remember(self, page: PagePixels, mask: Runs, window: Window, share: Floats) -> None:
        self._memories.appendleft(self._memory(mask))
        self._pointers.appendleft(self._pointer)
        if self._slices:  # nothing hides a section
            self._extent = np.array(mask.box.shape, float)
        else:
            self._extent = np.maximum(_REMEMBERED * self._extent, mask.box.shape)
            self._velocity = (centre_of(mask) - centre_of(self._mask)) / self._unseen
        self._mask, self._unseen = mask, 0

    def _memory(self, mask: Runs) -> Cells:
        """Return the memory of `mask` on the page that was encoded last.

        Away from the outline it keeps one cell in four, which shortens the attention.
        """
        memory = self._sam.memory(self._features, self._window.share(mask))
        if self._slices:  # whose windows are small already
            return memory
        share = self._window._replace(shape=memory.grid).share(mask)
        kept = ndimage.binary_dilation(np.abs(share - 0.5) < 0.45)
        kept[::2, ::2] = True
        return Cells(memory.values[kept.ravel()], memory.places[kept.ravel()], memory.grid)


def _size(box: Box) -> float:
    return math.sqrt(math.prod(box.shape))
