"""Undo and redo over immutable snapshots of the work."""

from collections import deque
from dataclasses import replace
from itertools import count
from typing import NamedTuple

from ..masks.runs import Runs
from .work import Work

UNDO_STEPS = 500  # bounds memory: steps share their strokes, but each keeps its own mask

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

    def accept(self, solved: Work, mask: Runs) -> None:
        """Give `solved`'s finished mask to every step that waits for it, however late it comes."""
        recipe = solved.recipe

        def finished(work: Work) -> Work:
            return replace(work, mask=mask) if work.mask is None and work.recipe == recipe else work

        self._earlier = deque(map(finished, self._earlier), UNDO_STEPS)
        self._later = deque(map(finished, self._later))
        self._before_drag = self._before_drag and finished(self._before_drag)
        self.snapshot = self.snapshot._replace(work=finished(self.work))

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
        if work.mask is None and work.is_blank:
            work = replace(work, mask=Runs.empty(work.shape))
        self.snapshot = Snapshot(next(_revisions), work)
