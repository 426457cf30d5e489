"""The picture that goes into a dataset beside a page's labels."""

from ...image.backdrop import flattened
from ...image.display import to_display
from ..images.encoding import picture_file
from ..images.reader import open_image_file, read_image
from .sample import Sample
from .untagged import untagged_jpeg, untagged_png

_PLAIN_MODES = ("L", "P", "RGB")
_SUFFIXES = {"JPEG": (".jpg", ".jpeg"), "PNG": (".png",)}
_UNTAGGED = {"JPEG": untagged_jpeg, "PNG": untagged_png}


def training_image(sample: Sample, formats: tuple[str, ...] = ("PNG", "JPEG")) -> tuple[str, bytes]:
    """Return a suffix, and the page as a file in one of `formats` that all trainers read alike.

    It is upright, opaque, 8-bit sRGB with no tags, and shows all channels at automatic contrast.
    """
    header, image = sample.header, sample.image
    kind = header.format if header.format in formats else formats[0]
    suffix = image.suffix if image.suffix in _SUFFIXES[kind] else _SUFFIXES[kind][0]
    plain = header.orientation == header.pages == 1 and header.mode in _PLAIN_MODES
    if plain and kind == header.format and not header.profile:
        with open_image_file(image) as source:
            if data := _UNTAGGED[kind](source.read()):
                return suffix, data
    shown = flattened(to_display(read_image(image, sample.page)))
    return suffix, picture_file(image.with_suffix(suffix), shown)
