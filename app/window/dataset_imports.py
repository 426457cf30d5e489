"""Importing a dataset's annotations: on request, and as an offer when a folder holds some."""

import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QWidget

from scribblecut.core.document.folder import Folder
from scribblecut.core.document.work import Status
from scribblecut.core.errors import Cancelled, InputError
from scribblecut.core.io.datasets.formats import FORMATS, IMPORT_FORMATS

from .autosaver import Autosaver
from .background.worker import Worker
from .commands import Actions
from .dialogs import dataset_import, export
from .editor import Editor
from .opener import Listing, Opener
from .panels.notices import Notices
from .preferences import Preferences

if TYPE_CHECKING:
    from scribblecut.core.document.importing import Import, ImportReport

_OFFER, _RUNNING, _RESULT = "import offer", "importing", "imported"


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
        folder = self._folder = listing.folder if listing else None
        reopening, self._reopening = self._reopening, None
        self._notices.clear(_OFFER)
        if folder is not None and folder.path != reopening:
            self._notices.clear(_RESULT)
            self._worker.replace(partial(_look, folder), partial(self._offer, folder))

    def _offer(self, folder: Folder, found: "tuple[Import, int] | None") -> None:
        if found and found[1] and folder is self._folder and _RUNNING not in self._notices.shown:
            images = f"{found[1]:,} images that have" if found[1] > 1 else "one image that has"
            kind = IMPORT_FORMATS[found[0].format]
            self._notices.offer(
                f"This folder holds {kind} for {images} no work yet.",
                _OFFER,
                {
                    "Import": lambda: self._start(folder.path, lambda: found[0]),
                    "Not now": lambda: None,
                },
            )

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
            self._start(path, partial(_found, path, choice.source), choice.replace_work)

    def _start(self, path: Path, find: "Callable[[], Import]", replace_work: bool = False) -> None:
        stopped, worker, opened = threading.Event(), self._worker, self._folder
        self._notices.clear(_OFFER, _RESULT, "unreadable")
        self._notices.working("Importing…", _RUNNING, stopped.set)

        def job() -> "ImportReport | None":
            progress = partial(worker.post, self._notices.progress, _RUNNING)
            try:
                return find().run(
                    progress, lambda: stopped.is_set() or worker.closed, replace_work=replace_work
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

        def when_saved(saved: bool) -> None:
            if saved:
                worker.add(job, done, self._fail)
            else:
                self._fail(InputError("Nothing was imported, since some work is not saved."))

        self._autosaver.when_saved(when_saved)

    def _fail(self, error: BaseException) -> None:
        self._notices.clear(_RUNNING)
        self._notices.failure(error, _RESULT)

    def _report(self, report: "ImportReport | None") -> None:
        self._notices.clear(_RUNNING)
        if report is None:
            self._notices.say("The import was stopped. What it had saved stays.", _RESULT)
        elif report.skipped:
            listing = partial(export.show_skipped, self._window, report.skipped)
            self._notices.problem(report.summary, _RESULT, {"List skipped": listing})
        else:
            self._notices.say(report.summary, _RESULT)


def _found(folder: Path, source: Path) -> "Import":
    from scribblecut.core.document.importing import Import

    return Import(Folder(folder), source)


def _look(folder: Folder) -> "tuple[Import, int] | None":
    """The annotations that the folder holds, if any, and how many images they would be new to."""
    from scribblecut.core.document.importing import Import

    if folder.images and Status.NEW not in map(folder.status, folder.images):
        return None  # parsing a large JSON file would stall the window for nothing
    try:
        found = Import(folder)
    except InputError:
        return None
    return found, found.new_images
