"""Which pages propagation fills, from which key pages, and which of them it need not redo.

Each object has key pages of its own: those on which the user has drawn it, and those that are
complete. A line of pages, along one axis of a stack or through a folder's frames, falls into spans
between them. Objects that have the same span are carried through it together.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import count, pairwise, product
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from ..document.carried import as_suggestions, carried_masks
from ..document.page import Page
from ..document.suggestions import Carried, FilledIn, Origin
from ..document.work import ObjectInfo, Work
from ..errors import InputError, Progress, Stop, never
from ..io.images.reader import read_image
from ..masks.runs import Runs
from .axes import Line, Place, lines_of
from .key_pages import KeyPage, identify

if TYPE_CHECKING:
    from ..image.picture import Picture


class Span(NamedTuple):
    """Pages that follow each other, of which the first, the last or both are key pages."""

    places: tuple[Place, ...]
    keyed: tuple[bool, bool]
    slices: bool

    @property
    def inner(self) -> tuple[Place, ...]:
        """The pages that are to be filled in."""
        return self.places[self.keyed[0] : len(self.places) - self.keyed[1]]


class Propagation:
    """One run through a stack or a folder of frames, whose `works` are given by image.

    The results of each of the `rounds` are key pages for the next, as when a hyperstack is filled
    through its slices and then through time.
    """

    def __init__(self, works: Mapping[Path, Work], rounds: list[list[Line]], name: Path) -> None:
        self._rounds = rounds
        self._pages = {Place(i, n): page for i, w in works.items() for n, page in w.pages.items()}
        self._works = {Place(i, n): work for i, work in works.items() for n in work.own_pages}
        if not any(self._pages[place].objects for place in self._works):
            raise InputError(f"{name}: there is no object to propagate; draw on one page first")
        self._tracks: dict[Place, dict[int, int]] = {}  # on each key frame, by the id there
        self._keys: dict[Place, KeyPage] = {}
        self._infos: dict[Place, dict[int, ObjectInfo]] = defaultdict(dict)  # of what is due there
        self._current: dict[Place, set[int]] = defaultdict(set)  # the tracks that are up to date

    @classmethod
    def in_stack(cls, image: Path, work: Work, along: str = "both") -> "Propagation":
        return cls({image: work}, lines_of(image, along, work.along), image)

    @classmethod
    def through_frames(cls, frames: Sequence[Path], works: Mapping[Path, Work]) -> "Propagation":
        line = Line([Place(frame, 0) for frame in frames], slices=False)
        return cls(works, [[line]], frames[0].parent)

    def results(
        self,
        model: str | None = None,
        progress: Progress = lambda done, total: None,
        cancelled: Stop = never,
    ) -> Iterator[tuple[Place, Page]]:
        """Yield each page that changes. One may come again, improved. Raises `Cancelled`."""
        given = dict(self._pages)
        for place in self._filled(model, progress, cancelled):
            if (page := self._pages[place]) != given.get(place):
                given[place] = page
                yield place, page

    def _filled(self, model: str | None, progress: Progress, cancelled: Stop) -> Iterator[Place]:
        """Bring the pages up to date, and yield the place of each that may have changed."""
        places = self._rounds[0][0].places
        if places[0].image != places[-1].image:
            self._tracks = identify(places, self._works, cancelled)
        for place, work in self._works.items():
            self._keys[place] = KeyPage.of(work, place.page, self._tracks.get(place, {}))
        done = total = 0
        reached: dict[Place, None] = {}
        lines: list[Line] = []
        for every_line in self._rounds:
            for line in lines:  # those of the round before
                self._make_key_pages(line)
            lines = [line for line in every_line if not self._keys.keys().isdisjoint(line.places)]
            spans = [pair for line in lines for pair in self._spans(line).items()]
            due = [(span, self._outdated(span, tracks, model)) for span, tracks in spans]
            total += sum(len(span.inner) for span, bases in due if bases)
            for span, bases in filter(lambda pair: pair[1], due):
                seen = set()
                for place in self._fill(span, bases, model, cancelled):
                    seen.add(place)
                    yield place
                    progress(done + len(seen), total)
                done += len(span.inner)
            reached |= dict.fromkeys(place for line in lines for place in line.places)
        yield from self._tidied(list(reached))

    def _spans(self, line: Line) -> dict[Span, list[int]]:
        """Return the spans of a line, each with the objects that are on one of its key pages."""
        keys = {n: self._keys[place] for n, place in enumerate(line.places) if place in self._keys}
        spans = defaultdict(list)
        for track in dict.fromkeys(track for key in keys.values() for track in key.masks):
            keyed = {n for n, key in keys.items() if key.complete or track in key.masks}
            present = {n for n in keyed if keys[n].masks.get(track)}
            ended = {n for n, key in keys.items() if track in key.ended} - present
            is_gone = False
            for first, last in pairwise(sorted({0, *keyed, *ended, len(line.places) - 1})):
                is_gone = first in ended or (is_gone and first not in present)
                if not is_gone and present.intersection((first, last)):
                    places = tuple(line.places[first : last + (last not in ended)])
                    ends = first in keyed, last in keyed - ended
                    spans[Span(places, ends, line.slices)].append(track)
        return {span: tracks for span, tracks in spans.items() if span.inner}

    def _ends(self, span: Span) -> list[KeyPage | None]:
        """Return the key pages at the two ends of a span, with None for an end that has none."""
        places = span.places[0], span.places[-1]
        return [
            self._keys[p] if keyed else None for p, keyed in zip(places, span.keyed, strict=True)
        ]

    def _outdated(self, span: Span, tracks: list[int], model: str | None) -> dict[int, bytes]:
        """Return the objects that no earlier run has carried through a span as it is now.

        With each comes its basis, which is all that the result depends on but the page's pixels.
        """
        ends, outdated = self._ends(span), {}
        keys = set(span.places).difference(span.inner).intersection(self._works)
        checksums = sorted(self._pages[place].checksum for place in keys)
        for track in tracks:
            info = next(end.infos[track] for end in ends if end and end.masks.get(track))
            facts = model, span.slices, len(span.places), checksums, info.class_id, info.label
            masks = (end.masks.get(track) if end else None for end in ends)
            packed = b"-".join(mask.packed if mask else b"" for mask in masks)
            basis = hashlib.sha256(ascii((facts, span.keyed)).encode() + packed).digest()
            is_current = all(self._holds(place, track, basis) for place in span.inner)
            for place in span.inner:
                self._infos[place][track] = info
                if is_current:
                    self._current[place].add(track)
            if not is_current:
                outdated[track] = basis
        return outdated

    def _holds(self, place: Place, track: int, basis: bytes) -> bool:
        """Tell whether a page has been filled in with an object from that basis."""
        page = self._pages.get(place)
        record = _records(page).get(track)
        return page is not None and record is not None and record.basis == _seal(basis, page)

    def _fill(
        self, span: Span, bases: Mapping[int, bytes], model: str | None, cancelled: Stop
    ) -> Iterator[Place]:
        """Carry the objects in `bases` through a span, and yield each place whose page changes."""
        from ..track.propagation import propagate  # loads numba

        first, last = (
            {n: mask for n, mask in end.masks.items() if mask and n in bases} if end else None
            for end in self._ends(span)
        )
        start = None
        for found in propagate(
            lambda position: self._read(span.places[position]),
            len(span.places),
            first,
            last,
            slices=span.slices,
            model=model,
            cancelled=cancelled,
        ):
            place = span.places[found.position]
            if start is None or start.position == found.position:
                start = found
            # One page gets its bases only at the end, so that a stopped span counts as outdated.
            given = dict.fromkeys(bases) if found is start else bases
            self._put(place, given, found.masks, found.doubtful)
            yield place
        if start:
            self._put(span.places[start.position], bases, start.masks, start.doubtful)
            yield span.places[start.position]

    def _read(self, place: Place) -> "Picture":
        """Read a page's pixels, and start it afresh unless it is the user's or was propagated."""
        picture = read_image(*place)
        if place not in self._works and not _is_marked(self._pages.get(place)):
            page = Page(picture.shape, picture.checksum, filled_in=FilledIn(Origin.PROPAGATION))
            self._pages[place] = replace(page, edges=self._pages.get(place, page).edges)
        return picture

    def _put(
        self,
        place: Place,
        bases: Mapping[int, bytes | None],
        found: Mapping[int, Runs],
        doubtful: bool,
    ) -> None:
        """Give a page the masks `found` for the objects in `bases`, beside others that are due."""
        from ..track.overlaps import overlapping_pairs  # loads SciPy

        if place not in self._works and not _is_marked(self._pages.get(place)):
            self._read(place)
        page, infos = self._pages[place], self._infos[place]
        masks = {n: mask for n, mask in carried_masks(page).items() if n not in bases}
        masks |= self._trimmed(place, found, masks)
        masks = {track: masks[track] for track in infos if masks.get(track)}
        ids = self._ids(place)
        records = {track: Carried(label) for track, label in ids.items() if track != label}
        for track, record in _records(page).items():
            if track in infos:
                records[track] = replace(record, id=ids[track])
        for track, basis in bases.items():
            records[track] = Carried(ids[track], _seal(basis, page) if basis else "", doubtful)
        self._current[place].update(bases)
        order = list(masks)
        in_front = {ids[max(pair, key=order.index)] for pair in overlapping_pairs(masks)}
        groups = as_suggestions(
            {ids[n]: mask for n, mask in masks.items()}, {ids[n]: infos[n] for n in masks}, in_front
        )
        mark = FilledIn(
            Origin.PROPAGATION, any(r.doubtful for r in records.values()), tracks=records
        )
        self._pages[place] = replace(page, suggestions=groups, filled_in=mark)

    def _trimmed(
        self, place: Place, found: Mapping[int, Runs], others: Mapping[int, Runs]
    ) -> dict[int, Runs]:
        """Return `found` without the pixels of objects that are on a page already.

        Two that overlap on a key page both stay whole. So does one that lies mostly inside a much
        larger suggestion with which it shares no key page, as a nucleus does in its cell.
        """
        own = self._keys[place].masks if place in self._works else {}
        settled = {n: mask for n, mask in others.items() if n in self._current[place]} | own
        trimmed = dict(found)
        for (track, mask), (other, theirs) in product(found.items(), settled.items()):
            if theirs and mask.box.overlaps(theirs.box):
                pairs = ((k.masks.get(track), k.masks.get(other)) for k in self._keys.values())
                overlaps = [bool(one.where(two)) for one, two in pairs if one and two]
                is_inside = mask.area < 2 * mask.where(theirs).area < theirs.area
                if not (any(overlaps) if overlaps else is_inside and other not in own):
                    trimmed[track] = trimmed[track].unless(theirs)
        return trimmed

    def _ids(self, place: Place) -> dict[int, int]:
        """Return the id that each track has on a page. That is its own, unless the user has it."""
        ids = {track: label for label, track in self._tracks.get(place, {}).items()}
        taken = {*ids.values(), *(self._pages[place].own if ids else ())}
        spare = (
            n
            for n in count(1)
            if n not in taken and all(n not in k.masks for k in self._keys.values())
        )
        for track in self._infos[place]:
            if track not in ids:
                ids[track] = next(spare) if track in taken else track
        return ids

    def _make_key_pages(self, line: Line) -> None:
        """Fix each object that a line has carried on all its pages, for the next round."""
        keys = [self._keys[place] for place in line.places if place in self._keys]
        tracks = [track for key in keys for track, mask in key.masks.items() if mask]
        for place in line.places:
            key = self._keys.setdefault(place, KeyPage())
            carried = carried_masks(self._pages[place]) if self._infos[place] else {}
            found = {track: carried.get(track) for track in self._infos[place]}
            key.masks = dict.fromkeys(tracks) | found | key.masks
            key.infos = self._infos[place] | key.infos

    def _tidied(self, places: list[Place]) -> Iterator[Place]:
        """Mark the pages that no span has filled, and drop the objects that are due no more.

        A key frame whose objects had to be matched with an earlier one's also records the result.
        """
        for place in places:
            if place in self._works:
                was_matched = place in self._tracks and place != next(iter(self._tracks))
                is_marked = _is_marked(self._pages[place])
                if self._keys[place].complete or not (was_matched or is_marked):
                    continue
            self._put(place, {}, {}, doubtful=False)
            yield place


def _is_marked(page: Page | None) -> bool:
    return bool(page and page.filled_in and page.filled_in.origin == Origin.PROPAGATION)


def _records(page: Page | None) -> Mapping[int, Carried]:
    return page.filled_in.tracks if page and page.filled_in else {}


def _seal(basis: bytes, page: Page) -> str:
    """Return the short hash that ties an object's result on a page to its basis and the pixels."""
    return hashlib.sha256(basis + page.checksum.encode()).hexdigest()[:10]
