"""Many results in one picture: each image with its strokes, then with each trial's errors."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..arrays import Bytes, Integers
from ..image.display import to_display
from ..io.images.stroke_picture import PAINTS
from ..masks.runs import Runs
from ..masks.stroke import BACKGROUND
from .cases import LoadedCase
from .metrics import OBJECT

_WIDTH, _HEIGHT, _CAPTION, _GAP = 192, 144, 16, 4  # of a tile, in pixels
_EXTRA, _MISSED = (230, 159, 0), (0, 114, 178)  # Okabe and Ito's colour-blind-safe orange and blue
_DIMMED = 0.3
_PAPER, _INK = (24, 24, 24), (235, 235, 235)
_LEGEND = "Jaccard under each result. Orange: wrongly taken. Blue: missed. Dark: background."


class Miniature(NamedTuple):
    """A case's image, strokes, truth and masks, small enough to keep for a whole data set."""

    photo: Bytes
    strokes: Runs
    truth: Runs
    masks: list[Runs]

    @classmethod
    def of(cls, case: LoadedCase) -> "Miniature":
        photo = Image.fromarray(to_display(case.picture)).convert("RGB")
        photo.thumbnail((_WIDTH, _HEIGHT))
        strokes = case.strokes
        for axis, size in enumerate((photo.height, photo.width)):
            # Thin strokes would fall between samples.
            starts = np.arange(size) * strokes.shape[axis] // size
            highest = np.maximum.reduceat(strokes, starts, axis)
            strokes = np.where(highest > 0, 1, np.minimum.reduceat(strokes, starts, axis))
        truth = _sampled(case.truth, strokes.shape)
        return cls(np.asarray(photo), Runs.from_dense(strokes), truth, [])

    def add(self, mask: Integers) -> None:
        self.masks.append(_sampled(mask, self.truth.shape))

    def tiles(self) -> list[Bytes]:
        """Return RGB pictures: the photo with its strokes, then each mask with its errors."""
        stroked, strokes, truth = self.photo.copy(), self.strokes.dense(), self.truth.dense()
        for label in (1, BACKGROUND):
            stroked[strokes == label] = PAINTS[label].pure
        tiles = [stroked]
        for mask in self.masks:
            found = mask.dense() != 0
            tile = np.where(found[..., None], self.photo, self.photo * _DIMMED).astype(np.uint8)
            for wrong, colour in (
                (found & (truth == 0), _EXTRA),
                (~found & (truth == OBJECT), _MISSED),
            ):
                tile[wrong] = self.photo[wrong] * _DIMMED + np.multiply(colour, 1 - _DIMMED)
            tiles.append(tile)
        return tiles


def contact_sheet(strips: Sequence[tuple[Miniature, Sequence[str]]]) -> Bytes:
    """Return a roughly square RGB picture of the miniatures, each with its tiles' captions."""
    across, down = _WIDTH + _GAP, _HEIGHT + _CAPTION + _GAP
    strip_width = len(strips[0][1]) * across + 3 * _GAP
    columns = max(round(math.sqrt(len(strips) * down / strip_width)), 1)
    font = ImageFont.load_default(_CAPTION - 4)
    width = max(columns * strip_width, math.ceil(font.getlength(_LEGEND)) + 2 * _GAP)
    sheet = Image.new(
        "RGB", (width, math.ceil(len(strips) / columns) * down + 2 * _CAPTION), _PAPER
    )
    ImageDraw.Draw(sheet).text((_GAP, _CAPTION // 2), _LEGEND, _INK, font)
    for number, (miniature, captions) in enumerate(strips):
        row, column = divmod(number, columns)
        for place, (tile, caption) in enumerate(zip(miniature.tiles(), captions, strict=True)):
            card = Image.new("RGB", (_WIDTH, _HEIGHT + _CAPTION), _PAPER)
            card.paste(Image.fromarray(tile), (0, _HEIGHT - len(tile)))
            ImageDraw.Draw(card).text((0, _HEIGHT + 1), caption, _INK, font)
            sheet.paste(
                card, (column * strip_width + place * across + _GAP, row * down + 2 * _CAPTION)
            )
    return np.asarray(sheet)


def _sampled(labels: Integers, shape: tuple[int, ...]) -> Runs:
    """Return `labels`, reduced to `shape` by nearest neighbour."""
    rows, columns = (
        (2 * np.arange(small) + 1) * large // (2 * small)
        for small, large in zip(shape, labels.shape, strict=True)
    )
    return Runs.from_dense(labels[np.ix_(rows, columns)])
