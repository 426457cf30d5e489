"""Notices for a newcomer: the first stroke, and the wait on the first launch."""

from PySide6.QtCore import QObject

from ..background.engine import Engine
from ..editor import Editor
from ..preferences import Preferences
from .notices import Notices

_FIRST_STROKE = "Draw over the object to keep. Draw with the right button over what to leave out."
_COMPILING = (
    "Preparing the solver for this computer. That happens once, and takes about a minute. "
    "You can already draw."
)


class Guidance(QObject):
    def __init__(
        self, editor: Editor, engine: Engine, notices: Notices, preferences: Preferences
    ) -> None:
        super().__init__(editor)
        self._editor, self._engine = editor, engine
        self._notices, self._preferences = notices, preferences
        self._has_drawn = preferences.get("has_drawn", False)
        editor.changed.connect(self._review)
        engine.changed.connect(self._review)

    def _review(self) -> None:
        work, engine, notices = self._editor.work, self._engine, self._notices
        if work is not None and work.strokes and not self._has_drawn:
            self._has_drawn = True
            self._preferences.set("has_drawn", True)
        if work is None or self._has_drawn or not work.is_blank:
            notices.clear("first stroke")
        elif "first stroke" not in notices.shown:
            notices.hint(_FIRST_STROKE, "first stroke")
        if engine.ready:
            notices.clear("compiling", "starting")
        elif engine.compiling:
            notices.clear("starting")
            if "compiling" not in notices.shown:
                notices.working(_COMPILING, "compiling")
        elif work is not None and work.mask is None and "starting" not in notices.shown:
            notices.working("Starting the solver…", "starting")
