"""The commands that change many images or pages in the background, each as one undoable step."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QWidget

from scribblecut.core.document.work import Status
from scribblecut.core.project.axes import UnnamedAxis
from scribblecut.core.project.ending import EndObjects
from scribblecut.core.project.folder import Folder
from scribblecut.core.project.runner import Job
from scribblecut.core.project.runs import (
    Apply,
    ClearCrowds,
    FillBoxes,
    NeedsModel,
    Prepare,
    Propagate,
    Run,
)

from .assist import Assist
from .commands import Actions
from .dialogs.along import ask_along, ask_meaning
from .dialogs.export import list_choice
from .editor import Editor
from .panels.notices import Notices
from .tools import Tools

if TYPE_CHECKING:
    from scribblecut.core.find.lesson import Lesson

_RUNNING = "filling"


class RunCommands(QObject):
    """Serves the commands that start a `Run`. One runs at a time, and the user can work on."""

    def __init__(
        self,
        window: QWidget,
        editor: Editor,
        tools: Tools,
        actions: Actions,
        notices: Notices,
        assist: Assist,
    ) -> None:
        super().__init__(window)
        self._window, self._editor, self._project = window, editor, editor.project
        self._actions, self._notices, self._assist = actions, notices, assist
        self._tools = tools
        self._job: Job | None = None
        self._preparing: tuple[Path, Job] | None = None  # since the image on screen was opened
        self._learner: Apply | None = None  # the run that has learnt the most lately
        self._answers: dict[Path, str] = {}  # what the user has told Apply that a stack's pages are
        actions.serve(
            end_object=self._end_objects,
            apply=self._apply,
            propagate=self._propagate,
            fill_boxes=partial(self._with_model, "Make Masks from Boxes", self._fill_boxes),
            clear_crowds=partial(self._start, "Clearing the crowd flags…", ClearCrowds),
        )
        editor.stepped.connect(self._refresh)
        editor.opened.connect(self._stop_preparing)

    @property
    def running(self) -> bool:
        return self._job is not None

    @property
    def lesson(self) -> "Lesson | None":
        """What was last learnt from the objects of the open folder or stack, with this model."""
        run, image = self._learner, self._editor.image
        if run is None or image is None or run.model != self._model:
            return None
        return run.lesson if run.folder is self._project.folder or run.only == image.path else None

    def stop(self) -> None:
        """Cancel the run under way. What it has done so far stays."""
        if self._job is not None:
            self._job.cancel()

    def prepare(self, image: Path, status: Status) -> None:
        """Suggest objects on the `image` that the user will come to next, in the background.

        An image without work is left to any run that is under way, since undoing that run would
        not otherwise clear it.
        """
        folder, model = self._project.folder, self._model
        if folder is None or model is None or (self.running and status == Status.NEW):
            return
        if self._preparing and self._preparing[0] == image:
            return
        self._stop_preparing()
        run = Prepare(folder, image, model)

        def keep_lesson() -> None:
            self._learner = run if run.lesson else self._learner

        self._preparing = image, self._project.run(run)
        self._preparing[1].ended.add(keep_lesson)

    def _stop_preparing(self) -> None:
        """Cancel the preparation, unless it is of the image on screen and that is still blank."""
        preparing, self._preparing, shown = self._preparing, None, self._editor.image
        if preparing and not (shown and shown.path == preparing[0] and shown.page.is_blank):
            preparing[1].cancel()

    @property
    def _model(self) -> str | None:
        return self._project.solver.model

    def _refresh(self) -> None:
        is_idle, page = not self.running, self._editor.page
        self._actions.enable(is_idle and self._editor.has_others, "apply", "propagate")
        in_folder = self._project.folder is not None
        self._actions.enable(is_idle and in_folder, "clear_crowds", "fill_boxes")
        if page is not None and page.filled_in is None:  # as when Apply has just been undone
            self._stop_preparing()

    def _with_model(self, title: str, command: Callable[[], object]) -> None:
        """Give a `command` once there is a model, unless the user has left for other work."""
        place = self._project.folder or self._editor.image

        def if_still_here() -> None:
            if place is (self._project.folder or self._editor.image):
                command()

        self._assist.require(title, if_still_here)

    def _apply(self) -> None:
        """Apply, once the user has said what the pages are if the stack on screen does not."""
        image, along = self._editor.image, "both"
        if image and {axis for axis, _ in image.shown.picture.axes} == {"I"}:
            answer = image.document.work.along or self._answers.get(image.path)
            if not (answer := answer or ask_meaning(self._window, "Apply", or_unrelated=True)):
                return
            along = self._answers[image.path] = answer

        def make(folder: Folder, only: Path | None) -> Apply:
            self._learner = Apply(folder, only, self._model, along)
            return self._learner

        self._start("Applying…", make)

    def _fill_boxes(self) -> None:
        self._start("Making masks from boxes…", partial(FillBoxes, model=self._model))

    def _propagate(self) -> None:
        image = self._editor.image
        axes = {axis for axis, _ in image.shown.picture.axes} if image else set()
        if along := (ask_along(self._window) if "T" in axes and len(axes) > 1 else "both"):
            self._propagate_along(along)

    def _propagate_along(self, along: str) -> None:
        image, make = self._editor.image, partial(Propagate, model=self._model, along=along)
        self._start("Propagating…", make, alone=bool(image and image.shown.picture.axes))

    def _ask_meaning(self) -> None:
        """Ask what the pages of a stack are, and propagate along them."""
        if along := ask_meaning(self._window, "Propagate"):
            self._propagate_along(along)

    def _end_objects(self) -> None:
        """Remove the selected objects from this page on, which for a clip's frames takes a run."""
        image, labels, index = self._editor.image, self._tools.selected, self._editor.index
        if image is not None and image.shown.picture.pages == 1:
            self._start("Removing…", lambda folder, _: EndObjects(folder, image.path, labels))
        else:
            self._editor.amend_finished(
                lambda document: document.remove_objects(labels, index, onwards=True)
            )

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
        self._job = self._project.run(run, self._report, self._fail)
        self._job.ended.add(self._end)
        self._notices.follow(self._job, text, _RUNNING)
        self._refresh()

    def _report(self, run: Run) -> None:
        text = run.summary
        unasked = set(run.unnamed) - self._answers.keys() if isinstance(run, Apply) else set()
        if unasked:
            text += f" To link the pages of {min(unasked).name}, open it and apply again."
        choices = list_choice(self._window, run.skipped)
        self._notices.report(text, choices, is_complete=not (unasked or run.skipped))

    def _fail(self, error: BaseException) -> None:
        """Get what a run turned out to lack, a model or an answer, and start it again."""
        if isinstance(error, NeedsModel):
            self._project.runner.post(self._with_model, "Applying objects", self._apply)
        elif isinstance(error, UnnamedAxis):
            self._project.runner.post(self._ask_meaning)
        else:
            self._project.runner.failed(error)

    def _end(self) -> None:
        self._job = None
        self._editor.stepped.emit()
