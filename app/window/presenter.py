"""Turning the editor's state and the View menu into the canvas's scene."""

from collections.abc import Iterable
from dataclasses import replace

from PySide6.QtCore import QObject

from scribblecut.core.image.palette import Colour
from scribblecut.core.masks.objects import chosen, flatten, objects_at
from scribblecut.core.masks.runs import Runs
from scribblecut.core.masks.stroke import BACKGROUND

from .canvas.canvas import Canvas
from .canvas.pointer import Pointer
from .canvas.scene import Backdrop, Instance, Photo, Scene
from .commands import Actions
from .editor import Editor
from .open_image import OpenImage
from .panels.sidebar import Sidebar
from .panels.table import MeasurementTable
from .tools import Guide, Tools

_SWITCHES = ("overlay", "strokes", "superpixels", "links", "cutout")
_GHOST = 0.35  # enough to aim a stroke by, and plainly not part of the cut-out


class Presenter(QObject):
    def __init__(
        self,
        editor: Editor,
        tools: Tools,
        canvas: Canvas,
        pointer: Pointer,
        actions: Actions,
        sidebar: Sidebar,
        table: MeasurementTable,
    ) -> None:
        super().__init__(canvas)
        self._editor, self._tools, self._actions = editor, tools, actions
        self._canvas, self._pointer = canvas, pointer
        self._view, self._image, self._cutout = sidebar.view, sidebar.image, sidebar.cutout
        self._regions, self._table = sidebar.regions, table
        self._colours: dict[int, Colour] = {}
        self._coloured: tuple[object, ...] = ()  # what the colours were made from
        self._pointed = self._pointing
        editor.opened.connect(self._start)
        editor.turned.connect(self._turn)
        editor.changed.connect(self.refresh)
        tools.changed.connect(self.refresh)
        for section in (self._view, self._image, self._cutout, self._regions, table):
            section.changed.connect(self.refresh)
        pointer.changed.connect(self._follow_pointer)
        for name in (*_SWITCHES, "names"):
            actions[name].toggled.connect(self.refresh)
        actions.serve(
            zoom_in=lambda: canvas.zoom_by(1),
            zoom_out=lambda: canvas.zoom_by(-1),
            fit=canvas.fit,
            actual=lambda: canvas.zoom_to(1),
        )

    def refresh(self) -> None:
        editor = self._editor
        if (image := editor.image) is None:
            return
        overlay, strokes, superpixels, links, cutout = (
            self._actions[name].isChecked() for name in _SWITCHES
        )
        editor.inspect(self._tools.object, superpixels, links)
        work, cache = image.document.work, image.shown
        self._update_colours(image)
        self._pointed = self._pointing
        scene = Scene(
            Photo(cache.picture, self._image.contrast(cache), work.channels, cache.pyramid),
            self._colours,
            self._shown_mask(image) if overlay or cutout else None,
            revision=editor.revision,
            opacity=0 if links else self._view.opacity,
            superpixels=editor.superpixels,
            links=editor.links,
            highlight=self._table.chosen,
        )
        if cutout:
            # Strokes would hide the very thing that this view is for, so they show in a drag only.
            drawing = self._pointer.drawing
            strokes = strokes and drawing and self._tools.tool != Guide.REFINE
            ghost = _GHOST if drawing or not scene.mask else 0
            backdrop = self._cutout.backdrop
            if ghost and backdrop == Backdrop.CHECKERBOARD:  # its pattern would drown the ghost
                backdrop = Backdrop.WHITE
            scene = replace(scene, backdrop=backdrop, matte=self._cutout.matte, ghost=ghost)
        elif overlay and (pieces := self._regions.pieces):
            scene = replace(scene, mask=pieces[0], owners=pieces[1])
        elif overlay and not image.page.settings.everywhere:
            scene = self._with_instances(scene, image)
        if strokes:
            page = image.page
            scene = replace(scene, strokes=page.strokes, imported=page.picture)
        self._canvas.show_scene(scene)

    @property
    def _pointing(self) -> tuple[bool, int | None]:
        """All that the scene takes from the pointer: whether it draws, and the object under it."""
        point = self._pointer.hovered
        found = objects_at(self._editor.masks, point) if point else []
        return self._pointer.drawing, next((n for n in found if n in self._colours), None)

    def _follow_pointer(self) -> None:
        if self._pointing != self._pointed:
            self.refresh()

    def _shown_mask(self, image: OpenImage) -> Runs | None:
        """A hidden object must leave no hole in one that it overlaps."""
        masks = self._editor.masks
        if masks.keys() <= self._colours.keys():
            return self._editor.mask
        return flatten(chosen(masks, self._colours), image.page.shape)

    def _with_instances(self, scene: Scene, image: OpenImage) -> Scene:
        """A lone object has nothing to be told from, so it is named only if all are."""
        masks, hovered = self._editor.masks, self._pointed[1]
        shown = {o.id: o for o in image.document.work.objects if o.id in masks and not o.hidden}

        def instances(labels: Iterable[int | None]) -> tuple[Instance, ...]:
            return tuple(
                Instance(label, image.title(shown[label]), masks[label], self._colours[label])
                for label in dict.fromkeys(labels)
                if label in shown
            )

        selected = self._tools.selected
        if len(masks) > 1:
            named = [hovered, *selected] if self._tools.others else [hovered]
            scene = replace(scene, selected=instances(selected), named=instances(named))
        if self._actions["names"].isChecked():
            scene = replace(scene, named=instances([hovered, *selected, *shown]))
        return scene

    def _start(self) -> None:
        page = self._editor.page
        self._canvas.start(page.shape if page else None)

    def _turn(self) -> None:
        """The view stays as it is, unless the page is of another size."""
        if (page := self._editor.page) and page.shape != self._canvas.viewport.shape:
            self._start()

    def _update_colours(self, image: OpenImage) -> None:
        objects, tools, classes = image.document.work.objects, self._tools, image.store.classes
        inputs = objects, classes and classes.all, tools.object, tools.class_id
        if inputs == self._coloured:
            return
        if inputs[:2] != self._coloured[:2]:
            shown = {BACKGROUND: 0} | {o.id: o.class_id for o in objects if not o.hidden}
            self._colours = {label: image.colour(label, shown[label]) for label in shown}
        self._coloured = inputs
        new = {tools.object: image.colour(tools.object, tools.class_id)}
        self._pointer.colours = new | self._colours
        self._pointer.refresh()
