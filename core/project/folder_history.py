"""Undo and redo of what changes a whole folder, in one order with each image's own steps."""

from collections.abc import Callable
from dataclasses import dataclass, field

from ..document.history import History, clock

_STEPS = 50  # bounds memory: a run's step keeps the pages that it replaced


@dataclass(frozen=True)
class FolderStep:
    """One change to a folder. `title` completes the words "Undone:" and "Redone:"."""

    title: str
    undo: Callable[[], object]
    redo: Callable[[], object]
    time: int = field(default_factory=lambda: next(clock))


class FolderHistory:
    """The folder's steps. Undo takes back the later of the folder's last and the image's last."""

    def __init__(self) -> None:
        self._earlier: list[FolderStep] = []
        self._later: list[FolderStep] = []

    def add(self, step: FolderStep) -> None:
        """Record a step. A run's comes with its first result, but counts from when it began."""
        steps = sorted([*self._earlier, step], key=lambda each: each.time)
        self._earlier, self._later = steps[-_STEPS:], []

    def can_undo(self, image: History) -> bool:
        return bool(self._earlier) or image.undo_time is not None

    def can_redo(self, image: History) -> bool:
        return bool(self._later) or image.redo_time is not None

    def undo(self, image: History) -> FolderStep | None:
        """Take one step back. Returns the step if it was the folder's, and not the image's."""
        image.end()
        if not self._earlier or (image.undo_time or 0) > self._earlier[-1].time:
            image.undo()
            return None
        self._earlier[-1].undo()
        self._later.append(self._earlier.pop())
        return self._later[-1]

    def redo(self, image: History) -> FolderStep | None:
        """Take one step forward. Returns the step if it was the folder's, and not the image's."""
        image.end()
        time = image.redo_time
        if not self._later or (time is not None and time < self._later[-1].time):
            image.redo()
            return None
        self._later[-1].redo()
        self._earlier.append(self._later.pop())
        return self._earlier[-1]
