"""Telling the user whenever saving goes otherwise than planned."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QObject

from scribblecut.core.project.document import Document
from scribblecut.core.project.store import ConflictError

from .commands import Actions
from .editor import Editor
from .panels.notices import Choices, Notices


class SaveNotices(QObject):
    """The project saves by itself. This reports on it, and offers the ways out of a failure.

    `reload` shows an image again after its unsaved work was given up.
    """

    def __init__(
        self, editor: Editor, actions: Actions, notices: Notices, reload: Callable[[Path], object]
    ) -> None:
        super().__init__(editor)
        self._editor, self._notices, self._reload = editor, notices, reload
        self._project, self._saver = editor.project, editor.project.saver
        self._complaint: object = None  # the failure that was last shown
        self._told: Path | None = None  # the image whose place in the data folder was last named
        self._changed_pages: list[int] = []
        self._project.changed.add(self._follow)
        editor.opened.connect(self._review)
        editor.stepped.connect(self._review_change)
        actions.serve(save=self._save_now)

    def _save_now(self) -> None:
        self._saver.retry()
        self._saver.hurry()
        self._project.when(lambda: not self._saver.pending, self._say_where)

    def _say_where(self) -> None:
        if (image := self._editor.image) is None or self._saver.failures:
            return
        store = image.document.store
        if store.work is None:
            self._notices.say("There is nothing to save yet. Work saves itself as you draw.")
        elif store.in_data_folder:
            self._told = store.image
            text = f"Your work is saved in your data folder: {store.path.parent}"
            self._notices.say(text, "place")
        else:
            self._notices.say(f"Your work saves itself, to {store.path.name} beside the image.")

    def _review(self) -> None:
        """Show any problem with the saved file of the image that has just been opened."""
        self._notices.clear("saved file", "changed image", "place")
        if (image := self._editor.image) is None:
            return
        store = image.document.store
        if store.problem:
            kept = "That file is left as it is, and new work goes to your data folder."
            self._notices.problem(f"{store.problem}. {kept}", "saved file")
        elif store.classes.problem:
            self._notices.problem(store.classes.problem, "saved file")
        elif store.notice:
            self._notices.problem(store.notice, "saved file")
        self._changed_pages = []
        self._review_change()

    def _review_change(self) -> None:
        """Warn of work that was made on other pixels, until the user clears it or says it fits."""
        if (image := self._editor.image) is None:
            return
        pages, earlier = image.document.changed_pages, self._changed_pages
        self._changed_pages = pages
        if not pages:
            self._notices.clear("changed image")
        elif pages != earlier:
            what = "the mask on each page" if pages != [image.index] else "the mask"
            notice = image.document.store.change_notice
            self._notices.problem(
                f"{notice}. Check {what}, or clear it. Exports leave it out.",
                "changed image",
                {"It still fits": lambda: self._editor.amend(image, Document.accept_changed_image)},
            )

    def _follow(self, document: Document) -> None:
        """Show or clear the notice of a failed save, after any change to a document."""
        failure = self._saver.failures.get(document)
        image, store = self._editor.image, document.store
        if failure and failure is not self._complaint:
            self._complaint = failure
            self._complain(document, failure.error)
        elif not self._saver.failures:
            self._complaint = None
            self._notices.clear("saving")
        is_shown = image is not None and image.document is document
        if is_shown and store.work and store.image != self._told and store.in_data_folder:
            self._say_where()

    def _complain(self, document: Document, error: Exception) -> None:
        choices: Choices = {"Try again": self._saver.retry}
        if isinstance(error, ConflictError):
            choices = {
                "Keep mine": lambda: self._saver.save(document, take_over=True),
                "Load theirs": lambda: self._give_way(document),
            }
        self._notices.problem(f"Not saved: {error}", "saving", choices)

    def _give_way(self, document: Document) -> None:
        self._project.discard(document)
        if (image := self._editor.image) is not None and image.document is document:
            self._reload(image.path)
