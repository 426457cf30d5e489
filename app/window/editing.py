"""The commands and strokes that change the work."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QWidget

from scribblecut.core.document.document import Document
from scribblecut.core.document.work import Cleanup, Item, Work
from scribblecut.core.masks.stroke import BACKGROUND, Stroke, Tool
from scribblecut.core.settings import METHODS

from .canvas.pointer import Pointer
from .canvas.viewport import Point
from .commands import OBJECT_KEYS, Actions
from .dialogs.scale import ask_scale
from .editor import Editor
from .open_image import OpenImage
from .panels.notices import Notices
from .tools import Tools

_TOOLS = {tool.value: tool for tool in Tool} | {"ruler": None}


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
        pointer.began.connect(self._begin)
        pointer.drawn.connect(self._draw)
        pointer.ended.connect(editor.end_drag)
        pointer.measured.connect(self._calibrate)
        editor.interrupted.connect(pointer.abandon)
        editor.opened.connect(self._start)
        editor.stepped.connect(self._refresh)
        tools.changed.connect(self._refresh)
        actions.serve(
            undo=self._undo,
            redo=self._redo,
            cancel=editor.cancel_drag,
            clear=self._clear,
            paint_object=lambda: tools.choose(tools.object),
            paint_background=lambda: tools.choose(BACKGROUND),
            swap=tools.swap,
            smaller=partial(tools.step_size, -1),
            larger=partial(tools.step_size, 1),
            forget_scale=self._forget_scale,
            new_object=self._new_object,
            delete_object=self._delete_object,
            hide_object=self._hide_object,
            lock_object=self._lock_object,
            everywhere=self._set_everywhere,
            split=self._set_split,
            fill_holes=self._set_cleanup,
            remove_specks=self._set_cleanup,
            **{name: partial(tools.use, tool) for name, tool in _TOOLS.items()},
            **{f"object:{number}": partial(tools.choose, number) for number in OBJECT_KEYS},
            **{f"method:{name}": partial(self._set_method, name) for name in METHODS},
        )

    def _start(self) -> None:
        """A fresh image's first object takes the class that was last chosen."""
        image, tools = self._editor.image, self._tools
        if image is None:
            return
        classes, document = image.store.classes, image.document
        if classes is None or classes[tools.class_id] not in classes.all:
            tools.class_id = 1
        if image.store.work is None and not (document.can_undo or document.can_redo):
            image.document = Document(replace(document.work, objects=(Item(1, tools.class_id),)))
        tools.start(
            document.work.shape, min((item.id for item in document.work.objects), default=1)
        )

    def _refresh(self) -> None:
        actions, tools, image = self._actions, self._tools, self._editor.image
        actions[next(name for name, tool in _TOOLS.items() if tool == tools.tool)].setChecked(True)
        actions["paint_background" if tools.swapped else "paint_object"].setChecked(True)
        if image is None:
            return
        work = image.document.work
        item = work.item(tools.object)
        actions.enable(image.document.can_undo, "undo")
        actions.enable(image.document.can_redo, "redo")
        actions.enable(not work.is_blank, "clear")
        actions.enable(work.scale is not None, "forget_scale")
        actions.enable(item is not None, "hide_object", "lock_object")
        actions.enable(not (item and item.locked), "delete_object")
        actions.enable(work.settings.everywhere, "split")
        for name, checked in {
            "hide_object": item is not None and item.hidden,
            "lock_object": item is not None and item.locked,
            "everywhere": work.settings.everywhere,
            "split": work.split_touching,
            "fill_holes": work.cleanup.fill_holes,
            "remove_specks": work.cleanup.remove_specks,
            f"method:{work.settings.method}": True,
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
        self._editor.drag(lambda document: document.draw(stroke, self._tools.class_id))

    def _undo(self) -> None:
        with self._editor.editing() as document:
            document.undo()

    def _redo(self) -> None:
        with self._editor.editing() as document:
            document.redo()

    def _clear(self) -> None:
        with self._editor.editing() as document:
            document.clear()

    def _new_object(self) -> None:
        with self._editor.editing() as document:
            label = document.add_object(self._tools.class_id)
        self._tools.choose(label)

    def _delete_object(self) -> None:
        label = self._tools.object
        with self._editor.editing() as document:
            document.delete_object(label)
        ids = [item.id for item in document.work.objects]
        self._tools.choose(min(ids, key=lambda other: abs(other - label), default=1))

    def _hide_object(self) -> None:
        hidden = self._actions["hide_object"].isChecked()
        with self._editor.editing() as document:
            document.set_hidden(self._tools.object, hidden)

    def _lock_object(self) -> None:
        """Locking keeps finished pixels, so it waits for them."""
        label, locked = self._tools.object, self._actions["lock_object"].isChecked()

        def lock(image: OpenImage, finished: Work | None) -> None:
            if finished is not None and not self._editor.amend(
                image, lambda document: document.set_locked(label, locked)
            ):
                self._notices.say(f"Object {label} was not locked, since the mask was changing.")

        self._editor.when_finished(lock)

    def _set_everywhere(self) -> None:
        everywhere = self._actions["everywhere"].isChecked()
        with self._editor.editing() as document:
            document.set_settings(replace(document.work.settings, everywhere=everywhere))

    def _set_method(self, method: str) -> None:
        """β and γ are on another scale in each method, so they return to its defaults."""
        with self._editor.editing() as document:
            settings = document.work.settings
            if method != settings.method:
                document.set_settings(
                    replace(settings, method=method, beta=None, gamma=None, beta_ant=None)
                )

    def _set_split(self) -> None:
        split = self._actions["split"].isChecked()
        with self._editor.editing() as document:
            document.set_split_touching(split)

    def _set_cleanup(self) -> None:
        chosen = (self._actions[name].isChecked() for name in ("fill_holes", "remove_specks"))
        cleanup = Cleanup(*chosen)
        with self._editor.editing() as document:
            document.set_cleanup(cleanup)

    def _calibrate(self, start: Point, end: Point) -> None:
        image = self._editor.image
        if image is not None and (scale := ask_scale(self._window, start, end, image.scale)):
            self._editor.amend(image, lambda document: document.set_scale(scale))
            self._tools.use(Tool.BRUSH)

    def _forget_scale(self) -> None:
        with self._editor.editing() as document:
            document.set_scale(None)
