"""Masks as PNG files, and masks that other programs made."""

import io
import zlib
from pathlib import Path
from typing import NamedTuple

import imagecodecs
import numpy as np
from PIL import Image

from ...arrays import Array
from ...errors import InputError
from ...image.palette import png_palette
from ...image.picture import LOSSY_FORMATS, Picture
from ...image.tones import opaque_value
from ...masks.runs import Runs
from ...masks.stroke import MAX_LABEL
from ..atomic import require_suffix, write_bytes
from .orientation import upright
from .reader import open_image_file, read_image

VOID = 255  # VOC's label for pixels that are not scored
_MOST_CLASSES = 200  # a soft edge has brighter greys than this just under white
_LAST_KEY = 9  # a lone label above this is a grey level, and means object 1
_SLIVER = 3  # pixels: each grey of a blurred edge is narrower, and a labelled object wider


class ImportedMask(NamedTuple):
    labels: Runs
    report: str  # one line: the file, how many objects it holds, and what was changed to get them


def write_mask(path: Path, mask: Runs) -> None:
    require_suffix(path, "mask", (".png",))
    write_bytes(path, mask_png(mask))


def mask_png(mask: Runs) -> bytes:
    """0 and 255 for object 1 alone, and otherwise the ids."""
    if set(mask.areas) <= {1}:
        return _grey_png(mask.mapped(lambda label: label * 255).dense(np.uint8))
    return labels_png(mask, png_palette())


def labels_png(labels: Runs, palette: bytes) -> bytes:
    """The stored values are the labels: palette indices, or 16-bit grey past 254."""
    if labels.values.max() >= VOID:
        return _grey_png(labels.dense(np.uint16))
    image, file = Image.fromarray(labels.dense(np.uint8)), io.BytesIO()
    image.putpalette(palette)
    image.save(file, "PNG", compress_level=1, compress_type=zlib.Z_RLE)
    return file.getvalue()


def _grey_png(values: Array) -> bytes:
    """Pillow would try every filter on every row, which takes several times as long."""
    return bytes(
        imagecodecs.png_encode(values, 1, strategy=zlib.Z_RLE, filter=imagecodecs.PNG.FILTER.UP)
    )


def read_mask(path: Path, shape: tuple[int, int], page: int = 0) -> ImportedMask:
    """Object ids from a label picture, a black and white or soft mask, or a cut-out."""
    picture = read_image(path, page, raw=True)
    require_same_size(picture, shape, "mask")
    mask, _ = mask_and_void(picture)
    lone = len(mask.areas) == 1 and mask.values.max() > _LAST_KEY
    count = len(mask.areas)
    report = f"{path.name}: found {count} object{'' if count == 1 else 's'}"
    return ImportedMask(mask.mapped(np.sign) if lone else mask, report)


def mask_and_void(picture: Picture) -> tuple[Runs, Runs]:
    """The labels of a raw picture, and the pixels that it marks as void, which have none."""
    indices = _palette_indices(picture)
    mask = Runs.from_dense(_labels(picture) if indices is None else indices)
    if mask.values.min() < 0 or mask.values.max() > MAX_LABEL:
        raise InputError(f"{picture.path}: a mask's labels must run from 0 to {MAX_LABEL}")
    # White is void only beside other labels. Alone, it is the object.
    voided = len(mask.areas) > 1 and (indices is not None or _has_grey_void(mask, picture))
    void = mask.only(VOID) if voided else Runs.empty(mask.shape)
    return mask.unless(void), void


def require_same_size(picture: Picture, shape: tuple[int, ...], kind: str) -> None:
    if picture.shape != shape[:2]:
        (height, width), wanted = picture.shape, f"{shape[1]} × {shape[0]}"
        raise InputError(
            f"{picture.path}: the {kind} is {width} × {height} pixels, "
            f"but the upright image is {wanted}; they must be the same size"
        )


def _palette_indices(picture: Picture) -> Array | None:
    """None unless the palette starts at black and colours labels, as ours and VOC's do."""
    if picture.format != "PNG" or picture.path is None:
        return None
    with open_image_file(picture.path) as file, Image.open(file) as image:
        palette = image.getpalette() if image.mode == "P" else None
        if not palette or any(palette[:3]) or palette[::3] == palette[1::3] == palette[2::3]:
            return None
        return upright(np.asarray(image)[..., None], picture.orientation)[..., 0]


def _labels(picture: Picture) -> Array:
    values, full = picture.values, opaque_value(picture.pixels)
    if picture.has_alpha:
        return picture.pixels[..., -1] > full / 2
    if picture.format in LOSSY_FORMATS:
        return _thresholded(values.max(axis=2), picture)
    if (values != values[..., :1]).any():
        return _numbered_colours(picture)
    grey = values[..., 0]
    if grey.dtype.kind == "f" and not np.array_equal(grey, np.rint(grey)):
        return grey > (0 if np.nanmin(grey) < 0 else 0.5)  # logits, or else probabilities
    runs = Runs.from_dense(grey)
    levels = list(runs.areas)
    if len(levels) == 1:
        return grey > 0 if levels[0] > MAX_LABEL else grey
    if levels and levels[-1] > full / 4 and not _has_grey_void(runs, picture) and _is_blurred(runs):
        return _thresholded(grey, picture)
    return grey


def _has_grey_void(runs: Runs, picture: Picture) -> bool:
    """Whether these are 8-bit class numbers beside white."""
    *others, highest = runs.areas
    return highest == opaque_value(picture.pixels) == VOID and max(others) <= _MOST_CLASSES


def _is_blurred(runs: Runs) -> bool:
    return bool(np.median(runs.lengths[runs.values != 0]) < _SLIVER)


def _thresholded(grey: Array, picture: Picture) -> Array:
    half = max(grey.max(), opaque_value(grey) / 4) / 2
    if np.mean((grey > half / 4) & (grey < half * 7 / 4)) > 0.5:
        raise _not_a_mask(picture)
    above: Array = grey > half
    return above


def _not_a_mask(picture: Picture) -> InputError:
    return InputError(f"{picture.path}: this looks like a photo, not a mask")


def _numbered_colours(picture: Picture) -> Array:
    """One id for each colour. The background is black or, without black, the commonest."""
    values = np.ascontiguousarray(picture.values)
    packed = values.view(f"V{values.shape[2] * values.itemsize}").ravel()
    starts = np.append(0, np.flatnonzero(packed[1:] != packed[:-1]) + 1)
    colours, ids = np.unique(packed[starts], return_inverse=True)
    runs = Runs.of(picture.shape, starts, ids)
    if len(colours) > VOID and _is_blurred(runs):
        raise _not_a_mask(picture)
    if any(colours[0].tobytes()):
        commonest = np.bincount(runs.values, runs.lengths).argmax()
        runs = runs.mapped(lambda ids: np.where(ids == commonest, 0, ids + (ids < commonest)))
    return runs.dense()
