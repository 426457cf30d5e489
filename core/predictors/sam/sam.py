"""The predictor of links that asks SAM 2.1."""

from collections import OrderedDict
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
from ..contract import Prediction, Predictor, Prompt, sign_of, touch_ups
from ..network.learned import LearnedPredictor
from .crops import crops_round
from .encoder import Embedding
from .maps import as_maps, grey_photo
from .model import Sam, load
from .photo import as_photo
from .query import MASK_SIDE, Query, mask_query, object_query
from .things import separate

_CROPS = 4  # closer encodings that are kept, of 16 MB each
_ANSWERS = 128  # of 256 KB each: a release repeats the last preview, and a slider all strokes
_HEEDED = 0.3  # of a stroke: if SAM's mask obeys less, SAM has ignored it
_CAUTION = 0.5  # log-odds: spoiling a right part of a mask is worse than leaving a wrong one
_SPECK, _SURE = 200, 2.0  # cells of a mask, and log-odds
_LIMIT = 8.0  # of log-odds, so that a node's mean is not ruled by a few sure pixels


class SamPredictor(Predictor):
    """Asks SAM about one image. Make it on any thread, then set it as a `Segmenter`'s assistant.

    Making it loads the `model`, if that is a folder, and encodes the image: about a second.
    That raises `Cancelled` soon after `cancelled` returns true.
    """

    def __init__(self, picture: Picture, model: Path | Sam, cancelled: Stop = never) -> None:
        self._picture, self._whole = picture, Box(0, 0, *picture.shape)
        self._sam = load(model) if isinstance(model, Path) else model
        self._encoded = OrderedDict({self._whole: self._encode(self._whole, cancelled)})
        self._answers: Memo[Floats] = Memo(_ANSWERS)
        self._mask_queries: Memo[Query] = Memo(_CROPS)
        self._built_in = LearnedPredictor()
        self._may_encode = True

    def for_previews(self) -> "SamPredictor":
        """Return a variant that shares these caches, and uses only crops that are encoded."""
        quick = copy(self)
        quick._may_encode = False
        return quick

    def predict(self, prompt: Prompt, cancelled: Stop = never) -> Prediction:
        frame, graph, mask, stroke = prompt.view.frame, prompt.graph, prompt.mask, prompt.stroke
        if mask is None and not prompt.inside.any():
            return self._built_in.predict(prompt)
        crop = self._crop(frame.extent.grown(0, self._picture.shape))
        logits = self._answer(crop, prompt.marks, mask, stroke, prompt.whole, cancelled)
        pixel_odds = _on_pixels(logits, crop, frame)
        strokes = Parts((stroke or prompt.resolved).clipped(frame.extent))
        ignored = _obeyed(pixel_odds, frame, strokes) < _HEEDED
        own = strokes.area * (stroke is not None or strokes.label > 0)
        if own @ ignored > own.sum() / 2:
            return self._built_in.predict(prompt)
        odds = np.bincount(graph.regions.ravel(), pixel_odds.ravel()) / graph.stats.area
        ignored &= (strokes.label < 0) & ~touch_ups(strokes, frame.side)[0]
        if mask is None and ignored.any():  # what the built-in predictor ties to those is dropped
            second = self._built_in.predict(prompt).odds
            anchors = prompt.view.share(graph, strokes.chosen(ignored)) > 0
            dropped = graph.attached((odds > 0) & (second < 0), anchors)
            odds = np.where(dropped, second, odds)
            pixel_odds = np.where(dropped[graph.regions], odds[graph.regions], pixel_odds)
        return Prediction(odds, pixel_odds)

    def separate(self, strokes: Runs) -> list[Runs]:
        return separate(
            strokes, partial(self._answer, self._whole, mask=None, stroke=None, quick=True)
        )

    def feature_maps(self, channels: tuple[int, ...]) -> list[Floats]:
        """Return SAM's three feature maps of these `channels`.

        A grey image or a whole colour photo reuses the existing embedding. Other channels are
        encoded as their mean in grey, so that their order does not matter.
        """
        picture = self._picture
        if len(channels) == picture.channels and (picture.channels == 1 or picture.is_colour):
            return as_maps(self._features(self._whole))
        return as_maps(self._sam.encode(grey_photo(picture, channels)))

    def _crop(self, extent: Box) -> Box:
        """Return the smallest crop round `extent` that is encoded, or may be encoded now."""
        crops = crops_round(extent, self._picture.shape)
        return [crop for crop in crops if self._may_encode or crop in self._encoded][-1]

    def _answer(
        self,
        crop: Box,
        marks: Runs,
        mask: Runs | None,
        stroke: Runs | None,
        quick: bool,
        cancelled: Stop = never,
    ) -> Floats:
        """Return SAM's logits of the mask over `crop`, from the cache if it was asked before."""

        def ask() -> Floats:
            if mask is None or stroke is None:
                query = object_query(marks, crop)
            else:
                query = self._mask_queries(
                    (crop, marks, mask), lambda: mask_query(mask, marks, crop)
                ).corrected_by(stroke, crop)
            logits = self._sam.answer(self._features(crop, cancelled), query, quick=quick)
            if stroke is not None:
                logits = logits - _CAUTION * sign_of(stroke)
            if quick or stroke is not None:  # asked once, SAM leaves shreds where it is in doubt
                logits = _despeckled(logits)
            return logits.clip(-_LIMIT, _LIMIT)

        return self._answers((crop, marks, mask, stroke, quick), ask)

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
    for sign in (1, -1):
        signed = sign * logits
        part, count = ndimage.label(signed > 0)
        speck = np.bincount(part.ravel()) < _SPECK
        speck &= np.bincount(part[signed > _SURE], minlength=count + 1) == 0
        speck[0] = False
        logits = np.where(speck.take(part), np.float32(-sign), logits)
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
