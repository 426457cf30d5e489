"""Closer views for things that have too few nodes in the view that found them."""

from collections.abc import Callable
from typing import Protocol, TypeVar

from ..arrays import Box
from ..graph.view import Frame
from ..graph.views import Views

_SMALL = 0.16  # a box below this share of the view's side has too few nodes for a shape
_MARGIN = 0.9  # round a small thing, as a share of its size


class Located(Protocol):
    """A result, with the frame that it was found in and its full-size bounds."""

    @property
    def frame(self) -> Frame: ...

    @property
    def box(self) -> Box: ...


Result = TypeVar("Result", bound=Located)


def closer(views: Views, frame: Frame, box: Box) -> Frame | None:
    """Return a frame round the full-size `box` if that is small in `frame`, and else None."""
    size = max(box.shape)
    if size >= _SMALL * frame.side:
        return None
    around = views.around(box, _MARGIN * size)
    return around if around.side < frame.side else None


def zoomed(views: Views, found: Result, solve: Callable[[Frame], Result]) -> Result:
    """Solve in ever closer frames, while the result is small and stays inside them."""
    while frame := closer(views, found.frame, found.box):
        if views.cuts_off(frame, (again := solve(frame)).box):
            break
        found = again
    return found
