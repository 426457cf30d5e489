"""One finished image on its way into an export."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from ...document.classes import Classes
from ...document.work import Work
from ...image.display import to_display
from ...image.picture import Header
from ...masks.runs import Runs
from ..images.encoding import picture_file
from ..images.reader import open_image_file, read_header, read_image
from .staging import Staging

_UNSAFE = re.compile(r'[\x00-\x1f<>:"\\|?*\x85\u2028\u2029\ud800-\udfff]|^\s|\s$')
_PLAIN_MODES = ("L", "LA", "P", "RGB", "RGBA")
_SUFFIXES = {"JPEG": (".jpg", ".jpeg"), "PNG": (".png",)}


@dataclass(frozen=True)
class Sample:
    image: Path
    stem: str  # of its exported files, and no other image's
    work: Work
    mask: Runs

    @cached_property
    def header(self) -> Header:
        return read_header(self.image, self.work.page)

    @cached_property
    def class_ids(self) -> dict[int, int]:
        return {item.id: item.class_id for item in self.work.objects}

    def training_image(self, formats: tuple[str, ...] = ("PNG", "JPEG")) -> tuple[str, bytes]:
        """A suffix and a file that every training tool reads the way up that the mask is."""
        header = self.header
        kind = header.format if header.format in formats else formats[0]
        suffix = self.image.suffix if self.image.suffix in _SUFFIXES[kind] else _SUFFIXES[kind][0]
        plain = header.orientation == header.pages == 1 and header.mode in _PLAIN_MODES
        if plain and kind == header.format:
            with open_image_file(self.image) as source:
                return suffix, source.read()
        shown = to_display(read_image(self.image, header.page), channels=self.work.channels)
        return suffix, picture_file(Path(self.stem + suffix), shown[..., :3])


class Writer:
    """One format. `write` runs on several threads, and `finish` gets its results in order."""

    def __init__(self, out: Staging, classes: Classes) -> None:
        self.out, self.classes = out, classes

    def write(self, sample: Sample) -> Any:
        raise NotImplementedError

    def finish(self, results: list[Any]) -> None:
        """Write what covers the whole folder."""

    def class_names(self) -> list[str]:
        """Of ids 1, 2, ... with no gap, for formats that know a class by its position."""
        return [self.classes[n].name for n in range(1, self.classes.all[-1].id + 1)]


def unique_stems(images: list[Path]) -> list[str]:
    """`a.jpg` gives `a`, but beside `a.png` it gives `a_jpg`. They differ on any file system."""

    def key(stem: str) -> str:
        return unicodedata.normalize("NFC", stem).casefold()

    stems = [_UNSAFE.sub("_", image.stem) for image in images]
    counts = Counter(map(key, stems))
    taken = set(counts)
    for index, image in enumerate(images):
        if counts[key(stems[index])] > 1:
            stems[index] += "_" + image.suffix[1:]
            while key(stems[index]) in taken:
                stems[index] += "_"
            taken.add(key(stems[index]))
    return stems
