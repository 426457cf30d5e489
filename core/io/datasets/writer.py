"""What every export format has in common."""

from collections.abc import Sequence
from typing import Any

from .names import Names
from .sample import Category, Sample
from .staging import Staging


class Writer:
    """Writes one format. `write` runs on several threads, and `finish` gets all its results."""

    def __init__(self, names: Names) -> None:
        self.names = names

    def write(self, out: Staging, samples: Sequence[Sample]) -> list[Any]:
        """Write the labelled pages of one image, and return what `finish` needs of them."""
        return [self.write_page(out, sample, self.names.of_page(sample)) for sample in samples]

    def write_page(self, out: Staging, sample: Sample, stem: str) -> Any:
        """Write one page's files, whose names begin with `stem`."""
        raise NotImplementedError

    def finish(self, out: Staging, results: list[Any]) -> None:
        """Write the files that cover the whole folder. `results` are in the images' order."""


class TrainingWriter(Writer):
    """Writes a format that trainers read, which has a list of classes and may be split.

    `sides` maps each image's name in the folder to its side. It depends on the classes of all the
    images, so it is set only just before `finish`.
    """

    def __init__(self, names: Names, categories: Sequence[Category]) -> None:
        super().__init__(names)
        self.categories = categories
        self.positions = {category.id: n for n, category in enumerate(categories)}
        self.sides: dict[str, str] = {}
