"""Masks as PNG files, and masks that other programs made."""

import io
import re
import zlib
from pathlib import Path
from typing import NamedTuple

import imagecodecs
import numpy as np
from PIL import Image

from ...arrays import Integers
from ...errors import InputError
from ...image.palette import png_palette
from ...image.picture import Header
from ...masks.runs import Runs
from ..atomic import require_suffix, write_bytes
from ..listing import list_images
from .mask_files import MaskFile, MaskSet
from .mask_ids import Numbering
from .mask_labels import VOC_VOID, WHITE

_DIGITS = re.compile(r"\d+")


class ImportedMask(NamedTuple):
    labels: Runs
    report: str  # one line: the file, how many objects it holds, and what was changed to get them


def write_mask(path: Path, mask: Runs) -> None:
    require_suffix(path, "mask", (".png",))
    write_bytes(path, mask_png(mask))


def mask_png(mask: Runs) -> bytes:
    """Return a PNG file's bytes: 0 and 255 if there is only object 1, or else the ids."""
    if set(mask.areas) <= {1}:
        return _grey_png(mask.mapped(lambda label: label * 255).dense(np.uint8))
    return labels_png(mask, png_palette())


def labels_png(labels: Runs, palette: bytes, void: Runs | None = None) -> bytes:
    """Return a PNG file that stores the labels: as palette indices, or as 16-bit grey past 254.

    With a palette, the pixels of `void` are 255 and have VOC's colour for that.
    """
    if labels.values.max() >= 2**16:
        raise InputError("a PNG cannot hold ids past 65,535; export COCO or label TIFFs")
    if labels.values.max() >= WHITE:
        return _grey_png(labels.dense(np.uint16))
    if void:
        labels, palette = labels.over(void.times(WHITE)), palette[: 3 * WHITE] + bytes(VOC_VOID)
    image, file = Image.fromarray(labels.dense(np.uint8)), io.BytesIO()
    image.putpalette(palette)
    image.save(file, "PNG", compress_level=1, compress_type=zlib.Z_RLE)
    return file.getvalue()


def _grey_png(values: Integers) -> bytes:
    """Encode (H, W) values with one fixed filter. Pillow tries all, and is far slower."""
    return bytes(
        imagecodecs.png_encode(values, 1, strategy=zlib.Z_RLE, filter=imagecodecs.PNG.FILTER.UP)
    )


def read_mask(path: Path, image: Header) -> ImportedMask:
    """Return the objects that the mask at `path` gives to one page of an image.

    A single mask serves for any page. Where a label's id is not simply its stored number, it is
    the same as on the mask's other pages, and in the other files of its numbered series.
    """
    file = MaskFile(path, image.pages)
    require_same_size(path, file.header, image.shape, "mask")
    place = file.place_of(image)
    (mask,) = file.read(place)
    alone = Numbering([[mask]])
    labelled = set() if mask.values is None else {*mask.values.tolist()} - {0}
    is_black_and_white = labelled in ({WHITE}, {2**16 - 1})
    if alone.is_as_stored(mask) or (is_black_and_white and file.pages == 1):
        labels, notes = alone.ids(mask)
    else:
        others = [] if is_black_and_white else _series(path)
        files = [file if other == path else MaskFile(other, image.pages) for other in others]
        labels, notes = MaskSet(files or [file]).ids(file, place)
    count = len(labels.areas)
    found = f"{path.name}: found {count} object{'s' * (count != 1)}"
    pages = [f"page {place + 1} of {file.pages} was read"] * (file.pages > 1)
    return ImportedMask(labels, "; ".join([found, *pages, *mask.notes, *notes]))


def _series(path: Path) -> list[Path]:
    """Return the pictures beside `path` whose names differ from its own only in their digits."""
    name = _DIGITS.sub("0", path.name)
    return [other for other in list_images(path.parent) if _DIGITS.sub("0", other.name) == name]


def require_same_size(
    path: Path | None, picture: Header, shape: tuple[int, ...], kind: str
) -> None:
    """Raise InputError unless the `kind` of picture at `path` has the size of its image."""
    if picture.shape != shape[:2]:
        (height, width), wanted = picture.shape, f"{shape[1]} × {shape[0]}"
        raise InputError(
            f"{path}: the {kind} is {width} × {height} pixels, "
            f"but the upright image is {wanted}; they must be the same size"
        )
