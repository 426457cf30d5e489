"""Turning the editor's state and the View menu into the canvas's scene."""

from collections.abc import Iterable
from dataclasses import replace

from PySide6.QtCore import QObject

from scribblecut.core.image.palette import Colour
from scribblecut.core.masks.objects import PageMasks
from scribblecut.core.masks.stroke import BACKGROUND
from scribblecut.core.project.open_image import OpenImage
from scribblecut.core.project.solver_thread import Sight

from .canvas.canvas import Canvas
from .canvas.pointer import Pointer
from .canvas.scene import Backdrop, Marks, NamedMask, Photo, Scene
from .colours import shown_colour, suggested_groups, title
from .commands import Actions
from .editor import Editor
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
        actions: Actions,
        sidebar: Sidebar,
    ) -> None:
        super().__init__(canvas)
        self._editor, self._tools, self._actions = editor, tools, actions
        self._canvas, self._pointer = canvas, pointer
        self._view, self._image, self._cutout = sidebar.view, sidebar.image, sidebar.cutout
        self._colours: dict[int, Colour] = {}
        self._coloured: tuple[object, ...] = ()  # what the colours were made from
        self._pointed = self._pointing
        editor.opened.connect(self._start)
        editor.turned.connect(self._turn)
        editor.changed.connect(self.refresh)
        tools.changed.connect(self.refresh)
        for section in (self._view, self._image, self._cutout):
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
        editor, tools = self._editor, self._tools
        if (image := editor.image) is None:
            return
        overlay, strokes, superpixels, links, cutout = (
            self._actions[name].isChecked() for name in _SWITCHES
        )
        editor.inspect(Sight(None if tools.teaching else tools.object, superpixels, links))
        work, cache = image.document.work, image.shown
        label_colours = self._update_colours(image)
        self._pointed = self._pointing
        scene = Scene(
            Photo(cache.picture, self._image.contrast(cache), work.channels, cache.pyramid),
            self._colours,
            label_colours,
            revision=editor.revision,
            opacity=0 if links else self._view.opacity,
            superpixels=editor.superpixels,
            links=editor.links,
            links_are_of_examples=tools.teaching,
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
        elif overlay:
            scene = self._with_names(scene, image)
        if strokes:
            page, found = image.page, image.page.classification
            examples = Marks(found.strokes, found.picture) if found else Marks()
            scene = replace(scene, ink=Marks(page.strokes, page.picture), example_ink=examples)
        self._canvas.show_scene(scene)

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
        """While examples are being drawn, their labels stand in for the objects that they make."""
        result, work = self._editor.result or image.page, image.document.work
        found, teaching = result.classification, self._tools.teaching and self._pointer.drawing
        if found and (found.stale or (teaching and work.takes_examples(image.index, result))):
            own = PageMasks.of(self._visible.front, result.shape)
            return replace(scene, objects=own, classified=found.labels)
        groups = suggested_groups(image.document.store.classes, result)
        dashed = image.index not in work.done
        return replace(scene, objects=self._visible, suggested=groups, dashed=dashed)

    def _with_names(self, scene: Scene, image: OpenImage) -> Scene:
        """A lone object has nothing to be told from, so it is named only if all are."""
        masks, hovered, selected = self._visible, self._pointed[1], self._tools.selected
        work, classes = image.document.work, image.document.store.classes

        def named(labels: Iterable[int | None]) -> tuple[NamedMask, ...]:
            wanted = [label for label in dict.fromkeys(labels) if label and label in masks]
            infos = filter(None, map(work.info, wanted[:_MOST_NAMED]))
            own = masks.each() if len(wanted) > _FEW and len(masks) <= _MOST_NAMED else masks
            return tuple(
                NamedMask(
                    o.id, title(classes, o), own[o.id], shown_colour(classes, o.id, o.class_id)
                )
                for o in infos
            )

        if len(masks) > _MOST_NAMED:  # each of their masks then costs a pass over them all
            selected = selected[:_FEW]
        if len(masks) > 1:
            tagged = [hovered, *selected] if self._tools.others else [hovered]
            scene = replace(scene, selected=named(selected), named=named(tagged))
        if self._actions["names"].isChecked() and not scene.classified:
            everyone = masks if len(masks) <= _MOST_NAMED else masks.front
            scene = replace(scene, named=named([hovered, *selected, *sorted(everyone)]))
        return scene

    def _start(self) -> None:
        page = self._editor.page
        self._canvas.start(page.shape if page else None)

    def _turn(self) -> None:
        """The view stays as it is, unless the page is of another size."""
        if (page := self._editor.page) and page.shape != self._canvas.viewport.shape:
            self._start()

    def _update_colours(self, image: OpenImage) -> dict[int, Colour]:
        """Bring the objects' colours and the brush's up to date, and return the stroke labels'."""
        work, tools, classes = image.document.work, self._tools, image.document.store.classes

        def coloured(class_ids: dict[int, int]) -> dict[int, Colour]:
            everything = {BACKGROUND: 1} | class_ids
            return {n: shown_colour(classes, n, class_id) for n, class_id in everything.items()}

        if (inputs := (work.objects, classes.all)) != self._coloured:
            self._coloured = inputs
            self._colours = coloured({o.id: o.class_id for o in work.objects if not o.hidden})
        labels = coloured({tools.stroke_label: tools.class_id} | work.label_classes)
        info = work.info(tools.object)
        chosen = coloured({tools.object: info.class_id if info else tools.class_id})
        if (brush := labels if tools.teaching else chosen) != self._pointer.colours:
            self._pointer.colours = brush
            self._pointer.refresh()
        return labels
