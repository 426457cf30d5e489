"""The colours and the names by which the window shows objects."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import QObject, Signal

from scribblecut.core.document.page import Page
from scribblecut.core.document.work import ObjectInfo, Work
from scribblecut.core.image.channels import ChannelLooks
from scribblecut.core.image.palette import Colour
from scribblecut.core.masks.runs import Runs
from scribblecut.core.project import colouring
from scribblecut.core.project.classes import Classes
from scribblecut.core.project.colouring import Colouring
from scribblecut.core.project.open_image import OpenImage
from scribblecut.core.project.runner import Job, Runner

_LANE = "colours"
_RUNS_AT_ONCE = 20_000  # of a page's masks. More take over 10 ms, and go to another thread.
_FRAME_SECONDS = 0.015  # a mere review of the colours waits, so that the edit is drawn first

Colourer = Callable[[Work, Page], Colouring]


class ObjectColours(QObject):
    """Keeps the colours of the objects on screen up to date, by instance or by class.

    `shown` has them all. A drag changes no colour, but for choosing that of a new object.
    """

    changed = Signal()

    def __init__(self, parent: QObject, runner: Runner, looks: ChannelLooks) -> None:
        super().__init__(parent)
        self.by_class = False
        self.shown = self._instances = Colouring()
        self._runner, self._looks = runner, looks
        self._inputs: tuple[object, ...] = ()  # what `shown` was made from
        self._regions: list[Runs] = []

    def start(self, *, afresh: bool) -> None:
        """Turn to another page. Unless that is `afresh`, its objects keep their colours."""
        self._runner.cancel(_LANE)
        self._inputs = ()
        if afresh:
            self.shown = self._instances = Colouring()

    def set_by_class(self, by_class: bool) -> None:
        self.by_class, self.shown = by_class, self._instances
        self.start(afresh=False)

    def follow(self, image: OpenImage, result: Page) -> None:
        """Colour the objects of the newest `result` for the page on screen."""
        document, inputs = image.document, self._inputs
        runs = sum(len(mask.starts) for mask in (result.suggested, *result.masks.values()))
        is_quick = self.by_class or runs <= _RUNS_AT_ONCE
        if self.by_class:
            self._inputs = document.work.objects, result.suggestions, document.store.classes.all
        elif not document.history.dragging or (is_quick and self._lacks_one_of(result)):
            self._inputs = (result.objects,)
        if self._inputs == inputs:
            return
        colour, work = self.colourer(image), document.work
        if is_quick:
            self._runner.cancel(_LANE)
            self._take(result, colour(work, result))
            return
        is_urgent = self._lacks_one_of(result) or not self.knows_regions_of(result)

        def colour_later(job: Job) -> Colouring:
            job.rest(0 if is_urgent else _FRAME_SECONDS)
            return colour(work, result)

        self._runner.replace(_LANE, colour_later, partial(self._take, result))

    def knows_regions_of(self, result: Page) -> bool:
        """Tell whether `shown` is for the classifier's regions as `result` numbers them."""
        return self._regions == _regions(result)

    def colourer(self, image: OpenImage) -> Colourer:
        """Return a function for any thread, which colours the page on screen as it is done now."""
        classes, shown, earlier = image.document.store.classes, image.shown, self._instances
        if self.by_class:
            return lambda work, page: colouring.by_class(work, page, classes)
        contrast = self._looks.contrast(None)
        if image.document.work.linking:  # a cell then keeps its id, wherever it moves
            earlier = replace(earlier, regions=None)
        return lambda _, page: colouring.by_instance(page, shown.picture, contrast, earlier)

    def of_object(self, image: OpenImage, label: int, new_class: int) -> Colour:
        """Return an object's colour. One that has yet to be drawn will have `new_class`."""
        if not self.by_class:
            return self.shown[label]
        info = image.document.work.info(label) or ObjectInfo(label, new_class)
        return colouring.class_colour(image.document.store.classes, info.class_id, info.label)

    def _lacks_one_of(self, result: Page) -> bool:
        return not result.masks.keys() <= set(self._instances.ids.tolist())

    def _take(self, result: Page, colours: Colouring) -> None:
        is_same = self.knows_regions_of(result) and _are_equal(colours, self.shown)
        self._regions = _regions(result)
        if not self.by_class:
            self._instances = colours
        if not is_same:  # or else the canvas would draw the same frame again
            self.shown = colours
            self.changed.emit()


def example_colours(image: OpenImage, chosen: int, new_class: int) -> dict[int, Colour]:
    """Return the colours of the stroke labels of "everywhere", with the `chosen` one among them."""
    classes, known = image.document.store.classes, image.document.work.label_classes
    class_ids = {chosen: new_class} | known
    return {n: colouring.class_colour(classes, class_id, n) for n, class_id in class_ids.items()}


def _are_equal(one: Colouring, other: Colouring) -> bool:
    same_ids = np.array_equal(one.ids, other.ids)
    return same_ids and np.array_equal(one.colours(one.ids), other.colours(other.ids))


def _regions(page: Page) -> list[Runs]:
    return [group.found for group in page.suggestions]


def title(classes: Classes, info: ObjectInfo) -> str:
    """Return what an object is called: "3 dog", or "Object 3" if it has been given no class."""
    entry = classes[info.class_id]
    name = f"Object {info.id}" if entry.is_default else f"{info.id}  {entry.name}"
    return f"{name} (crowd)" if info.crowd else name
