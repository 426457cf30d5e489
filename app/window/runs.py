"""The commands that change many images or pages in the background, each as one undoable step."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QWidget

from scribblecut.core.project.folder import Folder
from scribblecut.core.project.runner import Job
from scribblecut.core.project.runs import Apply, ClearCrowds, FillBoxes, Propagate, Run

from .commands import Actions
from .dialogs.along import ask_along
from .dialogs.export import list_choice
from .editor import Editor
from .panels.notices import Notices

_RUNNING, _RESULT = "filling", "filled"


class RunCommands(QObject):
    """Serves the commands that start a `Run`. One runs at a time, and the user can work on."""

    def __init__(self, window: QWidget, editor: Editor, actions: Actions, notices: Notices) -> None:
        super().__init__(window)
        self._window, self._editor, self._project = window, editor, editor.project
        self._actions, self._notices = actions, notices
        self._job: Job | None = None
        self._awaiting_model: Folder | None = None  # whose boxes are filled once assist is on
        actions.serve(
            apply=lambda: self._start("Applying…", partial(Apply, model=self._model)),
            propagate=self._propagate,
            fill_boxes=self._fill_boxes,
            clear_crowds=partial(self._start, "Clearing the crowd flags…", ClearCrowds),
        )
        editor.stepped.connect(self._refresh)
        self._project.runner.ended.add(self._go_on_with_boxes)

    @property
    def running(self) -> bool:
        return self._job is not None

    def stop(self) -> None:
        """What has been done so far stays."""
        if self._job is not None:
            self._job.cancel()

    @property
    def _model(self) -> str | None:
        return self._project.solver.model

    def _refresh(self) -> None:
        image, folder = self._editor.image, self._project.folder
        stack = image is not None and image.shown.picture.pages > 1
        several = image is not None and (stack or (folder is not None and len(folder.images) > 1))
        self._actions.enable(several and not self.running, "apply", "propagate")
        self._actions.enable(folder is not None and not self.running, "clear_crowds", "fill_boxes")

    def _fill_boxes(self) -> None:
        """Make the masks as soon as assist is on. Switching it on offers the model's download."""
        self._awaiting_model = self._project.folder
        if not self._model and not self._actions["assist"].isChecked():
            self._actions["assist"].trigger()
        self._go_on_with_boxes()

    def _go_on_with_boxes(self) -> None:
        if self._model and self._awaiting_model and self._awaiting_model is self._project.folder:
            self._awaiting_model = None
            self._start("Making masks from boxes…", partial(FillBoxes, model=self._model))

    def _propagate(self) -> None:
        image = self._editor.image
        axes = {axis for axis, _ in image.shown.picture.axes} if image else set()
        if along := (ask_along(self._window) if "T" in axes and len(axes) > 1 else "both"):
            make = partial(Propagate, model=self._model, along=along)
            self._start("Propagating…", make, alone=bool(axes))

    def _start(
        self, text: str, make: Callable[[Folder, Path | None], Run], *, alone: bool = False
    ) -> None:
        """Run on the folder, or else on the stack. With `alone`, it keeps to the stack anyway."""
        image, folder = self._editor.image, self._project.folder
        if image is None or self.running:
            return
        self._editor.interrupt()
        only = image.path if folder is None or alone else None
        run = make(folder or Folder(image.path.parent, subfolders=False), only)
        self._job = self._project.run(run, self._report)
        self._job.ended.add(self._end)
        self._notices.clear(_RESULT)
        self._notices.follow(self._job, text, _RUNNING)
        self._refresh()

    def _report(self, run: Run) -> None:
        self._notices.report(run.summary, _RESULT, list_choice(self._window, run.skipped))

    def _end(self) -> None:
        self._job = None
        self._editor.stepped.emit()
