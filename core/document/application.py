"""Applying "everywhere": which pages teach the classifier, and which of them it labels."""

import os
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from math import prod
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..classify.classification import Classifier, Examples, fit
from ..errors import Cancelled, InputError
from ..io.images.reader import read_image
from ..masks.runs import Runs
from ..solve.segmenter import Segmenter
from .automatic import Progress, Result, automatic_page
from .page import Automatic, Origin, Page
from .replay import marks_before
from .work import Work

_PIXELS_AT_ONCE = 100_000_000  # in the pages that all threads hold together


class _Source(NamedTuple):
    image: Path
    number: int
    page: Page
    work: Work
    marks: Runs

    @property
    def classes(self) -> dict[int, int]:
        """Of the objects that have strokes."""
        return {o.id: o.class_id for o in self.work.objects if o.id in self.marks.areas}


class Application:
    """One run, which learns from every page of `works` that has "everywhere" strokes.

    Objects of different images are the same if their classes are or, where classes do not tell an
    image's objects apart, if their ids are. The first such page gives the settings.
    """

    def __init__(self, works: Mapping[Path, Work], model: str | None, name: Path) -> None:
        self._works, self._model = works, model
        self._sources = [
            _Source(image, index, page, work, marks)
            for image, work in works.items()
            for index in sorted(work.own_pages)
            if (page := work.pages[index]).settings.everywhere
            and (marks := marks_before(page, len(page.edits))[0])
        ]
        each = [source.classes for source in self._sources]
        if not any(each):
            raise InputError(
                f'{name}: there are no "everywhere" strokes to learn from; draw some on one image'
            )
        distinct = all(len(set(classes.values())) == len(classes) for classes in each)
        self._by_class = distinct and len({c for classes in each for c in classes.values()}) > 1
        self._classes: dict[int, int] = {}  # by the classifier's label
        for classes in each:
            self._classes = self._matched(classes, self._classes)[1]

    def results(
        self,
        pages: Mapping[Path, int],
        progress: Progress,
        cancelled: Callable[[], bool],
        skip: Callable[[str], None],
    ) -> Iterator[Result]:
        """For each of so many `pages` of each image on which the user has done nothing."""
        places = [
            (image, index)
            for image, number in pages.items()
            for index in range(number)
            if index not in self._works.get(image, Work()).own_pages
        ]
        room = _PIXELS_AT_ONCE // prod(self._sources[0].page.shape)
        # The model uses every core by itself.
        pool = ThreadPoolExecutor(1 if self._model else max(min(os.cpu_count() or 1, room), 1))

        def labelled(place: tuple[Path, int]) -> Result | str:
            try:
                return self._labelled(*place, classifier, cancelled)
            except InputError as error:
                return str(error)

        try:
            classifier = fit(list(pool.map(self._examples, self._sources)))
            for done, outcome in enumerate(pool.map(labelled, places), start=1):
                if cancelled():
                    raise Cancelled
                if isinstance(outcome, str):
                    skip(outcome)
                else:
                    yield outcome
                progress(done, len(places))
        finally:
            pool.shutdown(cancel_futures=True)

    def _examples(self, source: _Source) -> Examples:
        segmenter = Segmenter(read_image(source.image, source.number), assist=self._model or False)
        marks = _renumbered(source.marks, self._matched(source.classes, self._classes)[0])
        return segmenter.classification.examples(marks, source.page.settings.channels)

    def _labelled(
        self, image: Path, index: int, classifier: Classifier, cancelled: Callable[[], bool]
    ) -> Result:
        picture, first = read_image(image, index), self._sources[0]
        settings, unmarked = first.page.settings, Runs.empty(picture.shape)
        classification = Segmenter(picture, assist=self._model or False).classification
        try:
            labels = classification.labels(
                classifier, unmarked, settings, True, cancelled, settings.channels
            )
        except InputError as error:
            raise InputError(f"{image}: {error}") from error
        work = self._works.get(image, Work())
        own = {item.id: item.class_id for item in work.objects} if work.own_pages else {}
        ids, classes = self._matched(self._classes, own)
        blank = Page(picture.shape, picture.checksum, settings=settings)
        page = automatic_page(blank, _renumbered(labels, ids), Automatic(Origin.APPLIED))
        scale = None if picture.pixel_size else first.work.scale
        return Result(image, index, page, classes, first.work.regions, scale)

    def _matched(
        self, new: Mapping[int, int], known: Mapping[int, int]
    ) -> tuple[dict[int, int], dict[int, int]]:
        """Both give classes by id. Returns each `new` id's match, and `known` with any added."""
        ids, joined = {}, dict(known)
        for label, class_id in new.items():
            ids[label] = label
            if self._by_class:
                same = (other for other in joined if joined[other] == class_id)
                ids[label] = next(same, 0) or next(n for n in count(label) if n not in joined)
            joined.setdefault(ids[label], class_id)
        return ids, joined


def _renumbered(labels: Runs, ids: Mapping[int, int]) -> Runs:
    return labels.mapped(np.vectorize(lambda label: ids.get(label, label)))
