""" "Everywhere" on one image: its own strokes train the classifier that labels it."""

from functools import cached_property

from ..arrays import Array
from ..errors import Stop
from ..masks.runs import Runs
from ..memo import Memo
from ..settings import Settings
from .classification import Classification, Classifier, Maps, fit


class Everywhere:
    """Computes features on first use, and caches classifiers, so a slider needs no new fit."""

    def __init__(self, pixels: Array, alpha: bool, maps: Maps | None = None) -> None:
        self._pixels, self._alpha, self._maps = pixels, alpha, maps
        self._classifiers: Memo[Classifier] = Memo(4)

    def with_maps(self, maps: Maps) -> "Everywhere":
        return Everywhere(self._pixels, self._alpha, maps)

    @cached_property
    def classification(self) -> Classification:
        return Classification(self._pixels, self._alpha, self._maps)

    def mask(self, marks: Runs, settings: Settings, refined: bool, cancelled: Stop) -> Runs:
        fitted = self._fitted(marks, settings, refined)
        return self.classification.labels(
            fitted, marks, settings, refined, cancelled, settings.channels
        )

    def links(self, marks: Runs, settings: Settings) -> tuple[Array, Array, int]:
        fitted = self._fitted(marks, settings, False)
        return self.classification.links(fitted, settings, settings.channels)

    def _fitted(self, marks: Runs, settings: Settings, refined: bool) -> Classifier:
        def learn() -> Classifier:
            examples = self.classification.examples(marks, settings.channels, refined=refined)
            return fit([examples], refined=refined)

        return self._classifiers((marks, settings.channels, refined), learn)
