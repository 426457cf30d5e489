"""Predicting an object on the next page, from optical flow and the colours of earlier pages."""

import math
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ...arrays import Bools, Box, Floats, Integers, Reals
from ...image.blur import blur
from ...masks.runs import Runs
from ..contract import Tracker, TrackPrediction
from ..pages import PagePixels, Window, signed_distance, size_of
from .flow import optical_flow, warped
from .matching import Template
from .votes import spiral, votes

# Lengths are in a window's pixels. The values come from a coordinate search on the benchmark's
# clips and stacks, and the optimum is flat.
_SMALLEST, _LARGEST = 24, 128  # an object's size, to which it is enlarged or reduced
_FINEST_STEP, _MOST_PIXELS = 0.25, 200_000
_MARGIN, _LEAST_MARGIN = 0.35, 12  # round an object: of its size, and in pixels
_BAND, _LEAST_BAND = 0.25, 6  # how far it may grow beyond where the flow carries it
_REACH, _INERTIA = 1.0, 2.0  # of template matching
_DEPTH_WEIGHT, _DEEPEST = 0.4, 8
_PATCH_WEIGHT, _PATCH_VOTERS, _PATCH_FLOOR = 0.5, spiral(40, 5), 0.01
_LAST_WEIGHT, _LAST_VOTERS = 0.6, spiral(64, 30)
_KEY_WEIGHT, _KEY_VOTERS = 0.4, spiral(96, 40)
_COLOUR_WEIGHT = {False: 1.0, True: 0.5}  # by `slices`: sections change more than frames do
_COLOUR_WIDTH, _COLOUR_FLOOR = 4, 2e-4
_NOISE_WIDTHS = 3  # of the patches' kernel, over the median error of the flow
# Two pages that correlate so weakly show an occluder or another scene, unless that is the clip's or
# the stack's habit and half of the object's colours remain.
_CORRELATED, _STEADY, _FAMILIAR = 0.6, 0.85, 0.5
_NEVER = -20.0  # log-odds
_LASTING = 0.9  # of the doubt about one page that passes to the next
_DOUBTFUL = 0.5  # the sum of the shares of unsure pixels at which masks turn bad


class Reference(NamedTuple):
    """What the object and its surroundings look like on a page where its mask is known."""

    window: Window
    colours: Floats  # (C, h, w)
    features: Floats  # (h, w, C + 1)
    share: Floats  # (h, w)

    @classmethod
    def of(cls, page: PagePixels, window: Window, share: Floats) -> "Reference":
        colours = page.colours(window)
        return cls(window, colours, _features(colours), share)


class MotionTracker(Tracker):
    """Tracks without a model: template matching, then optical flow, then colour densities.

    `slices` says that the pages are sections of a volume, and not moments.
    """

    def __init__(self, page: PagePixels, mask: Runs, slices: bool) -> None:
        window = _window(mask)
        self._key = self._last = Reference.of(page, window, window.share(mask))
        self._template, self._slices = Template(page, mask), slices
        self._velocity = self._shift = np.zeros(2)
        self._doubt = self._correlation = 0.0
        self._was_steady, self._unseen = False, 0

    def predict(self, page: PagePixels) -> TrackPrediction | None:
        self._unseen += 1
        last, grid = self._last, max(self._last.window.step, 1)
        match = self._template.find(page, self._unseen * self._velocity, _REACH, _INERTIA)
        self._shift = np.rint(match.shift / grid) * grid
        window = last.window.moved(self._shift)
        colours = page.colours(window)
        flow = optical_flow(colours, last.colours, self._shift / window.step)
        carried = warped(last.share[None], flow)[0]
        if carried.max() <= 0.5:
            return None
        depth = signed_distance(carried > 0.5)
        depth = np.where(np.abs(depth) < 1, 2 * carried - 1, depth)
        band = depth > -max(_BAND * math.sqrt(carried.sum()), _LEAST_BAND)
        here, own = np.argwhere(band), _features(colours)[band]
        there = here + flow[:, band].T
        before = warped(last.colours, flow)[:, band]
        by_key = self._key_votes(own, here, carried)
        by_last = votes(own, there, last.features, last.share, _LAST_VOTERS, _COLOUR_FLOOR)
        is_familiar = np.mean(by_last[depth[band] > 0] > 0) > _FAMILIAR
        self._correlation = _correlation(colours[:, band], before)
        if self._correlation < _CORRELATED and (self._was_steady or not is_familiar):
            return None
        links = (
            _DEPTH_WEIGHT * depth[band].clip(-2 * _DEEPEST, _DEEPEST)
            + _PATCH_WEIGHT * self._patch_votes(colours, before, band, there)
            + _COLOUR_WEIGHT[self._slices] * (_LAST_WEIGHT * by_last + _KEY_WEIGHT * by_key)
        )
        if links.max() <= 0:
            return None
        odds = np.full(window.shape, _NEVER, np.float32)
        odds[band] = links
        self._doubt = _LASTING * self._doubt + float(np.mean(links[links > -1] < 1))
        self._doubt += _DOUBTFUL * (self._was_steady and self._correlation < _STEADY)
        likeness = float(np.mean(by_key[links > 0] > 0))
        return TrackPrediction(window, odds, self._doubt / _DOUBTFUL, likeness)

    def _patch_votes(self, colours: Floats, before: Floats, band: Bools, there: Reals) -> Reals:
        """Return log-odds for the pixels of `band`, from patches near `there` on the last page.

        The error of the flow sets the kernel's width.
        """
        last = self._last
        errors = ((colours[:, band] - before) ** 2).sum(axis=0)
        width = np.float32(_NOISE_WIDTHS * math.sqrt(np.median(errors) + 1))
        own, known = _patches(colours)[band] / width, _patches(last.colours) / width
        return votes(own, there, known, last.share, _PATCH_VOTERS, _PATCH_FLOOR)

    def _key_votes(self, own: Floats, here: Integers, carried: Floats) -> Floats:
        """Return log-odds from the same part of the object on the key page, which cannot drift."""
        key = self._key
        scale = math.sqrt(key.share.sum() / carried.sum())
        centred = (here - ndimage.center_of_mass(carried)) * np.clip(scale, 0.5, 2)
        places = centred + ndimage.center_of_mass(key.share + 1e-9)
        return votes(own, places, key.features, key.share, _KEY_VOTERS, _COLOUR_FLOOR)

    def remember(self, page: PagePixels, mask: Runs, window: Window, share: Floats) -> None:
        if not self._slices:
            self._velocity = self._shift / self._unseen
            self._was_steady = self._correlation > _STEADY
        own = _window(mask)
        self._last = Reference.of(page, own, own.resampled(share, window))
        self._template, self._unseen = Template(page, mask), 0


def _window(mask: Runs) -> Window:
    """Return a window round an object, scaled by a power of two to give it a usable size."""
    size, (top, left, bottom, right) = size_of(mask), mask.box
    needed = max(size / _LARGEST, math.sqrt(math.prod(mask.box.shape) / _MOST_PIXELS), _FINEST_STEP)
    enlarging = min(math.floor(math.log2(size / _SMALLEST)), 0)
    step = 2.0 ** max(math.ceil(math.log2(needed)), enlarging)
    margin = math.ceil(max(_MARGIN * size, _LEAST_MARGIN * step))
    box = Box(top - margin, left - margin, bottom + margin, right + margin)
    if step >= 1:
        return Window.on(box, int(step))
    return Window(box, box.scaled(int(1 / step)).shape)


def _correlation(first: Floats, second: Floats) -> float:
    """Return Pearson's correlation of two (C, n) arrays of colours."""
    first, second = (each - each.mean(axis=1, keepdims=True) for each in (first, second))
    return float((first * second).sum() / (np.linalg.norm(first) * np.linalg.norm(second) + 1))


def _features(colours: Floats) -> Floats:
    """Return each pixel's colour and strength of texture, (h, w, C + 1), in kernel widths."""
    smooth = blur(colours, 0.7)
    texture = 2 * blur(np.hypot(*np.gradient(smooth[0]))[None], 2.5)
    return np.dstack([*smooth, *texture]) / np.float32(_COLOUR_WIDTH)


def _patches(colours: Floats) -> Floats:
    """Return each pixel's colour and half the lightness two pixels to each side, (h, w, C + 4)."""
    smooth = blur(colours, 0.6)
    padded, (height, width) = np.pad(smooth[0] / 2, 2, "edge"), smooth.shape[1:]
    around = (padded[y : y + height, x : x + width] for y, x in ((0, 2), (2, 0), (4, 2), (2, 4)))
    return np.dstack([*smooth, *around])
