"""All the objects of one key page, carried from page to page by their trackers."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree
from scipy.special import expit

from ..arrays import Floats
from ..errors import Cancelled, Stop
from ..graph.potts import Potts, minimise_potts
from ..graph.seeds import FREE
from ..graph.view import Frame
from ..graph.views import Views
from ..image.blur import blur
from ..masks.components import Parts
from ..masks.runs import Runs
from ..refine.band import near_boundaries
from ..solve.coarse import CoarseMask
from .contract import StartTracker, Tracker, TrackPrediction
from .endings import EndDetector, surroundings, was_a_neighbour
from .overlaps import Pairs, resolve_overlaps
from .pages import PageCrop, PagePixels

_SMOOTHNESS, _EDGE, _FLOOR = 2.0, 1.5, 0.1  # of the Potts weights, as in refinement
_DECIDED = 6  # log-odds that spare a pixel the cut
_ROUNDING = 0.6  # the blur that takes the steps out of an enlarged outline
_EXACT_STEP = {False: 1, True: 0.5}  # a window's, where a cut or traced outline needs no refining
_LEAST = {False: 0.01, True: 0.05}  # by `slices`: the share of its first area that counts as none
_PATIENCE = {False: 100, True: 1}  # by `slices`: pages for which an absent object is looked for
_APART = 0.15  # of the size of an object's largest part: half the gap between parts that move alone
_SPECK = 0.05  # of that part's area, below which a part goes with the nearest
_SHRUNK, _REMEMBERED = 0.45, 0.99  # of its full area, and of that area from one page to the next
_DOUBTFUL_SHARE = 0.1  # of a page's objects


class Propagated(NamedTuple):
    """The objects that were carried to the page at `position`, and whether to distrust them.

    `masks` holds the 0/1 mask of each object that is present, by id and from back to front.
    """

    position: int
    masks: dict[int, Runs]
    doubtful: bool


@dataclass
class Track:
    """The state of one object that is followed, or of those of its parts that lie together."""

    label: int
    tracker: Tracker
    end: EndDetector | None
    before: PagePixels | PageCrop  # the page on which it was last seen
    mask: Runs  # on that page
    key_area: int
    full_area: float  # the largest that it has had lately
    unseen: int = 0  # pages since then


class Tracks:
    """The trackers of a key page's objects. `advance` moves them all to the next page."""

    def __init__(
        self,
        page: PagePixels,
        key: Mapping[int, Runs],
        start: StartTracker,
        slices: bool,
        on_far_key: Collection[int],
        overlapping: Pairs,
        cancelled: Stop,
    ) -> None:
        """Start a tracker for each object in `key`, the masks by id on the key `page`.

        `slices` says that the pages are sections of a volume. The objects `on_far_key` are on the
        key page at the span's other end too, so they are not tested for an end. The `overlapping`
        pairs of objects do not compete for pixels.
        """
        self._slices, self._overlapping, self._cancelled = slices, overlapping, cancelled
        self._tracks = []
        for label, own in key.items():
            for mask in _groups(own):
                self._stop_if_cancelled()
                end = EndDetector(page, mask) if slices and label not in on_far_key else None
                self._tracks.append(
                    Track(label, start(page, mask), end, page, mask, mask.area, mask.area)
                )

    def _stop_if_cancelled(self) -> None:
        if self._cancelled():
            raise Cancelled

    def advance(self, page: PagePixels, position: int) -> Propagated:
        """Find the objects on the next `page`, which lies at `position` in the span."""
        views = cache(lambda: Views(page.picture.pixels, page.picture.has_alpha))
        found = []
        for track in self._tracks:
            self._stop_if_cancelled()
            track.unseen += 1
            if prediction := track.tracker.predict(page):
                share, mask = self._mask_of(prediction, page, views)
                if self._is_the_object(track, prediction, page, mask):
                    found.append((track, prediction, share, mask))
        ids = [track.label for track, *_ in found]
        kept = resolve_overlaps([mask for *_, mask in found], ids, self._overlapping)
        masks: dict[int, Runs] = {}
        doubts = []
        for (track, prediction, share, claimed), own in zip(found, kept, strict=True):
            self._stop_if_cancelled()
            if not own:
                continue
            masks[track.label] = own.over(masks.get(track.label, Runs.empty(page.shape)))
            if lost := claimed.unless(own):
                share = share * (1 - prediction.window.share(lost))
            track.full_area = max(_REMEMBERED * track.full_area, own.area)
            has_shrunk = own.area < _SHRUNK * track.full_area and not _is_at_edge(own)
            doubts.append(prediction.doubt >= 1 or has_shrunk or track.unseen > 1)
            track.before, track.mask, track.unseen = page, own, 0
            track.tracker.remember(page, track.mask, prediction.window, share)
        doubts += [True for track in self._tracks if track.unseen]
        self._tracks = [track for track in self._tracks if track.unseen < _PATIENCE[self._slices]]
        for track in self._tracks:
            if track.unseen and isinstance(track.before, PagePixels):
                size = np.sqrt(max(track.key_area, track.mask.areas[1]))
                track.before = surroundings(track.before, track.mask, size)
        return Propagated(position, masks, is_doubtful(doubts))

    def _mask_of(
        self, prediction: TrackPrediction, page: PagePixels, views: Callable[[], Views]
    ) -> tuple[Floats, Runs]:
        """Return the object's share of each of the window's pixels, and its full-size mask."""
        window, field = prediction.window, prediction.odds
        if prediction.is_smooth:
            share = expit(field)
        else:
            share = blur(_cut(field, page.colours(window))[None], _ROUNDING)[0]
            field = share - 0.5
        mask = window.thresholded(field, page.shape, window.level)
        if window.step > _EXACT_STEP[prediction.is_smooth]:
            frame, no_marks = Frame(window.level, mask.box), Runs.empty(page.shape)
            coarse = CoarseMask(frame, mask, no_marks, traced=prediction.is_smooth)
            mask = coarse.refined(views(), self._cancelled)
        return share, mask.unless(page.transparent)

    def _is_the_object(
        self, track: Track, prediction: TrackPrediction, page: PagePixels, mask: Runs
    ) -> bool:
        """Tell whether `mask` is still the object, not a remnant, a successor or a neighbour."""
        if mask.areas.get(1, 0) <= _LEAST[self._slices] * track.key_area:
            return False
        if track.end and track.end.is_past(page, mask, prediction.likeness):
            return False
        return not was_a_neighbour(page, mask, track.before, track.mask)


def is_doubtful(doubts: list[bool]) -> bool:
    """Tell whether a page is doubtful, given whether each of its objects is."""
    return sum(doubts) > _DOUBTFUL_SHARE * len(doubts)


def _is_at_edge(mask: Runs) -> bool:
    """Tell whether a mask touches the edge of its page, beyond which the object may go on."""
    top, left, bottom, right = mask.box
    return min(top, left, mask.shape[0] - bottom, mask.shape[1] - right) == 0


def _cut(odds: Floats, colours: Floats) -> Floats:
    """Return 1 on the pixels that `odds` and a contrast-sensitive Potts term give the object."""
    colours = blur(colours, 0.5)
    squares = [(np.diff(colours, axis=axis) ** 2).sum(axis=0) for axis in (1, 2)]
    scale = _EDGE * np.append(*squares).mean() + 1e-3
    potts = Potts.on_grid(*(_SMOOTHNESS * (np.exp(-each / scale) + _FLOOR) for each in squares))
    costs = np.column_stack([np.zeros(odds.size), -odds.ravel()])
    seeds = np.where(np.abs(odds) > _DECIDED, odds > 0, FREE).ravel()
    mask = minimise_potts(costs, potts, seeds, seeds)
    return mask.reshape(odds.shape).astype(np.float32)


def _groups(mask: Runs) -> list[Runs]:
    """Split a mask into groups of nearby parts, such as the cells under one label."""
    areas = Parts(mask).area
    if len(areas) == 1:
        return [mask]
    grown = Parts(near_boundaries(mask, int(_APART * np.sqrt(areas.max())) + 1).over(mask))
    rows, lefts, rights, _ = grown.picture.spans
    bulk = grown.under(mask)
    leaders = np.flatnonzero(bulk >= _SPECK * bulk.max())
    middles = [
        np.bincount(grown.of_span, at * (rights - lefts)) for at in (rows, (lefts + rights) / 2)
    ]
    centres = np.column_stack(middles) / grown.area[:, None]
    nearest = KDTree(centres[leaders]).query(centres)[1]
    numbered = Runs.from_spans(mask.shape, rows, lefts, rights, nearest[grown.of_span] + 1)
    return [group.mapped(np.sign) for group in numbered.where(mask).by_label.values()]
