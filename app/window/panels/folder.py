"""Going through a folder, and marking what is done."""

from collections import defaultdict
from functools import partial
from pathlib import Path

from PySide6.QtCore import QModelIndex, Signal
from PySide6.QtWidgets import QVBoxLayout, QWidget

from scribblecut.core.document.folder import Folder
from scribblecut.core.document.work import Status

from ..background.worker import Worker
from ..commands import Actions
from ..editor import Editor
from ..open_image import OpenImage
from ..opener import Listing, Opener
from .controls import action_button, row, text_label
from .image_list import ImageList
from .notices import Notices
from .pages import FrameBar

_SCANNED_AT_ONCE = 500


class FolderPanel(QWidget):
    entered = Signal(bool)

    def __init__(self, editor: Editor, opener: Opener, actions: Actions, notices: Notices) -> None:
        super().__init__()
        self._editor, self._opener, self._actions, self._notices = editor, opener, actions, notices
        self._worker = Worker(self, "statuses", notices.failure)
        self.folder: Folder | None = None
        self._rows: dict[str, int] = {}
        self._rows_with: dict[Status, set[int]] = defaultdict(set)
        self.frames = FrameBar(actions)
        self.list = ImageList(notices.failure)
        self.frames.strip.valueChanged.connect(self.list.select)
        self.count = text_label(style="faint")
        column = QVBoxLayout(self)
        column.setContentsMargins(10, 12, 10, 8)
        column.addWidget(row(text_label("Images", "heading"), None, self.count))
        column.addWidget(self.list)
        previous, following = action_button(actions["previous"]), action_button(actions["next"])
        column.addWidget(row(previous, following, None, action_button(actions["done"], text=True)))
        self.list.selectionModel().currentChanged.connect(self._turn)
        opener.folder_opened.connect(self._enter)
        editor.committed.connect(self._note)
        opener.saved.connect(self._note_saved)
        editor.stepped.connect(self._refresh)
        actions.serve(
            previous=partial(self._step, -1),
            next=partial(self._step, 1),
            unfinished=self._next_unfinished,
            done=self._toggle_done,
            empty=self._mark_empty,
        )

    @property
    def _row(self) -> int:
        return self.list.currentIndex().row()

    @property
    def _turning(self) -> bool:
        """Whether the user has moved on to an image or a page that is still being read."""
        editor = self._editor
        shown = editor.image and editor.image.shown.picture.path
        moved = self.folder and shown and shown != self.list.images[self._row]
        return bool(moved) or editor.wanted_page != editor.index

    def _enter(self, listing: Listing | None) -> None:
        if listing is None and self.folder is None:
            return
        self.folder, self._rows = listing[:2] if listing else (None, {})
        self._rows_with.clear()
        self.list.fill(self.folder.images if self.folder else [], list(self._rows))
        self.entered.emit(listing is not None)
        if listing is not None:
            self.list.select(listing.resume_at)
            self.list.scrollTo(self.list.currentIndex(), ImageList.ScrollHint.PositionAtCenter)
            self._scan(listing.folder, 0)
        self._refresh()

    def _scan(self, folder: Folder, first: int) -> None:
        def take(statuses: list[Status]) -> None:
            if folder is self.folder and statuses:
                for index, status in enumerate(statuses, first):
                    self._set_status(index, self.list.statuses.get(index, status))
                self.list.viewport().update()
                self._refresh()
                self._scan(folder, first + len(statuses))

        images = folder.images[first : first + _SCANNED_AT_ONCE]
        self._worker.add(lambda: [folder.status(image) for image in images], take)

    def _set_status(self, index: int, status: Status) -> None:
        self._rows_with[self.list.statuses.get(index, status)].discard(index)
        self._rows_with[status].add(index)
        self.list.statuses[index] = status

    def _note(self, image: OpenImage) -> None:
        """The list follows the work in memory, which is ahead of the disk."""
        self._show_status(image.store.image, image.document.committed.status)

    def _note_saved(self, path: Path) -> None:
        if self.folder is not None:
            self._show_status(path, self.folder.status(path))
            self._refresh()

    def _show_status(self, path: Path, status: Status) -> None:
        if self.folder is None or self.folder.path not in path.parents:
            return
        index = self._rows.get(self.folder.name_of(path))
        if index is not None and status != self.list.statuses.get(index):
            self._set_status(index, status)
            self.list.viewport().update()

    def _refresh(self) -> None:
        count, work = len(self.list.images), self._editor.work
        self.count.setText(f"{len(self._rows_with[Status.DONE]):,} of {count:,} done")
        is_clip = self._rows_with[Status.PROPAGATED] or self._rows_with[Status.DOUBTFUL]
        is_stack = self._editor.image is not None and self._editor.image.shown.picture.pages > 1
        self.frames.setVisible(bool(is_clip) and not is_stack)
        self.frames.show_frames(self.list.statuses, count, self._row)
        self._actions.enable(self._row > 0, "previous")
        self._actions.enable(self._row < count - 1, "next")
        self._actions.enable(count > 0, "unfinished")
        self._actions["done"].setChecked(work is not None and self._editor.index in work.done)

    def _turn(self, current: QModelIndex) -> None:
        if self.folder is not None and current.isValid():
            images, index = self.folder.images, current.row()
            nearby = images[index + 1 : index + 2] + images[max(index - 1, 0) : index]
            self._opener.turn_to(images[index], self.folder, nearby)
            self._refresh()

    def _step(self, by: int) -> None:
        if 0 <= self._row + by < len(self.list.images):
            self.list.select(self._row + by)

    def _next_unfinished(self) -> None:
        if self.folder is None:
            return
        images, known = self.folder.images, self.list.statuses
        for index in (*range(self._row + 1, len(images)), *range(self._row + 1)):
            if index not in known:
                self._set_status(index, self.folder.status(images[index]))
            if (
                index not in self._rows_with[Status.DONE]
                and images[index] not in self.list.thumbnails.unreadable
            ):
                self.list.select(index)
                return
        self._notices.say("Every image is done. File > Export Dataset writes them out.")

    def _toggle_done(self) -> None:
        self._mark(done=self._actions["done"].isChecked())

    def _mark_empty(self) -> None:
        page = self._editor.page
        if page is not None and (page.masks or not page.solved):
            self._notices.say(
                "There are objects here. W marks them done, or Edit > Clear removes them."
            )
        else:
            self._mark(done=True)

    def _mark(self, *, done: bool) -> None:
        """A page that is done leads on to the stack's next unfinished one, or to another image."""
        editor = self._editor
        if self._turning or editor.image is None:
            self._refresh()
            return
        with editor.editing() as document:
            document.set_done(editor.index, done)
        later = range(editor.index + 1, editor.image.shown.picture.pages)
        following = next((index for index in later if index not in document.work.done), None)
        if done and following is not None:
            editor.turn_to(following)
        elif done:
            self._next_unfinished()
