"""Applying "everywhere": which pages teach the classifier, and which of them it labels."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from math import prod
from pathlib import Path
from typing import NamedTuple

from ..classify.classification import Classifier, Examples, fit
from ..document.examples import teaching_marks
from ..document.page import Page
from ..document.regions import divided
from ..document.suggestions import Classification, FilledIn, Origin, RegionOptions
from ..document.work import Work
from ..errors import Cancelled, InputError, Progress, Stop
from ..io.images.reader import read_image
from ..masks.runs import Runs
from ..solve.segmenter import Segmenter
from ..workers import worker_count
from .axes import Place
from .channels import channels_named, names_of

_PIXELS_AT_ONCE = 100_000_000  # in the pages that all threads hold together


class _Source(NamedTuple):
    """A page to learn from, with its marks by stroke label."""

    place: Place
    work: Work
    found: Classification
    marks: Runs

    @property
    def classes(self) -> dict[int, int]:
        """The class of each stroke label that has marks."""
        return {n: c for n, c in sorted(self.found.classes.items()) if n in self.marks.areas}


def sources_in(works: Mapping[Path, Work]) -> list[_Source]:
    """Return the pages that have "everywhere" strokes to learn from."""
    return [
        _Source(Place(image, index), work, found, marks)
        for image, work in works.items()
        for index in sorted(work.own_pages.intersection(work.pages))
        if (found := work.pages[index].classification)
        and (marks := teaching_marks(work, work.pages[index]))
    ]


class ClassifierRun:
    """One classifier, which learns from every page of `works` that has "everywhere" strokes.

    Stroke labels of different images are the same if their classes are or, where classes do not
    tell an image's labels apart, if their numbers are. The first such page gives the settings, and
    also the `regions` if the folder has none. Its channels are found in the other images by name,
    where both have names. `name` stands for the images in messages.
    """

    def __init__(
        self,
        works: Mapping[Path, Work],
        regions: RegionOptions | None,
        model: str | None,
        name: Path,
    ) -> None:
        self._works, self._regions, self._model = works, regions, model
        self._sources = sources_in(works)
        each = [source.classes for source in self._sources]
        if not any(each):
            raise InputError(
                f'{name}: there are no "everywhere" strokes to learn from; draw some on one image'
            )
        first = self._sources[0]
        self._names = names_of(read_image(*first.place), first.found.settings.channels)
        distinct = all(len(set(classes.values())) == len(classes) for classes in each)
        self._by_class = distinct and len({c for classes in each for c in classes.values()}) > 1
        self._classes: dict[int, int] = {}  # by the classifier's label
        for classes in each:
            self._classes = self._matched(classes, self._classes)[1]

    def results(
        self,
        pages: Mapping[Path, int],
        progress: Progress,
        cancelled: Stop,
        skip: Callable[[str], None],
    ) -> Iterator[tuple[Place, Page]]:
        """Yield a filled-in page for each on which the user has done nothing.

        `pages` says how many each image has. `skip` is told why a page could not be labelled.
        """
        places = [
            Place(image, index)
            for image, number in pages.items()
            for index in range(number)
            if index not in self._works.get(image, Work()).own_pages
        ]
        room = _PIXELS_AT_ONCE // prod(self._sources[0].marks.shape)
        # The model uses every core by itself.
        pool = ThreadPoolExecutor(1 if self._model else worker_count(room))

        def labelled(place: Place) -> Page | str:
            try:
                return self._labelled(place, classifier, cancelled)
            except InputError as error:
                return str(error)

        try:
            taught = list(pool.map(self._examples, self._sources))
            for reason in (each for each in taught if isinstance(each, str)):
                skip(reason)
            classifier = fit([each for each in taught if not isinstance(each, str)])
            for done, outcome in enumerate(pool.map(labelled, places), start=1):
                if cancelled():
                    raise Cancelled
                if isinstance(outcome, str):
                    skip(outcome)
                else:
                    yield places[done - 1], outcome
                progress(done, len(places))
        finally:
            pool.shutdown(cancel_futures=True)

    def _examples(self, source: _Source) -> Examples | str:
        """Return what one page teaches, or else the reason why its strokes are left out."""
        picture, chosen = read_image(*source.place), source.found.settings.channels
        try:
            channels = channels_named(picture, self._names) or chosen
        except InputError as error:
            return str(error)
        if chosen and channels and set(chosen).isdisjoint(channels):
            wanted = ", ".join(self._names)
            return f"{source.place.image}: its strokes were drawn on other channels than {wanted}"
        segmenter = Segmenter(picture, assist=self._model or False)
        marks = source.marks.renumbered(self._matched(source.classes, self._classes)[0])
        return segmenter.classification.examples(marks, channels)

    def _labelled(self, place: Place, classifier: Classifier, cancelled: Stop) -> Page:
        picture, first = read_image(*place), self._sources[0]
        settings, unmarked = first.found.settings, Runs.empty(picture.shape)
        named = channels_named(picture, self._names)
        if named and (settings.channels or len(named) < picture.channels):
            settings = dataclasses.replace(settings, channels=named)
        classification = Segmenter(picture, assist=self._model or False).classification
        try:
            labels = classification.labels(
                classifier, unmarked, settings, True, cancelled, named or settings.channels
            )
        except InputError as error:
            raise InputError(f"{place.image}: {error}") from error
        work = self._works.get(place.image, Work())
        ids, classes = self._matched(self._classes, work.label_classes if work.own_pages else {})
        found = Classification(settings, classes=classes, labels=labels.renumbered(ids) or None)
        filled_in = FilledIn(Origin.CLASSIFIER)
        page = Page(picture.shape, picture.checksum, classification=found, filled_in=filled_in)
        return divided(page, self._regions or first.work.regions, cancelled)

    def _matched(
        self, new: Mapping[int, int], known: Mapping[int, int]
    ) -> tuple[dict[int, int], dict[int, int]]:
        """Say which `known` stroke label each `new` one is. Both map labels to their classes.

        Returns the known label for each new one, and `known` with an entry for any that it lacked.
        """
        ids, joined = {}, dict(known)
        for label, class_id in new.items():
            ids[label] = label
            if self._by_class:
                same = (other for other in joined if joined[other] == class_id)
                ids[label] = next(same, 0) or next(n for n in count(label) if n not in joined)
            joined.setdefault(ids[label], class_id)
        return ids, joined
