"""The commands and strokes that change the work."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QWidget

from scribblecut.core.document.document import Document
from scribblecut.core.document.page import Cleanup
from scribblecut.core.document.work import Item, Work
from scribblecut.core.masks.stroke import BACKGROUND, Stroke, Tool
from scribblecut.core.settings import METHODS, Settings

from .canvas.pointer import Pointer
from .canvas.viewport import Point
from .commands import OBJECT_KEYS, Actions
from .dialogs.scale import ask_pixel_size, ask_scale
from .editor import Editor, Finished
from .open_image import OpenImage
from .panels.notices import Notices
from .tools import Guide, Tools

_TOOLS: dict[str, Tool | Guide] = {tool.value: tool for tool in Tool} | {
    guide.value: guide for guide in Guide
}


class Editing(QObject):
    def __init__(
        self,
        window: QWidget,
        editor: Editor,
        tools: Tools,
        pointer: Pointer,
        actions: Actions,
        notices: Notices,
    ) -> None:
        super().__init__(window)
        self._window, self._editor, self._tools = window, editor, tools
        self._pointer, self._actions, self._notices = pointer, actions, notices
        self._last: OpenImage | None = None
        pointer.began.connect(self._begin)
        pointer.drawn.connect(self._draw)
        pointer.ended.connect(editor.end_drag)
        pointer.measured.connect(self._calibrate)
        editor.interrupted.connect(pointer.abandon)
        editor.opened.connect(self._start)
        editor.stepped.connect(self._refresh)
        tools.changed.connect(self._refresh)
        actions.serve(
            undo=partial(editor.step_history, Document.undo),
            redo=partial(editor.step_history, Document.redo),
            cancel=editor.cancel_drag,
            clear=self._clear,
            paint_object=lambda: tools.choose(tools.object),
            paint_background=lambda: tools.choose(BACKGROUND),
            swap=tools.swap,
            smaller=partial(tools.step_size, -1),
            larger=partial(tools.step_size, 1),
            pixel_size=self._type_scale,
            forget_scale=self._forget_scale,
            new_object=self._new_object,
            delete_object=self._delete_object,
            hide_object=self._hide_object,
            lock_object=self._lock_object,
            everywhere=self._set_everywhere,
            split=self._set_split,
            **{cleanup.value: partial(self._clean_up, cleanup) for cleanup in Cleanup},
            **{name: partial(tools.use, tool) for name, tool in _TOOLS.items()},
            **{f"object:{number}": partial(tools.choose, number) for number in OBJECT_KEYS},
            **{f"method:{name}": partial(self._configure, method=name) for name in METHODS},
        )

    def _start(self) -> None:
        """A fresh image starts with the class last chosen, and the folder's last image's mode."""
        image, tools = self._editor.image, self._tools
        if image is None:
            return
        last, self._last = self._last, image
        classes, document = image.store.classes, image.document
        if classes is None or classes[tools.class_id] not in classes.all:
            tools.class_id = 1
        fresh = Work((Item(1, tools.class_id),))
        if last and last.store.image.parent == image.store.image.parent:
            work, settings = last.document.work, last.page.settings
            scale = None if image.shown.picture.pixel_size else work.scale
            fits = max(settings.channels or [0]) < image.shown.picture.channels
            mode = Settings(
                everywhere=settings.everywhere, channels=settings.channels if fits else None
            )
            fresh = replace(fresh, settings=mode, regions=work.regions, scale=scale)
        document.preset(fresh)
        first = min(image.page.objects or [item.id for item in document.work.objects], default=1)
        tools.start(image.shown.picture.shape, first)

    def _refresh(self) -> None:
        actions, tools, image = self._actions, self._tools, self._editor.image
        actions[next(name for name, tool in _TOOLS.items() if tool == tools.tool)].setChecked(True)
        actions["paint_background" if tools.swapped else "paint_object"].setChecked(True)
        if image is None:
            return
        work, page = image.document.work, image.page
        item = work.item(tools.object)
        actions.enable(image.document.can_undo, "undo")
        actions.enable(image.document.can_redo, "redo")
        actions.enable(bool(page.edits), "clear", *Cleanup)
        actions.enable(image.document.scale is not None, "forget_scale")
        actions.enable(item is not None, "hide_object", "lock_object")
        actions.enable(not (item and item.locked), "delete_object")
        actions.enable(page.settings.everywhere, "split", "regions")
        if tools.tool == Guide.REGIONS and not page.settings.everywhere:
            tools.use(Tool.BRUSH)
        for name, checked in {
            "hide_object": item is not None and item.hidden,
            "lock_object": item is not None and item.locked,
            "everywhere": page.settings.everywhere,
            "split": work.regions.split is not None,
            f"method:{page.settings.method}": True,
        }.items():
            actions[name].setChecked(checked)

    def _begin(self, label: int, tool: Tool) -> None:
        work = self._editor.work
        item = work.item(label) if work and tool != Tool.ERASER else None
        if item is not None and (item.locked or item.hidden):
            state, key = ("locked", "K unlocks") if item.locked else ("hidden", "H shows")
            self._notices.say(f"Object {label} is {state}. {key} it, and N starts a new object.")
            self._pointer.abandon()
        else:
            self._editor.begin_drag()

    def _draw(self, stroke: Stroke) -> None:
        editor, class_id = self._editor, self._tools.class_id
        editor.drag(lambda document: document.add_stroke(stroke, editor.index, class_id))

    def _clear(self) -> None:
        with self._editor.editing() as document:
            document.clear(self._editor.index)

    def _new_object(self) -> None:
        with self._editor.editing() as document:
            label = document.add_object(self._tools.class_id)
        self._tools.choose(label)

    def _delete_object(self) -> None:
        label = self._tools.object
        with self._editor.editing() as document:
            elsewhere = [n for n, page in document.work.pages.items() if label in page.objects]
            document.delete_object(label)
        if set(elsewhere) - {self._editor.index}:
            self._notices.say(f"Object {label} is deleted from every page. Undo brings it back.")
        ids = [item.id for item in document.work.objects]
        self._tools.choose(min(ids, key=lambda other: abs(other - label), default=1))

    def _hide_object(self) -> None:
        hidden = self._actions["hide_object"].isChecked()
        with self._editor.editing() as document:
            document.set_object(self._tools.object, hidden=hidden)

    def _lock_object(self) -> None:
        """Locking keeps finished pixels, so it waits for them."""
        label, locked = self._tools.object, self._actions["lock_object"].isChecked()

        def lock(finished: Finished | None) -> None:
            if finished is None:
                return
            if locked and finished.image.document.committed.unsolved:
                self._notices.say(f"Object {label} was not locked, since the mask was changing.")
                self._refresh()
            else:
                self._editor.amend(
                    finished.image, lambda document: document.set_object(label, locked=locked)
                )

        self._editor.when_finished(lock)

    def _set_everywhere(self) -> None:
        self._configure(everywhere=self._actions["everywhere"].isChecked())

    def _configure(self, **changes: object) -> None:
        with self._editor.editing() as document:
            document.configure(self._editor.index, changes)

    def _set_split(self) -> None:
        split = self._actions["split"].isChecked()
        with self._editor.editing() as document:
            document.split_touching(split)

    def _clean_up(self, cleanup: Cleanup) -> None:
        with self._editor.editing() as document:
            document.clean_up(self._editor.index, cleanup)

    def _calibrate(self, start: Point, end: Point) -> None:
        image = self._editor.image
        if image is not None and (scale := ask_scale(self._window, start, end, image.scale)):
            self._editor.amend(image, lambda document: document.set_scale(scale))
            self._tools.use(Tool.BRUSH)

    def _type_scale(self) -> None:
        if (image := self._editor.image) is None:
            return
        classes = image.store.classes
        if not (answer := ask_pixel_size(self._window, image.scale, offer_folder=bool(classes))):
            return
        scale, for_folder = answer
        if for_folder and classes:
            classes.set_scale(scale)
        self._editor.amend(
            image, lambda document: document.set_scale(None if for_folder else scale)
        )

    def _forget_scale(self) -> None:
        """The image's own goes first, and then the folder's."""
        with self._editor.editing() as document:
            if document.work.scale is None and document.store.classes:
                document.store.classes.set_scale(None)
            document.set_scale(None)
