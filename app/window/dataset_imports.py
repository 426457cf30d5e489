"""Importing a dataset's annotations: on request, and as an offer when a folder holds some."""

import threading
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QWidget

from scribblecut.core.document.folder import Folder
from scribblecut.core.document.work import Status
from scribblecut.core.errors import Ambiguous, Cancelled, InputError
from scribblecut.core.io.datasets.formats import FORMATS, IMPORT_FORMATS

from .autosaver import Autosaver
from .background.worker import Worker
from .commands import Actions
from .dialogs import dataset_import
from .dialogs.dataset_import import ImportChoice
from .editor import Editor
from .opener import Listing, Opener
from .panels.notices import Choices, Notices
from .preferences import Preferences

if TYPE_CHECKING:
    from scribblecut.core.document.importing import ImportReport

_OFFER, _RUNNING, _RESULT = "import offer", "importing", "imported"
_CLASSES_SHOWN = 8  # in the notice, which lies over the picture


class DatasetImports(QObject):
    """An import writes saved files in the background, and the folder is then opened again."""

    def __init__(
        self,
        window: QWidget,
        editor: Editor,
        opener: Opener,
        autosaver: Autosaver,
        actions: Actions,
        notices: Notices,
        preferences: Preferences,
    ) -> None:
        super().__init__(window)
        self._window, self._editor, self._opener = window, editor, opener
        self._autosaver, self._notices, self._preferences = autosaver, notices, preferences
        self._worker = Worker(self, "dataset imports", notices.failure)
        self._folder: Folder | None = None  # the one last opened, even if it has no images
        self._reopening: Path | None = None
        actions.serve(import_dataset=self._ask)
        opener.folder_opened.connect(self._follow)
        opener.imageless.connect(self._follow)

    def _follow(self, listing: Listing | None) -> None:
        """Look for annotations in a folder that was opened, unless an import reopened it."""
        folder = self._folder = listing.folder if listing else None
        reopening, self._reopening = self._reopening, None
        self._notices.clear(_OFFER)
        if folder is not None and folder.path != reopening:
            self._notices.clear(_RESULT)
            self._worker.replace(partial(_look, folder), partial(self._offer, folder))

    def _offer(self, folder: Folder, holdings: str) -> None:
        if holdings and folder is self._folder and _RUNNING not in self._notices.shown:
            start = partial(self._start, folder.path, ImportChoice(folder.path, False), {})
            choices: Choices = {"Import": start, "Not now": lambda: None}
            self._notices.offer(f"This folder holds {holdings}.", _OFFER, choices)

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
        stopped, worker, opened = threading.Event(), self._worker, self._folder
        self._notices.clear(_OFFER, _RESULT, "unreadable")
        self._notices.working("Importing…", _RUNNING, stopped.set)

        def job() -> "ImportReport | None":
            from scribblecut.core.document.importing import Import

            progress = partial(worker.post, self._notices.progress, _RUNNING)
            try:
                return Import(Folder(path), choice.source, answers).run(
                    progress,
                    lambda: stopped.is_set() or worker.closed,
                    replace_work=choice.replace_work,
                )
            except Cancelled:
                return None

        def done(report: "ImportReport | None") -> None:
            self._report(report)
            if report is not None and report.format in FORMATS:  # it most likely leaves as it came
                self._preferences.set("format", report.format)
            if self._folder is opened:
                self._reopening = path
                self._opener.reopen(path)

        def failed(error: BaseException) -> None:
            self._notices.clear(_RUNNING)
            if not isinstance(error, Ambiguous):
                self._notices.failure(error, _RESULT)
            elif (answer := dataset_import.ask_reading(self._window, error)) is not None:
                self._start(path, choice, answers | {error.option: answer})

        def when_saved(saved: bool) -> None:
            if saved:
                worker.add(job, done, failed)
            else:
                failed(InputError("Nothing was imported, since some work is not saved."))

        self._autosaver.when_saved(when_saved)

    def _report(self, report: "ImportReport | None") -> None:
        """Show the counts of a finished import. `report` is None if it was cancelled."""
        self._notices.clear(_RUNNING)
        if report is None:
            self._notices.say("The import was stopped. What it had saved stays.", _RESULT)
            return
        counts, hidden = report.class_counts, len(report.class_counts) - _CLASSES_SHOWN
        text = f"{report.summary}\n{', '.join(counts[:_CLASSES_SHOWN])}".strip()
        text += f", and {hidden:,} more" if hidden > 0 else ""
        show = partial(dataset_import.show_report, self._window, counts, report.skipped)
        if report.skipped:
            self._notices.problem(text, _RESULT, {"List skipped": show})
        elif hidden > 0 or report.crowds:
            self._notices.offer(text, _RESULT, {"List classes": show, "OK": lambda: None})
        else:
            self._notices.say(text, _RESULT)


def _look(folder: Folder) -> str:
    """Describe the annotations that `folder` holds for images with no work, or return ""."""
    from scribblecut.core.document.importing import Import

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
    return f"{IMPORT_FORMATS[found.format]} for {images} no work yet" if count else ""
