"""Turning the editor's state and the View menu into the canvas's scene."""

from collections.abc import Iterable
from dataclasses import replace

from PySide6.QtCore import QObject

from scribblecut.core.cutout.layout import Layout
from scribblecut.core.image.palette import BACKGROUND_COLOUR, Colour
from scribblecut.core.masks.objects import PageMasks
from scribblecut.core.masks.stroke import BACKGROUND
from scribblecut.core.project.open_image import OpenImage
from scribblecut.core.project.solver_thread import Sight

from .canvas.canvas import Canvas
from .canvas.pointer import Pointer
from .canvas.scene import Backdrop, DrawnMarks, NamedMask, Photo, Scene
from .colours import example_colours, title
from .commands import Actions
from .editor import Editor
from .hover import Hover
from .panels.sidebar import Sidebar
from .toolbox.guides import RefineBrush
from .tools import Tools

_SWITCHES = ("overlay", "strokes", "superpixels", "links", "cutout")
_GHOST = 0.35  # enough to aim a stroke by, and plainly not part of the cut-out
_MOST_NAMED = 1000  # objects; more names than this could not be read on any screen
_FEW = 10


class Presenter(QObject):
    """Gives the canvas a new scene whenever the work, the selection or a view has changed."""

    def __init__(
        self,
        editor: Editor,
        tools: Tools,
        canvas: Canvas,
        pointer: Pointer,
        hover: Hover,
        actions: Actions,
        sidebar: Sidebar,
    ) -> None:
        super().__init__(canvas)
        self._editor, self._tools, self._actions = editor, tools, actions
        self._canvas, self._pointer, self._hover = canvas, pointer, hover
        self._view, self._cutout = sidebar.view, sidebar.cutout
        self._pointed = self._pointing
        self._framed_by = Layout()  # the one for which the view last made room
        editor.opened.connect(self._start)
        editor.turned.connect(self._turn)
        editor.changed.connect(self.refresh)
        editor.colours.changed.connect(self.refresh)
        tools.changed.connect(self.refresh)
        actions["by_class"].toggled.connect(editor.colour_by_class)
        for section in (self._view, sidebar.image, self._cutout, hover):
            section.changed.connect(self.refresh)
        pointer.changed.connect(self._follow_pointer)
        for name in (*_SWITCHES, "names", "boxes"):
            actions[name].toggled.connect(self.refresh)
        actions.serve(
            zoom_in=lambda: canvas.zoom_by(1),
            zoom_out=lambda: canvas.zoom_by(-1),
            fit=canvas.fit,
            actual=lambda: canvas.zoom_to(1),
        )

    def refresh(self) -> None:
        editor, tools = self._editor, self._tools
        if (image := editor.image) is None:
            return
        overlay, strokes, superpixels, links, cutout = (
            self._actions[name].isChecked() for name in _SWITCHES
        )
        editor.inspect(Sight(None if tools.teaching else tools.object, superpixels, links))
        work, cache = image.document.work, image.shown
        colours, label_colours = self._stroke_colours(image)
        self._pointed = self._pointing
        scene = Scene(
            Photo(
                cache.picture, editor.looks.contrast(work.channels), work.channels, cache.pyramid
            ),
            editor.colours.shown,
            colours,
            label_colours,
            revision=editor.revision,
            opacity=0 if links else self._view.opacity,
            superpixels=editor.superpixels,
            links=editor.links,
            links_are_of_examples=tools.teaching,
            foreseen=self._hover.mask,
        )
        if overlay or cutout:
            scene = self._with_masks(scene, image)
        if cutout:
            # Strokes would hide the very thing that this view is for, so they show in a drag only.
            drawing = self._pointer.drawing
            strokes = strokes and drawing and tools.tool is not RefineBrush
            ghost = _GHOST if drawing or not (scene.objects or scene.classified) else 0
            backdrop = self._cutout.backdrop
            if ghost and backdrop == Backdrop.CHECKERBOARD:  # its pattern would drown the ghost
                backdrop = Backdrop.WHITE
            scene = replace(scene, backdrop=backdrop, matte=self._cutout.matte, ghost=ghost)
            scene = replace(scene, frame=None if drawing else self._cutout.frame)
        elif overlay:
            scene = self._with_names(scene, image)
        if strokes:
            page, found = image.page, image.page.classification
            examples = DrawnMarks(found.strokes, found.picture) if found else DrawnMarks()
            scene = replace(scene, ink=DrawnMarks(page.strokes, page.picture), example_ink=examples)
        self._canvas.show_scene(scene)
        self._make_room(scene, self._cutout.output.layout if cutout else Layout())

    def _make_room(self, scene: Scene, layout: Layout) -> None:
        """Bring an export's frame into view when it appears or is changed, but not after edits."""
        if scene.frame or not layout.crops:
            self._canvas.include(scene.frame, refit=layout != self._framed_by)
            self._framed_by = layout

    @property
    def _visible(self) -> PageMasks:
        work = self._editor.work
        return self._editor.masks.without(work.hidden if work else ())

    @property
    def _pointing(self) -> tuple[bool, int | None]:
        """All that the scene takes from the pointer: whether it draws, and the object under it."""
        point = self._pointer.hovered
        return self._pointer.drawing, next(iter(self._visible.at(point) if point else ()), None)

    def _follow_pointer(self) -> None:
        if self._pointing != self._pointed:
            self.refresh()

    def _with_masks(self, scene: Scene, image: OpenImage) -> Scene:
        """Add the masks. A classifier's labels stand in for objects that have no colours yet."""
        result, work = self._editor.result or image.page, image.document.work
        found, teaching = result.classification, self._tools.teaching and self._pointer.drawing
        teaching = teaching and work.takes_examples(image.index, result)
        if found and (found.stale or teaching or not self._editor.colours.knows_regions_of(result)):
            own = PageMasks.of(self._visible.front, result.shape)
            return replace(scene, objects=own, classified=found.labels)
        dashed = None if image.index in work.done else result.suggested
        return replace(scene, objects=self._visible, dashed=dashed)

    def _with_names(self, scene: Scene, image: OpenImage) -> Scene:
        """Add the selection, names and boxes. A lone object is named only if all are."""
        masks, hovered, selected = self._visible, self._pointed[1], self._tools.selected
        work, classes = image.document.work, image.document.store.classes

        def named(labels: Iterable[int | None]) -> tuple[NamedMask, ...]:
            wanted = [label for label in dict.fromkeys(labels) if label and label in masks]
            infos = filter(None, map(work.info, wanted[:_MOST_NAMED]))
            own = masks.each() if len(wanted) > _FEW and len(masks) <= _MOST_NAMED else masks
            colours = scene.colouring.of(wanted[:_MOST_NAMED])
            return tuple(
                NamedMask(o.id, title(classes, o), own[o.id], colours[o.id]) for o in infos
            )

        if len(masks) > _MOST_NAMED:  # each of their masks then costs a pass over them all
            selected = selected[:_FEW]
        if len(masks) > 1:
            tagged = [hovered, *selected] if self._tools.others else [hovered]
            scene = replace(scene, selected=named(selected), named=named(tagged))
        if self._actions["names"].isChecked() and not scene.classified:
            everyone = masks if len(masks) <= _MOST_NAMED else masks.front
            scene = replace(scene, named=named([hovered, *selected, *sorted(everyone)]))
        is_boxed = self._actions["boxes"].isChecked() and not scene.classified
        return replace(scene, pointed=hovered, boxed=is_boxed)

    def _start(self) -> None:
        page, self._framed_by = self._editor.page, Layout()
        self._canvas.start(page.shape if page else None)

    def _turn(self) -> None:
        """Keep the view on turning a page, unless the new one is of another size."""
        if (page := self._editor.page) and page.shape != self._canvas.viewport.shape:
            self._start()

    def _stroke_colours(self, image: OpenImage) -> tuple[dict[int, Colour], dict[int, Colour]]:
        """Return the colours of strokes by object and by stroke label, and colour the brush."""
        tools, colours, background = (
            self._tools,
            self._editor.colours,
            {BACKGROUND: BACKGROUND_COLOUR},
        )
        page, hidden = image.page, image.document.work.hidden
        drawn = {stroke.label for stroke in page.strokes}.union(
            page.picture.areas if page.picture else ()
        )
        objects = colours.shown.of(drawn - hidden) | background
        labels = example_colours(image, tools.stroke_label, tools.class_id) | background
        chosen = {tools.object: colours.of_object(image, tools.object, tools.class_id)} | background
        if (brush := labels if tools.teaching else chosen) != self._pointer.colours:
            self._pointer.colours = brush
            self._pointer.refresh()
        return objects, labels
