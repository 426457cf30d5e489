"""Strokes that were painted in another program, on a blank, a layer or a copy of the photo."""

from functools import reduce
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...arrays import Bools, Bytes, Int64s, Pixels
from ...errors import InputError
from ...image.display import auto_contrast, to_display
from ...image.picture import LOSSY_FORMATS, Picture
from ...masks.regions import connected_regions, regions_under
from ...masks.runs import Runs, combine
from ...masks.stroke import BACKGROUND
from .masks import require_same_size
from .reader import read_image


class Paint(NamedTuple):
    """The colours that count as one label's paint: wide ranges, as few stock colours are pure."""

    pure: tuple[int, int, int]
    hues: tuple[int, int]  # degrees
    chroma: int  # the least, of 255
    brightness: int = 0


# A dark stock green has a chroma of 128. Further objects need more, and the mixed hues must be
# bright, which a soft green edge that runs into a red one is not.
PAINTS = {
    BACKGROUND: Paint((255, 0, 0), (-22, 20), 70),
    1: Paint((0, 255, 0), (75, 165), 70),
    2: Paint((0, 0, 255), (196, 262), 130),
    3: Paint((255, 255, 0), (48, 68), 160, 220),
    4: Paint((255, 0, 255), (285, 320), 160, 220),
    5: Paint((0, 255, 255), (172, 192), 160, 220),
}
_COLOURED = min(paint.chroma for paint in PAINTS.values())
_CHANGED = 40  # the least difference of paint from the photo, in levels; JPEG changes less
_RINGING = 12  # pixels: the largest patch that lossy saving was seen to change by more than that
_SAMPLE = 256  # pixels along a side that are enough to tell what was painted on
_STRIP_PIXELS = 2**19


def read_strokes(path: Path, photo: Picture) -> Runs:
    """Return the marks in a stroke picture for `photo`: green is object 1, red is BACKGROUND."""
    painted = read_image(path)
    require_same_size(path, painted, photo.shape, "stroke picture")
    paint = to_display(painted)
    if painted.has_alpha:  # half of the layer's own opacity is the edge of a soft brush
        paint = paint[..., :3] * (paint[..., 3:] > paint[..., 3].max() // 2)
    contrast, grid = auto_contrast(photo), slice(None, None, max(photo.shape) // _SAMPLE + 1)
    samples = paint[grid, grid], to_display(photo, photo.pixels[grid, grid], contrast)[..., :3]
    on_photo = _is_on_photo(*samples, path)
    lossy = painted.format in LOSSY_FORMATS or (on_photo and np.median(_difference(*samples)) > 0)
    labels = np.zeros(photo.shape, np.int8)
    rows = _STRIP_PIXELS // photo.shape[1] + 1
    for top in range(0, photo.shape[0], rows):
        strip = slice(top, top + rows)
        under = to_display(photo, photo.pixels[strip], contrast)[..., :3] if on_photo else None
        labels[strip] = _labels(paint[strip], under, lossy=bool(lossy))
    marks = Runs.from_dense(labels)
    if lossy:
        marks = _without_ringing(marks)
    if not on_photo:
        _require_known_colours(paint, marks, path)
    if not marks:
        raise InputError(
            f"{path}: no strokes were found; paint the object green and the background red"
        )
    return marks


def _require_known_colours(paint: Bytes, marks: Runs, path: Path) -> None:
    """Raise if a sizeable coloured stroke on a blank is in none of the PAINTS."""
    strokes = connected_regions(Runs.from_dense(_chroma(paint) >= _COLOURED))
    areas = np.bincount(strokes.values, strokes.lengths)
    areas[0] = areas[regions_under(strokes, marks)] = 0
    if areas.max() > 4 * _RINGING:
        own = strokes.only(int(areas.argmax()))
        colour = np.median(paint[own.box.slices][own.crop(own.box, dtype=bool)], axis=0)
        raise InputError(
            f"{path}: the stroke at x={own.box.left}, y={own.box.top} is "
            f"#{colour[:3].astype(np.uint8).tobytes().hex()}, which marks nothing; paint it green, "
            "red, blue, or bright yellow, magenta or cyan"
        )


def _is_on_photo(paint: Bytes, photo: Bytes, path: Path) -> bool:
    """Tell whether the strokes were painted on a copy of the photo, and not on a blank.

    Both are (h, w, 3) samples of the same pixels. Raises InputError if it is neither.
    """
    coloured = _chroma(photo) >= _CHANGED
    if not coloured.any():
        return bool(np.isin(paint, (0, 255)).mean() < 0.5)
    paint, photo = paint[coloured], photo[coloured]
    kept = _difference(paint, photo) < _CHANGED / 2
    _, colour, counts = np.unique(paint @ (65536, 256, 1), return_inverse=True, return_counts=True)
    flat = np.isin(colour, np.argsort(counts)[-len(PAINTS) :]) | (_chroma(paint) < _CHANGED / 2)
    if len(paint) > _SAMPLE and np.mean(flat | (_difference(paint, photo) < _CHANGED)) < 0.4:
        raise InputError(
            f"{path}: this is neither strokes on a blank nor strokes on a copy of the image"
        )
    return bool(kept.sum() >= (flat & ~kept).sum())


def _labels(paint: Bytes, under: Bytes | None, *, lossy: bool) -> NDArray[np.int8]:
    """Return the labels of (H, W, 3) `paint`. `under` is the photo that it lies on, if any."""
    found = _chroma(paint) >= _COLOURED
    if under is not None:
        found &= _difference(paint, under) >= _CHANGED
        if lossy:
            found[found] = ~_is_blend(paint[found], under, *np.nonzero(found))
    colours = paint[found].astype(np.float32)
    red, green, blue = colours.T
    hue = np.degrees(np.arctan2(np.sqrt(3) * (green - blue), 2 * red - green - blue))
    chroma, brightness = _chroma(colours), reduce(np.maximum, colours.T)
    change = None if under is None else colours - under[found]
    values = np.zeros(len(colours), np.int8)
    for label, kind in PAINTS.items():
        is_paint = (hue - kind.hues[0]) % 360 <= kind.hues[1] - kind.hues[0]
        is_paint &= (chroma >= kind.chroma) & (brightness >= kind.brightness)
        if change is not None:  # a leaf under the faint edge of a red stroke is changed, and green
            is_paint &= change @ (np.array(kind.pure) - np.mean(kind.pure)) > 0
        values[is_paint] = label
    labels = np.zeros(found.shape, np.int8)
    labels[found] = values
    return labels


def _is_blend(colours: Bytes, photo: Bytes, rows: Int64s, columns: Int64s) -> Bools:
    """Tell which (n, 3) `colours` are within the range of the photo's 3 × 3 pixels there.

    Such a change is JPEG blurring an edge, and not paint.
    """
    around = [
        photo[(rows + down).clip(0, len(photo) - 1), (columns + across).clip(0, photo.shape[1] - 1)]
        for down, across in product((-1, 0, 1), repeat=2)
    ]
    nearest = colours.clip(reduce(np.minimum, around), reduce(np.maximum, around))
    return _difference(colours, nearest) < _CHANGED / 2


def _without_ringing(marks: Runs) -> Runs:
    """Return `marks` without the specks that lossy compression leaves."""
    regions = connected_regions(marks)
    areas = np.bincount(regions.values, regions.lengths)
    return combine(lambda label, region: label * (areas[region] > _RINGING), marks, regions)


def _chroma(colours: Pixels) -> Pixels:
    """Return the largest channel less the smallest, for (..., 3) colours."""
    planes = np.moveaxis(colours, -1, 0)
    return reduce(np.maximum, planes) - reduce(np.minimum, planes)


def _difference(first: Bytes, second: Bytes) -> Bytes:
    """Return the largest difference in any channel between two arrays of (..., 3) colours."""
    gaps = np.maximum(first, second) - np.minimum(first, second)
    return reduce(np.maximum, np.moveaxis(gaps, -1, 0))
