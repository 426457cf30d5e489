"""A folder of images that is being labelled."""

import os
import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from itertools import count
from pathlib import Path

import msgspec

from ..errors import Cancelled, InputError
from ..io.datasets.contents import Contents
from ..io.listing import relative_name
from .classes import Classes, class_counts
from .places import newest_first, saved_name
from .schema import Heading
from .store import Store
from .strays import Strays
from .work import Status, Work

# Our own files begin with the heading, so a status needs only their first bytes.
_BEGINNING = re.compile(rb'{"format":"scribblecut","version":\d+,"done":\w+(,"status":"\w+")?')


class _Heading(Heading):
    status: Status | None = None


class Folder:
    """Opening reads no saved work. Each status is read from the disk when asked for.

    Attributes
    ----------
    images : those in the folder and its `subfolders`, without masks and exports.
    classes : the one class list of them all.
    notice : why the subfolders were left out, or "".
    """

    def __init__(self, path: Path, *, subfolders: bool = True) -> None:
        self.path, self.classes = path, Classes(path)
        self.contents = Contents(
            path,
            subfolders=subfolders,
            mask_folders=self.classes.mask_folders(path),
            included=self.classes.included,
        )
        self.images, self.notice = self.contents.images, self.contents.notice
        self._strays = cache(Strays)  # by the folder that holds the image
        self.classes.serve(self.contents.by_folder)

    def name_of(self, image: Path) -> str:
        """`a.jpg`, or `day1/a.jpg` in a subfolder. No two of the images have the same."""
        return relative_name(image, self.path)

    def store(self, image: Path) -> Store:
        return Store(image, self.classes, self._strays(image.parent))

    def may_have_work(self, image: Path) -> bool:
        """False only if it surely has none. It is much quicker than `store`."""
        return bool(self._own(image) or self._strays(image.parent))

    def status(self, image: Path) -> Status:
        strays = self._strays(image.parent)
        path = self._own(image) or (strays.find(image) if strays else None)
        return Status.NEW if path is None else _status(path)

    def class_counts(self, cancelled: Callable[[], bool] = lambda: False) -> Counter[int]:
        """How many objects have each class id. It reads all the saved work."""
        counts = Counter[int]()
        for image in filter(self.may_have_work, self.images):
            if cancelled():
                raise Cancelled
            with suppress(InputError):  # an image that cannot be read
                counts += class_counts(self.store(image).work or Work())
        return counts

    def next_unfinished(self, after: int) -> int | None:
        """The index of the next image that is not done, going round past the end."""
        total = len(self.images)
        order = (index % total for index in range(after + 1, after + 1 + total))
        return next((i for i in order if self.status(self.images[i]) != Status.DONE), None)

    def resume(self) -> int:
        """The index of the image last worked on or, if that is done, of the next unfinished."""
        saves, numbers = [(0, 0)], count()
        for parent, images in self.contents.by_folder.items():
            names = {saved_name(image.name): next(numbers) for image in images}
            for place in (parent, self._strays(parent).stand_in):
                with suppress(OSError), os.scandir(place) as entries:
                    saves += [
                        (e.stat().st_mtime_ns, names[e.name]) for e in entries if e.name in names
                    ]
        last = max(saves)[1]
        following = self.next_unfinished(last - 1)
        return last if following is None else following

    def _own(self, image: Path) -> Path | None:
        name, parent = saved_name(image.name), image.parent
        return next(iter(newest_first(parent / name, self._strays(parent).stand_in / name)), None)


def _status(path: Path) -> Status:
    with suppress(OSError, ValueError, msgspec.DecodeError, RecursionError):
        with path.open("rb", buffering=0) as file:
            ours = _BEGINNING.match(file.read(96))
        text = ours[0] + b"}" if ours else path.read_text("utf-8-sig")
        heading = msgspec.json.decode(text, type=_Heading)
        return Status.DONE if heading.done else heading.status or Status.STARTED
    return Status.STARTED
