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
from ...image.picture import Picture
from ...masks.runs import Runs
from ..atomic import require_suffix, write_bytes
from .mask_labels import VOC_VOID, WHITE, mask_labels
from .reader import read_header, read_image


class ImportedMask(NamedTuple):
    labels: Runs
    report: str  # one line: the file, how many objects it holds, and what was changed to get them


def write_mask(path: Path, mask: Runs) -> None:
    require_suffix(path, "mask", (".png",))
    write_bytes(path, mask_png(mask))


def mask_png(mask: Runs) -> bytes:
    """A PNG file's bytes: 0 and 255 if there is only object 1, and otherwise the ids."""
    if set(mask.areas) <= {1}:
        return _grey_png(mask.mapped(lambda label: label * 255).dense(np.uint8))
    return labels_png(mask, png_palette())


def labels_png(labels: Runs, palette: bytes, void: Runs | None = None) -> bytes:
    """A PNG file that stores the labels: as palette indices, or as 16-bit grey past 254.

    With a palette, the pixels of `void` are 255 and have VOC's colour for that.
    """
    if labels.values.max() >= WHITE:
        return _grey_png(labels.dense(np.uint16))
    if void:
        labels, palette = labels.over(void.times(WHITE)), palette[: 3 * WHITE] + bytes(VOC_VOID)
    image, file = Image.fromarray(labels.dense(np.uint8)), io.BytesIO()
    image.putpalette(palette)
    image.save(file, "PNG", compress_level=1, compress_type=zlib.Z_RLE)
    return file.getvalue()


def _grey_png(values: Array) -> bytes:
    """Encode (H, W) values with one fixed filter. Pillow tries all, and is far slower."""
    return bytes(
        imagecodecs.png_encode(values, 1, strategy=zlib.Z_RLE, filter=imagecodecs.PNG.FILTER.UP)
    )


def read_mask(path: Path, shape: tuple[int, int], page: int = 0) -> ImportedMask:
    """Object ids from a label picture, a black and white or soft mask, or a cut-out.

    `page` is taken from a stack of masks. A single mask serves for any page.
    """
    picture = read_image(path, page if page and read_header(path).pages > 1 else 0, raw=True)
    require_same_size(picture, shape, "mask")
    labels, _, notes = mask_labels(path, picture)
    count = len(labels.areas)
    return ImportedMask(
        labels, "; ".join([f"{path.name}: found {count} object{'s' * (count != 1)}", *notes])
    )


def require_same_size(picture: Picture, shape: tuple[int, ...], kind: str) -> None:
    if picture.shape != shape[:2]:
        (height, width), wanted = picture.shape, f"{shape[1]} × {shape[0]}"
        raise InputError(
            f"{picture.path}: the {kind} is {width} × {height} pixels, "
            f"but the upright image is {wanted}; they must be the same size"
        )
