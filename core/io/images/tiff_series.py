"""The stacks of planes in one TIFF file, and whether the file is whole."""

import struct
from collections.abc import Callable
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import tifffile

from ...arrays import Int64s, Integers, Pixels
from ...errors import InputError
from ...image.calibration import Calibration
from ...image.palette import Colour
from .damage import damaged
from .ome import ABSENT, Channel, OmeImage, ome_images
from .tiff_scale import ome_calibration, tag_calibration

NO_DATA_TAG = 42113  # GDAL's
# The description, resolution, palette, ICC profile and no-data value: without one, pixels mislead.
_NEEDED_TAGS = {270, 282, 283, 320, 34675, NO_DATA_TAG}
_MOST_SAMPLES = 16  # narrower than any image, so a last axis this short is channels


class Series(NamedTuple):
    """An array whose leading axes run across planes, and whose others lie within each."""

    axes: str  # in tifffile's letters
    shape: tuple[int, ...]
    key: Any  # the TiffPage whose tags describe every plane
    plane: Callable[[int], Pixels]  # decodes one, by its flat index
    calibration: Callable[[], Calibration]
    channels: tuple[Channel, ...]


def open_tiff(file: BinaryIO) -> tifffile.TiffFile:
    """Open a TIFF by itself.

    For OME, Micro-Manager and NDTiff data sets, tifffile would add the planes of sibling files.
    """
    return tifffile.TiffFile(file, is_ome=False, is_mmstack=False, is_ndtiff=False)


def read_series(tiff: tifffile.TiffFile, path: Path) -> list[Series]:
    """Return the file's series in their order, without previews and transparency masks."""
    if not tiff.pages:
        raise damaged("it holds no picture")
    first = tiff.pages.first
    _require_tags(tiff, first)
    if first.is_ome and (images := ome_images(tiff, path)):
        return [_ome_series(tiff, image) for image in images]
    found = tiff.series
    # tifffile falls back on a plain list of pages where there are fewer than the file describes.
    # That is right for a plane copied out of a stack, with no part of the next behind it.
    if (tiff.is_imagej or tiff.is_shaped) and found[0].kind == "generic" and len(tiff.pages) == 1:
        behind = tiff.filehandle.size - first.dataoffsets[-1] - first.databytecounts[-1]
        if first.offset < first.dataoffsets[0] and behind > first.nbytes / 16:
            raise damaged("some of its planes are missing")
    if found[0].kind != "imagej" and not tiff.is_scanimage:
        _require_last_directory(tiff)
    full = [s for s in found if not (s.keyframe.is_reduced or s.keyframe.is_mask)] or found
    return [_series(tiff, series) for series in full]


def _series(tiff: tifffile.TiffFile, series: Any) -> Series:
    key, axes = series.keyframe, series.axes
    # tifffile writes an (H, W, C) array with no colours as H narrow planes, and names it so.
    if axes == "QYX" and series.shape[2] <= _MOST_SAMPLES < min(series.shape[:2]):
        axes = "YXS"

    def plane(index: int) -> Pixels:
        if series.is_truncated:  # ImageJ describes only the first plane of a huge stack
            tiff.filehandle.seek(series.dataoffset + index * key.nbytes)
            return tiff.filehandle.read_array(tiff.byteorder + key.dtype.char, key.size)
        return _decoded(series[index])

    imagej = tiff.imagej_metadata or {}
    calibration = partial(tag_calibration, key, imagej)
    return Series(axes, series.shape, key, plane, calibration, _imagej_channels(imagej, key))


def _imagej_channels(imagej: dict[str, Any], key: Any) -> tuple[Channel, ...]:
    """Return the channels of an ImageJ file, from its planes' labels and its look-up tables.

    A channel's name is the first line of its first plane's label. A file of one channel has its
    table in the palette of the `key` page.
    """
    labels, tables = imagej.get("Labels"), imagej.get("LUTs")
    labels = labels[: imagej.get("channels", 0)] if isinstance(labels, list) else []
    if not isinstance(tables, list):
        tables = [key.colormap >> 8] if imagej and key.colormap is not None else []
    names = [str(label).partition("\n")[0].strip() for label in labels]
    pairs = zip_longest(names, map(_ramp_colour, tables))
    return tuple(Channel(name or "", colour) for name, colour in pairs)


def _ramp_colour(table: Integers) -> Colour | None:
    """Return the colour to which a (3, 256) look-up table rises evenly from black, if it does."""
    if table.shape != (3, 256) or np.abs(table - table[:, -1:] * np.linspace(0, 1, 256)).max() > 2:
        return None
    red, green, blue = table[:, -1].tolist()
    return red, green, blue


def _ome_series(tiff: tifffile.TiffFile, image: OmeImage) -> Series:
    directories = image.directories
    if directories.max() >= len(tiff.pages):
        _require_last_directory(tiff)
    key = tiff.pages[int(directories[directories != ABSENT][0])]
    plane = partial(_ome_plane, tiff, directories.ravel())
    calibration = partial(ome_calibration, image.attributes)
    axes, shape = image.axes + key.axes, directories.shape + key.shape
    return Series(axes, shape, key, plane, calibration, image.channels)


def _ome_plane(tiff: tifffile.TiffFile, directories: Int64s, index: int) -> Pixels:
    if not 0 <= directories[index] < len(tiff.pages):
        raise InputError("a plane of this page is not in this file, or was never recorded")
    return _decoded(tiff.pages[int(directories[index])])


def _decoded(plane: Any) -> Pixels:
    """Return the pixels of a tifffile page. Raises InputError if they are not all in the file."""
    if plane is None or (
        max(map(sum, zip(plane.dataoffsets, plane.databytecounts, strict=True)))
        > plane.parent.filehandle.size
    ):
        raise damaged("part of the page is missing")
    return np.asarray(plane.asarray())


def _require_tags(tiff: tifffile.TiffFile, page: Any) -> None:
    """Raise if one of _NEEDED_TAGS points past the end of the file: tifffile just drops it."""
    entries = np.frombuffer(_directory_entries(tiff, page), f"{tiff.byteorder}u2")
    codes = set(entries[:: tiff.tiff.tagsize // 2].tolist())
    if any(code not in page.tags for code in codes & _NEEDED_TAGS):
        raise damaged("its description is missing")


def _require_last_directory(tiff: tifffile.TiffFile) -> None:
    """Raise if the list of pages leads past the end of the file: tifffile just stops there."""
    layout, handle = tiff.tiff, tiff.filehandle
    entries = _directory_entries(tiff, tiff.pages[len(tiff.pages) - 1])
    link = handle.read(layout.offsetsize)
    if len(link) < layout.offsetsize or (
        struct.unpack(layout.offsetformat, link)[0] + len(entries) > handle.size and any(link)
    ):
        raise damaged("its last pages are missing")


def _directory_entries(tiff: tifffile.TiffFile, page: Any) -> bytes:
    """Return the raw tags of a page's directory, and leave the file at the link to the next."""
    layout, handle = tiff.tiff, tiff.filehandle
    handle.seek(page.offset)
    (count,) = struct.unpack(layout.tagnoformat, handle.read(layout.tagnosize))
    return handle.read(count * layout.tagsize)
