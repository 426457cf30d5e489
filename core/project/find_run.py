"""Applying objects: which pages teach a search, and which pages get its suggestions."""

import zlib
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ..document.finding import as_groups, examples_on
from ..document.page import Page
from ..document.suggestions import FilledIn, Origin
from ..document.work import Work
from ..errors import Cancelled, InputError, Progress, Stop
from ..find.examples import NO_CLASS
from ..find.lesson import Lesson
from ..find.search import Search
from ..image.picture import Picture
from ..io.images.reader import read_image
from ..memo import Memo
from ..predictors.models import load_predictor
from .axes import Place
from .channels import names_of, with_channels
from .document import Document

_TEACHERS = 16  # pages that are learnt from, since each takes as long as a search
_DOUBTFUL = 0.5  # the sureness below which a page is marked for the user's attention
# Kept from run to run, so that finishing one more image costs only that image's search.
_lessons: Memo[Lesson] = Memo(2 * _TEACHERS)


class Teacher(NamedTuple):
    """A page with objects of the user's. `basis` is a hash of all that it teaches."""

    place: Place
    is_done: bool
    classes: frozenset[int]
    basis: int


def teachers_in(image: Path, work: Work) -> Iterator[Teacher]:
    """Yield the pages of an image's solved `work` that a search can learn from."""
    for index in sorted(n for n in work.own_pages if not work.pages[n].classification):
        examples, is_done = examples_on(work, index), index in work.done
        classes = frozenset(example.class_id for example in examples) - {NO_CLASS}
        basis = zlib.crc32(f"{work.pages[index].checksum} {is_done}".encode())
        for mask, class_id in examples:
            basis = zlib.crc32(b"%d %b" % (class_id, mask.packed), basis)
        if classes:
            yield Teacher(Place(image, index), is_done, classes, basis)


class FindRun:
    """Learns from some `teachers`, and searches other pages one at a time.

    The last finished pages teach, then the last unfinished ones, and one for each class that
    those lack. The first of all says which channels are looked at, where images name theirs.
    `read` gives an image's saved work, of which none is kept. `skip` is told why an image could
    not be used.
    """

    def __init__(
        self,
        teachers: list[Teacher],
        model: str,
        read: Callable[[Path], Document],
        skip: Callable[[str], None],
    ) -> None:
        self._model, self._read, self._skip = model, read, skip
        self._names = names_of(read_image(*teachers[0].place))
        ranked = sorted(teachers, key=lambda teacher: teacher.is_done)[::-1]
        self._teachers = ranked[:_TEACHERS]
        for teacher in ranked[_TEACHERS:]:
            if teacher.classes.difference(*(chosen.classes for chosen in self._teachers)):
                self._teachers.append(teacher)
        bases = [teacher.basis for teacher in self._teachers]
        self._basis = f"{zlib.crc32(f'{model} {bases}'.encode()):08x}"

    def lesson(self, cancelled: Stop) -> Lesson:
        """Return what the teachers teach together."""

        def of(teacher: Teacher) -> Lesson:
            image, index = teacher.place
            document, picture = self._read(image), self._picture(image, index)
            document.finish()
            search = Search(picture.shape, load_predictor(picture, self._model, cancelled))
            search.learn(examples_on(document.work, index), cancelled)
            objects = list(document.work.pages[index].objects.each().values())
            return search.finished_lesson(objects, cancelled) if teacher.is_done else search.lesson

        lessons = []
        for teacher in self._teachers:
            try:
                lessons.append(_lessons((self._model, self._names, teacher), partial(of, teacher)))
            except InputError as error:
                if not lessons and teacher is self._teachers[-1]:
                    raise
                self._skip(str(error))
        return Lesson.joined(lessons)

    def results(
        self, lesson: Lesson, pages: Mapping[Path, int], progress: Progress, cancelled: Stop
    ) -> Iterator[tuple[Place, Page]]:
        """Yield a filled-in page for each that is neither the user's nor up to date already.

        `pages` says how many each image has.
        """
        done, total = 0, sum(pages.values())
        for image, count in pages.items():
            try:
                for step, index in enumerate(self._due(image, count), 1):
                    yield Place(image, index), self._searched(image, index, lesson, cancelled)
                    progress(done + step, total)
            except InputError as error:
                self._skip(str(error))
            if cancelled():
                raise Cancelled
            progress(done := done + count, total)

    def _picture(self, image: Path, index: int) -> Picture:
        return with_channels(read_image(image, index), self._names)

    def _due(self, image: Path, count: int) -> list[int]:
        """Return the pages that are not the user's, and that other teachers or none have filled."""
        document = self._read(image)
        work, changed = document.work, document.changed_pages
        marks = {
            index: page.filled_in for index, page in work.pages.items() if index not in changed
        }
        current = {index for index, mark in marks.items() if mark and mark.basis == self._basis}
        return sorted(set(range(count)) - work.own_pages - current)

    def _searched(self, image: Path, index: int, lesson: Lesson, cancelled: Stop) -> Page:
        picture = self._picture(image, index)
        search = Search(picture.shape, load_predictor(picture, self._model, cancelled), lesson)
        search.learn((), cancelled)
        search.finish(cancelled)
        groups = as_groups(dict(enumerate(search.found(), 1)), picture.shape)
        sureness = round(search.sureness(), 3)
        mark = FilledIn(Origin.FIND, sureness < _DOUBTFUL, self._basis, sureness=sureness)
        return Page(picture.shape, picture.checksum, suggestions=groups, filled_in=mark)
