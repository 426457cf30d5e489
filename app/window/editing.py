"""The commands and strokes that change the work."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject

from scribblecut.core.document.edits import CLEANUPS, AnyCleanup
from scribblecut.core.document.suggestions import RegionOptions
from scribblecut.core.document.work import Work
from scribblecut.core.project.open_image import OpenImage
from scribblecut.core.settings import METHODS, Settings

from .commands import Actions
from .editor import Editor
from .panels.notices import Notices
from .toolbox.painting import Brush
from .toolbox.table import TOOLS
from .tools import Tools


class Editing(QObject):
    """Joins the Edit, Tools and Mask menus to the document on screen."""

    def __init__(
        self,
        editor: Editor,
        tools: Tools,
        actions: Actions,
        notices: Notices,
    ) -> None:
        super().__init__(editor)
        self._editor, self._tools = editor, tools
        self._actions, self._notices = actions, notices
        self._image: OpenImage | None = None  # the one on screen, until the next has been started
        self._mode: tuple[Path, Settings, RegionOptions] | None = None  # of the last image
        self._had_examples = False  # whether the page last shown uses "everywhere"
        editor.opened.connect(self._start)
        editor.turned.connect(self._turn)
        editor.project.changed.add(self._refresh_undo)
        editor.stepped.connect(self._refresh)
        tools.changed.connect(self._refresh)
        actions["cutout"].toggled.connect(self._refresh)
        actions.serve(
            undo=partial(self._step, back=True),
            redo=partial(self._step, back=False),
            cancel=editor.cancel_drag,
            clear=self._clear,
            paint_object=partial(tools.paint, background=False),
            paint_background=partial(tools.paint, background=True),
            swap=tools.swap,
            smaller=partial(tools.step_size, -1),
            larger=partial(tools.step_size, 1),
            everywhere=self._set_everywhere,
            **{name: partial(self._clean_up, cleanup) for name, cleanup in CLEANUPS.items()},
            **{name: partial(tools.use, tool) for name, tool in TOOLS.items()},
            **{f"method:{name}": partial(self._configure, method=name) for name in METHODS},
        )

    def _start(self) -> None:
        """Take up an opened image. One without work gets the mode of the last in its folder."""
        left, image = self._image, self._editor.image
        self._image = image
        if left is not None:
            found = left.page.classification
            mode = (
                Settings(everywhere=True, channels=found.settings.channels) if found else Settings()
            )
            self._mode = left.path.parent, mode, left.document.regions
        if image is None:
            return
        document, picture = image.document, image.shown.picture
        if self._mode and self._mode[0] == image.path.parent:
            _, settings, regions = self._mode
            fits = max(settings.channels or [0]) < picture.channels
            settings = settings if fits else replace(settings, channels=None)
            document.preset(Work(settings=settings, regions=regions))
        page = image.page
        first = min(page.own or page.objects or document.work.by_id, default=1)
        kept = self._tools.selected if self._editor.continues else []
        self._tools.start(picture.shape, kept or [first], teaching=bool(page.classification))

    def _turn(self) -> None:
        """Keep the selection on a new page, or turn to examples if the page has only those."""
        work, page, tools = self._editor.work, self._editor.page, self._tools
        arrives = page and page.classification and not self._had_examples
        if work and arrives and not work.is_own_anywhere(tools.object):
            tools.set_teaching(True)

    def _refresh(self) -> None:
        actions, tools, image = self._actions, self._tools, self._editor.image
        actions[tools.tool.name].setChecked(True)
        for name, tool in TOOLS.items():
            if tool.view:
                actions[name].setVisible(actions[tool.view].isChecked())
        actions["paint_background" if tools.swapped else "paint_object"].setChecked(True)
        if image is None:
            return
        document, page, found = image.document, image.page, image.page.classification
        self._had_examples = bool(found)
        self._refresh_undo()
        actions.enable(not page.is_blank, "clear", *CLEANUPS)
        actions.enable(any(map(any, document.calibration)), "forget_scale")
        if not actions[tools.tool.name].isEnabled():
            tools.use(Brush)
        actions["everywhere"].setChecked(bool(found))
        actions[f"method:{(found or page).settings.method}"].setChecked(True)

    def _refresh_undo(self, *_: object) -> None:
        if (image := self._editor.image) is not None:
            steps, history = self._editor.project.steps, image.document.history
            self._actions.enable(steps.can_undo(history), "undo")
            self._actions.enable(steps.can_redo(history), "redo")

    def _step(self, *, back: bool) -> None:
        """Undo or redo. A step of the whole folder is named, as it may change nothing on screen."""
        if step := self._editor.step_history(back=back):
            self._notices.say(f"{'Undone' if back else 'Redone'}: {step.title}.")
            self._tools.changed.emit()

    def _clear(self) -> None:
        with self._editor.editing() as document:
            document.clear(self._editor.index)
        if not (self._tools.teaching or document.work.holds(self._tools.object)):
            self._tools.select(document.work.next_id)

    def _set_everywhere(self) -> None:
        everywhere, tools = self._actions["everywhere"].isChecked(), self._tools
        label = tools.stroke_label if tools.teaching else tools.object
        self._configure(everywhere=everywhere)
        if (page := self._editor.page) and page.classification:
            known = page.classification.classes
            tools.teach(label if label in known else min(known, default=1))
        else:
            tools.select(label)

    def _configure(self, **changes: object) -> None:
        with self._editor.editing() as document:
            document.configure(self._editor.index, changes)

    def _clean_up(self, cleanup: type[AnyCleanup]) -> None:
        with self._editor.editing() as document:
            document.clean_up(self._editor.index, cleanup)
