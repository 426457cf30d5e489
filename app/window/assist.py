"""The assist switch: installing, downloading, and encoding each image in the background."""

import sys
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QWidget

from scribblecut.core.predictors.sam import availability

from .background.engine import without_pauses
from .background.worker import Worker
from .commands import Actions
from .dialogs.model import ask_model
from .editor import Editor
from .open_image import Plate
from .opener import Opener
from .panels.notices import Notices, explain
from .preferences import Preferences

_TOPIC = "assist"


class Assist(QObject):
    """The built-in predictor answers until the model has encoded the image, and if it fails."""

    def __init__(
        self,
        window: QWidget,
        editor: Editor,
        opener: Opener,
        actions: Actions,
        notices: Notices,
        preferences: Preferences,
    ) -> None:
        super().__init__(window)
        self._window, self._editor, self._opener = window, editor, opener
        self._switch, self._notices, self._preferences = actions["assist"], notices, preferences
        self._worker = Worker(self, "assist", self._fail)
        self._model = preferences.get("assist_model", availability.DEFAULT_MODEL)
        self._usable = False  # switched on, installed and downloaded
        self._encoding: Plate | None = None
        self._unwanted = threading.Event()  # stops that encoding
        self._called_off = threading.Event()
        # Saved work keeps its mask until the user edits it or asks for assist on it.
        self._untouched: object = None
        self._switch.setChecked(preferences.get("assist", False))
        self._checked = False
        actions.serve(assist=self._toggle, assist_model=self._choose_model)
        editor.opened.connect(self._start)
        editor.stepped.connect(self._review)
        editor.assist_failed.connect(self._fail)
        opener.prepared.connect(self._review)

    def _start(self) -> None:
        if (image := self._editor.image) is not None:
            self._untouched = image.document.work.recipe
            image.document.ready_predictor = None
            if self._switch.isChecked() and not self._checked:
                self._check()

    def _toggle(self) -> None:
        self._preferences.set("assist", self._switch.isChecked())
        self._untouched = None
        if self._switch.isChecked():
            self._check()
        else:
            self._stop(solve_again=True)

    def _choose_model(self) -> None:
        if (model := ask_model(self._window, self._model)) not in (None, self._model):
            self._model, self._untouched = model, None
            self._preferences.set("assist_model", model)
            self._restart()  # an open question was about the other model
            if self._switch.isChecked():
                self._check()

    def _restart(self) -> threading.Event:
        """Disown whatever is under way."""
        self._usable = False
        self._want(None)
        self._called_off.set()
        self._called_off = threading.Event()
        self._notices.clear(_TOPIC)
        return self._called_off

    def _stop(self, *, solve_again: bool) -> None:
        self._restart()
        self._switch.setChecked(False)
        self._preferences.set("assist", False)
        if (image := self._editor.image) is not None:
            image.document.ready_predictor = None
            if solve_again and image.document.work.predictor:
                self._editor.amend(image, lambda document: document.set_predictor(None))

    def _fail(self, error: BaseException) -> None:
        self._give_up(f"Assist is off, and the built-in predictor goes on. {explain(error)}")

    def _give_up(self, reason: str) -> None:
        work = self._editor.work
        self._stop(solve_again=work is not None and work.mask is None)  # a finished mask stays
        self._notices.problem(reason, _TOPIC)

    def _check(self) -> None:
        self._checked, called_off = True, self._restart()
        if not availability.is_installed():
            self._give_up(availability.INSTALL_HINT)
            return

        def missing_bytes(model: str) -> int | None:
            return None if availability.is_downloaded(model) else availability.download_size(model)

        def checked(size: int | None) -> None:
            if called_off.is_set():
                return
            if size is None:
                self._usable = True
                self._review()
                return
            self._switch.setChecked(False)  # until the user agrees
            self._preferences.set("assist", False)
            question = (
                f"Assist needs the model {self._model}. Download it once ({size / 1e6:,.0f} MB)?"
            )
            self._notices.problem(question, _TOPIC, {"Download": self._download})

        self._worker.add(partial(missing_bytes, self._model), checked)

    def _download(self) -> None:
        model, called_off = self._model, self._restart()
        self._switch.setChecked(True)
        self._notices.working(f"Downloading {model}…", _TOPIC, self._switch.trigger)
        progress = partial(self._worker.post, self._notices.progress, _TOPIC)
        self._worker.add(
            lambda: availability.download(
                model, progress, lambda: called_off.is_set() or self._worker.closed
            ),
            lambda _: None if called_off.is_set() else self._toggle(),
        )

    def _review(self) -> None:
        image = self._editor.image
        if not self._usable:
            return
        if image is None or self._model in image.plate.assistants:
            self._notices.clear(_TOPIC)
        elif _TOPIC not in self._notices.shown:
            self._notices.working("Assist is reading this image. You can draw meanwhile.", _TOPIC)
        if image is None:
            self._want(None)
            return
        document = image.document
        if self._model not in image.plate.assistants:
            document.ready_predictor = None
        elif document.ready_predictor != self._model and not document.dragging:
            document.ready_predictor = self._model
            if document.work.recipe != self._untouched and not document.work.is_blank:
                self._editor.amend(image, lambda edited: edited.set_predictor(self._model))
        upcoming = self._opener.upcoming
        plates = image.plate, *([upcoming.plate] if upcoming else [])
        self._want(next((plate for plate in plates if self._model not in plate.assistants), None))

    def _want(self, plate: Plate | None) -> None:
        """Encode `plate`, and stop encoding any other, for which nobody is waiting."""
        if plate is self._encoding:
            return
        self._encoding, model = plate, self._model
        self._unwanted.set()
        self._unwanted = unwanted = threading.Event()
        if plate is None:
            return

        def done(predictor: object) -> None:
            plate.assistants = {model: predictor}
            self._review()

        self._worker.add(
            partial(_prepared, plate, model, lambda: unwanted.is_set() or self._worker.closed),
            done,
            lambda error: None if unwanted.is_set() else self._fail(error),
        )


def _prepared(plate: Plate, model: str, cancelled: Callable[[], bool]) -> Any:
    from scribblecut.core.predictors.sam.sam import SamPredictor

    predictor = SamPredictor(model)
    prepare = partial(predictor.prepare, plate.picture.pixels, cancelled)
    if "torch" in sys.modules:
        prepare()
    else:
        without_pauses(prepare)
    return predictor
