"""All the working copies of one image."""

import math

import numpy as np

from ..arrays import Box, Floats, Integers, Pixels
from ..errors import InputError
from ..image.colour import ColourSpace
from ..image.pixels import as_image
from ..image.pyramid import Pyramid
from ..masks.no_data import no_data
from ..memo import Memo
from .view import Frame, View

_WHOLE_PIXELS = 320_000  # the most in the working copy of a whole image: 640 × 480 is not reduced
_CLOSE_PIXELS = 100_000  # and of a part, since a drag may need a new one at any moment
_SMALLEST_SIDE = 96
_WIDEST = 0.5  # the share of the image's area above which a part is not worth a view of its own
_NEAR_SIDE = 0.04  # of a frame's side: about two nodes
_REMEMBERED = 32


class Views:
    """Makes and caches the views of one image.

    `whole` is the view of all of it, and `transparent` is 1 on its pixels that hold no data.
    """

    def __init__(self, pixels: Pixels, alpha: bool = False) -> None:
        """With `alpha`, the last channel of `pixels` is opacity."""
        image = as_image(pixels)
        if alpha and image.shape[2] < 2:
            raise InputError(f"pixels with alpha need two channels or more, not {pixels.shape}")
        self.shape = image.shape[0], image.shape[1]
        self._pyramid = Pyramid(image)
        self._space = ColourSpace(image, alpha)
        frame = self._frame(Box(0, 0, *self.shape), _WHOLE_PIXELS)
        self.whole = self._make(frame)
        self._close: Memo[View] = Memo(_REMEMBERED)
        self.transparent = no_data(pixels, alpha)

    def level_shape(self, level: int) -> tuple[int, int]:
        return Box(0, 0, *self.shape).reduced(1 << level).shape

    def colours(self, level: int, flat: Integers) -> Floats:
        """Return the (C, n) colours of n pixels of a pyramid level, at `flat` indices."""
        image = self._pyramid.level(level)
        return self._space(image.reshape(-1, image.shape[2]).take(flat, axis=0))

    def view(self, frame: Frame) -> View:
        if frame == self.whole.frame:
            return self.whole
        return self._close(frame, lambda: self._make(frame))

    def around(self, box: Box, margin: float) -> Frame:
        """Return a frame that holds a full-size `box` and at least `margin` pixels all round.

        Its sides snap to a grid, so that it stays the same while a stroke grows a little.
        """
        margin = max(margin, (_SMALLEST_SIDE - min(box.shape)) / 2)
        grid = 1 << round(math.log2((min(box.shape) + 2 * margin) / 5))
        part = box.grown(int(margin), self.shape).reduced(grid).scaled(grid).grown(0, self.shape)
        if math.prod(part.shape) > _WIDEST * math.prod(self.shape):
            return self.whole.frame
        frame = self._frame(part, _CLOSE_PIXELS)
        return frame if frame.level <= self.whole.frame.level else self.whole.frame

    def cuts_off(self, frame: Frame, box: Box) -> bool:
        """Tell whether a full-size `box` comes near a side of the frame that is not the image's.

        A predictor that sees only a part of a thing often stops it a little short of that side.
        """
        extent = frame.extent.grown(0, self.shape)
        return extent.joined(box.grown(math.ceil(_NEAR_SIDE * frame.side), self.shape)) != extent

    @staticmethod
    def _frame(box: Box, most: int) -> Frame:
        """Return the frame of a full-size `box` at the finest level with at most `most` pixels."""
        level = 0
        while math.prod(box.reduced(1 << level).shape) > most:
            level += 1
        return Frame(level, box.reduced(1 << level))

    def _make(self, frame: Frame) -> View:
        pixels = np.ascontiguousarray(self._pyramid.level(frame.level)[frame.box.slices])
        return View(frame, self._space(pixels), self.shape)
