"""The keys that step the selected object to its next larger or smaller mask."""

from collections import deque
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QObject

from scribblecut.core.document.page import Page
from scribblecut.core.project.open_image import OpenImage

from .commands import Actions
from .editor import Editor
from .panels.notices import Notices
from .tools import Tools


class _Press(NamedTuple):
    image: OpenImage
    page: int
    label: int
    larger: bool


class Stepping(QObject):
    """Serves the keys, each press as one undoable change of β. Presses wait for the last mask."""

    def __init__(self, editor: Editor, tools: Tools, actions: Actions, notices: Notices) -> None:
        super().__init__(editor)
        self._editor, self._tools, self._actions, self._notices = editor, tools, actions, notices
        self._presses: deque[_Press] = deque()
        actions.serve(
            grow_object=partial(self._press, larger=True),
            shrink_object=partial(self._press, larger=False),
        )
        editor.stepped.connect(self._refresh)
        tools.changed.connect(self._refresh)

    def _refresh(self) -> None:
        work, page, label = self._editor.work, self._editor.page, self._tools.object
        is_here = page is not None and not self._tools.teaching and page.holds_any([label])
        is_free = work is not None and label not in work.locked
        self._actions.enable(is_here and is_free, "grow_object", "shrink_object")

    def _press(self, *, larger: bool) -> None:
        self._notices.clear("news")
        if (image := self._editor.image) is not None:
            self._presses.append(_Press(image, image.index, self._tools.object, larger))
            if len(self._presses) == 1:
                self._await_mask()

    def _await_mask(self) -> None:
        editor = self._editor
        editor.project.when(
            lambda: not (editor.dragging or editor.project.solver.pending), self._ask
        )

    def _ask(self) -> None:
        press, editor = self._presses[0], self._editor
        if editor.image is press.image and editor.index == press.page and press.image.page.solved:
            take = partial(self._take, press, press.image.page)
            job = editor.project.solver.next_beta(press.image, press.label, press.larger, take)
            job.ended.add(self._go_on)
        else:
            self._go_on()

    def _go_on(self) -> None:
        self._presses.popleft()
        if self._presses:
            self._await_mask()

    def _take(self, press: _Press, asked: Page, beta: float | None) -> None:
        """Apply the `beta` that was found for a press, or say that there is none."""
        document, label = press.image.document, press.label

        def change() -> None:
            """Set the new β, unless the object's mask has changed since it was asked for."""
            page = document.committed.pages.get(press.page)
            if beta is not None and page and page.masks.get(label) == asked.masks[label]:
                document.set_beta(label, beta, press.page)

        if beta is None:
            size, remedy = ("larger", "Draw") if press.larger else ("smaller", "Right-drag")
            self._notices.say(f"Object {label} has no {size} mask. {remedy} over what is wrong.")
        else:
            self._editor.project.when(lambda: not document.history.dragging, change)
