"""A folder of images that is being labelled."""

import os
import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec

from ..errors import Cancelled, InputError
from ..io.listing import list_images
from .classes import Classes, class_counts
from .places import newest_first, saved_name, stand_in
from .schema import Heading
from .store import Store
from .strays import Strays
from .work import Status, Work

# Our own files begin with the heading, so a status needs only their first bytes.
_BEGINNING = re.compile(rb'{"format":"scribblecut","version":\d+,"done":\w+(,"status":"\w+")?')


class _Heading(Heading):
    status: Status | None = None


class Folder:
    """Opening lists the names and no more. Each status is read from the disk when asked for."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.images = list_images(path)
        self.classes = Classes(path)
        self._places, self._strays = (path, stand_in(path)), Strays(path)

    def store(self, image: Path) -> Store:
        return Store(image, self.classes, self._strays)

    def may_have_work(self, image: Path) -> bool:
        """False only if it surely has none. It is much quicker than `store`."""
        return bool(self._own(image) or self._strays)

    def status(self, image: Path) -> Status:
        path = self._own(image) or (self._strays.find(image) if self._strays else None)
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

    def _own(self, image: Path) -> Path | None:
        name = saved_name(image.name)
        return next(iter(newest_first(*(place / name for place in self._places))), None)

    def next_unfinished(self, after: int) -> int | None:
        """The index of the next image that is not done, going round past the end."""
        count = len(self.images)
        order = (index % count for index in range(after + 1, after + 1 + count))
        return next((i for i in order if self.status(self.images[i]) != Status.DONE), None)

    def resume(self) -> int:
        """The index of the image last worked on or, if that is done, of the next unfinished."""
        indices = {saved_name(image.name): index for index, image in enumerate(self.images)}
        saves = [(0, 0)]
        for place in self._places:
            with suppress(OSError), os.scandir(place) as entries:
                saves += [
                    (e.stat().st_mtime_ns, indices[e.name]) for e in entries if e.name in indices
                ]
        last = max(saves)[1]
        following = self.next_unfinished(last - 1)
        return last if following is None else following


def _status(path: Path) -> Status:
    with suppress(OSError, ValueError, msgspec.DecodeError, RecursionError):
        with path.open("rb", buffering=0) as file:
            ours = _BEGINNING.match(file.read(96))
        text = ours[0] + b"}" if ours else path.read_text("utf-8-sig")
        heading = msgspec.json.decode(text, type=_Heading)
        return Status.DONE if heading.done else heading.status or Status.STARTED
    return Status.STARTED
