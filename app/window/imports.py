"""Bringing in a mask or a stroke picture that another program made."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QWidget

from scribblecut.core.image.picture import Picture
from scribblecut.core.io.images.masks import read_mask
from scribblecut.core.masks.runs import Runs
from scribblecut.core.project.document import Document

from .commands import Actions
from .dialogs import paths
from .editor import Editor
from .panels.notices import Notices
from .tools import Tools


class Imports(QObject):
    """Serves the commands Import Mask and Import Strokes, for the page on screen."""

    def __init__(
        self, window: QWidget, editor: Editor, tools: Tools, actions: Actions, notices: Notices
    ) -> None:
        super().__init__(window)
        self._window, self._editor, self._tools, self._notices = window, editor, tools, notices
        self._folder: Path | None = None  # a model's outputs lie together, away from the images
        actions.serve(
            import_mask=partial(self._ask, "Import Mask", read_mask, Document.import_mask),
            import_strokes=partial(
                self._ask, "Import Strokes", _read_strokes, Document.import_strokes
            ),
        )

    def _ask(
        self,
        title: str,
        read: Callable[[Path, Picture], tuple[Runs, str]],
        apply: Callable[[Document, Runs, int, int], None],
    ) -> None:
        """Ask for a file, `read` it in the background, and `apply` its labels to the page."""
        if (image := self._editor.image) is None:
            return
        picture = image.shown.picture
        start = self._folder or (picture.path.parent if picture.path else Path.home())
        if (path := paths.ask_image(self._window, title, start)) is None:
            return
        self._folder = path.parent

        def done(found: tuple[Runs, str]) -> None:
            labels, report = found
            if not labels:
                self._notices.problem(report)
                return
            self._editor.amend(
                image, lambda document: apply(document, labels, picture.page, self._tools.class_id)
            )
            if report:
                self._notices.say(report)
            objects = [label for label in labels.areas if label > 0]
            is_shown = image is self._editor.image and not self._tools.teaching
            if is_shown and objects and self._tools.object not in objects:
                self._tools.choose(objects[0])

        self._editor.runner.start("imports", lambda _: read(path, picture), done)


def _read_strokes(path: Path, picture: Picture) -> tuple[Runs, str]:
    from scribblecut.core.io.images.stroke_picture import read_strokes

    return read_strokes(path, picture), ""
