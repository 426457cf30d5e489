"""Files of masks: their pages, and a set of them whose labels mean the same throughout."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...image.picture import Header, Picture
from ...masks.runs import Runs
from .hyperstack import hyperstack
from .mask_ids import Numbering, Pages
from .mask_labels import StoredMask, has_equal_channels, stored_mask
from .reader import (
    count_planes,
    keeping_stacks_open,
    read_header,
    read_image,
    read_indexed,
    read_planes,
)

# A set is judged by files that are spread evenly through it. These bounds keep that to seconds.
_MOST_SURVEYED, _FEWEST_SURVEYED = 256, 16
_SURVEYED_PIXELS = 300_000_000


class MaskFile:
    """A file of masks, at `path`, for an image with `image_pages` pages.

    Label stacks are often saved with their slices as the channels of one page: tifffile does that
    by default to three or four. They count as `pages` here if that gives as many as the image has.
    """

    def __init__(self, path: Path, image_pages: int = 1) -> None:
        self.path, self._image_pages = path, image_pages

    @cached_property
    def header(self) -> Header:
        return read_header(self.path)

    @cached_property
    def _planes(self) -> int:
        return count_planes(self.path) if self.header.format == "TIFF" else 1

    @property
    def pages(self) -> int:
        sliced = self.header.pages * self._planes
        return sliced if sliced == self._image_pages else self.header.pages

    def place_of(self, image: Header) -> int:
        """Return the place in `read()` of the mask for a page. A single mask serves any page."""
        if self.pages not in (1, image.pages):
            raise InputError(
                f"{self.path}: it has {self.pages} pages, but the image has {image.pages}"
            )
        return int(np.argmax(hyperstack(image)[1] == image.page)) if self.pages > 1 else 0

    def read(self, place: int | None = None) -> list[StoredMask]:
        """Return the labels of all pages in the order of an ImageJ stack, or of one `place`."""
        order = hyperstack(self.header)[1].ravel().tolist()
        places = slice(place, None if place is None else place + 1)
        with naming(self.path), keeping_stacks_open():
            if self.pages > len(order):
                planes = (plane for page in order for plane in read_planes(self.path, page))
                return [stored_mask(Picture.of(plane), None) for plane in planes][places]
            if self._planes > 1:
                self._refuse_slices()
            return list(map(self._read_page, order[places]))

    def _read_page(self, page: int) -> StoredMask:
        picture = read_image(self.path, page, raw=True)
        return stored_mask(picture, read_indexed(self.path, page) if picture.is_colour else None)

    def _refuse_slices(self) -> None:
        """Raise InputError if the planes hold fractions or small numbers, which are no colours."""
        planes = read_planes(self.path, 0)
        is_bright = planes.dtype.kind == "u" and planes.max() > np.iinfo(planes.dtype).max / 4
        if not is_bright and not has_equal_channels(np.moveaxis(planes, 0, -1)):
            raise InputError(
                f"its {len(planes)} channels are neither colours nor the image's pages; save one "
                "channel of labels, such as each pixel's likeliest class"
            )


class MaskSet:
    """Masks in which a value or a colour is the same object wherever it occurs."""

    def __init__(self, files: Sequence[MaskFile]) -> None:
        self._files, self._is_full = files, False
        self._last: tuple[MaskFile, Pages] | None = None  # a stack is asked for page by page
        self._numbered: tuple[MaskFile, Numbering] | None = None

    @cached_property
    def surveyed(self) -> dict[MaskFile, Pages]:
        """The pages of the files by which the set is judged: all, unless there are very many.

        A file that cannot be read is left out here, and is reported when it is asked for.
        """
        found, pixels = {}, 0
        # Multiples of the golden ratio are spread evenly, however soon the survey stops.
        for number in np.argsort(np.arange(len(self._files)) * 0.6180339887 % 1)[:_MOST_SURVEYED]:
            with suppress(InputError):
                found[self._files[number]] = pages = self._files[number].read()
                pixels += len(pages) * np.prod(pages[0].places.shape)
            if pixels > _SURVEYED_PIXELS and len(found) >= _FEWEST_SURVEYED:
                break
        return found

    def pages(self, file: MaskFile) -> Pages:
        """Return the labels of all the pages of one of the set's files."""
        if self._last is None or self._last[0] is not file:
            self._last = file, self.surveyed.get(file) or file.read()
        return self._last[1]

    def ids(self, file: MaskFile, place: int) -> tuple[Runs, list[str]]:
        """Return a page as a picture of object ids, with notes on how its values were read.

        If the whole set has more labels than there are ids, each file is numbered by itself.
        """
        pages = self.pages(file)
        if self._numbered is None or self._numbered[0] is not file:
            with naming(file.path):
                self._numbered = file, self._shared_with(pages) or Numbering([pages])
        return self._numbered[1].ids(pages[place])

    def _shared_with(self, pages: Pages) -> Numbering | None:
        """Return the set's numbering with the labels of `pages` added, or None if ids ran out."""
        try:
            if not self._is_full:
                self._numbering.add(pages)
                return self._numbering
        except InputError:
            self._is_full = True
        return None

    @cached_property
    def _numbering(self) -> Numbering:
        return Numbering(list(self.surveyed.values()))


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Put `path` before the message of an InputError that the block raises."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {str(error).removeprefix(f'{path}: ')}") from error
