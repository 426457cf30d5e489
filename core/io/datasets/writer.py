"""What every export format has in common."""

from collections.abc import Sequence
from typing import Any

from .names import Names
from .sample import Category, Sample
from .split import Split
from .staging import Staging


class Writer:
    """One format. `write` runs on several threads, and `finish` gets its results in order."""

    def __init__(self, names: Names) -> None:
        self.names = names

    def write(self, out: Staging, samples: Sequence[Sample]) -> list[Any]:
        """Write the labelled pages of one image."""
        return [self.write_page(out, sample, self.names.of_page(sample)) for sample in samples]

    def write_page(self, out: Staging, sample: Sample, stem: str) -> Any:
        raise NotImplementedError

    def finish(self, out: Staging, results: list[Any]) -> None:
        """Write what covers the whole folder."""


class TrainingWriter(Writer):
    """A format that trainers read, which has a list of classes and may be split."""

    def __init__(self, names: Names, categories: Sequence[Category], split: Split) -> None:
        super().__init__(names)
        self.categories, self.split = categories, split
        self.positions = {category.id: n for n, category in enumerate(categories)}
