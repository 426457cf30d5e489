"""The labels in one page of a mask that another program made, as the values that it stores."""

from typing import NamedTuple

import numpy as np

from ...arrays import Bools, Bytes, Doubles, Int64s, Pixels
from ...errors import InputError
from ...image.picture import LOSSY_FORMATS, Indexed, Picture
from ...masks.runs import Runs
from ...masks.stroke import MAX_LABEL
from .soft_edges import Shades

WHITE = 255
GREY = 127  # a trimap's unsure band is this or the next value
VOC_VOID = (224, 224, 192)  # entry 255 of Pascal VOC's palette
_OVERSHOOT = 0.25  # how far resizing carries a probability past 0 and 1
_LOSSY_STEP = 51  # rounding to this hides how lossy coding moves a colour from file to file


class StoredMask(NamedTuple):
    """One page's labels. They are not yet object ids, since those depend on the other pages."""

    places: Runs  # each pixel's place in `values` and in `colours`
    values: Int64s | None  # the stored numbers or palette indices; None if it has only colours
    colours: Int64s | None  # as 0xRRGGBB; None if the file is grey
    void: Runs  # the pixels that the file marks as not labelled
    notes: tuple[str, ...] = ()  # every way in which the labels are not simply the stored values
    least_white: int = WHITE  # a lone value from here up means "the object", and is no id
    has_palette: bool = False

    def noting(self, note: str) -> "StoredMask":
        return self._replace(notes=(note, *self.notes))

    def leaving_out(self, pixels: Bools, kind: str) -> "StoredMask":
        """Return this mask with `pixels` as void too. `kind` describes them in the note."""
        count = int(pixels.sum())
        mask = self._replace(void=Runs.from_dense(pixels).over(self.void))
        return mask.noting(f"{count} pixel{'s' * (count != 1)} {kind} left out as void")


def stored_mask(picture: Picture, indexed: Indexed | None) -> StoredMask:
    """Return the labels in a raw `picture`. `indexed` is its palette, if it has one.

    The picture may hold ids, palette indices or flat colours, be a cut-out, or show one object
    with soft edges, as probabilities or as logits. Anything else raises InputError.
    """
    if indexed and (mask := _of_palette(picture, indexed)):
        return mask
    return _of_layer(picture) if picture.has_alpha else _of_values(picture, picture.values)


def has_equal_channels(values: Pixels) -> bool:
    """Return whether all channels of (H, W, C) `values` are equal."""
    first, *others = np.moveaxis(values, 2, 0)
    return all(np.array_equal(first, other) for other in others)


def packed(colours: Pixels) -> Int64s:
    """Return colours whose last axis is red, green and blue as numbers 0xRRGGBB."""
    red, green, blue = np.moveaxis(colours, -1, 0)
    return np.asarray(red.astype(np.int64) << 16 | green.astype(np.int64) << 8 | blue, np.int64)


def _of_palette(picture: Picture, indexed: Indexed) -> StoredMask | None:
    """Return the indices as labels, or None if the palette only makes the file smaller."""
    indices, palette = indexed
    index, used = _distinct(indices)
    colours = palette[used]
    is_grey = has_equal_channels(colours[None])
    clear = set(indices[picture.pixels[..., -1] == 0].tolist()) if picture.has_alpha else set()
    is_black_and_white = {*packed(colours).tolist()} == {0, 0xFFFFFF} and len(used) == 2
    if clear - {0, WHITE} or (is_grey and np.array_equal(colours[:, 0], used)):
        return None
    if is_black_and_white and colours[0].any() and used[1] != WHITE:
        return None
    may_be_soft = is_grey or palette[0].any() or picture.has_alpha or picture.format == "GIF"
    if may_be_soft and Shades(index, colours[:, :1] if is_grey else colours).is_soft(WHITE):
        return None
    mask = StoredMask(index, used, packed(colours), Runs.empty(picture.shape), has_palette=True)
    has_labels = np.count_nonzero(used) > 1  # 255 alone is a black and white mask's object
    if has_labels and WHITE in used and (WHITE in clear or tuple(palette[WHITE]) == VOC_VOID):
        return mask.leaving_out(indices == WHITE, "of index 255")
    return mask


def _of_layer(picture: Picture) -> StoredMask:
    """Return the flat colours on a transparent layer as labels, or else one cut-out object."""
    alpha = picture.pixels[..., -1]
    shown = alpha > alpha.max() / 2
    values = np.nan_to_num(picture.values) * shown[..., None]
    if values.dtype.kind == "u" and values.shape[2] in (1, 3):
        shades = _shades(values)
        count = np.count_nonzero(shown)
        even = shades.neighbours.even[shades.colours.any(axis=1)]
        large = even[even > count / 100]
        is_painted = len(large) > 1 and large.sum() > count * 3 / 4
        is_one_grey = len(even) < 2 and has_equal_channels(shades.colours[None])
        if is_painted or not (is_one_grey or shades.has_mostly_blends):
            return _of_values(picture, values).noting("pixels under half opaque are background")
    return _one_object(shown, "it is a cut-out, so the object is where it is over half opaque")


def _of_values(picture: Picture, values: Pixels) -> StoredMask:
    """Return the labels in (H, W, C) `values`, which are the picture's without alpha."""
    if values.dtype.kind == "f" and np.isnan(values).any():
        gaps = np.asarray(np.isnan(values).any(axis=2))
        filled = np.where(gaps[..., None], 0, values)
        return _of_values(picture, filled).leaving_out(gaps, "with no data")
    if has_equal_channels(values):
        mask = _of_grey(picture, values[..., 0])
        if picture.is_colour and mask.values is not None and mask.values[-1] <= WHITE:
            return mask._replace(colours=mask.values * 0x010101)
        return mask
    if not picture.is_colour or values.min() < 0 or not _is_whole(values):
        raise InputError(
            f"its {values.shape[2]} channels are not colours; save one channel of labels, such "
            "as each pixel's likeliest class"
        )
    shades = _shades(values)
    if not (shades.is_soft(WHITE) or (len(shades.colours) > 2 and _is_lossy(picture))):
        colours = packed(shades.colours.astype(np.uint8))
        return StoredMask(shades.index, None, colours, Runs.empty(picture.shape))
    inside, colour = shades.hardened()
    ends: Doubles = np.stack([shades.colours[shades.ground], colour])
    ends = np.rint(ends / _LOSSY_STEP) * _LOSSY_STEP if _is_lossy(picture) else ends
    index = shades.index.mapped(lambda place: inside[place])
    mask = StoredMask(index, None, packed(ends.astype(np.uint8)), Runs.empty(picture.shape))
    return mask.noting("soft edges were given to the nearer colour")


def _of_grey(picture: Picture, grey: Pixels) -> StoredMask:
    """Return the labels in (H, W) values: logits, probabilities, a soft mask, or ids."""
    if not _is_whole(grey):
        if grey.min() < -_OVERSHOOT * max(1, grey.max() / 2) or np.isinf(grey).any():
            return _one_object(grey > 0, "the values are logits, so the object is above 0", 1)
        if grey.max() <= 1 + _OVERSHOOT:
            return _one_object(grey > 0.5, "the object is where the probability is above 0.5", 1)
        return _of_grey(picture, np.rint(grey).clip(0)).noting("fractions were rounded")
    if grey.min() < 0:
        return _of_grey(picture, grey.clip(0)).leaving_out(grey < 0, "below 0")
    index, values = _distinct(grey)
    white = int(picture.white or (2**16 - 1 if grey.dtype == np.uint16 else WHITE))
    top, is_lossy = values[-1], len(values) > 2 and _is_lossy(picture)
    # Low values are ids, and our own 16-bit masks never reach half of white.
    is_bright = white / (4 if white == WHITE else 2) < top <= white
    if is_lossy and not is_bright:
        raise InputError("a lossy format has blurred its labels; save the mask as PNG")
    if is_bright and ((shades := Shades(index, values[:, None])).is_soft(white) or is_lossy):
        note = f"its edges are soft, so the object is where the grey is above {top / 2:g}"
        return _one_object(
            shades.hardened()[0][index.dense()], note, white if white > MAX_LABEL else WHITE
        )
    least_white = 2**16 if grey.dtype == np.uint16 else WHITE if picture.format == "TIFF" else GREY
    return StoredMask(index, values, None, Runs.empty(picture.shape), least_white=least_white)


def _one_object(inside: Bools, note: str, value: int = WHITE) -> StoredMask:
    """Return the mask that stores `value` where `inside` is true, and 0 elsewhere."""
    index = Runs.from_dense(inside)
    return StoredMask(index, np.array([0, value]), None, Runs.empty(index.shape), (note,), GREY)


def _distinct(plane: Pixels) -> tuple[Runs, Int64s]:
    """Return each pixel's place among the distinct values of a plane, and those, ascending."""
    flat = plane.ravel()
    starts = np.append(0, np.flatnonzero(flat[1:] != flat[:-1]) + 1)
    values, places = np.unique(flat[starts], return_inverse=True)
    return Runs.of((plane.shape[0], plane.shape[1]), starts, places), values.astype(np.int64)


def _shades(values: Pixels) -> Shades:
    """Return the distinct colours of whole (H, W, 1 or 3) `values`, at 8 bits."""
    short: Bytes = (values // 257 if values.max() > WHITE else values).astype(np.uint8, copy=False)
    is_grey = short.shape[2] == 1
    index, codes = _distinct(short[..., 0] if is_grey else packed(short))
    return Shades(
        index, codes[:, None] if is_grey else codes[:, None] >> np.array([16, 8, 0]) & 255
    )


def _is_whole(values: Pixels) -> bool:
    return values.dtype.kind != "f" or bool(
        (np.isfinite(values) & (values == np.rint(values))).all()
    )


def _is_lossy(picture: Picture) -> bool:
    if picture.format == "WEBP" and picture.path:
        return b"VP8L" not in picture.path.read_bytes()  # the chunk of a lossless picture
    return picture.format in LOSSY_FORMATS
