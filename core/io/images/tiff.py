"""One page of a TIFF. Pages count through every series, time point and slice; channels stay."""

import math
from dataclasses import replace

import numpy as np
import tifffile
from PIL import Image
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from ...arrays import Bools, Bytes, Pixels
from ...errors import InputError
from ...image.picture import Decoded, Header, Indexed, require_page, require_size
from ...image.pixel_size import PixelSize
from ...image.tones import opaque_value
from .orientation import ORIENTATION_TAG, is_transposed, upright, upright_shape, valid_orientation
from .photo import from_pillow
from .resolution import RESOLUTION_TAGS, upright_dpi
from .tiff_series import NO_DATA_TAG, Series

SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_WITHIN_PAGE = "YXCS"
_ALPHAS = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
_JPEGS = (COMPRESSION.JPEG, COMPRESSION.OJPEG)
_SPACES = {PHOTOMETRIC.RGB: "rgb", PHOTOMETRIC.YCBCR: "rgb", PHOTOMETRIC.SEPARATED: "cmyk"}
_STRAIGHT_LINE = 0  # ImageJ's number for the calibration function c0 + c1 x
_EXTREME = 1e38  # the ends of float32's range are often tagged with too few digits


class TiffPage:
    """One page of an open TIFF. Its `header` and ICC `profile` are read before any pixels."""

    def __init__(self, tiff: tifffile.TiffFile, all_series: list[Series], page: int) -> None:
        stacks = [_with_colour_pages(series) for series in all_series]
        counts = [math.prod(size for _, size in _page_axes(series)) for series in stacks]
        require_page(page, sum(counts))
        which = int(np.searchsorted(np.cumsum(counts), page, side="right"))
        series, self._index = stacks[which], page - sum(counts[:which])
        self._tiff, self._series, self._key = tiff, series, series.key
        if self._key.dtype is None or self._key.dtype.kind not in "buif":
            raise InputError(f"pixels of type {self._key.dtype} cannot be shown")
        height, width = (series.shape[series.axes.index(axis)] for axis in "YX")
        channels = math.prod(series.shape) // (counts[which] * height * width)
        require_size(height, width, channels * self._key.dtype.itemsize)
        self.profile: bytes | None = self._key.iccprofile
        orientation = valid_orientation(self._key.tags.valueof(ORIENTATION_TAG))
        size, spacing, interval = series.calibration()
        if size and is_transposed(orientation):
            size = PixelSize(size.height, size.width, size.unit)
        described = series.channels if len(series.channels) == channels else ()
        names = tuple(each.name for each in described)
        self.header = Header(
            shape=upright_shape(height, width, orientation),
            format="TIFF",
            page=page,
            pages=sum(counts),
            axes=_page_axes(series) if len(stacks) == 1 else (("I", sum(counts)),),
            orientation=orientation,
            pixel_size=size,
            dpi=upright_dpi({n: self._key.tags.valueof(n) for n in RESOLUTION_TAGS}, orientation),
            slice_spacing=spacing,
            frame_interval=interval,
            channel_names=names if any(names) else (),
            channel_colours=tuple(each.colour for each in described),
        )
        # In a microscope's files, a palette or min-is-white only says how to show the data.
        self._is_data = tiff.is_imagej or tiff.pages.first.is_ome or tiff.is_lsm
        # The channels that could be a stack's slices: all but those of an ordinary colour picture.
        is_interleaved = series.axes.endswith("S") and self._key.dtype.itemsize == 1
        self.plane_count = 1 if is_interleaved else channels

    def planes(self) -> Pixels:
        """Return the upright (C, H, W) samples as stored, taking none for colour or alpha."""
        return np.moveaxis(upright(self._samples(), self.header.orientation), 2, 0)

    def decode(self) -> Decoded:
        samples = self._samples()
        missing = self._missing(samples)  # first, since what follows may work in place
        return replace(self._interpreted(samples), missing=missing, line=self._value_line())

    def indexed(self) -> Indexed | None:
        """Return the stored values and their palette, if `decode` would show them through it."""
        if self._key.photometric != PHOTOMETRIC.PALETTE or self._is_data:
            return None
        return Indexed(self._samples()[..., 0], self._palette())

    def _interpreted(self, pixels: Pixels) -> Decoded:
        """Apply the photometric tags to (H, W, C) samples: palette, inversion, colour and alpha."""
        key = self._key
        if key.photometric == PHOTOMETRIC.YCBCR and key.compression not in _JPEGS:
            return _converted(pixels, "YCbCr")
        if key.photometric == PHOTOMETRIC.CIELAB:
            return _converted(pixels, "LAB")
        if key.photometric == PHOTOMETRIC.PALETTE and not self._is_data:
            colours = self._palette().take(pixels[..., 0], axis=0)
            if pixels.shape[2] == 1:
                return Decoded(colours, "rgb", False)
            if key.extrasamples == (EXTRASAMPLE.UNASSALPHA,) and pixels.dtype == np.uint8:
                return Decoded(np.dstack([colours, pixels[..., 1]]), "rgb", True)
        if pixels.dtype == bool:
            pixels = pixels.astype(np.uint8) * 255
        if key.photometric == PHOTOMETRIC.MINISWHITE and not self._is_data:
            bits = key.bitspersample
            white = 2**bits - 1 if bits > 1 and pixels.dtype.kind == "u" else opaque_value(pixels)
            pixels[..., 0] = (-1 if pixels.dtype.kind == "i" else white) - pixels[..., 0]
        space = _SPACES.get(key.photometric, "data")
        extra = pixels.shape[2] - {"rgb": 3, "cmyk": 4, "data": 1}[space]
        # OpenCV writes RGBA without saying what the fourth sample is.
        declared = key.extrasamples[0] in _ALPHAS if key.extrasamples else space == "rgb"
        if extra != 1 or not declared:
            return Decoded(pixels, "data" if extra else space, False)
        if key.extrasamples[:1] == (EXTRASAMPLE.ASSOCALPHA,):
            _unpremultiply(pixels)
        return Decoded(pixels, space, True)

    def _palette(self) -> Bytes:
        colours = self._key.colormap.T
        return np.asarray(colours >> 8 if colours.max() > 255 else colours, np.uint8)

    def _samples(self) -> Pixels:
        """Return the page's stored (H, W, C) samples, reading only the planes that belong to it."""
        axes, shape = self._series.axes, self._series.shape
        kept = [n for n, axis in enumerate(axes) if axis in _WITHIN_PAGE]
        counts = [1 if n in kept else size for n, size in enumerate(shape)]
        chosen = np.unravel_index(self._index, counts)
        where = tuple(slice(None) if n in kept else int(i) for n, i in enumerate(chosen))
        # The leading axes run across planes, and the rest lie within each.
        lead = min(n for n in range(len(axes)) if math.prod(shape[n:]) == self._key.size)
        planes = np.asarray(np.arange(math.prod(shape[:lead])).reshape(shape[:lead])[where[:lead]])
        arrays = [self._series.plane(int(index)) for index in planes.flat]
        data = np.stack(arrays) if len(arrays) > 1 else arrays[0]
        data = data.reshape(planes.shape + shape[lead:])[(..., *where[lead:])]
        order = [axes[n] for n in kept]
        data = np.moveaxis(data, (order.index("Y"), order.index("X")), (0, 1))
        dtype = np.float32 if data.dtype == np.float16 else data.dtype.newbyteorder("=")
        return data.reshape(*data.shape[:2], -1).astype(dtype, copy=False)

    def _missing(self, samples: Pixels) -> Bools | None:
        """Return where GDAL's no-data value or mask applies, as (H, W, 1 or C), or else None."""
        if self.header.pages == 1:
            for plane in self._tiff.pages[1:2]:
                mask = plane.aspage()
                if mask.is_mask and mask.shape == samples.shape[:2]:
                    return np.asarray(mask.asarray() == 0)[..., None]
        try:
            value = float(self._key.tags.valueof(NO_DATA_TAG, "").replace(",", "."))
        except ValueError:
            return None
        with np.errstate(over="ignore"):
            extreme = samples.dtype.kind == "f" and abs(value) > _EXTREME
            missing: Bools = np.isclose(samples, value) if extreme else samples == value
        if self._key.photometric in _SPACES and samples.shape[2] <= 4:
            # One dark primary is still a colour.
            return missing[..., :1] & missing[..., 1:2] & missing[..., 2:3]
        return missing

    def _value_line(self) -> tuple[float, float] | None:
        """Return the offset and slope of ImageJ's linear calibration, or None.

        ImageJ stores signed 16-bit data unsigned, with such a calibration to undo the shift.
        """
        imagej = self._tiff.imagej_metadata or {}
        if self._key.dtype.kind == "u" and self._key.photometric not in _SPACES:
            match imagej.get("cf"), imagej.get("c0"), imagej.get("c1"):
                case function, float() | int() as offset, float() | int() as slope:
                    if function == _STRAIGHT_LINE and (offset, slope) != (0, 1):
                        return offset, slope
        return None


def _with_colour_pages(series: Series) -> Series:
    """Return the series, in which channels count as pages if each of them is an RGB picture."""
    is_colour = series.key.photometric == PHOTOMETRIC.RGB
    return series._replace(axes=series.axes.replace("C", "I")) if is_colour else series


def _page_axes(series: Series) -> tuple[tuple[str, int], ...]:
    """Return the letter (T, Z, or I for any other) and size of each axis that runs across pages."""
    return tuple(
        (axis if axis in "TZ" else "I", size)
        for axis, size in zip(series.axes, series.shape, strict=True)
        if axis not in _WITHIN_PAGE and size > 1
    )


def _converted(samples: Pixels, mode: str) -> Decoded:
    """Convert 8-bit samples from Pillow's `mode` to RGB."""
    if samples.itemsize != 1:
        raise InputError(f"{mode} colour is read only at 8 bits; save the file as RGB")
    size = samples.shape[1], samples.shape[0]
    return from_pillow(Image.frombytes(mode, size, samples[..., :3].tobytes()))


def _unpremultiply(pixels: Pixels) -> None:
    """Divide the colours of (H, W, C) pixels by their alpha, which is last, in place."""
    full, alpha = opaque_value(pixels), pixels[..., -1]
    soft = (alpha > 0) & (alpha < full)
    straight = pixels[soft, :-1] * (full / alpha[soft, None])
    pixels[soft, :-1] = np.minimum(straight + 0.5, full) if full > 1 else straight
