"""What the files of each image and page are called in an export."""

import hashlib
import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from ..listing import relative_name
from .sample import Sample

_UNSAFE = re.compile(r'[\x00-\x1f<>:"\\|?*\x85\u2028\u2029\ud800-\udfff]|^\s|\s$')
_LONGEST = 255  # bytes in a name, on the usual file systems


class Names:
    """Gives each image a stem for its files, which differs from the others on any file system.

    `a.jpg` gives `a`. Beside `a.png` it gives `a_jpg`, and `day1/a.jpg` gives `day1_a` where
    another subfolder has an `a` too.
    """

    def __init__(self, folder: Path, images: Sequence[Path]) -> None:
        self._folder = folder
        self._stems = {image: _UNSAFE.sub("_", image.stem) for image in images}
        homes = defaultdict(set)
        for image, stem in self._stems.items():
            homes[folded(stem)].add(image.parent)
        for image, stem in self._stems.items():
            if len(homes[folded(stem)]) > 1:
                parts = image.parent.relative_to(folder).parts
                self._stems[image] = _UNSAFE.sub("_", "_".join([*parts, stem]))
        counts = Counter(map(folded, self._stems.values()))
        self._taken = set(counts)
        for image, stem in self._stems.items():
            if counts[folded(stem)] > 1:
                self._stems[image] = self._free(f"{stem}_{image.suffix[1:]}")
                self._taken.add(folded(self._stems[image]))

    def in_folder(self, image: Path) -> str:
        """Return the image's path in the folder as text, escaping any byte that is not UTF-8."""
        return os.fsencode(relative_name(image, self._folder)).decode(errors="backslashreplace")

    def of_image(self, image: Path) -> str:
        """Return the stem of a file that holds all the pages of `image`."""
        return shortened(self._stems[image])

    def of_page(self, sample: Sample) -> str:
        """Return a page's stem: `a_p007` for the seventh of 120 in `a.tif`, or `a` if alone."""
        pages = sample.header.pages
        if pages == 1:
            return self.of_image(sample.image)
        number = str(sample.page + 1).zfill(len(str(pages)))
        return shortened(self._free(f"{self._stems[sample.image]}_p{number}"))

    def _free(self, stem: str) -> str:
        while folded(stem) in self._taken:
            stem += "_"
        return stem


def folded(stem: str) -> str:
    """Return one spelling for all those that some file system takes for the same name."""
    return unicodedata.normalize("NFC", stem).casefold()


def shortened(stem: str, suffix: str = ".jpeg") -> str:
    """Return `stem` if it leaves room for `suffix`, or else its beginning and a hash of it."""
    whole, room = os.fsencode(stem), _LONGEST - len(suffix)
    if len(whole) <= room:
        return stem
    ending = f"~{hashlib.sha256(whole).hexdigest()[:12]}"
    return whole[: room - len(ending)].decode(errors="ignore") + ending
