"""The assist switch: installing, downloading, and encoding each image in the background."""

import sys
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QWidget

from scribblecut.core.document.page import Action
from scribblecut.core.predictors.sam import availability

from .background.engine import without_pauses
from .background.worker import Worker
from .commands import Actions
from .dialogs.model import ask_model
from .editor import Editor
from .open_image import OpenImage, PageCache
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
        self._encoding: PageCache | None = None
        self._unwanted = threading.Event()  # stops that encoding
        self._called_off = threading.Event()
        self._settled: set[Action | None] = set()  # edits that are not to be solved again
        self._switch.setChecked(preferences.get("assist", False))
        self._checked = False
        actions.serve(assist=self._toggle, assist_model=self._choose_model)
        editor.opened.connect(self._start)
        editor.stepped.connect(self._review)
        editor.assist_failed.connect(self._fail)
        opener.prepared.connect(self._review)

    def _start(self) -> None:
        if (image := self._editor.image) is not None:
            pages = image.opened_with.pages.values()
            self._settled = {edit.action for page in pages for edit in page.edits}
            if self._switch.isChecked() and not self._checked:
                self._check()

    def _toggle(self) -> None:
        self._preferences.set("assist", self._switch.isChecked())
        if self._switch.isChecked():
            self._check()
        else:
            self._stop()

    def _choose_model(self) -> None:
        if (model := ask_model(self._window, self._model)) not in (None, self._model):
            self._model = model
            self._preferences.set("assist_model", model)
            self._restart()  # an open question was about the other model
            if self._switch.isChecked():
                self._check()

    def _restart(self) -> threading.Event:
        """Disown whatever is under way."""
        self._usable, self._editor.model = False, None
        self._want(None)
        self._called_off.set()
        self._called_off = threading.Event()
        self._notices.clear(_TOPIC)
        return self._called_off

    def _stop(self) -> None:
        self._restart()
        self._switch.setChecked(False)
        self._preferences.set("assist", False)

    def _fail(self, error: BaseException) -> None:
        self._give_up(f"Assist is off, and the built-in predictor goes on. {explain(error)}")

    def _give_up(self, reason: str) -> None:
        self._stop()
        self._editor.retry()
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
                self._usable, self._editor.model = True, self._model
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
        if image is None or self._model in image.shown.assistants:
            self._notices.clear(_TOPIC)
        elif _TOPIC not in self._notices.shown:
            self._notices.working("Assist is reading this image. You can draw meanwhile.", _TOPIC)
        if image is None:
            self._want(None)
            return
        if self._model in image.shown.assistants and not image.document.dragging:
            self._assist_earlier_strokes(image)
        upcoming = self._opener.upcoming
        caches = image.shown, *([upcoming.shown] if upcoming else [])
        self._want(next((cache for cache in caches if self._model not in cache.assistants), None))

    def _assist_earlier_strokes(self, image: OpenImage) -> None:
        """Those drawn since the image was opened, once each, as a step that can be undone."""
        edits = () if image.index in image.document.work.done else image.page.edits
        early = {e.action for e in edits if not (e.stale or e.predictor)} - self._settled
        if early:
            self._settled |= early
            with self._editor.editing() as document:
                document.solve_again(image.index, lambda edit: edit.action in early)

    def _want(self, cache: PageCache | None) -> None:
        """Encode `cache`, and stop encoding any other, for which nobody is waiting."""
        if cache is self._encoding:
            return
        self._encoding, model = cache, self._model
        self._unwanted.set()
        self._unwanted = unwanted = threading.Event()
        if cache is None:
            return

        def done(predictor: Any) -> None:
            cache.assistants = {model: predictor}
            self._review()

        self._worker.add(
            partial(_prepared, cache, model, lambda: unwanted.is_set() or self._worker.closed),
            done,
            lambda error: None if unwanted.is_set() else self._fail(error),
        )


def _prepared(cache: PageCache, model: str, cancelled: Callable[[], bool]) -> Any:
    from scribblecut.core.predictors.sam.sam import SamPredictor

    predictor = SamPredictor(model)
    prepare = partial(predictor.prepare, cache.picture.pixels, cancelled)
    if "torch" in sys.modules:
        prepare()
    else:
        without_pauses(prepare)
    return predictor
