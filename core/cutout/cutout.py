"""The objects on transparency, with an edge that carries none of the old background."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..arrays import Bytes
from ..errors import Cancelled, InputError
from ..image.display import to_display
from ..image.picture import Picture
from ..io.atomic import require_suffix
from ..io.images.encoding import picture_file
from ..io.images.reader import read_image
from ..masks.edges import EdgeOptions
from ..masks.runs import Runs
from .layout import CUTOUT_SUFFIXES, WHITE, Layout

_DEFAULT_EDGES, _DEFAULT_LAYOUT = EdgeOptions(), Layout()


def cutout_file(
    path: Path,
    picture: Picture,
    mask: Runs,
    edges: EdgeOptions = _DEFAULT_EDGES,
    layout: Layout = _DEFAULT_LAYOUT,
    *,
    cancelled: Callable[[], bool] = lambda: False,
) -> bytes:
    """Return a cut-out as the bytes of a file. A JPEG that is given no background gets white.

    A wide-gamut source keeps its own values and its profile, except on a colour, which is sRGB.
    """
    require_suffix(path, "cut-out", CUTOUT_SUFFIXES)
    if path.suffix.lower() in (".jpg", ".jpeg") and layout.background is None:
        layout = replace(layout, background=WHITE)
    keeps_values = picture.is_colour and layout.background in (None, WHITE, (0, 0, 0))
    profile = picture.profile if keeps_values and picture.path else None
    if profile and picture.path:
        picture = read_image(picture.path, picture.page, raw=True)
    result = cut_out(picture, mask, edges, cancelled=cancelled)
    return picture_file(path, layout.applied(result), profile, picture.dpi)


def cut_out(
    picture: Picture,
    mask: Runs,
    edges: EdgeOptions = _DEFAULT_EDGES,
    *,
    cancelled: Callable[[], bool] = lambda: False,
) -> Bytes:
    """Return the masked part of a picture as (H, W, 4) uint8, with alpha not premultiplied.

    Raises `Cancelled` soon after `cancelled` returns true, and InputError if the mask is empty.
    """
    from .finish import finished  # here, since a plain mask does not need SciPy
    from .marks import Marks
    from .matte import matte
    from .planes import words

    def check() -> None:
        if cancelled():
            raise Cancelled

    if not mask:
        raise InputError(f"{picture.path or 'the image'}: the mask is empty, so nothing is cut out")
    shown, mask = to_display(picture), mask.mapped(lambda labels: labels > 0)
    result = matte(shown, mask, edges.kind, Marks.of(edges, mask.shape), check)
    if edges.grow or edges.feather:
        result = finished(result, shown, edges.grow, edges.feather, check)
    if picture.has_alpha:
        np.minimum(result[..., 3], shown[..., 3], out=result[..., 3])
    words(result)[:] *= result[..., 3] > 0  # or the file would give the old background away
    return result
