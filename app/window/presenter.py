"""Turning the editor's state and the View menu into the canvas's scene."""

from dataclasses import replace

from PySide6.QtCore import QObject

from scribblecut.core.image.palette import Colour
from scribblecut.core.masks.stroke import BACKGROUND

from .canvas.canvas import Canvas
from .canvas.pointer import Pointer
from .canvas.scene import Photo, Scene
from .commands import Actions
from .editor import Editor
from .open_image import OpenImage
from .panels.sidebar import Sidebar
from .panels.table import MeasurementTable
from .tools import Tools

_SWITCHES = ("overlay", "strokes", "superpixels", "links", "cutout")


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
        self._coloured: object = None
        editor.opened.connect(self._start)
        editor.turned.connect(self._turn)
        editor.changed.connect(self.refresh)
        editor.stepped.connect(self._recolour)
        tools.changed.connect(self._recolour)
        for section in (self._view, self._image, self._cutout, self._regions, table):
            section.changed.connect(self.refresh)
        for name in _SWITCHES:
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
        if (image, work.objects) != self._coloured:
            self._update_colours(image)
        contrast = self._image.contrast(cache)
        scene = Scene(
            Photo(cache.picture, contrast, work.channels, cache.pyramid),
            self._colours,
            editor.mask if overlay or cutout else None,
            revision=editor.revision,
            opacity=0 if links else self._view.opacity,
            superpixels=editor.superpixels,
            links=editor.links,
        )
        if cutout:
            # Strokes would hide the very thing that this view is for, so they show in a drag only.
            strokes = strokes and self._pointer.drawing
            scene = replace(scene, backdrop=self._cutout.backdrop)
            if self._cutout.matte is not None:
                scene = replace(scene, photo=self._cutout.matte, mask=None)
        elif overlay and (pieces := self._regions.pieces):
            scene = replace(scene, mask=pieces[0], owners=pieces[1])
        scene = replace(scene, highlight=self._table.chosen)
        if strokes:
            page = image.page
            scene = replace(scene, strokes=page.strokes, imported=page.picture)
        self._canvas.show_scene(scene)

    def _start(self) -> None:
        page = self._editor.page
        self._coloured = None
        self._canvas.start(page.shape if page else None)

    def _turn(self) -> None:
        """The view stays as it is, unless the page is of another size."""
        if (page := self._editor.page) and page.shape != self._canvas.viewport.shape:
            self._start()

    def _recolour(self) -> None:
        if (image := self._editor.image) is not None:
            self._update_colours(image)
            self.refresh()

    def _update_colours(self, image: OpenImage) -> None:
        work, tools = image.document.work, self._tools
        classes = {item.id: item.class_id for item in work.objects if not item.hidden}
        self._colours = {
            label: image.colour(label, class_id)
            for label, class_id in {BACKGROUND: 0, **classes}.items()
        }
        self._coloured = image, work.objects
        new = {tools.object: image.colour(tools.object, tools.class_id)}
        self._pointer.colours = new | self._colours
        self._pointer.refresh()
