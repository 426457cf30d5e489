"""Saving after each change, and telling the user whenever that goes otherwise than planned."""

from collections.abc import Callable

from PySide6.QtCore import QCoreApplication, QEvent, QObject, Signal

from scribblecut.core.document.autosave import Autosave
from scribblecut.core.document.document import Document
from scribblecut.core.document.store import ConflictError, Store
from scribblecut.core.errors import InputError

from .background.worker import Worker
from .commands import Actions
from .editor import Editor
from .open_image import OpenImage
from .panels.notices import Choices, Notices


class Autosaver(QObject):
    """`unsaved` holds the images whose last save failed. They stay in memory until one succeeds."""

    changed = Signal()
    reload_wanted = Signal(object)
    _reported = Signal(object, object)

    def __init__(self, editor: Editor, actions: Actions, notices: Notices) -> None:
        super().__init__(editor)
        self._editor, self._notices = editor, notices
        self._autosave = Autosave(self._reported.emit)
        self._worker = Worker(self, "saves", notices.failure)
        self._images: dict[Store, OpenImage] = {}
        self.unsaved: dict[OpenImage, InputError] = {}
        self._told: Store | None = None
        self._asked = False
        self._changed_pages: list[int] = []
        self._reported.connect(self._take_report)
        editor.committed.connect(self.save)
        editor.opened.connect(self._review)
        editor.stepped.connect(self._review_change)
        actions["save"].triggered.connect(self._save_now)

    def save(self, image: OpenImage, *, take_over: bool = False) -> None:
        if not image.abandoned:
            self._images[image.store] = image
            self._autosave.save(image.store, image.document.committed, take_over=take_over)

    def holds(self, image: OpenImage) -> bool:
        """Whether its latest work has yet to reach the disk."""
        return image.store in self._images

    def retry(self) -> None:
        for image in self.unsaved:
            self.save(image)

    def flush(self) -> None:
        """From any thread. The reports follow through the event loop."""
        self._autosave.flush()

    def when_saved(self, then: Callable[[bool], object]) -> None:
        """Call back once all work is finished and written, with whether every save succeeded."""

        def flush(*_: object) -> None:
            self._worker.add(self.flush, lambda _: then(not self.unsaved))

        if self._editor.image is None:
            flush()
        else:
            self._editor.when_finished(flush)

    def settle(self) -> bool:
        """Wait for every save, trying failed ones again. Returns whether all succeeded."""
        self.retry()
        self.flush()
        QCoreApplication.sendPostedEvents(self, QEvent.Type.MetaCall)
        return not self.unsaved

    def close(self) -> None:
        self._autosave.close()

    def _save_now(self) -> None:
        self.retry()
        if self._editor.image is not None:
            self._asked = True
            self.save(self._editor.image)

    def _review(self) -> None:
        self._notices.clear("saved file", "changed image", "place")
        if (image := self._editor.image) is None:
            return
        store = image.store
        if store.problem:
            kept = "That file is left as it is, and new work goes to your data folder."
            self._notices.problem(f"{store.problem}. {kept}", "saved file")
        elif store.classes is not None and store.classes.problem:
            self._notices.problem(store.classes.problem, "saved file")
        self._changed_pages = []
        self._review_change()

    def _review_change(self) -> None:
        """Only the user's word accepts work that was made on other pixels."""
        if (image := self._editor.image) is None:
            return
        pages, earlier = image.document.changed_pages, self._changed_pages
        self._changed_pages = pages
        if not pages:
            self._notices.clear("changed image")
        elif pages != earlier:
            what = "the mask on each page" if pages != [image.index] else "the mask"
            self._notices.problem(
                f"{image.store.change_notice}. Check {what}, or clear it. Exports leave it out.",
                "changed image",
                {"It still fits": lambda: self._editor.amend(image, Document.accept_changed_image)},
            )

    def _take_report(self, store: Store, error: InputError | None) -> None:
        image = self._images.get(store)
        if image is None or image.abandoned:
            self._images.pop(store, None)
            return
        if error is not None:
            self.unsaved[image] = error
            self._complain(image, error)
        else:
            if self.unsaved.pop(image, None) and not self.unsaved:
                self._notices.clear("saving")
            work = image.document.committed
            if store.work == work or (store.work is None and work.is_untouched):
                del self._images[store]
            if image is self._editor.image:
                self._say_where(store)
        self.changed.emit()

    def _say_where(self, store: Store) -> None:
        asked, self._asked = self._asked, False
        if store.work is None:
            if asked:
                self._notices.say("There is nothing to save yet. Work saves itself as you draw.")
        elif store.in_data_folder and (asked or store is not self._told):
            self._told = store
            self._notices.say(
                f"Your work is saved in your data folder: {store.path.parent}", "place"
            )
        elif asked:
            self._notices.say(f"Your work saves itself, to {store.path.name} beside the image.")

    def _complain(self, image: OpenImage, error: InputError) -> None:
        choices: Choices = {"Try again": self.retry}
        if isinstance(error, ConflictError):
            choices = {
                "Keep mine": lambda: self.save(image, take_over=True),
                "Load theirs": lambda: self._give_way(image),
            }
        self._notices.problem(f"Not saved: {error}", "saving", choices)

    def _give_way(self, image: OpenImage) -> None:
        image.abandoned = True
        self.unsaved.pop(image, None)
        self._images.pop(image.store, None)
        self.reload_wanted.emit(image.store.image)
