"""Taking the transparency out of a picture, for programs and formats that would ignore it."""

import numpy as np
from PIL import Image

from ..arrays import Bytes

_GREYS = (255, 0, 128)  # in order of preference
_NEAR = 64  # levels; an edge with less contrast than this is easily missed


def flattened(shown: Bytes) -> Bytes:
    """Return (H, W, 3) RGB from RGB or RGBA, composited on white, black or grey.

    The backdrop is the one that the fewest pixels on the edge of the opaque part resemble.
    """
    if shown.shape[2] == 3:
        return shown
    alpha = shown[..., 3]
    opaque = np.pad(alpha == 255, 1, constant_values=True)
    inner = opaque[:-2, 1:-1] & opaque[2:, 1:-1] & opaque[1:-1, :-2] & opaque[1:-1, 2:]
    rim = shown[(alpha > 0) & ~inner].astype(np.int16)
    grey = min(_GREYS, key=lambda g: rim[(np.abs(rim[:, :3] - g) < _NEAR).all(axis=1), 3].sum())
    front = Image.fromarray(shown)
    back = Image.new("RGB", front.size, (grey,) * 3)
    back.paste(front, mask=front)
    return np.asarray(back)
