"""The window's side of Find the Rest, and of reviewing the suggestions that Apply has made."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject

from scribblecut.core.document.finding import require_searchable
from scribblecut.core.document.page import Page
from scribblecut.core.document.suggestions import Origin
from scribblecut.core.document.work import Status
from scribblecut.core.errors import InputError
from scribblecut.core.find.examples import DEFAULT_EAGERNESS
from scribblecut.core.project.open_image import OpenImage

from .assist import Assist
from .commands import Actions
from .runs import RunCommands
from .toolbox.tool import Desk

_TOPIC = "finding"
_NOTHING = "Nothing else like it was found. Try the slider, or draw another example."
_FOUND = "Found {:,}. Delete a wrong one or draw a missed one, and the rest follow."


class Finding(QObject):
    """Serves the search of the page on screen, and the key for its least sure suggestions.

    On a page that Apply has searched, the user's first correction starts a new search, and the
    image that `upcoming` names is prepared. The page itself records that Apply searched it, so this
    goes on after a restart, and stops when Apply is undone.
    """

    def __init__(
        self,
        desk: Desk,
        actions: Actions,
        assist: Assist,
        runs: RunCommands,
        upcoming: Callable[[], tuple[Path, Status] | None],
    ) -> None:
        super().__init__(desk.editor)
        self._desk, self._editor, self._notices = desk, desk.editor, desk.notices
        self._actions, self._assist, self._runs, self._upcoming = actions, assist, runs, upcoming
        self._finder = desk.editor.project.finder
        self._was_searching = False
        self._awaits_correction = False
        self._visited: set[int] = set()  # the suggestions that the key has been through
        actions.serve(find=self._ask_to_find, least_sure=self._go_to_least_sure)
        self._finder.changed.add(self._show_progress)
        self._editor.opened.connect(self._leave_page)
        self._editor.turned.connect(self._leave_page)
        self._editor.stepped.connect(self._follow_page)

    def _ask_to_find(self) -> None:
        """Search once there is a model. A page that cannot be searched is refused before that."""
        if (image := self._editor.image) is None:
            return
        self._editor.interrupt()
        is_taught = _is_applied(image.page) and self._runs.lesson is not None
        try:
            require_searchable(image.document.work, image.index, is_taught=is_taught)
        except InputError as error:
            self._notices.problem(f"Nothing was searched for: {error}.")
        else:
            self._assist.require("Find the Rest", partial(self._find, image, image.index))

    def _find(self, image: OpenImage, index: int, *, following: bool = False) -> None:
        if image is self._editor.image and index == image.index:
            taught = self._runs.lesson if _is_applied(image.page) else None
            try:
                self._finder.start(image, taught=taught, following=following)
            except InputError as error:  # the page has changed during the model's download
                self._notices.problem(f"Nothing was searched for: {error}.")

    def _show_progress(self) -> None:
        finder, notices, page = self._finder, self._notices, self._editor.page
        was_searching, self._was_searching = self._was_searching, finder.searching
        if finder.searching:
            if not was_searching:
                notices.working("Finding the rest. You can draw meanwhile.", _TOPIC, finder.cancel)
            if finder.progress:
                notices.progress(_TOPIC, round(100 * finder.progress), 100)
        elif not finder.active or finder.progress < 1:
            notices.clear(_TOPIC)
        elif was_searching and page is not None:
            count = len(page.least_sure)
            notices.say(_FOUND.format(count) if count else _NOTHING, _TOPIC)

    def _leave_page(self) -> None:
        self._finder.end()
        self._finder.set_eagerness(DEFAULT_EAGERNESS)
        self._awaits_correction, self._visited = False, set()

    def _follow_page(self) -> None:
        """Start a search at the first correction of Apply's page, and prepare the next image."""
        image = self._editor.image
        self._actions.enable(image is not None and bool(image.page.least_sure), "least_sure")
        if image is None:
            return
        is_reviewing = _is_applied(image.page) and image.index not in image.document.work.done
        is_corrected = self._awaits_correction and is_reviewing and image.page.is_edited
        self._awaits_correction = is_reviewing and not image.page.is_edited
        if is_corrected and self._runs.lesson and not self._finder.active:
            self._find(image, image.index, following=True)
        if _is_applied(image.page) and (upcoming := self._upcoming()):
            self._runs.prepare(*upcoming)

    def _go_to_least_sure(self) -> None:
        """Select the least sure suggestion not yet visited. After the last, it starts again."""
        self._editor.interrupt()
        page = self._editor.page
        if page is None or not (labels := page.least_sure):
            return
        if self._visited.issuperset(labels):
            self._visited.clear()
        label = next(label for label in labels if label not in self._visited)
        self._visited.add(label)
        self._desk.tools.select(label)
        if label in page.objects:
            self._desk.canvas.bring_into_view(page.objects[label].box)
        place = f"{len(self._visited.intersection(labels)):,} of {len(labels):,}"
        self._notices.say(f"Object {label} is {place}, from the least sure. Del deletes it.")


def _is_applied(page: Page) -> bool:
    """Tell whether Apply has searched a page, having learnt from objects on other pages."""
    mark = page.filled_in
    return mark is not None and mark.origin == Origin.FIND and page.classification is None
