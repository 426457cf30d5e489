"""Selecting objects, and the commands that act on the selected ones."""

from functools import partial

from PySide6.QtCore import QObject, QPoint
from PySide6.QtGui import QCursor
from PySide6.QtWidgets import QMenu, QWidget

from scribblecut.core.document.suggestions import Origin
from scribblecut.core.project.class_list import ObjectClass
from scribblecut.core.project.document import Document

from .canvas.viewport import Point
from .commands import DIGITS, Actions
from .editor import Editor
from .icons import swatch
from .panels.notices import Notices
from .preferences import Preferences
from .tools import Tools

_IN_MENU = (
    "merge_objects",
    "split_object",
    "hide_object",
    "lock_object",
    "crowd",
    "delete_object",
    "remove_here",
    "end_object",
)


class Selection(QObject):
    """New objects take the class last chosen, in any folder that has one of that name."""

    def __init__(
        self,
        window: QWidget,
        editor: Editor,
        tools: Tools,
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
        editor.opened.connect(self.recall_class)
        editor.stepped.connect(self._follow_work)
        tools.changed.connect(self._refresh)
        actions.serve(
            cancel=lambda: None if editor.dragging else self._deselect(),
            new_object=self._new_object,
            delete_object=self._delete,
            remove_here=self._remove_here,
            hide_object=self._hide,
            lock_object=self._lock,
            select_all=self._select_all,
            crowd=self._mark_crowds,
            merge_objects=self._merge,
            split_object=self._split,
            **{f"object:{digit}": partial(self._choose_number, digit) for digit in DIGITS},
            **{f"class:{digit}": partial(self._set_nth_class, digit) for digit in DIGITS},
        )

    def show_menu(self, position: QPoint) -> None:
        """Open the selected objects' menu at a position on the screen."""
        self._class_menu.clear()
        for entry in self._classes:
            name = entry.name.replace("&", "&&").replace("\t", " ")
            self._class_menu.addAction(swatch(entry.colour), name).setData(entry.id)
        self._class_menu.menuAction().setVisible(len(self._classes) > 1)
        self.menu.popup(position)

    @property
    def class_id(self) -> int:
        """The class of the selected object or stroke label, or else that of new ones."""
        work, tools = self._editor.work, self._tools
        if work and tools.teaching:
            return work.label_classes.get(tools.stroke_label, tools.class_id)
        info = work and work.info(tools.object)
        return info.class_id if info else tools.class_id

    def set_class(self, class_id: int) -> None:
        """Give a class to what is selected, and to new objects from now on."""
        tools = self._tools
        tools.class_id = class_id
        self._preferences.set("class", next(c.name for c in self._classes if c.id == class_id))
        with self._editor.editing() as document:
            if tools.teaching:
                document.set_label_class(tools.stroke_label, class_id)
            else:
                document.set_objects(tools.selected, self._editor.index, class_id=class_id)

    def recall_class(self) -> None:
        classes, name = self._classes, self._preferences.get("class", "")
        named = [entry for entry in classes if name in (entry.name, *entry.former_names)]
        self._tools.class_id = next((entry.id for entry in named or classes), 1)

    @property
    def _classes(self) -> list[ObjectClass]:
        image = self._editor.image
        return image.document.store.classes.all if image else []

    def _set_nth_class(self, number: int) -> None:
        if number <= len(self._classes):
            self.set_class(self._classes[number - 1].id)

    def _follow_work(self) -> None:
        """Let go of selected objects that are gone, as after an undo."""
        if (image := self._editor.image) is None:
            return
        tools, work, page = self._tools, image.document.work, image.page
        if gone := {label for label in tools.others if work.info(label) is None}:
            tools.select(tools.object, *tools.others - gone)
        exists = work.info(tools.object) is not None
        if exists or not tools.starting:
            tools.end_starting()
            tools.set_teaching(bool(page.classification) and (tools.teaching or not exists))
        self._refresh()

    def _refresh(self) -> None:
        if (image := self._editor.image) is None:
            return
        actions, tools, work = self._actions, self._tools, image.document.work
        info = None if tools.teaching else work.info(tools.object)
        selected = set(tools.selected)
        free = work.locked.isdisjoint(selected)
        actions.enable(info is not None, "hide_object", "lock_object", "crowd")
        actions.enable(free and bool(info or tools.teaching or tools.starting), "delete_object")
        actions.enable(free and info is not None and bool(tools.others), "merge_objects")
        here = info is not None and image.page.holds_any([info.id])
        actions.enable(free and here and not tools.others, "split_object")
        is_stack, mark = image.shown.picture.pages > 1, image.page.filled_in
        is_frame = self._editor.has_others and bool(mark and mark.origin == Origin.PROPAGATION)
        actions.enable(free and here and is_stack, "remove_here")
        actions.enable(free and here and (is_stack or is_frame), "end_object")
        actions["hide_object"].setChecked(info is not None and info.hidden)
        actions["lock_object"].setChecked(info is not None and info.locked)
        actions["crowd"].setChecked(any(o.crowd for o in work.objects if o.id in selected))

    def _shown_at(self, point: Point) -> list[int]:
        hidden = self._editor.work.hidden if self._editor.work else ()
        return [label for label in self._editor.masks.at(point) if label not in hidden]

    def _choose_number(self, number: int) -> None:
        (self._tools.teach if self._tools.teaching else self._tools.choose)(number)

    def _deselect(self) -> None:
        """Go back to the examples where there are any, and else keep only the first object."""
        page = self._editor.page
        if page and page.classification:
            self._tools.set_teaching(True)
        else:
            self._tools.select(self._tools.object)

    def pick(self, point: Point, *, adding: bool) -> None:
        """Select the object at a point. Where objects overlap, another click goes on below."""
        found, selected = self._shown_at(point), self._tools.selected
        if not found:
            self._deselect()
        elif adding and found[0] in selected:
            self._tools.select(*[label for label in selected if label != found[0]] or selected)
        elif adding:
            work = self._editor.work  # tracks are joined by selecting them on different pages
            is_there = work.holds if work and work.linking else self._editor.masks.__contains__
            self._tools.select(*filter(is_there, selected), found[0])
        else:
            following = found.index(selected[0]) + 1 if selected and selected[0] in found else 0
            self._tools.select(found[following % len(found)])

    def begin_object(self) -> None:
        """Have the next stroke make a new object. Until then the work does not change."""
        tools, work = self._tools, self._editor.work
        if work is not None:
            is_unused = not (tools.teaching or work.holds(tools.object))
            tools.begin_object(tools.object if is_unused else work.next_id)

    def pick_for_menu(self, point: Point) -> None:
        if found := self._shown_at(point):
            if set(found).isdisjoint(self._tools.selected):
                self._tools.select(found[0])
            self.show_menu(QCursor.pos())

    def _new_object(self) -> None:
        """While examples are being drawn, what is new is another kind of them."""
        tools, work = self._tools, self._editor.work
        self._editor.interrupt()
        if work and tools.teaching:
            tools.teach(max(work.label_classes, default=0) + 1)
        else:
            self.begin_object()

    def _delete(self) -> None:
        tools, index = self._tools, self._editor.index
        labels = tools.selected
        tools.end_starting()
        with self._editor.editing() as document:
            pages = {n for n, page in document.work.pages.items() if page.holds_any(labels)}
            if tools.teaching:
                document.delete_label(tools.stroke_label, index)
                tools.teach(min(document.work.label_classes, default=1))
                return
            document.delete_objects(set(labels), index)
        if pages - {index}:
            what = "The objects are" if labels[1:] else f"Object {labels[0]} is"
            self._notices.say(f"{what} deleted from every page. Undo brings that back.")
        if not tools.teaching:
            ids = [*document.work.by_id, *document.page(index).suggested.areas]
            tools.select(min(ids, key=lambda other: abs(other - labels[0]), default=1))

    def _remove_here(self) -> None:
        labels, index = self._tools.selected, self._editor.index
        self._editor.amend_finished(lambda document: document.remove_objects(labels, index))

    def _set_flag(self, **flag: bool) -> None:
        with self._editor.editing() as document:
            document.set_objects(self._tools.selected, self._editor.index, **flag)

    def _hide(self) -> None:
        self._set_flag(hidden=self._actions["hide_object"].isChecked())

    def _select_all(self) -> None:
        work = self._editor.work
        if labels := sorted({*work.by_id, *self._editor.masks}) if work else []:
            first = self._tools.object
            self._tools.select(first if first in labels else labels[0], *labels)

    def _mark_crowds(self) -> None:
        """The switch is on if any selected object is a crowd, so one click clears them all."""
        self._set_flag(crowd=self._actions["crowd"].isChecked())

    def _lock(self) -> None:
        """Locking keeps finished pixels, so it waits for them."""
        labels, index = self._tools.selected, self._editor.index
        locked = self._actions["lock_object"].isChecked()
        self._editor.amend_finished(
            lambda document: document.set_objects(labels, index, locked=locked)
        )

    def _merge(self) -> None:
        labels, index = self._tools.selected, self._editor.index
        self._editor.amend_finished(lambda document: document.merge(labels, index))

    def _split(self) -> None:
        label, index = self._tools.object, self._editor.index

        def split(document: Document) -> None:
            ids = document.split(label, index)
            if len(ids) == 1:
                self._notices.say(f"Object {label} is all in one piece. R cuts it along a line.")
            elif document.page(index).holds_any([label]):
                self._notices.say(f"Object {label} is now {len(ids)} objects.")
            else:
                self._tools.select(ids[1])
                self._notices.say(f"From here on, object {label} is object {ids[1]}.")

        self._editor.amend_finished(split)
