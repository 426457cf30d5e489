"""Predicting an object on the next page, from optical flow and the colours of earlier pages."""

import math
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.special import expit

from ...arrays import Bools, Box, Doubles, Floats, Integers, Reals
from ...image.blur import blur
from ...masks.runs import Runs
from ..contract import Tracker, TrackPrediction
from ..pages import PagePixels, Window, signed_distance, size_of
from .cues import Palette, common_motion
from .flow import optical_flow, warped
from .matching import Match, Template
from .votes import spiral, votes


class Weights(NamedTuple):
    """The weight of each cue in a pixel's log-odds of being the object."""

    bias: float
    depth: float  # in the mask that the flow carries
    patch: float  # like the object's patches close by on the last page
    last: float  # like its colours further round on the last page
    key: float  # like its colours on the key page, with the masks' centres aligned
    posed: float = 0  # like its colours close by on the key page, with its template aligned
    shape: float = 0  # on the key page's mask, so aligned
    palette: float = 0  # like any of its colours, and unlike those around it
    motion: float = 0  # moving with it, and not with what is around it


# The weights for moments started from a logistic regression on the benchmark's clips. The other
# values come from a search on its clips and stacks. Lengths are in a window's pixels.
_MOMENTS = Weights(-0.3, 0.2, 0.35, 0.25, 0.55, 0.8, 1.1, 0.9, 1.0)
_SLICES = Weights(0, 0.4, 0.5, 0.3, 0.2)
_SMALLEST, _LARGEST = 24, 128  # an object's size, to which it is enlarged or reduced
_FINEST_STEP, _MOST_PIXELS = 0.25, 100_000
_MARGIN, _LEAST_MARGIN = 0.35, 12  # round an object: of its size, and in pixels
_BAND, _LEAST_BAND = 0.25, 6  # how far it may grow beyond where the flow carries it
_REACH, _INERTIA = 2, 2  # of matching the last page's template
_POSE_REACH, _POSE_CAP, _GROWTHS = 0.5, 0.6, (1, 0.96, 1.04)  # of matching the key page's
_SEARCH, _RECOGNISED = 6, 0.4  # that reach for a lost object, and the most misfit that it may have
_DEEPEST, _CLEAR = 8, 3  # where depth stops counting, and where the surroundings begin
_PATCH_VOTERS, _PATCH_FLOOR = spiral(40, 5), 0.01
_LAST_VOTERS, _KEY_VOTERS, _POSED_VOTERS = spiral(64, 30), spiral(96, 40), spiral(40, 12)
_COLOUR_WIDTH, _COLOUR_FLOOR = 4, 2e-4
_NOISE_WIDTHS = 3  # of the patches' kernel, over the median error of the flow
# Two pages that correlate so weakly show an occluder or another scene, unless that is the clip's or
# the stack's habit and half of the object's colours remain.
_CORRELATED, _STEADY, _FAMILIAR = 0.6, 0.85, 0.5
_NEVER = -20.0  # log-odds
# By `slices`: the share of unsure pixels at which masks turn bad, and how much of one page's share
# is added to the next. In time the key page's cues mend a mistake, and in a volume nothing does.
_DOUBTFUL, _LASTING = {False: 0.15, True: 0.5}, {False: 0, True: 0.9}


class Reference(NamedTuple):
    """What the object and its surroundings look like on a page where its mask is known."""

    window: Window
    colours: Floats  # (C, h, w)
    features: Floats  # (h, w, C + 1)
    share: Floats  # (h, w)
    template: Template

    @classmethod
    def of(cls, page: PagePixels, window: Window, share: Floats, template: Template) -> "Reference":
        colours = page.colours(window)
        return cls(window, colours, _features(colours), share, template)


class MotionTracker(Tracker):
    """Tracks without a model: template matching, then optical flow, then a sum of cues.

    `slices` says that the pages are sections of a volume, and not moments. In time it also follows
    the key page's template, which shows where hidden parts of the object will come out again.
    """

    def __init__(self, page: PagePixels, mask: Runs, slices: bool) -> None:
        window = _window(size_of(mask), mask.box)
        self._last = Reference.of(page, window, window.share(mask), Template(page, mask))
        self._key = self._last._replace(template=Template(page, mask, _POSE_CAP))
        self._key_box, self._slices = mask.box, slices
        self._palette = Palette(_COLOUR_WIDTH * self._key.features, self._key.share)
        self._velocity = self._shift = np.zeros(2)
        self._pose = self._next_pose = Match(np.zeros(2), 1, 0)
        self._unsure = self._correlation = 0.0
        self._was_steady, self._unseen = False, 0

    def predict(self, page: PagePixels) -> TrackPrediction | None:
        self._unseen += 1
        key, last, pose = self._key, self._last, self._pose
        if self._unseen > 1:
            found = key.template.find(page, pose.shift, _SEARCH, 0, pose.scale)
            if found.unexplained < _RECOGNISED * _POSE_CAP:
                self._next_pose, self._shift = found, found.shift - pose.shift
                window = key.window._replace(box=key.template.placed(key.window.box, found))
                return self._carried(page, key, window, np.zeros(2))
        match = last.template.find(page, self._unseen * self._velocity, _REACH, _INERTIA)
        grid = max(last.window.step, 1)
        self._shift = np.rint(match.shift / grid) * grid
        if not self._slices:
            guess, scales = pose.shift + self._shift, pose.scale * np.array(_GROWTHS)
            poses = (key.template.find(page, guess, _POSE_REACH, _INERTIA, s) for s in scales)
            self._next_pose = min(poses, key=lambda each: each.unexplained)
        window = last.window.moved(self._shift)
        return self._carried(page, last, window, self._shift / window.step)

    def _carried(
        self, page: PagePixels, last: Reference, window: Window, shift: Doubles
    ) -> TrackPrediction | None:
        """Predict the object in the `window` of `page` that matches the window of `last`.

        `shift` is the flow of whatever has stood still on the page.
        """
        colours = page.colours(window)
        flow = optical_flow(colours, last.colours, shift)
        carried = warped(last.share[None], flow)[0]
        if carried.max() <= 0.5:
            return None
        depth = signed_distance(carried > 0.5)
        depth = np.where(np.abs(depth) < 1, 2 * carried - 1, depth)
        band = depth > -max(_BAND * math.sqrt(carried.sum()), _LEAST_BAND)
        key, pose = self._key, self._next_pose
        posed = key.window._replace(box=key.template.placed(key.window.box, pose))
        if not self._slices:
            shape = window.resampled(key.share, posed)
            band |= shape > 0.5
        features, here = _features(colours), np.argwhere(band)
        own, there = features[band], here + flow[:, band].T
        before = warped(last.colours, flow)[:, band]
        by_last = votes(own, there, last.features, last.share, _LAST_VOTERS, _COLOUR_FLOOR)
        is_familiar = np.mean(by_last[depth[band] > 0] > 0) > _FAMILIAR
        self._correlation = _correlation(colours[:, band], before)
        if self._correlation < _CORRELATED and (self._was_steady or not is_familiar):
            return None
        # The same pattern in other colours is a change of light, after which the outline says most.
        is_relit = not is_familiar or abs(np.median(colours[0, band] - before[0])) > _COLOUR_WIDTH
        weights = _SLICES if self._slices or is_relit else _MOMENTS
        by_key = self._key_votes(own, here, carried)
        links = (
            weights.bias
            + weights.depth * depth[band].clip(-_DEEPEST * (1 + self._slices), _DEEPEST)
            + weights.patch * _patch_votes(last, colours, before, band, there)
            + weights.last * by_last
            + weights.key * by_key
        )
        if not self._slices:
            places = window.places_in(posed, here)
            by_pose = votes(own, places, key.features, key.share, _POSED_VOTERS, _COLOUR_FLOOR)
            fit = 1 - pose.unexplained / _POSE_CAP
            links += fit * (weights.posed * by_pose + weights.shape * shape[band])
            on_page = window.within(page.shape).astype(np.float32)
            outside = on_page * (depth < -_CLEAR)
            palette = self._palette.odds(_COLOUR_WIDTH * features, outside)
            links += weights.palette * blur(palette[None], _CLEAR)[0, band]
            texture = features[..., -1].clip(max=1)  # flat pixels do not show their motion
            inside = on_page * carried * expit(palette)
            motion = common_motion(colours, last.colours, flow, texture * inside, texture * outside)
            links += weights.motion * motion[band]
        if links.max() <= 0:
            return None
        odds = np.full(window.shape, _NEVER, np.float32)
        odds[band] = links
        unsure, likeness = np.mean(links[links > -1] < 1), np.mean(by_key[links > 0] > 0)
        self._unsure = _LASTING[self._slices] * self._unsure + float(unsure)
        doubt = self._unsure / _DOUBTFUL[self._slices]
        return TrackPrediction(window, odds, doubt, float(likeness))

    def _key_votes(self, own: Floats, here: Integers, carried: Floats) -> Floats:
        """Return log-odds from the same part of the object on the key page, which cannot drift."""
        key = self._key
        scale = math.sqrt(key.share.sum() / carried.sum())
        centred = (here - ndimage.center_of_mass(carried)) * np.clip(scale, 0.5, 2)
        places = centred + ndimage.center_of_mass(key.share + 1e-9)
        return votes(own, places, key.features, key.share, _KEY_VOTERS, _COLOUR_FLOOR)

    def remember(self, page: PagePixels, mask: Runs, window: Window, share: Floats) -> None:
        bounds = mask.box
        if not self._slices:
            self._velocity, self._pose = self._shift / self._unseen, self._next_pose
            self._was_steady = self._correlation > _STEADY
            bounds = self._key.template.placed(self._key_box, self._pose)
        own = _window(size_of(mask), mask.box.joined(bounds))
        self._last = Reference.of(page, own, own.resampled(share, window), Template(page, mask))
        self._unseen = 0


def _patch_votes(
    last: Reference, colours: Floats, before: Floats, band: Bools, there: Reals
) -> Floats:
    """Return log-odds for the pixels of `band`, from patches near `there` on the `last` page.

    `before` holds the last page's colours at those places. Its difference from `colours` is the
    error of the flow, which sets the kernel's width.
    """
    errors = ((colours[:, band] - before) ** 2).sum(axis=0)
    width = np.float32(_NOISE_WIDTHS * math.sqrt(np.median(errors) + 1))
    own, known = _patches(colours)[band] / width, _patches(last.colours) / width
    return votes(own, there, known, last.share, _PATCH_VOTERS, _PATCH_FLOOR)


def _window(size: float, bounds: Box) -> Window:
    """Return a window round `bounds`, scaled by a power of two to suit an object of this `size`."""
    needed = max(size / _LARGEST, math.sqrt(math.prod(bounds.shape) / _MOST_PIXELS), _FINEST_STEP)
    enlarging = min(math.floor(math.log2(size / _SMALLEST)), 0)
    step = 2.0 ** max(math.ceil(math.log2(needed)), enlarging)
    margin = math.ceil(max(_MARGIN * size, _LEAST_MARGIN * step))
    top, left, bottom, right = bounds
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
