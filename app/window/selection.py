"""Selecting objects, and the commands that act on the selected ones."""

from functools import partial

from PySide6.QtCore import QObject, QPoint
from PySide6.QtGui import QCursor
from PySide6.QtWidgets import QMenu, QWidget

from scribblecut.core.document.class_list import ObjectClass
from scribblecut.core.document.document import Document
from scribblecut.core.masks.objects import objects_at

from .canvas.pointer import Pointer
from .canvas.viewport import Point
from .commands import DIGITS, Actions
from .editor import Editor
from .icons import swatch
from .panels.notices import Notices
from .preferences import Preferences
from .tools import Tools

_IN_MENU = "merge_objects", "split_object", "hide_object", "lock_object", "crowd", "delete_object"


class Selection(QObject):
    """New objects take the class last chosen, in any folder that has one of that name."""

    def __init__(
        self,
        window: QWidget,
        editor: Editor,
        tools: Tools,
        pointer: Pointer,
        actions: Actions,
        notices: Notices,
        preferences: Preferences,
    ) -> None:
        super().__init__(window)
        self._editor, self._tools, self._actions = editor, tools, actions
        self._notices, self._preferences = notices, preferences
        self.menu = QMenu(window, toolTipsVisible=True)
        self._class_menu = self.menu.addMenu("Class")
        self._class_menu.triggered.connect(lambda entry: self.set_class(entry.data()))
        self.menu.addActions([actions[name] for name in _IN_MENU])
        pointer.picked.connect(self._pick)
        pointer.claimed.connect(self._claim)
        pointer.menu_wanted.connect(self._pick_for_menu)
        editor.opened.connect(self.recall_class)
        editor.stepped.connect(self._refresh)
        tools.changed.connect(self._refresh)
        actions.serve(
            new_object=self._new_object,
            delete_object=self._delete,
            hide_object=self._hide,
            lock_object=self._lock,
            select_all=self._select_all,
            crowd=self._mark_crowds,
            merge_objects=self._merge,
            split_object=self._split,
            **{f"object:{digit}": partial(tools.choose, digit) for digit in DIGITS},
            **{f"class:{digit}": partial(self._set_nth_class, digit) for digit in DIGITS},
        )

    def show_menu(self, position: QPoint) -> None:
        """At a position on the screen."""
        self._class_menu.clear()
        for entry in self._classes:
            name = entry.name.replace("&", "&&").replace("\t", " ")
            self._class_menu.addAction(swatch(entry.colour), name).setData(entry.id)
        self._class_menu.menuAction().setVisible(len(self._classes) > 1)
        self.menu.popup(position)

    def set_class(self, class_id: int) -> None:
        """Of the selected objects, and of new ones from now on."""
        self._tools.class_id = class_id
        self._preferences.set("class", next(c.name for c in self._classes if c.id == class_id))
        with self._editor.editing() as document:
            document.set_object(*self._tools.selected, class_id=class_id)

    def recall_class(self) -> None:
        classes, name = self._classes, self._preferences.get("class", "")
        named = [entry for entry in classes if name in (entry.name, *entry.former_names)]
        self._tools.class_id = next((entry.id for entry in named or classes), 1)

    @property
    def _classes(self) -> list[ObjectClass]:
        image = self._editor.image
        return image.store.classes.all if image and image.store.classes else []

    def _set_nth_class(self, number: int) -> None:
        if number <= len(self._classes):
            self.set_class(self._classes[number - 1].id)

    def _refresh(self) -> None:
        if (image := self._editor.image) is None:
            return
        actions, tools, work = self._actions, self._tools, image.document.work
        if tools.others - (listed := {item.id for item in work.objects}):  # as after an undo
            tools.select(tools.object, *tools.others & listed)
        item, free = work.item(tools.object), work.locked.isdisjoint(tools.selected)
        instances = free and item is not None and not image.page.settings.everywhere
        actions.enable(item is not None, "hide_object", "lock_object", "crowd")
        actions.enable(free, "delete_object")
        actions.enable(instances and bool(tools.others), "merge_objects")
        here = tools.object in image.page.objects
        actions.enable(instances and here and not tools.others, "split_object")
        actions["hide_object"].setChecked(item is not None and item.hidden)
        actions["lock_object"].setChecked(item is not None and item.locked)
        selected = set(tools.selected)
        actions["crowd"].setChecked(any(o.crowd for o in work.objects if o.id in selected))

    def _shown_at(self, point: Point) -> list[int]:
        work = self._editor.work
        hidden = {item.id for item in work.objects if item.hidden} if work else set()
        return [label for label in objects_at(self._editor.masks, point) if label not in hidden]

    def _pick(self, point: Point, adding: bool) -> None:
        """Where objects overlap, another click goes on to the one below."""
        found, selected = self._shown_at(point), self._tools.selected
        if not found:
            self._tools.select(selected[0])
        elif adding and found[0] in selected:
            self._tools.select(*[label for label in selected if label != found[0]] or selected)
        elif adding:
            self._tools.select(*filter(self._editor.masks.__contains__, selected), found[0])
        else:
            following = found.index(selected[0]) + 1 if selected[0] in found else 0
            self._tools.select(found[following % len(found)])

    def _claim(self, point: Point) -> None:
        """A new object is only named here. Its stroke makes it, so that both are one step."""
        found, label, image = self._shown_at(point), self._tools.object, self._editor.image
        if found:
            label = label if label in found else found[0]
        elif image and any(label in page.objects for page in image.document.work.pages.values()):
            label = image.document.next_label
        self._tools.choose(label)

    def _pick_for_menu(self, point: Point) -> None:
        if found := self._shown_at(point):
            if set(found).isdisjoint(self._tools.selected):
                self._tools.select(found[0])
            self.show_menu(QCursor.pos())

    def _new_object(self) -> None:
        with self._editor.editing() as document:
            label = document.add_object(self._tools.class_id)
        self._tools.choose(label)

    def _delete(self) -> None:
        labels = self._tools.selected
        with self._editor.editing() as document:
            pages = {n for n, page in document.work.pages.items() if page.objects & set(labels)}
            document.delete_object(*labels, page=self._editor.index)
        if pages - {self._editor.index}:
            what = "The objects are" if labels[1:] else f"Object {labels[0]} is"
            self._notices.say(f"{what} deleted from every page. Undo brings that back.")
        ids = [item.id for item in document.work.objects]
        self._tools.select(min(ids, key=lambda other: abs(other - labels[0]), default=1))

    def _hide(self) -> None:
        hidden = self._actions["hide_object"].isChecked()
        with self._editor.editing() as document:
            document.set_object(*self._tools.selected, hidden=hidden)

    def _select_all(self) -> None:
        work = self._editor.work
        if labels := [item.id for item in work.objects] if work else []:
            first = self._tools.object
            self._tools.select(first if first in labels else labels[0], *labels)

    def _mark_crowds(self) -> None:
        """The switch is on if any selected object is a crowd, so one click clears them all."""
        crowd = self._actions["crowd"].isChecked()
        with self._editor.editing() as document:
            document.set_object(*self._tools.selected, crowd=crowd)

    def _lock(self) -> None:
        """Locking keeps finished pixels, so it waits for them."""
        labels, locked = self._tools.selected, self._actions["lock_object"].isChecked()
        self._editor.amend_finished(lambda document: document.set_object(*labels, locked=locked))

    def _merge(self) -> None:
        labels, index = self._tools.selected, self._editor.index
        self._editor.amend_finished(lambda document: document.merge(labels, index))

    def _split(self) -> None:
        label, index = self._tools.object, self._editor.index

        def split(document: Document) -> None:
            count = len(document.split(label, index))
            self._notices.say(
                f"Object {label} is now {count} objects."
                if count > 1
                else f"Object {label} is all in one piece. Cut it first: P, then right-drag."
            )

        self._editor.amend_finished(split)
