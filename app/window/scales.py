"""The commands that give an image, or its whole folder, a physical scale."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QWidget

from scribblecut.core.image.calibration import Calibration, TypedCalibration
from scribblecut.core.project.open_image import OpenImage

from .canvas.viewport import Point
from .commands import Actions
from .dialogs.scale import Scope, ask_pixel_size, ask_scale
from .editor import Editor
from .panels.notices import Notices
from .toolbox.painting import Brush
from .tools import Tools

_TOPIC = "scale"


class Scales(QObject):
    """Sets the scale of the image on screen or, if the user asks, of the whole folder."""

    def __init__(
        self,
        window: QWidget,
        editor: Editor,
        tools: Tools,
        actions: Actions,
        notices: Notices,
    ) -> None:
        super().__init__(window)
        self._window, self._editor, self._tools, self._notices = window, editor, tools, notices
        self._warned: set[Path] = set()  # the folders known to overrule their files' pixel sizes
        editor.opened.connect(self._warn_of_overruling)
        actions.serve(pixel_size=self._type, forget_scale=self._forget)

    def calibrate(self, start: Point, end: Point) -> None:
        """Ask for the real length of a line, and set the pixel size from that."""
        if (image := self._editor.image) and (answer := ask_scale(self._window, image, start, end)):
            self._set(image, *answer)
            self._tools.use(Brush)

    def _type(self) -> None:
        if (image := self._editor.image) and (answer := ask_pixel_size(self._window, image)):
            self._set(image, *answer)

    def _set(self, image: OpenImage, values: Calibration, scope: Scope) -> None:
        if scope == Scope.IMAGE:
            self._editor.amend(image, lambda document: document.set_scale(*values))
        elif scope == Scope.ALL_IMAGES:
            text = "The folder’s images now have this scale, whatever their files state."
            self._set_for_folder(image, text, TypedCalibration(overruling=values))
        else:
            text = "The folder’s images now have this scale, unless their files state one."
            self._set_for_folder(image, text, TypedCalibration(default=values))

    def _forget(self) -> None:
        """Remove the image's own scale or, if it has none, the folder's."""
        if (image := self._editor.image) is None:
            return
        work = image.document.work
        if work.scale or work.slice_spacing or work.frame_interval:
            self._editor.amend(image, lambda document: document.set_scale(None))
        else:
            self._set_for_folder(image, "The folder’s scale is removed.", TypedCalibration())

    def _set_for_folder(self, image: OpenImage, text: str, calibration: TypedCalibration) -> None:
        classes = image.document.store.classes.scaling(image.path)
        self._editor.amend(image, lambda document: document.set_scale(None))
        self._editor.project.set_calibration(classes, calibration)
        self._editor.stepped.emit()
        self._warned.add(classes.folder)
        self._notices.say(f"{text} Undo takes that back.", _TOPIC)

    def _warn_of_overruling(self) -> None:
        """Say once for each folder that its pixel size is used in place of a file's own."""
        self._notices.clear(_TOPIC)
        if (image := self._editor.image) is None:
            return
        classes = image.document.store.classes.scaling(image.path)
        own, values = image.shown.picture.pixel_size, classes.calibration.overruling
        scale = None if image.document.work.scale else values.pixel_size
        if own and scale and own != scale and classes.folder not in self._warned:
            self._warned.add(classes.folder)
            stand_in = partial(self._set, image, values, Scope.UNCALIBRATED_IMAGES)
            self._notices.problem(
                f"This file states {own.width:.4g} {own.unit} per pixel, but is measured with the "
                f"folder’s {scale.width:.4g} {scale.unit}.",
                _TOPIC,
                {"Use the files’ own": stand_in},
            )
