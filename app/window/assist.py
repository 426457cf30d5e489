"""The assist switch: looking for the model, offering it and downloading it."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, QTimer
from PySide6.QtWidgets import QWidget

from scribblecut.core.document.page import Page
from scribblecut.core.errors import InputError
from scribblecut.core.masks.stroke import Stroke
from scribblecut.core.predictors import hub
from scribblecut.core.predictors.models import DEFAULT_MODEL, family_of, releases
from scribblecut.core.project.runner import Job

from .commands import Actions
from .dialogs.model import ask_model
from .editor import Editor
from .panels.notices import Choices, Notices, explain
from .preferences import Preferences

_TOPIC, _LANE = "assist", "model"
_GENERAL_REASON = "Assist finds objects far better, with"
_OFFER = (
    "{reason} {0.publisher}’s {0.title} model. Download it once from huggingface.co? Your images "
    "stay on this computer."
)


class Assist(QObject):
    """Serves the assist switch, which is on whenever the model is on disk, unless switched off.

    The project's solver uses the model. If that fails, the built-in predictor takes over.
    """

    def __init__(
        self,
        window: QWidget,
        editor: Editor,
        actions: Actions,
        notices: Notices,
        preferences: Preferences,
    ) -> None:
        super().__init__(window)
        self._window, self._editor, self._solver = window, editor, editor.project.solver
        self._switch, self._notices, self._preferences = actions["assist"], notices, preferences
        self._model = preferences.get("assist_model", DEFAULT_MODEL)
        self._name_model()
        self._saved_pages: list[Page] = []  # as the image on screen was opened
        self._switched_on = False  # true until the strokes drawn before the switch are solved again
        # The title of a command that waits for the model, and what it will then do.
        self._waiting: tuple[str, Callable[[], object]] | None = None
        actions.serve(assist=self._toggle, assist_model=self._choose_model)
        editor.opened.connect(self._note_saved_pages)
        editor.stepped.connect(self._review)
        self._solver.progressed.add(self._review)
        self._solver.failed.add(self._take_failure)
        if not preferences.get("assist_off", False):
            offer, self._solver.paused = not preferences.get("assist_offered", False), True
            QTimer.singleShot(0, self, partial(self._look_for_model, offer=offer))

    def require(self, title: str, then: Callable[[], object]) -> None:
        """Call `then` as soon as assist is on, for the command of that `title`.

        This switches assist on, which offers the download if the model is missing. The command is
        dropped if the user declines, or gives another that needs the model.
        """
        if self._solver.model:
            then()
            return
        self._waiting = title, then
        if not self._switch.isChecked():
            self._switch.trigger()

    def _name_model(self) -> None:
        """Put the model's family into the switch's short text, which the side panel shows."""
        self._switch.setIconText(f"Assist with {family_of(self._model).title}")

    def _note_saved_pages(self) -> None:
        work = self._editor.work
        self._saved_pages = list(work.pages.values()) if work else []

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

    def _restart(self, *, paused: bool = False) -> None:
        """Give up the model, and whatever was under way to get it."""
        self._editor.runner.cancel(_LANE)
        self._solver.use_model(None, paused=paused)
        self._notices.clear(_TOPIC)

    def _stop(self) -> None:
        self._restart()
        self._switch.setChecked(False)
        self._waiting = None

    def _take_failure(self, error: BaseException, assisted: bool) -> None:
        (self._fail if assisted else self._notices.failure)(error)

    def _fail(self, error: BaseException) -> None:
        self._stop()
        self._preferences.set("assist_off", True)
        text = f"Assist is off, and the built-in predictor goes on. {explain(error)}"
        self._notices.problem(text, _TOPIC)

    def _look_for_model(self, *, offer: bool) -> None:
        """Look for the model on disk. If it is missing and `offer` is true, offer the download."""
        self._restart(paused=True)
        model = self._model

        def looked(found: bool) -> None:
            self._switch.setChecked(found)
            self._switched_on = found
            self._solver.use_model(model if found else None)
            if found and self._waiting:
                (_, then), self._waiting = self._waiting, None
                then()
            elif not found and model not in releases():
                self._fail(InputError(f"{model}: the model’s folder is gone."))
            elif not found and offer:
                self._preferences.set("assist_offered", True)
                accept = f"Download {releases()[model].size / 1e6:.0f} MB"
                choices: Choices = {accept: self._download, "No thanks": self._stop}
                reason = f"{self._waiting[0]} needs" if self._waiting else _GENERAL_REASON
                self._notices.offer(_OFFER.format(family_of(model), reason=reason), _TOPIC, choices)

        self._editor.runner.replace(_LANE, lambda _: hub.is_downloaded(model), looked, self._fail)

    def _download(self) -> None:
        self._restart()
        model, size = self._model, releases()[self._model].size
        self._switch.setChecked(True)
        self._notices.working("Downloading the model. You can draw meanwhile.", _TOPIC, self._stop)

        def download(job: Job) -> None:
            hub.download(model, lambda done: job.progress(done, size), job.cancelled)

        def failed(error: BaseException) -> None:
            self._stop()
            self._notices.problem(f"{explain(error)}. Tick Assist to try again.", _TOPIC)

        job = self._editor.runner.replace(
            _LANE, download, lambda _: self._look_for_model(offer=False), failed
        )
        job.progressed.add(
            lambda *done: None if job.cancelled() else self._notices.progress(_TOPIC, *done)
        )

    def _review(self) -> None:
        """Show or clear the notice that the image is being encoded, as the solver progresses."""
        image = self._editor.image
        if self._solver.model is None:
            return
        if self._switched_on and not self._editor.dragging:
            self._switched_on = False
            self._assist_earlier_strokes()
        if image is None or self._model in image.shown.assistants or not self._solver.loaded:
            self._notices.clear(_TOPIC)
        elif _TOPIC not in self._notices.shown:
            self._notices.working("Assist is reading this image. You can draw meanwhile.", _TOPIC)

    def _assist_earlier_strokes(self) -> None:
        """Solve again what was drawn without assist since the image was opened, as one step."""
        image = self._editor.image
        if image is None or image.index in image.document.work.done or image.page.is_blank:
            return
        saved: set[Stroke] = set()
        for page in self._saved_pages:
            saved.update(page.strokes, page.classification.strokes if page.classification else ())
        with self._editor.editing() as document:
            document.solve_again(
                image.index, lambda edit: not (edit.predictor or saved.issuperset(edit.drawn))
            )
