"""Showing the mask that a click would give, before the user clicks."""

import math

import numpy as np
from PySide6.QtCore import QObject, Signal

from scribblecut.core.masks.runs import Runs
from scribblecut.core.masks.stroke import Stroke

from .canvas.pointer import Pointer
from .canvas.viewport import Point
from .toolbox.tool import Desk, image_point

_AWAY = 8  # pixels on screen


class Hover(QObject):
    """Asks the solver for the `mask` of the new object under the pointer. It is never saved.

    After an edit it waits until the pointer has moved away, so that the result can be seen.
    """

    changed = Signal()

    def __init__(self, desk: Desk, pointer: Pointer) -> None:
        super().__init__(desk.canvas)
        self._desk, self._pointer = desk, pointer
        self.mask: Runs | None = None
        self._edited_at: Point | None = None
        self._revision = 0
        solver = desk.editor.project.solver
        solver.foreseen.add(self._show)
        solver.progressed.add(self._review)
        desk.editor.turned.connect(lambda: self._show(None))
        for signal in (pointer.changed, desk.tools.changed, desk.editor.stepped):
            signal.connect(self._review)

    def _review(self) -> None:
        editor = self._desk.editor
        revision = editor.image.document.history.revision if editor.image else 0
        if revision != self._revision and not self._pointer.drawing:
            self._revision, self._edited_at = revision, self._pointer.hovered
        click = self._click()
        editor.project.solver.foresee(click)
        if self.mask and not (click and _holds(self.mask, click.points[0])):
            self._show(None)

    def _click(self) -> Stroke | None:
        """Return the stroke that a click would make now, if that would start a new object."""
        desk, point = self._desk, self._pointer.hovered
        if point is None or desk.tools.swapped or self._pointer.gesture:
            return None
        if not (desk.editor.project.solver.model and desk.canvas.viewport.holds(point)):
            return None
        if (
            self._edited_at
            and math.dist(point, self._edited_at) * desk.canvas.viewport.scale < _AWAY
        ):
            return None
        self._edited_at = None
        return desk.tools.tool.new_object_click(desk, image_point(point))

    def _show(self, mask: Runs | None) -> None:
        self.mask = mask
        self.changed.emit()


def _holds(mask: Runs, point: Point) -> bool:
    return bool(mask.at(np.array(int(point[1]) * mask.shape[1] + int(point[0]))))
