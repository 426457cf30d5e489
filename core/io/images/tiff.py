"""One page of a TIFF. Pages count through every series, time point and slice; channels stay."""

import math
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile
from PIL import Image
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from ...arrays import Array
from ...errors import InputError
from ...image.picture import Decoded, Header, require_page, require_size
from ...image.pixel_size import PixelSize
from ...image.tones import opaque_value
from .orientation import ORIENTATION_TAG, is_transposed, upright_shape, valid_orientation
from .photo import from_pillow
from .tiff_scale import Calibration, ome_calibration, tag_calibration

SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_WITHIN_PAGE = "YXCS"
_MOST_SAMPLES = 16  # narrower than any image, so a last axis this short is channels
_ALPHAS = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
_JPEGS = (COMPRESSION.JPEG, COMPRESSION.OJPEG)


class TiffPage:
    def __init__(self, tiff: tifffile.TiffFile, page: int) -> None:
        self._tiff = tiff
        stacks: list[Any] = [s for s in tiff.series if not s.keyframe.is_reduced] or tiff.series
        if not stacks:
            raise InputError("the file is damaged or cut short (it holds no picture)")
        counts = [_page_count(series) for series in stacks]
        require_page(page, sum(counts))
        which = int(np.searchsorted(np.cumsum(counts), page, side="right"))
        self._series, self._index = stacks[which], page - sum(counts[:which])
        self._axes, self._key = _axes(self._series), self._series.keyframe
        height, width = (self._series.shape[self._axes.index(axis)] for axis in "YX")
        require_size(height, width, self._series.nbytes // counts[which] // (height * width))
        self.profile: bytes | None = self._key.iccprofile
        orientation = valid_orientation(self._key.tags.valueof(ORIENTATION_TAG))
        size, spacing, interval = _calibration(tiff, self._series, which)
        if size and is_transposed(orientation):
            size = PixelSize(size.height, size.width, size.unit)
        self.header = Header(
            shape=upright_shape(height, width, orientation),
            format="TIFF",
            page=page,
            pages=sum(counts),
            orientation=orientation,
            pixel_size=size,
            axes=_page_axes(self._series) if len(stacks) == 1 else (("I", sum(counts)),),
            slice_spacing=spacing,
            frame_interval=interval,
        )

    def decode(self) -> Decoded:
        key = self._key
        if key.photometric == PHOTOMETRIC.YCBCR and key.compression not in _JPEGS:
            return self._converted("YCbCr")
        if key.photometric == PHOTOMETRIC.CIELAB:
            return self._converted("LAB")
        pixels = self._samples()
        if key.photometric == PHOTOMETRIC.PALETTE:
            colours = key.colormap.T
            colours = (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)
            return Decoded(colours.take(pixels[..., 0], axis=0), "rgb", False)
        if pixels.dtype == bool:
            pixels = pixels.astype(np.uint8) * 255
        if key.photometric == PHOTOMETRIC.MINISWHITE:
            bits = key.bitspersample
            white = 2**bits - 1 if bits > 1 and pixels.dtype.kind == "u" else opaque_value(pixels)
            pixels[..., 0] = (-1 if pixels.dtype.kind == "i" else white) - pixels[..., 0]
        spaces = {PHOTOMETRIC.RGB: "rgb", PHOTOMETRIC.YCBCR: "rgb", PHOTOMETRIC.SEPARATED: "cmyk"}
        space = spaces.get(key.photometric, "data")
        extra = pixels.shape[2] - {"rgb": 3, "cmyk": 4, "data": 1}[space]
        # OpenCV writes RGBA without saying what the fourth sample is.
        declared = key.extrasamples[0] in _ALPHAS if key.extrasamples else space == "rgb"
        if extra != 1 or not declared:
            return Decoded(pixels, "data" if extra else space, False)
        if key.extrasamples[:1] == (EXTRASAMPLE.ASSOCALPHA,):
            _unpremultiply(pixels)
        return Decoded(pixels, space, True)

    def _converted(self, mode: str) -> Decoded:
        samples = self._samples()[..., :3]
        if samples.itemsize != 1:
            raise InputError(f"{mode} colour is read only at 8 bits; save the file as RGB")
        size = samples.shape[1], samples.shape[0]
        return from_pillow(Image.frombytes(mode, size, samples.tobytes()))

    def _samples(self) -> Array:
        """(H, W, C), reading only the planes that belong to this page."""
        series, axes = self._series, self._axes
        if series.dtype.kind not in "buif":
            raise InputError(f"pixels of type {series.dtype} cannot be shown")
        kept = [n for n, axis in enumerate(axes) if axis in _WITHIN_PAGE]
        counts = [1 if n in kept else size for n, size in enumerate(series.shape)]
        chosen = np.unravel_index(self._index, counts)
        where = tuple(slice(None) if n in kept else int(i) for n, i in enumerate(chosen))
        # The leading axes run across planes, and the rest lie within each.
        lead = min(n for n in range(len(axes)) if math.prod(series.shape[n:]) == self._key.size)
        planes = np.arange(math.prod(series.shape[:lead])).reshape(series.shape[:lead])
        planes = np.asarray(planes[where[:lead]])
        arrays = [self._plane(int(index)) for index in planes.flat]
        data = np.stack(arrays) if len(arrays) > 1 else arrays[0]
        data = data.reshape(planes.shape + series.shape[lead:])[(..., *where[lead:])]
        order = [axes[n] for n in kept]
        data = np.moveaxis(data, (order.index("Y"), order.index("X")), (0, 1))
        dtype = np.float32 if data.dtype == np.float16 else data.dtype.newbyteorder("=")
        return data.reshape(*data.shape[:2], -1).astype(dtype, copy=False)

    def _plane(self, index: int) -> Array:
        key, handle = self._key, self._tiff.filehandle
        if self._series.is_truncated:  # ImageJ describes only the first plane of a huge stack
            handle.seek(self._series.dataoffset + index * key.nbytes)
            return handle.read_array(self._tiff.byteorder + key.dtype.char, key.size)
        plane = self._series[index]
        if plane is None or (
            max(map(sum, zip(plane.dataoffsets, plane.databytecounts, strict=True))) > handle.size
        ):
            raise InputError("the file is damaged or cut short (part of the page is missing)")
        return np.asarray(plane.asarray())


def _axes(series: Any) -> str:
    axes: str = series.axes
    if series.keyframe.photometric == PHOTOMETRIC.RGB:
        return axes.replace("C", "I")  # colour pictures are pages, whatever the stack calls them
    # tifffile writes an (H, W, C) array with no colours as H narrow planes, and names it so.
    if axes == "QYX" and series.shape[2] <= _MOST_SAMPLES < min(series.shape[:2]):
        return "YXS"
    return axes


def _calibration(tiff: tifffile.TiffFile, series: Any, which: int) -> Calibration:
    if series.kind == "ome":
        images = ElementTree.fromstring(tiff.ome_metadata or "").findall(".//{*}Pixels")
        return ome_calibration(images[which].attrib)
    return tag_calibration(series.keyframe, tiff.imagej_metadata or {})


def _page_axes(series: Any) -> tuple[tuple[str, int], ...]:
    sizes = zip(_axes(series), series.shape, strict=True)
    return tuple(
        (axis if axis in "TZ" else "I", size)
        for axis, size in sizes
        if axis not in _WITHIN_PAGE and size > 1
    )


def _page_count(series: Any) -> int:
    sizes = zip(_axes(series), series.shape, strict=True)
    return math.prod(size for axis, size in sizes if axis not in _WITHIN_PAGE)


def _unpremultiply(pixels: Array) -> None:
    full, alpha = opaque_value(pixels), pixels[..., -1]
    soft = (alpha > 0) & (alpha < full)
    straight = pixels[soft, :-1] * (full / alpha[soft, None])
    pixels[soft, :-1] = np.minimum(straight + 0.5, full) if full > 1 else straight
