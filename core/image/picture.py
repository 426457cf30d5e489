"""What the reader gives back, and the largest image that it takes."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ..arrays import Bools, Bytes, Integers, Pixels
from ..errors import InputError
from .palette import Colour
from .pixel_size import PixelSize

MAX_PIXELS = 400_000_000  # twice the largest phone photo
MAX_BYTES = 4 * 2**30  # of one decoded page, since depth and channels multiply the pixels
LOSSY_FORMATS = ("JPEG", "WEBP", "AVIF", "HEIF")


@dataclass(frozen=True, kw_only=True)
class Header:
    """What is known of one page of a file before it is decoded."""

    shape: tuple[int, int]  # upright
    format: str = ""  # Pillow's name for it
    mode: str = ""  # Pillow's too, and empty for a TIFF
    page: int = 0
    pages: int = 1
    # What the page number runs through, slowest first, as in (("T", 5), ("Z", 20)). T is time, Z is
    # slices, and I is anything else or several series. A single page has none.
    axes: tuple[tuple[str, int], ...] = ()
    orientation: int = 1  # the EXIF code of the turn that makes the stored pixels upright
    pixel_size: PixelSize | None = None
    dpi: tuple[float, float] | None = None  # across and down; for printing, never for measuring
    slice_spacing: float | None = None  # in the pixel size's unit
    frame_interval: float | None = None  # seconds
    channel_names: tuple[str, ...] = ()  # one for each channel, perhaps empty, or none at all
    channel_colours: tuple[Colour | None, ...] = ()  # likewise, as the file would have them shown
    profile: bytes | None = None  # the file's ICC profile, if it is for RGB and is not sRGB


@dataclass(frozen=True, kw_only=True, eq=False)
class Picture(Header):
    """Upright (H, W) or (H, W, C) pixels in the file's own depth.

    `channels` counts those that hold data. After them comes alpha, if any pixel is not opaque.
    Pixels that the file tags as having no data are NaN, for which integers become floats.
    """

    pixels: Pixels
    channels: int
    is_colour: bool  # red, green and blue, as against grey or a microscope's channels
    has_alpha: bool
    white: float | None = None  # full scale, where it is not that of the pixels' type
    path: Path | None = None
    checksum: str = ""  # of the upright stored values, so that no other tag of the file alters it

    # Pictures key caches, and the equality of `Header` would take any two of one size for the same.
    def __eq__(self, other: object) -> bool:
        return self is other

    def __hash__(self) -> int:
        return id(self)

    @classmethod
    def of(cls, pixels: Pixels, *, alpha: bool = False) -> "Picture":
        """Wrap pixels that came from no file. With `alpha`, their last channel is opacity."""
        count = (pixels.shape[2] if pixels.ndim == 3 else 1) - alpha
        shape = pixels.shape[0], pixels.shape[1]
        return cls(
            shape=shape, pixels=pixels, channels=count, is_colour=count == 3, has_alpha=alpha
        )

    @property
    def values(self) -> Pixels:
        """The pixels without their alpha, as (H, W, channels)."""
        return self.pixels.reshape(*self.shape, -1)[..., : self.channels]


@dataclass(frozen=True)
class Decoded:
    """A decoder's (H, W, C) pixels, as stored."""

    pixels: Pixels
    space: str  # "rgb", "cmyk", or "data" for grey and for channels that are no colours
    has_alpha: bool
    white: int | None = None  # full scale, where it is not that of the pixels' type
    missing: Bools | None = None  # (H, W, 1 or C), true where the file says that there is no data
    line: tuple[float, float] | None = None  # the offset and slope from stored to true values


class Indexed(NamedTuple):
    """A picture whose pixels are indices into a palette of colours."""

    indices: Integers  # (H, W)
    palette: Bytes  # (n, 3)


def require_size(height: int, width: int, bytes_per_pixel: int = 1) -> None:
    if height * width > MAX_PIXELS:
        raise InputError(
            f"the image is too large: {width} × {height} pixels is over the limit of "
            f"{MAX_PIXELS // 10**6} megapixels"
        )
    if height * width * bytes_per_pixel > MAX_BYTES:
        raise InputError(
            f"the image is too large: a page is over the limit of {MAX_BYTES >> 30} GB"
        )


def require_page(page: int, pages: int) -> None:
    if not 0 <= page < pages:
        raise InputError(f"there is no page {page + 1}: the file has {pages}")
