"""Undo and redo over immutable snapshots of the work."""

from collections import deque
from collections.abc import Callable
from itertools import count
from typing import NamedTuple

from .work import Work

UNDO_STEPS = 500  # bounds memory: each step keeps the masks of the objects that it changed
# One count for all histories and for a folder's own steps, which tells in what order they came.
clock = count(1)


class _Step(NamedTuple):
    """When a step was made, and the work on its other side."""

    time: int
    work: Work


class History:
    """The present work, and the steps before and after it. Use it from one thread.

    Attributes
    ----------
    work
        The present work, with any drag that is under way.
    revision
        A number that rises whenever a step or a drag changes the work.
    on_change
        Called after every change of `work`, so that its owner can solve and save it.
    restored
        Brings the work of another step up to date, as undo or redo returns to it.
    """

    def __init__(self, work: Work) -> None:
        self._earlier: deque[_Step] = deque(maxlen=UNDO_STEPS)
        self._later: deque[_Step] = deque()
        self._before_drag: Work | None = None
        if work.before_removal:
            self._earlier.append(_Step(0, work.before_removal))
        self.work, self.revision = work, next(clock)
        self.on_change: Callable[[], object] = lambda: None
        self.restored: Callable[[Work], Work] = lambda work: work

    @property
    def dragging(self) -> bool:
        return self._before_drag is not None

    @property
    def committed(self) -> Work:
        """The work without the drag under way, which is what should be saved."""
        return self._before_drag or self.work

    @property
    def undo_time(self) -> int | None:
        """When the step was made that `undo` would take back, or None if there is none."""
        return self._earlier[-1].time if self._earlier else None

    @property
    def redo_time(self) -> int | None:
        """When the step was made that `redo` would bring back, or None if there is none."""
        return self._later[-1].time if self._later else None

    def begin(self) -> None:
        """Start a drag. Until it ends, each edit takes the place of the one before."""
        self.end()
        self._before_drag = self.work

    def end(self) -> None:
        """Make the drag, if there is one, a single step."""
        before, self._before_drag = self._before_drag, None
        if before is not None:
            if before != self.work:
                self._remember(before)
            self.on_change()

    def cancel(self) -> None:
        """Forget the drag, if there is one."""
        before, self._before_drag = self._before_drag, None
        if before is not None:
            self._show(before)

    def push(self, work: Work) -> None:
        """Go on to `work`, as a new step or as the latest movement of the drag."""
        if work != self.work:
            if not self.dragging:
                self._remember(self.work)
            self._show(work)

    def undo(self) -> None:
        self._move(self._earlier, self._later)

    def redo(self) -> None:
        self._move(self._later, self._earlier)

    def rewrite(self, change: Callable[[Work], Work], since: int = -1) -> None:
        """Apply a `change` that is no step of the user's to the work as it has been `since` then.

        So a mask that was solved late, or a page that a run filled in, is there whichever of the
        user's later steps are undone.
        """

        def rewritten(step: _Step) -> _Step:
            return _Step(step.time, change(step.work)) if step.time > since else step

        self._earlier = deque(map(rewritten, self._earlier), UNDO_STEPS)
        self._later = deque(rewritten(step) for step in self._later if step.time > since)
        self.amend(change)

    def amend(self, change: Callable[[Work], Work]) -> None:
        """Apply a `change` that is no step of the user's to the present work alone."""
        work, before = self.work, self._before_drag
        self.work = change(work)
        self._before_drag = self.work if before is work else before and change(before)
        if self.work is not work or self._before_drag is not before:
            self.on_change()

    def _remember(self, work: Work) -> None:
        self._earlier.append(_Step(next(clock), work))
        self._later.clear()

    def _move(self, source: deque[_Step], target: deque[_Step]) -> None:
        self.end()
        if source:
            time, work = source.pop()
            target.append(_Step(time, self.work))
            self._show(self.restored(work))

    def _show(self, work: Work) -> None:
        self.work, self.revision = work, next(clock)
        self.on_change()
