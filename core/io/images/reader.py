"""The one reader of images, for the window, the command line and the API."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import imagecodecs
import numpy as np
import tifffile
from PIL import UnidentifiedImageError

from ...errors import InputError
from ...image.picture import Header, Picture
from ...image.tones import has_alpha, opaque_value
from .colour import cmyk_to_rgb, convert_rgb, differs_from_srgb
from .orientation import upright
from .photo import PhotoPage, open_pillow
from .tiff import SIGNATURES, TiffPage

# They remark on harmless things, such as every interlaced PNG. Real faults are exceptions.
for _library in ("imagecodecs", "tifffile"):
    logging.getLogger(_library).addHandler(logging.NullHandler())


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
        Its `pixels` are (H, W) or (H, W, C).

    Raises
    ------
    InputError
        With one line that names the file and the cause.
    """
    with _open_page(Path(path), page) as source:
        header, decoded = _header(source), source.decode()
        pixels, alpha = upright(decoded.pixels, header.orientation), decoded.has_alpha
        checksum = f"{imagecodecs.deflate_crc32(pixels):08x}"
        if decoded.space == "cmyk":
            pixels = cmyk_to_rgb(pixels, source.profile)
        elif decoded.space == "rgb" and header.profile and not raw:
            convert_rgb(pixels, header.profile)
        channels = pixels.shape[2] - alpha
        if alpha and pixels[..., -1].min() >= opaque_value(pixels):
            pixels, alpha = pixels[..., :-1], False
        elif not alpha and has_alpha(pixels):
            # The engine sees only the array, and would cut away wherever the last channel is dark.
            pixels = np.pad(pixels, ((0, 0), (0, 0), (0, 1)))
        pixels = np.ascontiguousarray(pixels)
        return Picture(
            **vars(header),
            pixels=pixels[..., 0] if pixels.shape[2] == 1 else pixels,
            channels=channels,
            is_colour=decoded.space != "data",
            has_alpha=alpha,
            path=Path(path),
            checksum=checksum,
        )


def read_header(path: Path, page: int = 0) -> Header:
    """All but the pixels, at a small part of the cost."""
    with _open_page(path, page) as source:
        return _header(source)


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
        raise InputError(f"{path}: {_cause(error)}") from error


@contextmanager
def _open_page(path: Path, page: int) -> Iterator[PhotoPage | TiffPage]:
    with open_image_file(path) as file:
        is_tiff = file.read(4) in SIGNATURES
        file.seek(0)
        if is_tiff:
            with tifffile.TiffFile(file) as tiff:
                yield TiffPage(tiff, page)
        else:
            with open_pillow(file) as image:
                yield PhotoPage(file, image, page)


def _header(source: PhotoPage | TiffPage) -> Header:
    unusual = source.profile and differs_from_srgb(source.profile)
    return replace(source.header, profile=source.profile if unusual else None)


def _cause(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, UnidentifiedImageError):
        return "not a JPEG, PNG, TIFF, WebP, AVIF, HEIC, BMP or GIF image, or its start is damaged"
    if isinstance(error, MemoryError):
        return "there is not enough memory to open this image"
    if isinstance(error, OSError) and error.strerror:
        return f"cannot be read ({error.strerror})"
    return f"the file is damaged or cut short ({' '.join(str(error).split())})"
