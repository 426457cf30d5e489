"""An object's links on the next page, from optical flow and the colours of earlier pages."""

import math
from typing import NamedTuple

import numpy as np
from scipy import ndimage, signal

from ...arrays import Array, Box
from ...image.blur import blur
from ...masks.runs import Runs
from ..tracking import Page, Sighting, Tracker, Window, bounds_of
from .flow import optical_flow, warped
from .votes import densities, spiral

P = {
    "big": 110,
    "small": 24,
    "margin": 0.35,
    "search": 1.0,
    "stay": 2.0,
    "band": 0.25,
    "sflow": 0.0,
    "prior": 0.3,
    "cap": 8,
    "near": 0.5,
    "nearr": 5,
    "nearw": 1.0,
    "far": 0.3,
    "key": 0.4,
    "farr": 30,
    "keyr": 40,
    "farw": 4.0,
    "floor": 1e-3,
    "tex": 1.0,
    "sm": 0.7,
    "bias": 0.0,
    "odd": 1.0,
    "wide": 0.5,
    "lvl": 1.0,
}
PS = dict(P, search=0.4, stay=6.0)


class Reference(NamedTuple):
    """The object on a page where it is known."""

    window: Window
    colours: Array  # (C, h, w)
    share: Array  # (h, w)
    features: Array  # (h, w, D)


def signed_distance(mask: Array) -> Array:
    """The distance of each pixel's centre from the outline of `mask`: positive inside it."""
    edge = mask ^ ndimage.binary_erosion(mask, border_value=1)
    distance = ndimage.distance_transform_edt(~edge).astype(np.float32)
    return np.where(mask, distance, -distance) + 0.5


class MotionTracker(Tracker):
    def __init__(self, page: Page, mask: Runs, slices: bool) -> None:
        self.p = p = PS if slices else P
        size = math.sqrt(mask.areas[1])
        self._step = 2.0 ** math.ceil(math.log2(size / p["big"]))
        if self._step < 1:
            self._step = min(2.0 ** math.floor(math.log2(size / p["small"])), 1)
        self._step = max(self._step, 0.25)
        self._velocity = np.zeros(2)
        window = self._window(mask.box, size)
        self._key = self._last = self._reference(page, window, window.share(mask))

    def _window(self, box: Box, size: float, margin: float = 0) -> Window:
        margin = math.ceil(max((self.p["margin"] + margin) * size, 12 * self._step))
        grid = max(int(self._step), 1)
        box = Box(box.top - margin, box.left - margin, box.bottom + margin, box.right + margin)
        box = box.reduced(grid).scaled(grid)
        return Window(box, (int(box.shape[0] / self._step), int(box.shape[1] / self._step)))

    def _reference(self, page, window, share):
        colours = page.colours(window)
        return Reference(window, colours, share, self._features(colours))

    def _features(self, colours):
        p = self.p
        fine = blur(colours, p["sm"])
        slope = np.hypot(*np.gradient(fine[0]))
        texture = p["tex"] * blur(slope[None], 2.5) * 2
        planes = np.concatenate([fine, p["wide"] * blur(colours[:1], 3), texture])
        return np.ascontiguousarray(np.moveaxis(planes, 0, 2) / np.float32(p["farw"]))

    def _locate(self, page):
        p, last = self.p, self._last
        size = math.sqrt(last.share.sum()) * self._step
        step = max(size / 20, 1)
        shape = tuple(max(round(side / step), 1) for side in last.window.box.shape)
        small = Window(last.window.box, shape)
        steps = np.divide(small.box.shape, shape)
        reach = math.ceil(p["search"] * size / step)
        start = small.moved(self._velocity).box
        grow = np.rint(reach * steps).astype(int)
        wide = Window(
            Box(*(start + np.concatenate([-grow, grow])).tolist()),
            (shape[0] + 2 * reach, shape[1] + 2 * reach),
        )
        template = np.stack([small.resampled(plane, last.window) for plane in last.colours])
        weight = (3 * blur(small.resampled(last.share, last.window)[None], 1)).clip(0, 1)
        weight /= weight.sum()
        scene = page.colours(wide)

        def sums(a, b):
            return signal.fftconvolve(a, b[:, ::-1, ::-1], "valid", axes=(1, 2)).sum(0)

        error = (
            sums((scene**2).sum(0)[None], weight)
            - 2 * sums(scene, weight * template)
            + (weight * template**2).sum()
        )
        offsets = np.indices(error.shape) - reach
        cost = np.log(error.clip(0) + 4) + p["stay"] * (offsets**2).sum(0) * (step / size) ** 2
        shift = np.rint(self._velocity) + offsets.reshape(2, -1)[:, cost.argmin()] * steps
        grid = max(self._step, 1)
        return np.rint(shift / grid) * grid

    def predict(self, page):
        p, last, key = self.p, self._last, self._key
        self._shift = shift = self._locate(page)
        window = last.window.moved(shift)
        colours = page.colours(window)
        flow = optical_flow(colours, last.colours, shift / self._step)
        flow = blur(flow, p["sflow"])
        carried = warped(last.share[None], flow)[0]
        if not (carried > 0.5).any():
            return None
        depth = signed_distance(carried > 0.5)
        depth = np.where(np.abs(depth) < 1, 2 * carried - 1, depth)
        size = math.sqrt(carried.sum())
        band = depth > -max(p["band"] * size, 6)
        here = np.argwhere(band)
        before = warped(last.colours, flow)
        change = np.median((colours - before)[:, band], axis=1)[:, None, None] * np.float32(
            p["lvl"]
        )
        noise = np.median(((colours - before - change) ** 2).sum(0)[band]) + 1
        places = np.rint(here + flow[:, band].T).astype(np.int32)
        width = np.float32(p["nearw"] * math.sqrt(9 * noise))
        near = densities(
            _patches(colours - change)[band] / width,
            places,
            _patches(last.colours) / width,
            last.share,
            spiral(40, p["nearr"]),
        )
        own = self._features(colours)[band]
        far = densities(own, places, last.features, last.share, spiral(64, p["farr"]))
        origin = [ndimage.center_of_mass(each) for each in (carried, key.share)]
        scale = np.clip(math.sqrt(key.share.sum()) / size, 0.5, 2)
        places = np.rint((here - origin[0]) * scale + origin[1]).astype(np.int32)
        first = densities(own, places, key.features, key.share, spiral(96, p["keyr"]))
        odds = p["prior"] * depth.clip(-p["cap"] * 2, p["cap"]) + p["bias"]

        def ratio(s, floor):
            return np.log((s[0] + floor) / (s[1] + floor * p["odd"]))

        odds[band] += (
            p["near"] * ratio(near, 0.01)
            + p["far"] * ratio(far, p["floor"])
            + p["key"] * ratio(first, p["floor"])
        )
        odds[~band] = -20
        self._sighted = window
        return Sighting(window, odds.astype(np.float32))

    def remember(self, page, share):
        self._velocity = self._shift * (self.p is P)
        size = math.sqrt(share.sum()) * self._step
        window = self._window(bounds_of(share > 0.5, self._sighted), size)
        self._last = self._reference(page, window, window.resampled(share, self._sighted))


def _patches(colours):
    fine = blur(colours, 0.6)
    padded = np.pad(fine[0], 2, "edge")
    h, w = fine.shape[1:]
    around = [0.5 * padded[y : y + h, x : x + w] for y, x in ((0, 2), (2, 0), (4, 2), (2, 4))]
    return np.dstack([*fine, *around])
