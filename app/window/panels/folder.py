"""Going through a folder, and marking what is done."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QVBoxLayout, QWidget

from scribblecut.core.document.suggestions import Origin
from scribblecut.core.document.work import Status, Work
from scribblecut.core.errors import InputError
from scribblecut.core.project.classes import class_counts
from scribblecut.core.project.document import Document
from scribblecut.core.project.folder import Folder
from scribblecut.core.project.runner import Job

from ..commands import Actions
from ..editor import Editor
from ..opener import Listing, Opener
from ..tools import Tools
from .controls import action_button, row, text_label
from .image_filter import ImageFilter
from .image_list import ImageList
from .notices import Notices
from .pages import FrameBar
from .thumbnails import SmallMasks, small_masks

Matches = dict[int, float]  # the images that pass the filter, each with its rank in the list

_LANE = "statuses"
_STATUSES_AT_ONCE = 500
_WORKS_AT_ONCE = 100  # each is read whole, for its classes


class FolderPanel(QWidget):
    """The list of the folder's images, with its filter and the commands that move through it.

    An image that stops matching the filter stays listed until the filter is chosen again.
    """

    entered = Signal()

    def __init__(
        self, editor: Editor, tools: Tools, opener: Opener, actions: Actions, notices: Notices
    ) -> None:
        super().__init__()
        self._editor, self._opener, self._actions, self._notices = editor, opener, actions, notices
        self._project = editor.project
        self._noted: Work | None = None  # the last change that was followed
        self._index = 0  # of the image that the user is on
        self._indices: dict[str, int] = {}  # by name
        self._having: dict[Status, set[int]] = defaultdict(set)
        self._class_ids: dict[int, Collection[int]] = {}  # of the images whose work has been read
        self._search: object = None  # a token for the filter search that is under way
        self.frames = FrameBar(actions)
        self.frames.strip.valueChanged.connect(self._go)
        self.filter = ImageFilter()
        self.filter.changed.connect(self._apply_filter)
        self.list = ImageList(self._small_masks, editor.runner)
        self.list.chosen.connect(self._go)
        self.count = text_label(style="faint")
        column = QVBoxLayout(self)
        column.setContentsMargins(10, 12, 10, 8)
        column.addWidget(row(text_label("Images", "heading"), None, self.count))
        column.addWidget(self.filter)
        column.addWidget(self.list)
        previous, following = action_button(actions["previous"]), action_button(actions["next"])
        column.addWidget(row(previous, following, None, action_button(actions["done"], text=True)))
        opener.folder_opened.connect(self._enter)
        self._project.changed.add(self._note)
        editor.stepped.connect(self._refresh)
        tools.changed.connect(self._follow_classes)
        actions.serve(
            previous=partial(self._step, -1),
            next=partial(self._step, 1),
            unfinished=self._next_unfinished,
            done=self._toggle_done,
            empty=self._mark_empty,
        )

    @property
    def folder(self) -> Folder | None:
        return self._project.folder

    @property
    def at_end(self) -> bool:
        """Whether no listed image comes after the user's."""
        return self._neighbour(1) is None

    def advance(self) -> None:
        self._step(1)

    def rewind(self) -> None:
        if self.list.shown:
            self._go(self.list.shown[0])

    def upcoming(self) -> tuple[Path, Status] | None:
        """Return the other image that marking this one as done leads to, if any, and its status."""
        statuses, unreadable = self.list.statuses, self.list.thumbnails.unreadable
        for index in self._onward():
            path, status = self.list.images[index], statuses.get(index, Status.NEW)
            if status != Status.DONE and path not in unreadable:
                return None if index == self._index or self.turning else (path, status)
        return None

    def _onward(self) -> Iterator[int]:
        """Yield the listed images after the user's, and then those from the top of the list."""
        shown, row = self.list.shown, self.list.rows_round(self._index)[1]
        return chain(shown[row:], shown[:row])

    @property
    def turning(self) -> bool:
        """Whether the user has moved on to an image or a page that is still being read."""
        editor = self._editor
        shown = editor.image and editor.image.shown.picture.path
        moved = self.folder and shown and shown != self.list.images[self._index]
        return bool(moved) or editor.wanted_page != editor.index

    def _enter(self, listing: Listing | None) -> None:
        if listing is None and not self._indices:
            return
        self._indices = listing.rows if listing else {}
        self._having.clear()
        self._class_ids, self._search = {}, None
        self.filter.reset()
        self.list.fill(self.folder.images if self.folder else [], list(self._indices))
        self.entered.emit()
        if listing is not None:
            self._go(listing.resume_at)
            self.list.scrollTo(self.list.currentIndex(), ImageList.ScrollHint.PositionAtCenter)
            self._scan(listing.folder, 0)
        self._refresh()

    def _scan(self, folder: Folder, first: int) -> None:
        """Read the statuses of the images from `first` on, a batch at a time in the background."""

        def take(statuses: list[Status]) -> None:
            if folder is self.folder and statuses:
                for index, status in enumerate(statuses, first):
                    self._set_status(index, self.list.statuses.get(index, status))
                self.list.viewport().update()
                self._refresh()
                self._scan(folder, first + len(statuses))

        images = folder.images[first : first + _STATUSES_AT_ONCE]
        self._project.runner.start(
            _LANE, lambda _: [folder.status(image) for image in images], take
        )

    def _set_status(self, index: int, status: Status) -> None:
        self._having[self.list.statuses.get(index, status)].discard(index)
        self._having[status].add(index)
        self.list.statuses[index] = status

    def _small_masks(self, path: Path) -> Callable[[], SmallMasks]:
        folder, known = self.folder, self._project.works()
        assert folder is not None
        return lambda: small_masks(known.get(path) or folder.saved_work(path), folder.classes)

    def _note(self, document: Document) -> None:
        """Follow a change to the work of any image."""
        path, work = document.store.image, document.committed
        if self.folder is None or self.folder.path not in path.parents or work is self._noted:
            return
        self._noted = work
        if (index := self._indices.get(self.folder.name_of(path))) is None:
            return
        if not document.store.problem or work.pages:
            self._set_status(index, work.status)
        self._class_ids.pop(index, None)
        self.list.masks.renew(path)
        if self.filter.is_set and index not in self.list.shown:
            self._match(self.folder, [index], partial(self._include, self.list.shown, index))
        if not self._editor.dragging:
            self._refresh()

    def _include(self, shown: Sequence[int], index: int, matches: Matches) -> None:
        """List an image that has come to match, unless the filter has been chosen again since."""
        if matches and shown is self.list.shown and index not in shown:
            self.list.include(index, matches[index])
            self._refresh()

    def _apply_filter(self) -> None:
        self._search = search = object()
        if self.folder is not None and self.filter.is_set:
            self._find(self.folder, search, 0, {})
        else:
            self._search = None
            self._show_only(dict.fromkeys(range(len(self.list.images)), 0))

    def _match(
        self, folder: Folder, indices: Sequence[int], then: Callable[[Matches], object]
    ) -> None:
        """Find in the background which of some images pass the filter as it is now."""
        statuses, class_id = self.filter.statuses, self.filter.class_id
        by_sureness, works = self.filter.by_sureness, self._project.works()
        known = {n: (self.list.statuses.get(n), self._class_ids.get(n)) for n in indices}

        def search(_: Job) -> tuple[Matches, dict[int, Collection[int]]]:
            """Return the images in a wanted state, and their classes if those are asked for."""
            found, class_ids = {}, {}
            for index, (status, ids) in known.items():
                path = folder.images[index]
                if (status := status or folder.status(path)) in statuses:
                    if class_id is not None and ids is None:
                        with suppress(InputError):
                            ids = class_counts(works.get(path) or folder.saved_work(path))
                    if ids is not None:
                        class_ids[index] = ids
                    found[index] = _sureness(folder, path, status) if by_sureness else 0
            return found, class_ids

        def take(result: tuple[Matches, dict[int, Collection[int]]]) -> None:
            found, ids = result
            if folder is self.folder:
                self._class_ids |= ids
                then({n: found[n] for n in found if _has_class(folder, ids.get(n, ()), class_id)})

        # Sureness is read from the saved files, so that search waits until they are written.
        (self._project if by_sureness else self._project.runner).start(_LANE, search, take)

    def _find(self, folder: Folder, search: object, first: int, found: Matches) -> None:
        """Add to `found` the matches from the image `first` on, a few at a time."""
        count = _STATUSES_AT_ONCE if self.filter.class_id is None else _WORKS_AT_ONCE
        indices = range(first, min(first + count, len(folder.images)))

        def take(more: Matches) -> None:
            if search is not self._search:
                return
            if indices.stop < len(folder.images):
                self.count.setText(f"Searching… {indices.stop / len(folder.images):.0%}")
                self._find(folder, search, indices.stop, found | more)
            else:
                self._search = None
                self._show_only(found | more)

        self._match(folder, indices, take)

    def _show_only(self, matches: Matches) -> None:
        self.list.show_only(matches)
        if matches and (self._index not in matches or self.filter.by_sureness):
            self._go(self.list.shown[0])
        self.list.highlight(self._index)
        self._refresh()

    def _follow_classes(self) -> None:
        class_id = self.filter.class_id
        if self.folder is not None and self.filter.show_classes(self.folder.classes.all):
            self.list.masks.renew()
            if class_id is not None:
                self._apply_filter()

    def _refresh(self) -> None:
        count, shown, work = len(self.list.images), self.list.shown, self._editor.work
        self._follow_classes()
        if self._search is None:
            done = f"{len(self._having[Status.DONE]):,} of {count:,} done"
            self.count.setText(
                f"{len(shown):,} of {count:,} listed" if self.filter.is_set else done
            )
        mark = self._editor.page and self._editor.page.filled_in
        is_clip = self._having[Status.PROPAGATED] or (mark and mark.origin == Origin.PROPAGATION)
        is_stack = self._editor.image is not None and self._editor.image.shown.picture.pages > 1
        self.frames.setVisible(bool(is_clip) and not is_stack)
        self.frames.show_frames(self.list.statuses, count, self._index)
        self._actions.enable(self._neighbour(-1) is not None, "previous")
        self._actions.enable(self._neighbour(1) is not None, "next")
        self._actions.enable(count > 0, "unfinished")
        self._actions["done"].setChecked(work is not None and self._editor.index in work.done)

    def _neighbour(self, way: int) -> int | None:
        """Return the listed image after the user's, or before it if `way` is −1, or else None."""
        shown, (before, after) = self.list.shown, self.list.rows_round(self._index)
        row = after if way > 0 else before
        return shown[row] if 0 <= row < len(shown) else None

    def _go(self, index: int) -> None:
        if self.folder is not None:
            self._index, images = index, self.folder.images
            self.list.highlight(index)
            nearby = [images[n] for n in map(self._neighbour, (1, -1)) if n is not None]
            self._opener.turn_to(images[index], self.folder, nearby)
            self._refresh()

    def _step(self, way: int) -> None:
        if (index := self._neighbour(way)) is not None:
            self._go(index)

    def _next_unfinished(self) -> None:
        if self.folder is None:
            return
        images, known = self.folder.images, self.list.statuses
        for index in self._onward():
            if index not in known:
                self._set_status(index, self.folder.status(images[index]))
            if known[index] != Status.DONE and images[index] not in self.list.thumbnails.unreadable:
                self._go(index)
                return
        self._notices.say(
            "Every image that the filter lists is done."
            if self.filter.is_set
            else "Every image is done. File > Export Dataset writes them out."
        )

    def _toggle_done(self) -> None:
        self._mark(done=self._actions["done"].isChecked())

    def _mark_empty(self) -> None:
        page = self._editor.page
        if page is not None and (page.objects or not page.solved):
            self._notices.say(
                "There are objects here. W marks them done, or Edit > Clear Strokes removes them."
            )
        else:
            self._mark(done=True)

    def _mark(self, *, done: bool) -> None:
        """Mark the page as `done` or not. If done, go on to the next unfinished page or image."""
        editor = self._editor
        if self.turning or editor.image is None:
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


def _sureness(folder: Folder, image: Path, status: Status) -> float:
    """Return an image's sureness or, if its tool gave none, 0 if it is doubtful and else 1."""
    sureness = folder.sureness(image)
    return float(status != Status.DOUBTFUL) if sureness is None else sureness


def _has_class(folder: Folder, ids: Collection[int], class_id: int | None) -> bool:
    return class_id is None or any(folder.classes[each].id == class_id for each in ids)
