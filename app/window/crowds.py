"""Clearing COCO's crowd flag on every object of a folder, and taking that back."""

from collections import deque
from collections.abc import Callable, Collection, Iterable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QTimer

from scribblecut.core.document.document import Document
from scribblecut.core.document.folder import Folder
from scribblecut.core.document.store import Store
from scribblecut.core.errors import InputError

from .commands import Actions
from .editor import Editor
from .opener import Opener
from .panels.folder import FolderPanel
from .panels.notices import Notices

_TOPIC = "crowds"
_RETRY_MS = 20  # while an image is being read or drawn on

Changed = dict[Path, list[int]]  # the ids of the objects whose flag was changed, by image


class FolderCrowds(QObject):
    """Serves Clear Crowds in the Folder. It takes one image at a time, so the user can work on."""

    def __init__(
        self,
        editor: Editor,
        opener: Opener,
        folder_panel: FolderPanel,
        actions: Actions,
        notices: Notices,
    ) -> None:
        super().__init__(editor)
        self._opener, self._folder_panel, self._notices = opener, folder_panel, notices
        actions.serve(clear_crowds=self._clear)
        editor.stepped.connect(lambda: actions.enable(bool(folder_panel.folder), "clear_crowds"))

    def _clear(self) -> None:
        if (folder := self._folder_panel.folder) is None:
            return

        def report(cleared: Changed) -> None:
            def take_back() -> None:
                self._change(folder, cleared, cleared, lambda _: None)

            text = f"Crowd flags cleared: {sum(map(len, cleared.values())):,}."
            self._notices.offer(text, _TOPIC, {"Take back": take_back, "OK": lambda: None})

        self._change(folder, folder.images, {}, report)

    def _change(
        self,
        folder: Folder,
        images: Iterable[Path],
        marked: Changed,
        then: Callable[[Changed], None],
    ) -> None:
        """Set the flags of the `marked` objects or, if there are none, clear all in `images`."""
        left, changed = deque(images), Changed()
        total = len(left)
        self._notices.working("Changing the crowd flags…", _TOPIC)

        def step() -> None:
            if not left:
                self._notices.clear(_TOPIC)
                then(changed)
                return
            self._notices.progress(_TOPIC, total - len(left), total)
            edit = partial(_change_flags, marked=marked.get(left[0], ()))
            if not self._opener.change_work(left[0], folder, edit, partial(_saved, edit), done):
                QTimer.singleShot(_RETRY_MS, self, step)

        def done(outcome: list[int] | InputError) -> None:
            image = left.popleft()
            if isinstance(outcome, InputError):
                self._notices.problem(f"Not every flag was changed. {outcome}", "crowds left")
            elif outcome:
                changed[image] = outcome
            step()

        step()


def _change_flags(document: Document, marked: Collection[int]) -> list[int]:
    """Mark those objects as crowds, or with none clear every flag. Returns the objects' ids."""
    labels = list(marked) or [item.id for item in document.committed.objects if item.crowd]
    document.set_object(*labels, crowd=bool(marked))
    return labels


def _saved(edit: Callable[[Document], list[int]], store: Store) -> list[int] | InputError:
    """Make the `edit` to the saved work of an image that is not open. A failure is returned."""
    if store.problem:
        return InputError(store.problem)
    document = Document(store, deferred=True)
    try:
        if labels := edit(document):
            store.save(document.committed)
    except InputError as error:
        return error
    return labels
