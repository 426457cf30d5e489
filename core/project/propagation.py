"""Which pages propagation fills, from which key pages, and which of them it need not redo.

A key page is one that the user has drawn on or marked as done. A line of pages, along one axis of
a stack or through a folder's frames, falls into spans between its key pages.
"""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from msgspec.structs import replace

from ..document.page import Page
from ..document.suggestions import FilledIn, Origin, Suggestions
from ..document.work import ObjectInfo, Work
from ..errors import InputError, Progress, Stop, never
from ..io.images.reader import read_header, read_image
from ..masks.runs import Runs

if TYPE_CHECKING:
    from ..image.picture import Picture

ALONG = {"slices": "ZI", "time": "T", "both": "ZIT"}  # the axes of each choice, in turn


class Place(NamedTuple):
    """One page of one image file."""

    image: Path
    page: int


class Line(NamedTuple):
    """Pages that follow each other along one axis."""

    places: list[Place]
    slices: bool  # sections of a volume, and not moments


@dataclass
class Propagation:
    """One run. `pages` has all that has work, and `sources` those that objects are carried from."""

    pages: dict[Place, Page]
    sources: set[Place]
    infos: Mapping[Place, Mapping[int, ObjectInfo]]  # of the objects on each key page
    rounds: Sequence[Sequence[Line]]  # each round's results are sources for the next

    @classmethod
    def in_stack(cls, image: Path, work: Work, along: str = "both") -> "Propagation":
        if along not in ALONG:
            raise InputError(f"along must be one of {', '.join(ALONG)}, not {along!r}")
        axes = read_header(image).axes
        numbers = np.arange(np.prod([size for _, size in axes], dtype=int))
        numbers = numbers.reshape([size for _, size in axes])
        chosen = [n for name in ALONG[along] for n, (axis, _) in enumerate(axes) if axis == name]
        if not chosen:
            lacking = "only one page" if not axes else f"no axis of {along}"
            raise InputError(f"{image}: it has {lacking}, so there is nowhere to propagate to")
        rounds = [
            [
                Line([Place(image, index) for index in line], axes[axis][0] != "T")
                for line in np.moveaxis(numbers, axis, -1).reshape(-1, axes[axis][1]).tolist()
            ]
            for axis in chosen
        ]
        return cls._of({image: work}, rounds, image)

    @classmethod
    def through_frames(cls, frames: Sequence[Path], works: Mapping[Path, Work]) -> "Propagation":
        line = Line([Place(frame, 0) for frame in frames], slices=False)
        return cls._of(works, [[line]], frames[0].parent)

    @classmethod
    def _of(cls, works: Mapping[Path, Work], rounds: list[list[Line]], what: Path) -> "Propagation":
        pages = {Place(i, n): page for i, work in works.items() for n, page in work.pages.items()}
        infos = {
            Place(image, index): work.infos_on(work.pages[index])
            for image, work in works.items()
            for index in work.own_pages
        }
        if not any(infos.values()):
            raise InputError(f"{what}: there is no object to propagate; draw on one page first")
        return cls(pages, set(infos), infos, rounds)

    def results(
        self,
        model: str | None = None,
        progress: Progress = lambda done, total: None,
        cancelled: Stop = never,
    ) -> Iterator[tuple[Place, Page]]:
        """Yield each page as it is filled in. One may come again, improved. Raises `Cancelled`."""
        spans = list(self._spans())
        total, done = sum(len(places) - keys for places, keys, _ in spans), 0
        for places, keys, slices in spans:
            seen = set()
            for place, page in self._fill(places, slices, model, cancelled):
                self.pages[place] = page
                seen.add(place)
                yield place, page
                progress(done + len(seen), total)
            self.sources.update(places)
            progress(done := done + len(places) - keys, total)

    def _spans(self) -> Iterator[tuple[list[Place], int, bool]]:
        """Yield each span's places, how many of its ends are sources, and if it is of slices."""
        sources = set(self.sources)
        for lines in self.rounds:
            for places, slices in lines:
                if keys := [n for n, place in enumerate(places) if place in sources]:
                    for first, last in pairwise(sorted({0, *keys, len(places) - 1})):
                        ends = (first in keys) + (last in keys)
                        if last - first + 1 > ends:
                            yield places[first : last + 1], ends, slices
                    sources.update(places)

    def _fill(
        self, places: list[Place], slices: bool, model: str | None, cancelled: Stop
    ) -> Iterator[tuple[Place, Page]]:
        from ..track.propagation import propagate  # loads numba

        ends = [self.pages[p] if p in self.sources else None for p in (places[0], places[-1])]
        first, last = (page.labels if page else None for page in ends)
        facts = [ascii((model, slices, len(places))).encode()]
        facts += [labels.packed if labels is not None else b"-" for labels in (first, last)]
        basis = hashlib.sha256(b"".join(facts)).hexdigest()[:16]
        if self._is_filled([place for place in places if place not in self.sources], basis):
            return
        infos: dict[int, ObjectInfo] = {}
        for key in (*self.infos, places[-1], places[0]):  # the nearer key pages have the say
            infos |= self.infos.get(key, {})
        blanks: dict[int, Page] = {}

        def read(position: int) -> "Picture":
            picture = read_image(*places[position])
            blanks[position] = Page(picture.shape, picture.checksum)
            return picture

        page, count = None, len(places)
        keys = [
            None if labels is None else {n: own.filled(1) for n, own in labels.by_label.items()}
            for labels in (first, last)
        ]
        for found in propagate(
            read, count, keys[0], keys[1], slices=slices, model=model, cancelled=cancelled
        ):
            if found.position not in blanks:
                read(found.position)
            mark = FilledIn(Origin.PROPAGATION, found.doubtful, basis)
            labels = Runs.empty(blanks[found.position].shape)
            for label, mask in found.masks.items():
                labels = mask.times(label).over(labels)
            suggestions = _grouped(labels, infos)
            page = replace(blanks[found.position], suggestions=suggestions, filled_in=mark)
            yield places[found.position], page
        if page:
            yield places[found.position], replace(page, filled_in=replace(mark, last=True))

    def _is_filled(self, places: list[Place], basis: str) -> bool:
        """Tell whether an earlier run went through all these places, from the same key pages."""
        origins = [self.pages[place].filled_in if place in self.pages else None for place in places]
        same = [origin for origin in origins if origin and origin.basis == basis]
        return len(same) == len(places) and any(origin.last for origin in same)


def _grouped(labels: Runs, infos: Mapping[int, ObjectInfo]) -> tuple[Suggestions, ...]:
    """Return a picture of ids as suggestions, with a group for each class and stroke label."""
    groups: dict[tuple[int, int], list[int]] = {}
    for label in labels.areas:
        groups.setdefault((infos[label].class_id, infos[label].label), []).append(label)
    return tuple(
        Suggestions(Origin.PROPAGATION, class_id, labels.only(*ids), label)
        for (class_id, label), ids in groups.items()
    )
