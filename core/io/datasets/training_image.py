"""The picture that goes into a dataset beside a page's labels."""

from pathlib import Path

from ...image.display import to_display
from ..images.encoding import picture_file
from ..images.reader import open_image_file, read_image
from .sample import Sample

_PLAIN_MODES = ("L", "LA", "P", "RGB", "RGBA")
_SUFFIXES = {"JPEG": (".jpg", ".jpeg"), "PNG": (".png",)}


def training_image(sample: Sample, formats: tuple[str, ...] = ("PNG", "JPEG")) -> tuple[str, bytes]:
    """A suffix and a file that every training tool reads the way up that the mask is."""
    header, image = sample.header, sample.image
    kind = header.format if header.format in formats else formats[0]
    suffix = image.suffix if image.suffix in _SUFFIXES[kind] else _SUFFIXES[kind][0]
    plain = header.orientation == header.pages == 1 and header.mode in _PLAIN_MODES
    if plain and kind == header.format:
        with open_image_file(image) as source:
            return suffix, source.read()
    shown = to_display(read_image(image, header.page))
    return suffix, picture_file(Path(image.stem + suffix), shown[..., :3])
