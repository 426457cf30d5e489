"""Notices that say what to do first, and what the window is waiting for."""

from PySide6.QtCore import QObject, QTimer

from ..editor import Editor
from ..preferences import Preferences
from .notices import Notices

_FIRST_STROKE = "Draw over the object to keep. Draw with the right button over what to leave out."
_SOLVING = "Finding the mask…"
_LOADING = "Getting ready. On the first start, that takes a few seconds."
_PATIENCE_MS = 700


class Guidance(QObject):
    def __init__(self, editor: Editor, notices: Notices, preferences: Preferences) -> None:
        super().__init__(editor)
        self._editor = editor
        self._notices, self._preferences = notices, preferences
        self._has_drawn = preferences.get("has_drawn", False)
        self._revision = 0
        self._slow = QTimer(self, singleShot=True, interval=_PATIENCE_MS)
        self._slow.timeout.connect(
            lambda: notices.working(
                _SOLVING if editor.project.solver.loaded else _LOADING, "solving"
            )
        )
        editor.changed.connect(self._review)

    def _review(self) -> None:
        page, notices = self._editor.page, self._notices
        if (
            not self._has_drawn
            and page is not None
            and (page.strokes or (page.classification and page.classification.strokes))
        ):
            self._has_drawn = True
            self._preferences.set("has_drawn", True)
        if page is None or self._has_drawn or not page.is_blank:
            notices.clear("first stroke")
        elif "first stroke" not in notices.shown:
            notices.hint(_FIRST_STROKE, "first stroke")
        self._watch_solver()

    def _watch_solver(self) -> None:
        """Speak up when no new result has come for a while."""
        editor = self._editor
        document = editor.image.document if editor.image else None
        waiting = (
            document is not None
            and editor.index in document.work.unsolved
            and not editor.stuck
            and not (editor.dragging and editor.revision == document.history.revision)
        )
        if not waiting or editor.revision != self._revision:
            self._revision = editor.revision
            self._slow.stop()
            self._notices.clear("solving")
        if waiting and not self._slow.isActive() and "solving" not in self._notices.shown:
            self._slow.start()
