"""The assist switch: offering the model, downloading it, and encoding each image ahead."""

import functools
import threading
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer
from PySide6.QtWidgets import QWidget

from scribblecut.core.errors import InputError
from scribblecut.core.predictors import hub
from scribblecut.core.predictors.family import Family, MakePredictor
from scribblecut.core.predictors.models import DEFAULT_MODEL, family_of, releases

from .background.engine import Engine, without_pauses
from .background.worker import Worker
from .commands import Actions
from .dialogs.model import ask_model
from .editor import Editor
from .open_image import OpenImage, PageCache
from .opener import Opener
from .panels.notices import Notices, explain
from .preferences import Preferences

if TYPE_CHECKING:
    from scribblecut.core.predictors.contract import Predictor

_TOPIC = "assist"
_OFFER = (
    "Assist finds objects far better, with {0.publisher}’s {0.title} model. Download it once from "
    "huggingface.co? Your images stay on this computer."
)


class Assist(QObject):
    """On whenever the model is there, unless the user has switched it off.

    The built-in predictor previews until the model has encoded the image, and takes over if the
    model fails.
    """

    def __init__(
        self,
        window: QWidget,
        engine: Engine,
        editor: Editor,
        opener: Opener,
        actions: Actions,
        notices: Notices,
        preferences: Preferences,
    ) -> None:
        super().__init__(window)
        self._window, self._engine, self._editor, self._opener = window, engine, editor, opener
        self._switch, self._notices, self._preferences = actions["assist"], notices, preferences
        self._worker = Worker(self, "assist", self._fail)
        self._model = preferences.get("assist_model", DEFAULT_MODEL)
        self._name_model()
        self._encoding: PageCache | None = None
        self._unwanted = threading.Event()  # stops that encoding
        self._called_off = threading.Event()  # stops a download
        self._switched_on = False  # and the strokes drawn before that are yet to be solved again
        actions.serve(assist=self._toggle, assist_model=self._choose_model)
        editor.assistant_wanted.connect(self._encode_next)
        editor.assist_failed.connect(self._fail)
        for signal in (editor.stepped, opener.prepared, engine.changed):
            signal.connect(self._review)
        if not preferences.get("assist_off", False):
            offer = not preferences.get("assist_offered", False)
            QTimer.singleShot(0, self, partial(self._look_for_model, offer=offer))

    def _name_model(self) -> None:
        """Put the model's family into the switch's short text, which the side panel shows."""
        self._switch.setIconText(f"Assist with {family_of(self._model).title}")

    def _toggle(self) -> None:
        self._preferences.set("assist_off", not self._switch.isChecked())
        if self._switch.isChecked():
            self._look_for_model(offer=True)
        else:
            self._stop()

    def _choose_model(self) -> None:
        if (model := ask_model(self._window, self._model)) is not None:
            self._model = model
            self._name_model()
            self._preferences.set("assist_model", model)
            self._switch.setChecked(True)
            self._toggle()

    def _restart(self, *, expected: bool = False) -> threading.Event:
        """Disown whatever is under way."""
        self._editor.use_model(None, expected=expected)
        self._want(None)
        self._called_off.set()
        self._called_off = threading.Event()
        self._notices.clear(_TOPIC)
        return self._called_off

    def _stop(self) -> None:
        self._restart()
        self._switch.setChecked(False)

    def _fail(self, error: BaseException) -> None:
        self._stop()
        self._preferences.set("assist_off", True)
        text = f"Assist is off, and the built-in predictor goes on. {explain(error)}"
        self._notices.problem(text, _TOPIC)

    def _look_for_model(self, *, offer: bool) -> None:
        """On the disk alone. No network is used until the user accepts the offer."""
        model, called_off = self._model, self._restart(expected=True)

        def looked(found: bool) -> None:
            if called_off.is_set():
                return
            self._switch.setChecked(found)
            self._editor.use_model(model if found else None)
            if found:
                self._switched_on = True
                self._review()
            elif model not in releases():
                self._fail(InputError(f"{model}: the model’s folder is gone."))
            elif offer:
                self._preferences.set("assist_offered", True)
                accept = f"Download {releases()[model].size / 1e6:.0f} MB"
                self._notices.offer(
                    _OFFER.format(family_of(model)),
                    _TOPIC,
                    {accept: self._download, "No thanks": self._stop},
                )

        self._worker.add(partial(hub.is_downloaded, model), looked)

    def _download(self) -> None:
        model, called_off = self._model, self._restart()
        self._switch.setChecked(True)
        self._notices.working("Downloading the model. You can draw meanwhile.", _TOPIC, self._stop)

        def show(done: int) -> None:
            if not called_off.is_set():
                self._notices.progress(_TOPIC, done, releases()[model].size)

        def failed(error: BaseException) -> None:
            if not called_off.is_set():
                self._stop()
                self._notices.problem(f"{explain(error)}. Tick Assist to try again.", _TOPIC)

        self._worker.add(
            lambda: hub.download(
                model,
                partial(self._worker.post, show),
                lambda: called_off.is_set() or self._worker.closed,
            ),
            lambda _: None if called_off.is_set() else self._look_for_model(offer=False),
            failed,
        )

    def _review(self) -> None:
        image = self._editor.image
        if self._editor.model is None:
            return
        if self._switched_on and not (image and image.document.dragging):
            self._switched_on = False
            if image is not None:
                self._assist_earlier_strokes(image)
        if image is None or self._model in image.shown.assistants or not self._engine.ready:
            self._notices.clear(_TOPIC)
        elif _TOPIC not in self._notices.shown:
            self._notices.working("Assist is reading this image. You can draw meanwhile.", _TOPIC)
        self._encode_next()

    def _encode_next(self) -> None:
        """First a page whose mask is waited for, then the one on screen, then the next image."""
        if self._editor.model is not None and self._engine.ready:
            images = self._editor.image, self._opener.upcoming
            caches = self._editor.awaited, *(image.shown for image in images if image)
            self._want(next((c for c in caches if c and self._model not in c.assistants), None))

    def _assist_earlier_strokes(self, image: OpenImage) -> None:
        """Those drawn without assist since the image was opened, as a step that can be undone."""
        edits = () if image.index in image.document.work.done else image.page.edits
        saved = {edit.action for page in image.opened_with.pages.values() for edit in page.edits}
        if early := {e.action for e in edits if not (e.stale or e.predictor)} - saved:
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

        def done(predictor: "Predictor") -> None:
            cache.assistants = {model: predictor}
            self._editor.retry()
            self._review()

        self._worker.add(
            partial(_prepared, cache, model, lambda: unwanted.is_set() or self._worker.closed),
            done,
            lambda error: None if unwanted.is_set() else self._fail(error),
        )


def _prepared(cache: PageCache, model: str, cancelled: Callable[[], bool]) -> "Predictor":
    return _code_of(family_of(model))(cache.picture, hub.model_folder(model), cancelled)


@functools.cache
def _code_of(family: Family) -> MakePredictor:
    return without_pauses(family.load_code)
