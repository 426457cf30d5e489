"""Importing a dataset's annotations: on request, and as an offer when a folder holds some."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QWidget

from scribblecut.core.document.work import Status
from scribblecut.core.errors import Ambiguous, InputError
from scribblecut.core.io.datasets.formats import export_formats, import_formats
from scribblecut.core.project.folder import Folder
from scribblecut.core.project.runner import Job

from .commands import Actions
from .dialogs import dataset_import
from .dialogs.dataset_import import ImportChoice
from .dialogs.export import list_choice, with_counts
from .editor import Editor
from .opener import Listing, Opener
from .panels.notices import Choices, Notices
from .preferences import Preferences

if TYPE_CHECKING:
    from scribblecut.core.project.importing import ImportReport

_OFFER, _RUNNING, _RESULT = "import offer", "importing", "imported"
_BOXES = "boxes"
_LANE = "datasets"


class DatasetImports(QObject):
    """Serves dataset imports. One writes saved files in the background, then reopens the folder."""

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
        self._notices, self._preferences = notices, preferences
        self._fill_boxes = actions["fill_boxes"]
        self._folder: Folder | None = None  # the one last opened, even if it has no images
        self._reopening: Path | None = None
        actions.serve(import_dataset=self._ask)
        opener.folder_opened.connect(self._follow)
        opener.imageless.connect(self._follow)

    def _follow(self, listing: Listing | None) -> None:
        """Look for annotations in a folder that was opened, unless an import reopened it."""
        folder = self._folder = listing.folder if listing else None
        reopening, self._reopening = self._reopening, None
        self._notices.clear(_OFFER, _BOXES)
        if folder is not None:
            self._editor.runner.replace(_BOXES, lambda _: _count_boxed(folder), self._offer_masks)
        if folder is not None and folder.path != reopening:
            self._notices.clear(_RESULT)
            self._editor.runner.replace(
                _LANE, lambda _: _describe_annotations(folder), partial(self._offer, folder)
            )

    def _offer(self, folder: Folder, holdings: str) -> None:
        if holdings and folder is self._folder and _RUNNING not in self._notices.shown:
            start = partial(self._start, folder.path, ImportChoice(folder.path, False), {})
            choices: Choices = {"Import": start, "Not now": lambda: None}
            self._notices.offer(f"This folder holds {holdings}.", _OFFER, choices)

    def _offer_masks(self, count: int) -> None:
        if count and self._folder:
            images = f"{count:,} images have" if count > 1 else "One image has"
            choices: Choices = {"Make masks": self._fill_boxes.trigger, "Later": lambda: None}
            self._notices.offer(f"{images} boxes that assist can turn into masks.", _BOXES, choices)

    def _ask(self) -> None:
        image = self._editor.image
        shown = image.shown.picture.path if image else None
        path = shown and shown.parent
        if shown and self._folder and self._folder.path in shown.parents:
            path = self._folder.path
        if path is None:
            self._notices.say("Open the folder of the images first.")
        elif _RUNNING in self._notices.shown:
            self._notices.say("An import is under way.")
        elif choice := dataset_import.ask_source(self._window, path):
            self._start(path, choice, {})

    def _start(self, path: Path, choice: ImportChoice, answers: dict[str, str]) -> None:
        """Import into the folder at `path`. After each question it starts again with the answer."""
        opened = self._folder

        def work(job: Job) -> "ImportReport":
            from scribblecut.core.project.importing import Import

            found = Import(Folder(path), choice.source, answers)
            return found.run(
                job.progress, job.cancelled, replace_work=choice.replace_work, boxes=True
            )

        def reopen() -> None:
            if self._folder is opened:
                self._reopening = path
                self._opener.reopen(path)

        def done(report: "ImportReport") -> None:
            self._report(report)
            if report.format in export_formats():  # the likeliest format for an export
                self._preferences.set("format", report.format)
            reopen()

        def ended() -> None:
            if job.cancelled() and _RESULT not in self._notices.shown:
                self._notices.say("The import was stopped. What it had saved stays.", _RESULT)
                reopen()

        def failed(error: BaseException) -> None:
            self._notices.clear(_RUNNING)
            if not isinstance(error, Ambiguous):
                self._notices.failure(error, _RESULT)
            elif (answer := dataset_import.ask_reading(self._window, error)) is not None:
                # Posted, so that this job ends and clears its notice first.
                self._editor.runner.post(
                    self._start, path, choice, answers | {error.option: answer}
                )

        self._editor.interrupt()
        self._notices.clear(_OFFER, _RESULT, "unreadable")
        job = self._editor.project.start(_LANE, work, done, failed)
        job.ended.add(ended)
        self._notices.follow(job, "Importing…", _RUNNING)

    def _report(self, report: "ImportReport") -> None:
        """Show the counts of a finished import."""
        choices = list_choice(self._window, report.skipped, report.class_counts)
        if report.crowds:  # this news stays until it has been read
            choices["OK"] = lambda: None
        show = self._notices.problem if report.skipped else self._notices.say
        show(with_counts(report.summary, report.class_counts), _RESULT, choices)


def _count_boxed(folder: Folder) -> int:
    """Count the images that have imported boxes without masks."""
    return sum(folder.status(image) == Status.BOXED for image in folder.images)


def _describe_annotations(folder: Folder) -> str:
    """Describe the annotations that `folder` holds for images with no work, or return ""."""
    from scribblecut.core.project.importing import Import

    if folder.images and Status.NEW not in map(folder.status, folder.images):
        return ""  # parsing a large JSON file would stall the window for nothing
    try:
        found = Import(folder)
    except Ambiguous:
        # Which images they are for depends on the answer, so any work ends the offer.
        has_work = any(folder.status(image) != Status.NEW for image in folder.images)
        return "" if has_work else "annotations that can be imported"
    except InputError:
        return ""
    count = found.new_images
    images = f"{count:,} images that have" if count > 1 else "one image that has"
    return f"{import_formats()[found.format].title} for {images} no work yet" if count else ""
