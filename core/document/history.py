"""Undo and redo over immutable snapshots of the work."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from itertools import count
from typing import NamedTuple

from .page import Page
from .work import Work

UNDO_STEPS = 500  # bounds memory: each step keeps the masks of the objects that it changed

_revisions = count(1)


class Snapshot(NamedTuple):
    """Revisions only rise, and no two documents share one."""

    revision: int
    work: Work


class History:
    """The current work, and the steps before and after it. Use it from one thread."""

    snapshot: Snapshot

    def __init__(self, work: Work) -> None:
        self._earlier: deque[Work] = deque(maxlen=UNDO_STEPS)
        self._later: deque[Work] = deque()
        self._before_drag: Work | None = None
        if work.before_removal:
            self._earlier.append(work.before_removal)
        self._show(work)

    @property
    def work(self) -> Work:
        return self.snapshot.work

    @property
    def dragging(self) -> bool:
        return self._before_drag is not None

    @property
    def committed(self) -> Work:
        """The work without the drag under way, which is what should be saved."""
        return self._before_drag or self.work

    @property
    def can_undo(self) -> bool:
        return bool(self._earlier)

    @property
    def can_redo(self) -> bool:
        return bool(self._later)

    def begin(self) -> None:
        """Start a drag. Until it ends, each edit takes the place of the one before."""
        self.end()
        self._before_drag = self.work

    def end(self) -> None:
        """Make the drag, if there is one, a single step."""
        before, self._before_drag = self._before_drag, None
        if before is not None and before != self.work:
            self._remember(before)

    def cancel(self) -> None:
        """Forget the drag, if there is one."""
        before, self._before_drag = self._before_drag, None
        if before is not None:
            self._show(before)

    def undo(self) -> None:
        self._move(self._earlier, self._later)

    def redo(self) -> None:
        self._move(self._later, self._earlier)

    def accept(self, index: int, page: Page, solved: Page) -> None:
        """Put `solved` in the place of `page` in every step that holds it, however late."""

        def finished(work: Work) -> Work:
            if work.pages.get(index) is not page:
                return work
            return replace(work, pages={**work.pages, index: solved})

        self.snapshot = self.snapshot._replace(work=self._map_steps(finished))

    def resume(self, other: "History") -> None:
        """Go on from where `other` stands, with all its steps."""
        self._earlier, self._later = other._earlier.copy(), other._later.copy()
        self._show(other.committed)

    def _map_steps(self, change: Callable[[Work], Work]) -> Work:
        """Change every other step, and return the present one changed."""
        self._earlier = deque(map(change, self._earlier), UNDO_STEPS)
        self._later = deque(map(change, self._later))
        self._before_drag = self._before_drag and change(self._before_drag)
        return change(self.work)

    def _push(self, work: Work) -> None:
        if work != self.work:
            if not self.dragging:
                self._remember(self.work)
            self._show(work)

    def _remember(self, work: Work) -> None:
        self._earlier.append(work)
        self._later.clear()

    def _move(self, source: deque[Work], target: deque[Work]) -> None:
        self.end()
        if source:
            target.append(self.work)
            self._show(source.pop())

    def _show(self, work: Work) -> None:
        self.snapshot = Snapshot(next(_revisions), work)
