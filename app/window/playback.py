"""Playing a stack's pages or a folder's frames as a clip."""

from PySide6.QtCore import QObject, QTimer

from .commands import Actions
from .editor import Editor
from .panels.folder import FolderPanel
from .panels.pages import PageBar

_FRAME_MS = 80  # about half the rate of a video, at which a mask that slips can still be seen


class Playback(QObject):
    """Shows one page after another, none skipped, until the last one or until the user draws."""

    def __init__(
        self, editor: Editor, actions: Actions, pages: PageBar, folder: FolderPanel
    ) -> None:
        super().__init__(editor)
        self._editor, self._action = editor, actions["play"]
        self._pages, self._folder = pages, folder
        self._timer = QTimer(self, interval=_FRAME_MS)
        self._timer.timeout.connect(self._advance)
        self._action.toggled.connect(self._switch)
        editor.stepped.connect(lambda: actions.enable(editor.has_others, "play"))

    @property
    def _clip(self) -> PageBar | FolderPanel:
        image = self._editor.image
        return self._pages if image and image.shown.picture.pages > 1 else self._folder

    def _switch(self, playing: bool) -> None:
        if not playing:
            self._timer.stop()
            return
        if self._clip.at_end:
            self._clip.rewind()
        self._timer.start()

    def _advance(self) -> None:
        if self._folder.turning:
            return
        if self._editor.image is None or self._editor.dragging or self._clip.at_end:
            self._action.setChecked(False)
        else:
            self._clip.advance()
