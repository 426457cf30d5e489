"""The objects on transparency, with a soft edge that carries none of the old background."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from ..arrays import Array, Box
from ..errors import Cancelled, InputError
from ..image.display import to_display
from ..image.picture import Picture
from ..io.atomic import require_suffix
from ..io.images.encoding import picture_file
from ..io.images.reader import read_image
from ..masks.edges import EdgeOptions
from ..masks.runs import Runs

CUTOUT_SUFFIXES = (".png", ".webp")
_DEFAULT_EDGES = EdgeOptions()
_TILE = 160
# The band reaches 6 pixels each side of the edge in a small picture and 10 at 12 MP, where lenses
# blur over more pixels. It narrows where the edges are so many that matting them would be slow.
_BAND, _SIDE_PER_BAND, _BAND_SHARE = (6, 16), 350, 0.04


def cutout_file(
    path: Path, picture: Picture, mask: Runs, *, grow: int = 0, crop: bool = False
) -> bytes:
    """The bytes to write to `path`. A wide-gamut source keeps its own values and its profile."""
    require_suffix(path, "cut-out", CUTOUT_SUFFIXES)
    profile = picture.profile if picture.is_colour and picture.path else None
    if profile and picture.path:
        picture = read_image(picture.path, picture.page, raw=True)
    result = cut_out(picture, mask, EdgeOptions(grow=grow))
    return picture_file(path, cropped(result) if crop else result, profile)


def cut_out(
    picture: Picture,
    mask: Runs,
    edges: EdgeOptions = _DEFAULT_EDGES,
    *,
    cancelled: Callable[[], bool] = lambda: False,
) -> Array:
    """(H, W, 4) uint8 with straight alpha. A negative `grow` shrinks the objects."""
    grow = edges.grow
    if not mask:
        raise InputError(f"{picture.path or 'the image'}: the mask is empty, so nothing is cut out")
    mask = mask.mapped(lambda labels: labels > 0)
    band = _band(mask)
    reach = max(band, abs(grow) + 1)
    bounds = mask.box.grown(reach, mask.shape)
    shown = to_display(picture)
    result = np.zeros((*mask.shape, 4), np.uint8)
    for tile in _tiles(bounds, max(_TILE, 4 * reach)):
        if cancelled():
            raise Cancelled
        around = tile.grown(reach + band, mask.shape)
        inside = mask.crop(around, dtype=bool)
        within = Box(*np.subtract(tile, around[:2] * 2)).slices
        if inside.all():
            result[tile.slices][..., :3], result[tile.slices][..., 3] = (
                shown[tile.slices][..., :3],
                255,
            )
        elif inside.any():
            result[tile.slices] = _edge(shown[around.slices], inside, band, grow)[within]
        if picture.has_alpha:
            alpha = result[tile.slices][..., 3]
            np.minimum(alpha, shown[tile.slices][..., 3], out=alpha)
    return result


def require_growth(grow: int) -> None:
    EdgeOptions(grow=grow)


def _band(mask: Runs) -> int:
    pixels = mask.shape[0] * mask.shape[1]
    wanted = np.clip(np.sqrt(pixels) / _SIDE_PER_BAND, *_BAND)
    affordable = _BAND_SHARE * max(pixels, 12e6) / (6 * len(mask.spans[0]))  # 3 of edge to a span
    return max(round(min(wanted, affordable)), 2)


def _tiles(box: Box, side: int) -> Iterator[Box]:
    for top in range(box.top, box.bottom, side):
        for left in range(box.left, box.right, side):
            yield Box(top, left, min(top + side, box.bottom), min(left + side, box.right))


def _edge(shown: Array, inside: Array, band: int, grow: int) -> Array:
    from scipy.ndimage import maximum_filter  # here, since a plain mask does not need SciPy

    from .matte import matte, signed_distance

    colours, depth = shown[..., :3] / np.float32(255), signed_distance(inside)
    alpha = np.clip(depth + grow + 0.5, 0, 1)
    # A grown edge lies in the background, where there is nothing to unmix.
    if -band < grow <= 0:
        soft, unmixed = matte(colours, depth, band)
        if shown.shape[2] == 4:  # beside transparency, the source's own edge is the true one
            clear = shown[..., 3] == 0
            own = maximum_filter(clear, 4 * band + 1)
            soft[own] = (inside | (shown[..., 3] < 255) & (depth > -band))[own]
            unmixed = np.where((own & ~clear)[..., None], colours, unmixed)
        colours = unmixed
        alpha = np.minimum(soft, alpha) if grow else soft
    # Hidden pixels must not give the background away. Those at the edge keep the object's colour,
    # or programs that resize without regard to alpha would draw a dark rim.
    kept = (alpha > 0) | (depth > -band if grow <= 0 else False)
    return np.rint(np.dstack([colours * kept[..., None], alpha]) * 255).astype(np.uint8)


def cropped(result: Array) -> Array:
    box = Runs.from_dense(result[..., 3] > 0).box
    if not box.bottom:
        raise InputError("nothing is left of the cut-out after shrinking it")
    return np.ascontiguousarray(result[box.slices])
