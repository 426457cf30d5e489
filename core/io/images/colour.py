"""From a file's colour space to sRGB."""

from functools import cache, lru_cache

import imagecodecs
import numpy as np

from ...arrays import Pixels
from ...image.tones import opaque_value

_PROBE = np.stack(np.meshgrid(*[np.arange(0, 256, 51, dtype="u1")] * 3), -1).reshape(6, -1, 3)
_SPACE = slice(16, 20)  # where an ICC header names the colour space


@cache
def srgb_profile() -> bytes:
    return bytes(imagecodecs.cms_profile("srgb"))


@lru_cache(maxsize=16)
def differs_from_srgb(profile: bytes) -> bool:
    """Tell whether an RGB profile moves some colour by more than one level from sRGB.

    A broken profile counts as sRGB, as it does in image viewers.
    """
    if profile[_SPACE] != b"RGB ":
        return False
    try:
        return bool(np.abs(_transformed(_PROBE, profile, "rgb").astype(int) - _PROBE).max() > 1)
    except imagecodecs.CmsError:
        return False


def convert_rgb(pixels: Pixels, profile: bytes) -> None:
    """Convert the first three channels of (H, W, C) `pixels` from `profile` to sRGB, in place."""
    if pixels.dtype in (np.uint8, np.uint16, np.float32):
        for strip in np.array_split(pixels, pixels.size // 2**25 + 1):  # bounds the extra memory
            strip[..., :3] = _transformed(strip[..., :3], profile, "rgb")


def cmyk_to_rgb(pixels: Pixels, profile: bytes | None) -> Pixels:
    """Return (H, W, 3) sRGB for (H, W, 4) inks, by `profile` if it is for CMYK.

    A fifth channel is alpha, and is kept as the fourth.
    """
    inks, full = pixels[..., :4], opaque_value(pixels)
    rgb = np.empty((*pixels.shape[:2], pixels.shape[2] - 1), pixels.dtype)
    rgb[..., 3:] = pixels[..., 4:]
    if profile and profile[_SPACE] == b"CMYK":
        rgb[..., :3] = _transformed(inks, profile, "cmyk")
    else:
        white = (full - inks[..., 3]) / np.float32(full)
        for channel in range(3):
            rgb[..., channel] = (full - inks[..., channel]) * white + 0.5 * (full > 1)
    return rgb


def _transformed(pixels: Pixels, profile: bytes, space: str) -> Pixels:
    pixels = np.ascontiguousarray(pixels)
    return imagecodecs.cms_transform(
        pixels, profile, srgb_profile(), colorspace=space, outcolorspace="rgb"
    )
