"""The colour in which the window shows each object."""

from scribblecut.core.document.classes import Classes
from scribblecut.core.image.palette import BACKGROUND_COLOUR, Colour, instance_shade, object_colour
from scribblecut.core.masks.stroke import BACKGROUND


def shown_colour(classes: Classes | None, label: int, class_id: int) -> Colour:
    """Objects take a shade of their class's colour once there are classes to tell apart."""
    if label == BACKGROUND:
        return BACKGROUND_COLOUR
    if classes is None or len(classes.all) < 2:
        return object_colour(label)
    return instance_shade(classes[class_id].colour, label)
