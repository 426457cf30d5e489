"""Removing objects from one frame of a clip and from all the frames after it."""

from collections.abc import Collection, Iterator
from pathlib import Path

from ..document.carried import carried_ids, tracks_on
from ..document.changes import Change, Replacement
from ..document.objects import ended, removed
from ..document.work import Work
from ..errors import Cancelled, InputError, Progress, Stop
from .folder import Folder
from .runs import HaveSolved, Run


class EndObjects(Run):
    """Takes the objects with some `labels` off `frame`, and off its subfolder's later frames."""

    title = "the removal from this frame on"

    def __init__(self, folder: Folder, frame: Path, labels: Collection[int]) -> None:
        super().__init__(folder)
        self._frame, self._labels, self._count = frame, labels, 0

    @property
    def summary(self) -> str:
        return f"Removed from {self._count:,} frame{'s' * (self._count != 1)}."

    def changes(
        self, progress: Progress, cancelled: Stop, have_solved: HaveSolved
    ) -> Iterator[tuple[Path, Change]]:
        frames = [image for image in self.folder.images if image.parent == self._frame.parent]
        start, here = frames.index(self._frame), self._document(self._frame).work
        if 0 not in here.pages:
            return
        tracks, classes = tracks_on(here.pages[0]), here.classes_on(here.pages[0])
        wanted = {(tracks.get(n, n), classes[n]) for n in self._labels if n in classes}
        unkeyed, last_seen = set(wanted), dict[tuple[int, int], Path]()
        for position, frame in enumerate(frames):
            if cancelled():
                raise Cancelled
            progress(position, len(frames))
            work, ids = self._read(frame, wanted)
            if position < start:
                suggested = carried_ids(work.pages[0]) if ids and not work.done else ()
                unkeyed -= {track for track, label in ids.items() if label not in suggested}
                last_seen |= dict.fromkeys(ids, frame)
            elif ids:
                labels = list(ids.values())
                new = (
                    ended(work, labels, work.pages, [0])
                    if position == start
                    else removed(work, labels, [0])
                )
                self._count += 1
                yield frame, Replacement(work, new)
        # The next propagation would drop an object that has no key frame from every frame.
        for frame in {last_seen[track] for track in unkeyed & last_seen.keys()}:
            work, ids = self._read(frame, {t for t in unkeyed if last_seen.get(t) == frame})
            yield (
                frame,
                Replacement(work, work.with_pages({0: work.pages[0].adopting(ids.values())})),
            )

    def _read(
        self, frame: Path, wanted: Collection[tuple[int, int]]
    ) -> tuple[Work, dict[tuple[int, int], int]]:
        """Return a frame's work, and the id there of each `wanted` pair of a track and a class."""
        try:
            work = self.folder.saved_work(frame)
        except InputError as error:
            self.skipped.append(str(error))
            return Work(), {}
        if work.pages.keys() != {0}:
            return work, {}
        tracks, classes = tracks_on(work.pages[0]), work.classes_on(work.pages[0])
        ids = {(tracks.get(label, label), class_id): label for label, class_id in classes.items()}
        return work, {track: label for track, label in ids.items() if track in wanted}
