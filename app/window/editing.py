"""The commands and strokes that change the work."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QWidget

from scribblecut.core.document.classes import Classes
from scribblecut.core.document.document import Document
from scribblecut.core.document.page import Cleanup
from scribblecut.core.document.work import Item, Work
from scribblecut.core.image.pixel_size import PixelSize
from scribblecut.core.masks.stroke import BACKGROUND, Stroke, Tool
from scribblecut.core.settings import METHODS, Settings

from .canvas.pointer import Pointer
from .canvas.viewport import Point
from .commands import Actions
from .dialogs.scale import Scope, ask_pixel_size, ask_scale
from .editor import Editor
from .open_image import OpenImage
from .panels.notices import Notices
from .tools import Guide, Tools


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
        self._warned: set[Path] = set()  # the folders known to overrule their files' pixel sizes
        pointer.began.connect(self._begin)
        pointer.drawn.connect(self._draw)
        pointer.ended.connect(editor.end_drag)
        pointer.refined.connect(self._refine)
        pointer.measured.connect(self._calibrate)
        editor.interrupted.connect(pointer.abandon)
        editor.opened.connect(self._start)
        editor.opened.connect(self._warn_of_overruling)
        editor.stepped.connect(self._refresh)
        tools.changed.connect(self._refresh)
        actions["cutout"].toggled.connect(self._refresh)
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
            everywhere=self._set_everywhere,
            split=self._set_split,
            **{cleanup.value: partial(self._clean_up, cleanup) for cleanup in Cleanup},
            **{tool.value: partial(tools.use, tool) for tool in (*Tool, *Guide)},
            **{f"method:{name}": partial(self._configure, method=name) for name in METHODS},
        )

    def _start(self) -> None:
        """A fresh image starts in the mode of the last one from its folder."""
        image, tools = self._editor.image, self._tools
        if image is None:
            return
        last, self._last = self._last, image
        document = image.document
        fresh = Work((Item(1, tools.class_id),))
        if last and last.store.image.parent == image.store.image.parent:
            work, settings = last.document.work, last.page.settings
            fits = max(settings.channels or [0]) < image.shown.picture.channels
            mode = Settings(
                everywhere=settings.everywhere, channels=settings.channels if fits else None
            )
            fresh = replace(fresh, settings=mode, regions=work.regions)
        document.preset(fresh)
        first = min(image.page.objects or [item.id for item in document.work.objects], default=1)
        tools.start(image.shown.picture.shape, first)

    def _refresh(self) -> None:
        actions, tools, image = self._actions, self._tools, self._editor.image
        actions[tools.tool].setChecked(True)
        actions["refine"].setVisible(actions["cutout"].isChecked())
        actions["paint_background" if tools.swapped else "paint_object"].setChecked(True)
        if image is None:
            return
        work, page = image.document.work, image.page
        actions.enable(image.document.can_undo, "undo")
        actions.enable(image.document.can_redo, "redo")
        actions.enable(bool(page.edits), "clear", *Cleanup)
        actions.enable(bool(image.document.scale or image.document.default_scale), "forget_scale")
        actions.enable(page.settings.everywhere, "split", "regions")
        if not actions[tools.tool].isEnabled():
            tools.use(Tool.BRUSH)
        for name, checked in {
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

    def _refine(self, stroke: Stroke) -> None:
        if (page := self._editor.page) is None or not page.edits:
            self._notices.say("Mark the object with the brush first, and then refine its edge.")
            return
        with self._editor.editing() as document:
            erase = stroke.tool == Tool.ERASER
            document.refine(stroke.points, stroke.radius, self._editor.index, erase=erase)

    def _clear(self) -> None:
        with self._editor.editing() as document:
            document.clear(self._editor.index)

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
        if (image := self._editor.image) is None:
            return
        in_folder = bool(image.store.classes)
        if answer := ask_scale(self._window, start, end, image.scale, offer_folder=in_folder):
            self._set_scale(image, *answer)
            self._tools.use(Tool.BRUSH)

    def _type_scale(self) -> None:
        if (image := self._editor.image) is None:
            return
        in_folder = bool(image.store.classes)
        if answer := ask_pixel_size(self._window, image.scale, offer_folder=in_folder):
            self._set_scale(image, *answer)

    def _set_scale(self, image: OpenImage, scale: PixelSize, scope: Scope) -> None:
        if scope == Scope.IMAGE or not (classes := image.store.classes):
            self._editor.amend(image, lambda document: document.set_scale(scale))
        elif scope == Scope.ALL_IMAGES:
            text = "The folder’s images now have this pixel size, whatever their files state."
            self._scale_folder(image, classes, text, scale=scale)
        else:
            text = "The folder’s images now have this pixel size, unless their files state one."
            self._scale_folder(image, classes, text, default=scale)

    def _forget_scale(self) -> None:
        """The image's own goes first, and then the folder's."""
        if (image := self._editor.image) is None:
            return
        if image.document.work.scale is None and (classes := image.store.classes):
            self._scale_folder(image, classes, "The folder’s pixel size is removed.")
        else:
            self._editor.amend(image, lambda document: document.set_scale(None))

    def _scale_folder(
        self,
        image: OpenImage,
        classes: Classes,
        text: str,
        scale: PixelSize | None = None,
        default: PixelSize | None = None,
    ) -> None:
        """Set the folder's pixel sizes in place of the image's own, and offer to take that back."""
        folder = classes.scaling(image.store.image)
        before = folder.scale, folder.default_scale, image.document.work.scale

        def put(scale: PixelSize | None, default: PixelSize | None, own: PixelSize | None) -> None:
            folder.set_scale(scale, default)
            self._editor.amend(image, lambda document: document.set_scale(own))
            self._tools.changed.emit()

        put(scale, default, None)
        self._warned.add(folder.folder)
        self._notices.offer(text, "scale", {"Take back": partial(put, *before), "OK": lambda: None})

    def _warn_of_overruling(self) -> None:
        """Say once for each folder that its pixel size is used in place of a file's own."""
        self._notices.clear("scale")
        if (image := self._editor.image) is None or not (classes := image.store.classes):
            return
        folder, own = classes.scaling(image.store.image), image.shown.picture.pixel_size
        scale = None if image.document.work.scale else folder.scale
        if own and scale and own != scale and folder.folder not in self._warned:
            self._warned.add(folder.folder)
            self._notices.problem(
                f"This file states {own.width:.4g} {own.unit} per pixel, but is measured with the "
                f"folder’s {scale.width:.4g} {scale.unit}.",
                "scale",
                {
                    "Use the files’ own": partial(
                        self._set_scale, image, scale, Scope.UNCALIBRATED_IMAGES
                    )
                },
            )
