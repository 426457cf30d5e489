"""The predictor of links that asks SAM 2.1."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from copy import copy
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage

from ...arrays import Box, Doubles, Floats
from ...errors import Stop, never
from ...graph.view import Frame
from ...image.picture import Picture
from ...masks.components import Parts
from ...masks.runs import Runs
from ...memo import Memo
from ..contract import Neighbours, Prediction, Predictor, Prompt, touch_ups
from ..network.learned import LearnedPredictor
from ..proposer import Proposer
from .answers import Answer, for_box, for_correction, for_strokes
from .candidates import LIMIT, window_round
from .crops import crops_round
from .encoder import Embedding
from .maps import as_maps, grey_photo
from .model import Sam, load
from .photo import as_photo
from .query import MASK_SIDE, OWN, Query, samples, sides
from .things import separate

_CROPS = 4  # how many closer encodings are kept, at 16 MB each
_ANSWERS = 128  # how many answers are kept, at 256 KB each: releases and sliders repeat questions
_HEEDED = 0.3  # if SAM's mask obeys less than this share of a stroke, SAM has ignored it
_SNUG = 8  # cells round the last answer, in a preview's window
_OBJECTION = 0.5  # the weight of the built-in predictor's log-odds against a correction
_SPECK = 200  # cells: a smaller island or hole is removed, unless it has a sure cell
_SURE = 2.0  # the log-odds of a sure cell


class SamPredictor(Predictor):
    """Asks SAM about one image. Make it on any thread, then set it as a `Segmenter`'s assistant.

    Making it loads the `model`, if that is a folder, and encodes the image: about a second.
    That raises `Cancelled` soon after `cancelled` returns true.
    """

    def __init__(self, picture: Picture, model: Path | Sam, cancelled: Stop = never) -> None:
        self._picture, self._whole = picture, Box(0, 0, *picture.shape)
        self._sam = load(model) if isinstance(model, Path) else model
        self._encoded = OrderedDict({self._whole: self._encode(self._whole, cancelled)})
        self._answers: Memo[Answer] = Memo(_ANSWERS)
        self._built_in = LearnedPredictor()
        self._finishing = True
        self._latest: tuple[Box, Floats] | None = None  # a crop, and the last answer in it

    def for_previews(self) -> "SamPredictor":
        """Return a variant that shares these caches, and uses only crops that are encoded."""
        quick = copy(self)
        quick._finishing = False
        return quick

    def predict(self, prompt: Prompt, cancelled: Stop = never) -> Prediction:
        """Return SAM's odds, corrected by the built-in predictor where SAM ignores a stroke."""
        frame, graph, stroke = prompt.view.frame, prompt.graph, prompt.stroke
        if stroke is None and not prompt.inside.any():
            return self._built_in.predict(prompt)
        crop = self._crop(frame.extent.grown(0, self._picture.shape))
        logits, step = self._answer(crop, prompt, cancelled)
        pixel_odds = _on_pixels(logits, crop, frame)
        odds = np.bincount(graph.regions.ravel(), pixel_odds.ravel()) / graph.stats.area
        if prompt.box is not None:
            return Prediction(odds, pixel_odds)
        strokes = Parts((stroke or prompt.resolved).clipped(frame.extent))
        ignored = _obeyed(pixel_odds, frame, strokes) < _HEEDED
        own = strokes.area * (stroke is not None or strokes.label > 0)
        if own @ ignored > own.sum() / 2:
            return self._built_in.predict(prompt)
        ignored &= (strokes.label < 0) & ~touch_ups(strokes, frame.side)[0]
        if stroke is not None:  # SAM redraws far more than a correction means to
            objection = np.minimum(prompt.sign * self._built_in.predict(prompt).odds, 0)
            shift = np.float32(_OBJECTION * prompt.sign) * objection
            return Prediction(odds + shift, pixel_odds + shift.take(graph.regions))
        if ignored.any():  # what the built-in predictor ties to those strokes is dropped
            second = self._built_in.predict(prompt).odds
            anchors = prompt.view.share(graph, strokes.chosen(ignored)) > 0
            dropped = graph.attached((odds > 0) & (second < 0), anchors)
            odds = np.where(dropped, second, odds)
            pixel_odds = np.where(dropped[graph.regions], odds[graph.regions], pixel_odds)
        return Prediction(odds, pixel_odds, step)

    def separate(self, strokes: Runs) -> list[Runs]:
        alone = Neighbours.none(strokes.shape)

        def logits(stroke: Runs) -> Floats:
            return self._cached(
                self._whole, never, for_strokes, stroke, alone, 0, None, False
            ).logits

        return separate(strokes, logits)

    def feature_maps(self, channels: tuple[int, ...]) -> list[Floats]:
        """Return SAM's three feature maps of these `channels`.

        A grey image or a whole colour photo reuses the existing embedding. Other channels are
        encoded as their mean in grey, so that their order does not matter.
        """
        picture = self._picture
        if len(channels) == picture.channels and (picture.channels == 1 or picture.is_colour):
            return as_maps(self._features(self._whole))
        return as_maps(self._sam.encode(grey_photo(picture, channels)))

    def proposer(self, crop: Box, cancelled: Stop = never) -> Proposer:
        features = self._encoded.get(crop) or self._encode(crop, cancelled)

        def masks_at(place: Doubles, window: Box) -> tuple[Floats, Floats]:
            found = self._sam.candidates(features, Query(place[None], np.array([OWN])), window)
            return found.logits[1:], found.scores[1:]  # the first is meant for several points

        return Proposer(as_maps(features), masks_at)

    def _crop(self, extent: Box) -> Box:
        """Return the smallest crop round `extent` that is encoded, or may be encoded now."""
        crops = crops_round(extent, self._picture.shape)
        return [crop for crop in crops if self._finishing or crop in self._encoded][-1]

    def _answer(self, crop: Box, prompt: Prompt, cancelled: Stop) -> Answer:
        """Return SAM's answer over `crop`, from the cache if it was asked before."""
        marks, mask, stroke, box = prompt.marks, prompt.mask, prompt.stroke, prompt.box
        if box is not None:
            return self._cached(crop, cancelled, for_box, box)
        if mask is None or stroke is None:
            likely = self._likely_window(crop, marks) if prompt.whole and not prompt.step else None
            question = marks, prompt.neighbours, prompt.step, likely, self._finishing
            answer = self._cached(crop, cancelled, for_strokes, *question)
            self._latest = crop, answer.logits
            return answer
        return self._cached(crop, cancelled, for_correction, mask, marks, stroke)

    def _likely_window(self, crop: Box, marks: Runs) -> Box | None:
        """For a preview of a stroke that still lies on the last answer, return a window round that.

        The decoder's time follows the window's area, and an object seldom grows much in a drag.
        """
        if self._finishing or self._latest is None or self._latest[0] != crop:
            return None
        found, own = self._latest[1] > 0, samples(sides(marks.clipped(crop))[0], crop)
        if found[*(own * MASK_SIDE).astype(int).T].mean() < 0.5:
            return None
        rows, columns = (np.flatnonzero(found.any(axis=axis))[[0, -1]] for axis in (1, 0))
        return window_round(np.column_stack([rows, columns]) / MASK_SIDE, 0, _SNUG)

    def _cached(
        self, crop: Box, cancelled: Stop, answer: Callable[..., Answer], *question: Hashable
    ) -> Answer:
        """Return what a function of `answers.py` makes of a `question`, without its specks."""

        def ask() -> Answer:
            decode = partial(self._sam.candidates, self._features(crop, cancelled))
            logits, step = answer(decode, crop, *question)
            return Answer(_despeckled(logits).clip(-LIMIT, LIMIT), step)

        return self._answers((crop, answer, question), ask)

    def _features(self, crop: Box, cancelled: Stop = never) -> Embedding:
        """Return the embedding of `crop`. The whole image's and the latest few are kept."""
        if crop not in self._encoded:
            self._encoded[crop] = self._encode(crop, cancelled)
        for needed in (crop, self._whole):
            self._encoded.move_to_end(needed)
        if len(self._encoded) > 1 + _CROPS:
            self._encoded.popitem(last=False)
        return self._encoded[crop]

    def _encode(self, crop: Box, cancelled: Stop) -> Embedding:
        return self._sam.encode(as_photo(self._picture, crop), cancelled)


def _despeckled(logits: Floats) -> Floats:
    """Return `logits` without the small islands and holes that have no confident pixel."""
    logits, found = logits.copy(), ndimage.find_objects((logits > 0).view(np.uint8))
    if not found:
        return logits
    rows, columns = found[0]
    near = logits[
        Box(rows.start, columns.start, rows.stop, columns.stop).grown(2, logits.shape).slices
    ]
    for sign in (1, -1):
        signed = sign * near
        part, count = ndimage.label(signed > 0)
        areas = np.bincount(part.ravel())
        speck = areas < min(_SPECK, areas[1:].max(initial=0))  # never the object, or its outside
        speck &= np.bincount(part[signed > _SURE], minlength=count + 1) == 0
        speck[0] = False
        if speck.any():
            near[speck.take(part)] = -sign
    return logits


def _on_pixels(logits: Floats, crop: Box, frame: Frame) -> Floats:
    """Interpolate the `logits` over `crop` at the (h, w) pixels of a `frame` inside it."""
    corners = (np.reshape(frame.extent, (2, 2)) - crop[:2]) * MASK_SIDE / crop.shape
    box = tuple(np.minimum(corners, MASK_SIDE)[:, ::-1].ravel().tolist())
    size = frame.box.shape[::-1]
    return np.asarray(Image.fromarray(logits).resize(size, Image.Resampling.BILINEAR, box))


def _obeyed(pixel_odds: Floats, frame: Frame, strokes: Parts) -> Doubles:
    """Return the share of each stroke that `pixel_odds` agree with."""
    (rows, lefts, rights, values), (top, left) = strokes.picture.spans, frame.extent[:2]
    under = pixel_odds[(rows - top) >> frame.level, ((lefts + rights) // 2 - left) >> frame.level]
    return np.bincount(strokes.of_span, (rights - lefts) * (values * under > 0)) / strokes.area
