"""The colours and the names by which the window shows objects."""

from functools import lru_cache

from scribblecut.core.document.page import Page
from scribblecut.core.document.work import ObjectInfo
from scribblecut.core.image.palette import BACKGROUND_COLOUR, Colour, instance_shade, object_colour
from scribblecut.core.masks.stroke import BACKGROUND
from scribblecut.core.project.classes import Classes

from .canvas.scene import Group

_PERIOD = 252  # after which objects' colours repeat, so that thousands need only a short table


def shown_colour(classes: Classes, label: int, class_id: int) -> Colour:
    """Return an object's colour, which is a shade of its class's once there are several classes."""
    if label == BACKGROUND:
        return BACKGROUND_COLOUR
    return _shades(classes, class_id)[(label - 1) % _PERIOD]


def suggested_groups(classes: Classes, page: Page) -> tuple[Group, ...]:
    """Return a page's suggestions as the canvas takes them."""
    return tuple(Group(g, _shades(classes, g.class_id)) for g in page.suggestions)


def title(classes: Classes, info: ObjectInfo) -> str:
    """Return what an object is called: "3 dog", or "Object 3" if it has been given no class."""
    entry = classes[info.class_id]
    name = f"Object {info.id}" if entry.is_default else f"{info.id}  {entry.name}"
    return f"{name} (crowd)" if info.crowd else name


def _shades(classes: Classes, class_id: int) -> tuple[Colour, ...]:
    return _period(classes[class_id].colour if len(classes.all) > 1 else None)


@lru_cache(maxsize=256)
def _period(colour: Colour | None) -> tuple[Colour, ...]:
    labels = range(1, _PERIOD + 1)
    return tuple(instance_shade(colour, n) if colour else object_colour(n) for n in labels)
