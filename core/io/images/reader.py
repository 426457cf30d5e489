"""The one reader of images, for the window, the command line and the API."""

import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import imagecodecs
import numpy as np
import tifffile
from PIL import UnidentifiedImageError

from ...arrays import Bools, Pixels, Reals
from ...errors import InputError
from ...image.picture import Header, Indexed, Picture
from ...image.tones import opaque_value
from .colour import cmyk_to_rgb, convert_rgb, differs_from_srgb
from .damage import damaged
from .foreign import conversion_advice
from .orientation import upright
from .photo import PhotoPage, open_pillow
from .tiff import SIGNATURES, TiffPage
from .tiff_series import Series, open_tiff, read_series

# They remark on harmless things, such as every interlaced PNG. Real faults are exceptions.
for _library in ("imagecodecs", "tifffile"):
    logging.getLogger(_library).addHandler(logging.NullHandler())

_OpenStacks = dict[Path, tuple[tifffile.TiffFile, list[Series]]]
_kept: ContextVar[tuple[ExitStack, _OpenStacks] | None] = ContextVar("kept", default=None)


def read_image(path: str | os.PathLike[str], page: int = 0, *, raw: bool = False) -> Picture:
    """Read one page of an image, upright and at full depth.

    Parameters
    ----------
    path
        A JPEG, PNG, TIFF, WebP, AVIF, HEIC, BMP or GIF file, whatever its name says.
    page
        Which page of a stack or frame of an animation, from 0. No other is decoded.
    raw
        Keep the stored RGB values, which are otherwise converted from their profile to sRGB.

    Returns
    -------
    Picture
        Its `pixels` are (H, W) or (H, W, C), with NaN where the file tags them as no data.

    Raises
    ------
    InputError
        With one line that names the file and the cause.
    """
    with _open_page(Path(path), page) as source:
        header, decoded = _header(source), source.decode()
        pixels, alpha = upright(decoded.pixels, header.orientation), decoded.has_alpha
        checksum = f"{imagecodecs.deflate_crc32(pixels):08x}"  # type: ignore[arg-type]
        if decoded.space == "cmyk":
            pixels = cmyk_to_rgb(pixels, source.profile)
        elif decoded.space == "rgb" and header.profile and not raw:
            convert_rgb(pixels, header.profile)
        channels = pixels.shape[2] - alpha
        white: float | None = decoded.white
        if alpha and pixels[..., -1].min() >= opaque_value(pixels):
            pixels, alpha = pixels[..., :-1], False
        if decoded.line:
            pixels = _calibrated(pixels, *decoded.line)
        if decoded.missing is not None and decoded.missing.any():
            white = white or opaque_value(pixels)
            pixels = _with_gaps(pixels, upright(decoded.missing, header.orientation), channels)
        pixels = np.ascontiguousarray(pixels)
        return Picture(
            **vars(header),
            pixels=pixels[..., 0] if pixels.shape[2] == 1 else pixels,
            channels=channels,
            is_colour=decoded.space != "data",
            has_alpha=alpha,
            white=white,
            path=Path(path),
            checksum=checksum,
        )


def read_header(path: Path, page: int = 0) -> Header:
    """Return a page's size, page count, scale and profile, without decoding its pixels."""
    with _open_page(path, page) as source:
        return _header(source)


def read_indexed(path: Path, page: int = 0) -> Indexed | None:
    """Return a palette picture's upright indices and its palette, or None for other pictures."""
    with _open_page(path, page) as source:
        if (found := source.indexed()) is None:
            return None
        indices = upright(found.indices[..., None], source.header.orientation)
        return found._replace(indices=indices[..., 0])


def count_planes(path: Path) -> int:
    """Return how many channels of a TIFF's page could be the slices of a stack, or else 1."""
    with _open_page(path, 0) as source:
        return source.plane_count if isinstance(source, TiffPage) else 1


def read_planes(path: Path, page: int) -> Pixels:
    """Return the upright (C, H, W) channels of a TIFF's page, exactly as they are stored."""
    with _open_page(path, page) as source:
        assert isinstance(source, TiffPage)
        return source.planes()


@contextmanager
def keeping_stacks_open() -> Iterator[None]:
    """Within the block, this thread opens each TIFF stack only once.

    Opening a stack lists all its pages, so opening it again for each page takes quadratic time.
    """
    with ExitStack() as closing:
        closing.callback(_kept.reset, _kept.set((closing, {})))
        yield


@contextmanager
def open_image_file(path: Path) -> Iterator[BinaryIO]:
    """Open a file, and turn whatever goes wrong in reading it into one line that names it."""
    try:
        with path.open("rb") as file:
            if not file.peek(1):
                raise InputError("the file is empty")
            yield file
    # Decoders raise every kind of exception on a damaged file.
    except Exception as error:
        raise InputError(f"{path}: {_cause(error, path)}") from error


@contextmanager
def _open_page(path: Path, page: int) -> Iterator[PhotoPage | TiffPage]:
    with open_image_file(path) as file, ExitStack() as own:
        closing, stacks = _kept.get() or (own, {})
        is_tiff = file.read(4) in SIGNATURES
        file.seek(0)
        if path in stacks:
            yield TiffPage(*stacks[path], page)
        elif is_tiff:
            tiff = own.enter_context(open_tiff(own.enter_context(path.open("rb"))))
            found = TiffPage(tiff, series := read_series(tiff, path), page)
            if found.header.pages > 1:
                stacks[path] = tiff, series
                closing.push(own.pop_all())
            yield found
        else:
            with open_pillow(file) as image:
                yield PhotoPage(file, image, page)


def _header(source: PhotoPage | TiffPage) -> Header:
    unusual = source.profile and differs_from_srgb(source.profile)
    return replace(source.header, profile=source.profile if unusual else None)


def _calibrated(pixels: Pixels, offset: float, slope: float) -> Pixels:
    """Return offset + slope × pixels, as float32, or as int16 for ImageJ's signed 16-bit data."""
    if pixels.dtype == np.uint16 and (offset, slope) == (-(2**15), 1):
        return (pixels ^ np.uint16(2**15)).view(np.int16)
    return (offset + slope * pixels.astype(np.float64)).astype(np.float32)


def _with_gaps(pixels: Pixels, missing: Bools, channels: int) -> Reals:
    """Return the pixels with NaN where `missing`, in the smallest floats that hold them exactly."""
    gapped = pixels.astype(np.result_type(pixels, np.float32), copy=False)
    gapped[..., channels:] /= opaque_value(pixels)
    np.copyto(gapped[..., :channels], np.nan, where=missing[..., :channels])
    return gapped


def _cause(error: Exception, path: Path) -> str:
    """Return why a file could not be read, in words for the user."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, UnidentifiedImageError):
        return conversion_advice(path) or (
            "not a JPEG, PNG, TIFF, WebP, AVIF, HEIC, BMP or GIF image, or its start is damaged"
        )
    if isinstance(error, MemoryError):
        return "there is not enough memory to open this image"
    if isinstance(error, OSError) and error.strerror:
        return f"cannot be read ({error.strerror})"
    return str(damaged(" ".join(str(error).split())))
