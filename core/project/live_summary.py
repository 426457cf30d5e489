"""A folder's summary that is asked for again and again, as by the window."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from ..errors import Cancelled, InputError, Stop
from ..measure.rows import Row
from ..measure.summary import PageSummary, measured_pages, summary_rows, unmeasured_pages
from .export import listed_categories, saved_samples
from .folder import Folder
from .open_image import file_stamp
from .saved_files import SavedFiles


class LiveSummary:
    """Measures only the images whose files have changed since the last call. Use one thread."""

    def __init__(self) -> None:
        self._known: dict[Path, tuple[object, list[PageSummary]]] = {}

    def rows(self, folder: Folder, images: Sequence[Path], cancelled: Stop) -> list[Row]:
        """Return the rows that exporting the summary of these `images` would write."""
        files, pages = cache(SavedFiles), []
        for image in images:
            if cancelled():
                raise Cancelled
            saved, classes = files(image.parent).find(image), folder.classes
            stamps = file_stamp(image), saved and file_stamp(saved)
            basis = stamps, folder.path, classes.contents, classes.scaling(image).calibration
            if image not in self._known or self._known[image][0] != basis:
                self._known[image] = basis, _summarised(folder, image)
            pages += self._known[image][1]
        used = {class_id for page in pages for class_id in page.by_class or ()}
        return summary_rows(pages, listed_categories(folder, used))


def _summarised(folder: Folder, image: Path) -> list[PageSummary]:
    try:
        return measured_pages(folder.name_of(image), saved_samples(folder, image))
    except InputError:
        return unmeasured_pages(folder.name_of(image), image, folder.status(image))
