"""What every export format has in common."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...document.work import Status
from ...errors import Stop
from .names import Names
from .sample import Category, Sample
from .staging import Staging


@dataclass(frozen=True)
class ExportRequest:
    """What a writer is made from. Each takes the fields that it needs."""

    format: str
    out: Path  # as the user gave it
    names: Names
    categories: Callable[[], Sequence[Category]]  # reads all the folder's work
    cancelled: Stop
    options: object = None  # of a type that the writer defines
    polygons: bool = False  # in a format that may hold masks either way
    tolerance: float = 0  # in pixels, by which polygons are simplified
    only_done: bool = False  # whether the pages that are not done are left out


class Writer:
    """Writes one format. `write` runs on several threads, and `finish` gets all its results.

    Attributes
    ----------
    folder
        The folder that is written into.
    kind
        An export replaces an earlier one in that folder only if they are of the same kind.
    crowd_warning
        What the user is told if some of the objects are marked as crowds.
    """

    crowd_warning = ""

    def __init__(self, request: ExportRequest) -> None:
        self.names, self.folder, self.kind = request.names, request.out, request.format

    @property
    def summary(self) -> str:
        """What the export's report should say of this format, once all is written."""
        return ""

    def write(self, out: Staging, samples: Sequence[Sample]) -> list[Any]:
        """Write the labelled pages of one image, and return what `finish` needs of them."""
        return [self.write_page(out, sample, self.names.of_page(sample)) for sample in samples]

    def write_page(self, out: Staging, sample: Sample, stem: str) -> Any:
        """Write one page's files, whose names begin with `stem`."""
        raise NotImplementedError

    def skip(self, image: Path, status: Status) -> list[Any]:
        """Return what `finish` needs to know of an image that is not written, if anything."""
        return []

    def finish(self, out: Staging, results: list[Any]) -> None:
        """Write the files that cover the whole folder. `results` are in the images' order."""


class TrainingWriter(Writer):
    """Writes a format that trainers read, which has a list of classes and may be split.

    `sides` maps each image's name in the folder to its side. It depends on the classes of all the
    images, so it is set only just before `finish`.
    """

    crowd_warning = "This format has no mark for crowds, so each is one object in it."
    needs_validation = True  # whether its trainers insist on a list of images for validation

    def __init__(self, request: ExportRequest) -> None:
        super().__init__(request)
        self.categories = request.categories()
        self.positions = {category.id: n for n, category in enumerate(self.categories)}
        self.sides: dict[str, str] = {}
