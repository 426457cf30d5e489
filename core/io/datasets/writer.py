"""What every export format has in common."""

from collections.abc import Callable, Sequence
from typing import Any

from .names import Names
from .sample import Category, Sample
from .staging import Staging


class Writer:
    """One format. `write` runs on several threads, and `finish` gets its results in order.

    `categories` gives the folder's classes by rising id. Reading saved work can add to them.
    """

    def __init__(self, names: Names, categories: Callable[[], list[Category]]) -> None:
        self.names, self.categories = names, categories

    def write(self, out: Staging, samples: Sequence[Sample]) -> list[Any]:
        """Write the labelled pages of one image."""
        return [self.write_page(out, sample, self.names.of_page(sample)) for sample in samples]

    def write_page(self, out: Staging, sample: Sample, stem: str) -> Any:
        raise NotImplementedError

    def finish(self, out: Staging, results: list[Any]) -> None:
        """Write what covers the whole folder."""

    def class_names(self) -> list[str]:
        """Of ids 1, 2, ... with no gap, for formats that know a class by its position."""
        names = {category.id: category.name for category in self.categories()}
        return [names.get(n, f"class {n}") for n in range(1, max(names, default=0) + 1)]
