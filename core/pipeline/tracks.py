"""All the objects of one key page, carried from page to page by their trackers."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..errors import Cancelled
from ..graph.potts import FREE, Potts, minimise_potts
from ..graph.views import Views
from ..image.blur import blur
from ..masks.runs import Runs
from ..predictors.tracking import Page, Sighting, Tracker
from ..refine.levels import refine
from .coarse import Stop
from .contested import settled

Start = Callable[[Page, Runs], Tracker]

Q = {
    "smooth": 3.0,
    "edge": 1.5,
    "floor": 0.1,
    "firm": 2.0,
    "refine": 1,
    "end": 0.0,
    "least": 0.05,
    "rise": 9.0,
    "lap": 0.0,
}
QS = dict(Q)


class Carried(NamedTuple):
    labels: Runs
    doubtful: bool


class Track:
    def __init__(self, label: int, mask: Runs, tracker: Tracker) -> None:
        self.label, self.tracker, self.mask = label, tracker, mask
        self.area = mask.areas[1]


class Tracks:
    def __init__(self, page: Page, key: Runs, start: Start, slices: bool, stop: Stop) -> None:
        self._slices, self._stop, self._shape = slices, stop, key.shape
        masks = {label: own.mapped(np.sign) for label, own in key.by_label.items()}
        self._tracks = [Track(label, mask, start(page, mask)) for label, mask in masks.items()]

    def advance(self, page: Page) -> Carried:
        q = QS if self._slices else Q
        found, views = [], None
        for track in self._tracks:
            if self._stop():
                raise Cancelled
            sighting = track.tracker.predict(page)
            if sighting is None:
                continue
            field = cut(sighting, page, q)
            window = sighting.window
            if q["refine"] and window.level:
                views = views or Views(page.picture.pixels, page.picture.has_alpha)
                mask = window.traced(field, self._shape, window.level)
                mask = refine(
                    views, mask, window.level, Runs.empty(self._shape), self._stop, q["firm"]
                )
            else:
                mask = window.traced(field, self._shape)
            if mask.areas.get(1, 0) > q["least"] * track.area:
                found.append((track, sighting, field, mask))
        labels = settled([mask for *_, mask in found], self._shape)
        self._tracks = []
        for number, (track, sighting, field, mask) in enumerate(found, start=1):
            own = labels.by_label.get(number)
            if own:
                share = (field + 0.5).clip(0, 1)
                if lost := mask.unless(own):
                    share *= 1 - sighting.window.share(lost)
                if share.max() > 0.5:
                    track.tracker.remember(page, share)
                    self._tracks.append(track)
        ids = np.array([0, *(track.label for track, *_ in found)])
        return Carried(labels.mapped(ids.take), False)


def cut(sighting: Sighting, page: Page, q) -> Array:
    odds = sighting.odds
    colours = blur(page.colours(sighting.window), 0.5)
    index = np.arange(odds.size, dtype=np.int32).reshape(odds.shape)
    first = np.concatenate([index[:-1].ravel(), index[:, :-1].ravel()])
    second = np.concatenate([index[1:].ravel(), index[:, 1:].ravel()])
    squares = np.concatenate([(np.diff(colours, axis=axis) ** 2).sum(0).ravel() for axis in (1, 2)])
    weights = q["smooth"] * (np.exp(-squares / (q["edge"] * squares.mean() + 1e-3)) + q["floor"])
    costs = np.column_stack([np.zeros(odds.size), -odds.ravel()])
    seeds = np.where(np.abs(odds) > 6, odds > 0, FREE).ravel()
    mask = minimise_potts(costs, Potts(first, second, weights.astype(np.float64)), seeds, seeds)
    return blur(mask.reshape(1, *odds.shape).astype(np.float32), 0.6)[0] - 0.5
