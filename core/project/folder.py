"""A folder of images that is being labelled."""

import os
import re
from collections import Counter
from contextlib import suppress
from functools import cache
from itertools import count
from pathlib import Path

import msgspec

from ..document.codec import Heading
from ..document.work import Status, Work
from ..errors import Cancelled, InputError, Stop, never
from ..io.datasets.contents import Contents
from ..io.listing import relative_name
from .classes import Classes, class_counts
from .places import saved_name
from .saved_files import SavedFiles
from .store import Store

# Our own files begin with the heading, so a status needs only their first bytes.
_BEGINNING = re.compile(rb'{"format":"scribblecut","version":\d+,"done":\w+(,"status":"\w+")?')


class Folder:
    """The images of a folder and their saved work, which is read only when it is asked for.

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
        self._files = cache(SavedFiles)  # by the folder that holds the image
        self.classes.serve(self.contents.by_folder)

    def name_of(self, image: Path) -> str:
        """Return an image's name, such as `a.jpg` or `day1/a.jpg`, which no other image has."""
        return relative_name(image, self.path)

    def store(self, image: Path) -> Store:
        """Read an image's saved work, with the folder's classes."""
        return Store(image, self.classes, self._files(image.parent))

    def saved_work(self, image: Path) -> Work:
        """Read an image's work, which may be empty. Raises InputError if it is unusable."""
        store = self.store(image) if self.may_have_work(image) else None
        if store and store.problem:
            raise InputError(store.problem)
        return (store and store.work) or Work()

    def may_have_work(self, image: Path) -> bool:
        """Return False only if the image surely has no work. This is much quicker than `store`."""
        files = self._files(image.parent)
        return bool(files.named_for(image) or files.orphans)

    def status(self, image: Path) -> Status:
        """Return an image's status, from the first bytes of its saved file."""
        path = self._files(image.parent).find(image)
        return Status.NEW if path is None else _status(path)

    def sureness(self, image: Path) -> float | None:
        """Return how sure Apply was of an image's least sure page that awaits review, if any."""
        with suppress(InputError):
            work = self.saved_work(image)
            marks = (page.filled_in for n, page in work.pages.items() if n not in work.done)
            return min((m.sureness for m in marks if m and m.sureness is not None), default=None)
        return None

    def unused_work(self) -> list[str]:
        """Return messages on the saved work that no image opens, each saying how to get it back.

        After images were renamed or deleted this reads files, so a window calls it in a job.
        """
        parents = self.contents.by_folder
        return [notice for parent in parents for notice in self._files(parent).notices()]

    def class_counts(self, cancelled: Stop = never) -> Counter[int]:
        """Count the objects of each class id. This reads all the saved work."""
        return self.class_usage(cancelled)[0]

    def class_usage(self, cancelled: Stop = never) -> tuple[Counter[int], Counter[int]]:
        """Count the objects of each class id, and the images that have any, in the saved work."""
        objects, images = Counter[int](), Counter[int]()
        for image in self.images:
            if cancelled():
                raise Cancelled
            with suppress(InputError):  # an image that cannot be read
                counts = class_counts(self.saved_work(image))
                for class_id, number in counts.items():
                    objects[self.classes[class_id].id] += number
                images.update({self.classes[class_id].id for class_id in counts})
        return objects, images

    def next_unfinished(self, after: int) -> int | None:
        """Return the index of the next image that is not done, going round past the end."""
        total = len(self.images)
        order = (index % total for index in range(after + 1, after + 1 + total))
        return next((i for i in order if self.status(self.images[i]) != Status.DONE), None)

    def resume(self) -> int:
        """Return the index of the image last worked on or, if that is done, of the next to do."""
        saves, numbers = [(0, 0)], count()
        for parent, images in self.contents.by_folder.items():
            names = {saved_name(image.name): next(numbers) for image in images}
            for place in (parent, self._files(parent).stand_in):
                with suppress(OSError), os.scandir(place) as entries:
                    saves += [
                        (e.stat().st_mtime_ns, names[e.name]) for e in entries if e.name in names
                    ]
        last = max(saves)[1]
        following = self.next_unfinished(last - 1)
        return last if following is None else following


def _status(path: Path) -> Status:
    """Return the status that a saved file states. A damaged file counts as started work."""
    with suppress(OSError, ValueError, msgspec.DecodeError, RecursionError):
        with path.open("rb", buffering=0) as file:
            ours = _BEGINNING.match(file.read(96))
        text = ours[0] + b"}" if ours else path.read_text("utf-8-sig")
        heading = msgspec.json.decode(text, type=Heading)
        return Status.DONE if heading.done else heading.status
    return Status.STARTED
