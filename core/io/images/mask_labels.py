"""Object ids from a mask that another program made, with notes on how its values were read."""

from functools import reduce
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ...errors import InputError
from ...image.picture import LOSSY_FORMATS, Indexed, Picture
from ...masks.runs import Runs
from ...masks.stroke import MAX_LABEL
from .reader import read_image, read_indexed
from .soft_edges import SCATTERED, Shades

WHITE = 255
_GREY = 128  # a trimap's unknown band
VOC_VOID = (224, 224, 192)  # entry 255 of Pascal VOC's palette
_OVERSHOOT = 0.25  # how far resizing carries a probability past 0 and 1
_MOST_CLASSES = 32  # pages that may be one picture's class probabilities
_MOST_STRAYS = 16  # pixels of other greys in a mask that is still black and white
_MANY_GREYS = 5  # with fewer, only a mask that reaches white is taken to be soft


class MaskLabels(NamedTuple):
    labels: Runs
    void: Runs  # pixels that the file marks as not labelled, and which have no label here
    notes: list[str]  # every way in which the labels are not simply the stored values


def mask_labels(path: Path, picture: Picture) -> MaskLabels:
    """Read object ids out of `picture`, which is `read_image(path, raw=True)`.

    It may hold ids, palette indices, flat colours, a soft or lossy black and white mask, class
    probabilities or logits, or be a cut-out. Raises InputError if it looks like a photo.
    """
    reading = _Reading(path, picture)
    labels = reading.labels()
    return MaskLabels(labels.unless(reading.void), reading.void, reading.notes)


class _Reading:
    """One call of `mask_labels`.

    `labels` decides which kind of mask this is. Each `_of_` method turns one kind into ids, and
    adds to `notes` whatever it changes.
    """

    def __init__(self, path: Path, picture: Picture) -> None:
        self._path, self._picture = path, picture
        self._lossy = picture.format in LOSSY_FORMATS
        if picture.format == "WEBP":
            self._lossy = b"VP8L" not in path.read_bytes()  # the chunk of a lossless picture
        self.void = Runs.empty(picture.shape)
        self.notes: list[str] = []

    def labels(self) -> Runs:
        picture = self._picture
        values = self._class_scores()
        if values is None and picture.pages > 1:
            self.notes.append(f"only page {picture.page + 1} of {picture.pages} was read")
        indexed = read_indexed(self._path, picture.page) if picture.is_colour else None
        if indexed and (indices := self._of_palette(indexed)) is not None:
            return indices
        if values is None and picture.has_alpha:
            return self._of_layer()
        values = picture.values if values is None else values
        if values.dtype.kind == "f" and np.isnan(values).any():
            gaps = np.isnan(values.sum(axis=2))
            self._leave_out(gaps, "with no data")
            values = np.where(gaps[..., None], 0, values)
        if has_equal_channels(values):
            return self._of_grey(values[..., 0])
        if picture.is_colour and values.shape[2] == 3 and _holds_colours(values):
            return self._of_colours(_shades(values, picture.white))
        return self._of_channels(values)

    def _leave_out(self, pixels: Array, kind: str) -> None:
        self.void = Runs.from_dense(pixels).over(self.void)
        self.notes.append(f"{_pixels(np.count_nonzero(pixels))} {kind} left out as void")

    def _of_palette(self, indexed: Indexed) -> Runs | None:
        """The palette indices as ids, or None if the colours are the mask.

        That is so where a program saved a black and white, soft or grey mask with a palette only to
        make the file smaller.
        """
        indices, palette = indexed
        shades = Shades(Runs.from_dense(indices), palette)
        used = np.flatnonzero(shades.areas)
        is_grey = (palette[used] == palette[used, :1]).all()
        if self._picture.has_alpha:
            clear = np.unique(indices[self._picture.pixels[..., -1] == 0])
            if not {*clear.tolist()} <= {0, WHITE} or (len(used) > 2 and shades.is_soft):
                return None
        elif palette[0].any():
            # Programs that shorten a palette put black anywhere in it.
            has_black = not palette[shades.background].any()
            if has_black and (len(used) == 2 or shades.areas.argmax() != 0):
                return None
            if shades.is_soft:
                return None
        elif (is_grey or self._picture.format == "GIF") and shades.is_soft:
            return None
        if is_grey and np.array_equal(palette[used, 0], used):
            return None
        if (void := indices == WHITE).any() and len(used[used > 0]) > 1:
            clear_entry = self._picture.has_alpha and not self._picture.pixels[void, -1].any()
            if clear_entry or tuple(palette[WHITE]) == VOC_VOID:
                self._leave_out(void, "of index 255")
                return Runs.from_dense(indices)
        return self._of_ids(indices, palette=True)

    def _class_scores(self) -> Array | None:
        """(H, W, classes) probabilities if the channels or pages sum to 1, and else None.

        TIFF writers often mark the last class as alpha, or store each class as a page.
        """
        picture = self._picture
        if picture.pixels.dtype.kind != "f":
            return None
        scores = picture.pixels
        if scores.ndim == 2 and picture.axes[:1] == (("I", picture.pages),):
            if picture.pages > _MOST_CLASSES:
                return None
            pages = [read_image(self._path, n, raw=True).pixels for n in range(picture.pages)]
            scores = np.dstack(pages) if len({page.shape for page in pages}) == 1 else scores
        return scores if scores.ndim == 3 and _sums_to(scores, 1) else None

    def _of_layer(self) -> Runs:
        """For a picture with alpha: an id for each flat colour, or else one cut-out object."""
        alpha = self._picture.pixels[..., -1]
        shown = alpha > alpha.max() / 2
        values = self._picture.values * shown[..., None]
        shades = _shades(values, self._picture.white)
        coloured = shades.colours.any(axis=1)
        thin = shades.areas[coloured & ~shades.solid].sum()
        opaque = np.count_nonzero(shown)
        has_black = opaque - shades.areas[coloured].sum() > thin + opaque / 16
        areas = np.count_nonzero(coloured & shades.solid) + has_black
        if not (areas > 1 and thin < opaque / 4) and not _stand_apart(shades):
            self.notes.append("it is a cut-out, so the object is where it is over half opaque")
            return Runs.from_dense(shown)
        self.notes.append("pixels under half opaque are background")
        if has_equal_channels(values):
            return self._of_grey(values[..., 0])
        return self._of_colours(shades)

    def _of_channels(self, scores: Array) -> Runs:
        """One channel for each class: probabilities, logits, or a black and white mask each."""
        is_chance = scores.dtype.kind == "f" and scores.max() <= 1 + _OVERSHOOT
        logits = scores.dtype.kind == "f" and scores.min() < -_OVERSHOOT
        if logits or _sums_to(scores, 1 if is_chance else None):
            best = scores.argmax(axis=2)
            ground = np.bincount(np.r_[best[0], best[-1], best[:, 0], best[:, -1]]).argmax()
            self.notes.append(
                f"each pixel goes to its likeliest channel, and channel {ground + 1}, "
                "which has most of the border, is the background"
            )
            return Runs.from_dense(np.where(best == ground, 0, best + (best < ground)))
        planes = np.moveaxis(scores, 2, 0)
        if not is_chance and any(plane[plane != plane.max()].any() for plane in planes):
            raise InputError(
                f"{self._path}: its {len(planes)} channels are neither class probabilities nor "
                "black and white masks; save the channel with the labels alone"
            )
        inside = scores > (0.5 if is_chance else 0)
        self.notes.append("each channel is one object" + ", where it is above 0.5" * is_chance)
        if shared := np.count_nonzero(inside.sum(axis=2) > 1):
            self.notes.append(f"{_pixels(shared)} in several channels went to the strongest")
        return Runs.from_dense(np.where(inside.any(axis=2), scores.argmax(axis=2) + 1, 0))

    def _of_grey(self, grey: Array) -> Runs:
        """For (H, W) values: logits, probabilities, a soft mask, or ids."""
        if grey.dtype.kind == "f" and not (np.isfinite(grey) & (grey == np.rint(grey))).all():
            if grey.min() < -_OVERSHOOT * max(1, grey.max() / 2) or np.isinf(grey).any():
                self.notes.append("the values are logits, so the object is where they are above 0")
                return Runs.from_dense(grey > 0)
            if grey.max() <= 1 + _OVERSHOOT:
                self.notes.append("the object is where the probability is above 0.5")
                return Runs.from_dense(grey > 0.5)
            self.notes.append("fractions were rounded")
            grey = np.rint(grey).clip(0)
        if grey.min() < 0:
            self._leave_out(grey < 0, "below 0")
            grey = grey.clip(0)
        # Our own 16-bit masks never reach half of white, so they are never taken for soft ones.
        white = self._picture.white or (2**16 - 1 if grey.dtype == np.uint16 else WHITE)
        top = grey.max()
        if not (self._lossy or white / (4 if white == WHITE else 2) < top <= white):
            return self._of_ids(grey)
        shades = _shades(grey[..., None], white)
        if not self._is_soft_grey(shades):
            return self._of_ids(grey)
        if top <= white / 4:
            raise InputError(
                f"{self._path}: a lossy format has blurred these labels, which are too close to "
                "tell apart; save the mask as PNG"
            )
        # Areas of an even grey between black and the brightest are further objects.
        flat = shades.flat_colours(lossy=self._lossy)
        greys = shades.colours[flat, 0] / shades.colours.max()
        areas = shades.solid[flat] & (greys > 1 / 8) & (greys < 3 / 4)
        if areas.any() and greys[0] < 1 / 8 and shades.solid_share > 0.5:
            self.notes.append("soft edges were given to the nearer grey")
            levels = np.rint(shades.colours[:, 0]).astype(np.uint8)
            levels[flat[0]] = 0
            return self._of_ids(levels[shades.hardened(flat)])
        if np.mean((grey > top / 8) & (grey < top / 8 * 7)) > 0.5:
            raise self._not_a_mask()
        between = np.count_nonzero((grey > 0) & (grey < top))
        self.notes.append(
            f"{_pixels(between)} of grey went to the object if above {top / 2:g}, "
            "and else to the background"
        )
        return Runs.from_dense(grey > top / 2)

    def _is_soft_grey(self, shades: Shades) -> bool:
        """Whether the greys between black and the brightest are soft edges, and not ids."""
        greys, areas = shades.colours[:, 0], shades.areas
        if len(greys) < 3 or self._lossy:
            return len(greys) >= 3
        reaches_white, many = greys[-1] > WHITE - 1, len(greys) > _MANY_GREYS
        strays = areas[1:-1].sum() <= min(_MOST_STRAYS, areas[-1] / _MOST_STRAYS)
        if reaches_white and strays and shades.cohesion[1:-1].max() < SCATTERED:
            return True
        if len(greys) > WHITE / 2:  # a blur so wide that each of its greys is a band
            steps = np.abs(np.diff(greys[shades.runs.values]))
            if np.median(steps) <= 1 and np.ptp(areas[1:-1]) > np.median(areas):
                return True
        return (reaches_white or (many and shades.is_scattered)) and shades.is_soft

    def _of_colours(self, shades: Shades) -> Runs:
        """One id for each flat colour."""
        runs, ground = shades.runs, shades.background
        if shades.is_soft or (self._lossy and len(shades.colours) > 2):
            flat = shades.flat_colours(lossy=self._lossy)
            solid = [n for n in flat if shades.solid[n]]
            if shades.solid_share < 0.25 or shades.share_near(solid) < 0.6 or len(flat) < 2:
                raise self._not_a_mask()
            runs = Runs.from_dense(shades.hardened(flat))
            self.notes.append("soft edges were given to the nearer colour")
        elif shades.is_scattered and shades.solid_share < 0.5:
            raise self._not_a_mask()
        others = np.setdiff1d(runs.values, ground)
        self._require_count(len(others))
        colour = shades.colours[ground].round().astype(int)
        name = f"the commonest, #{bytes(colour.tolist()).hex()}," if colour.any() else "black"
        self.notes.append(f"each colour is one object, and {name} is the background")
        return runs.mapped(lambda old: np.where(old == ground, 0, np.searchsorted(others, old) + 1))

    def _of_ids(self, ids: Array, *, palette: bool = False) -> Runs:
        """(H, W) stored `ids` as they are, except that white becomes 1 and huge ids shrink."""
        index, values = _distinct(ids)
        old = values.astype(np.int64)
        new, labels = old.copy(), old[old > 0].tolist()
        self._require_count(len(labels))
        # Our own 16-bit masks and TIFFs hold ids, however high and however few.
        eight_bits = ids.dtype != np.uint16
        plain = eight_bits and not palette and self._picture.format != "TIFF"
        if len(labels) == 1 and (
            labels[0] > (_GREY - 1 if plain else MAX_LABEL) or (eight_bits and labels == [WHITE])
        ):
            new = np.sign(old)
            self.notes.append(f"the value {labels[0]} is object 1")
        elif plain and labels in ([_GREY - 1, WHITE], [_GREY, WHITE]):
            new = np.select([old == WHITE, old > 0], [1, 2])
            self.notes.append(
                f"white is object 1, and grey {labels[0]} is object 2: delete that if it only "
                "marks an unsure band"
            )
        elif large := np.count_nonzero(old > MAX_LABEL):
            new[old > MAX_LABEL] = np.setdiff1d(np.arange(1, MAX_LABEL + 1), old)[:large]
            moved = [f"{a} to {b}" for a, b in zip(old[-large:][:3], new[-large:], strict=False)]
            self.notes.append(
                f"ids above {MAX_LABEL} were renumbered in order: {', '.join(moved)}"
                + f" and {large - 3} more" * bool(large > 3)
            )
        elif eight_bits and labels[-1:] == [WHITE] and labels[-2] < _GREY:
            self.notes.append(
                "255 is kept as an object, since the file does not mark it as void: delete it if "
                "it is"
            )
        if old[0] > 0:
            self.notes.append("no pixel is 0, so there is no background")
        return index.mapped(lambda n: new[n])

    def _require_count(self, count: int) -> None:
        if count > MAX_LABEL:
            raise InputError(f"{self._path}: it has {count} labels, and the limit is {MAX_LABEL}")

    def _not_a_mask(self) -> InputError:
        return InputError(f"{self._path}: this looks like a photo, not a mask")


def _distinct(plane: Array) -> tuple[Runs, Array]:
    """Each pixel's index into the distinct values of an (H, W) plane, and those, ascending."""
    flat = plane.ravel()
    starts = np.append(0, np.flatnonzero(flat[1:] != flat[:-1]) + 1)
    values, places = np.unique(flat[starts], return_inverse=True)
    return Runs.of((plane.shape[0], plane.shape[1]), starts, places), values


def _shades(values: Array, white: float | None) -> Shades:
    """The distinct colours of (H, W, C) `values`, scaled so that `white` is 255."""
    if values.dtype.kind == "f":
        values = np.rint(np.nan_to_num(values).clip(0) * (WHITE if values.max() <= 1 else 1))
    white = white if white and white > 1 else 2**16 - 1 if values.dtype == np.uint16 else WHITE
    flat = values.reshape(-1, values.shape[2])
    changes = reduce(np.logical_or, (plane[1:] != plane[:-1] for plane in flat.T))
    starts = np.append(0, np.flatnonzero(changes) + 1)
    of_runs = flat[starts].astype(np.uint16)
    packed = np.ravel_multi_index(tuple(of_runs.T), (2**16,) * flat.shape[1])
    distinct, index = np.unique(packed, return_inverse=True)
    colours = np.column_stack(np.unravel_index(distinct, (2**16,) * flat.shape[1]))
    runs = Runs.of((values.shape[0], values.shape[1]), starts, index)
    return Shades(runs, colours * (WHITE / max(white, colours.max())))


def has_equal_channels(values: Array) -> bool:
    """Whether all channels of (H, W, C) `values` are equal."""
    first, *others = np.moveaxis(values, 2, 0)
    return all(np.array_equal(first, other) for other in others)


def _stand_apart(shades: Shades) -> bool:
    """Whether there are several colours besides black, and no two of them touch."""
    index = shades.index
    touching = any(
        ((one != other) & (one > 0) & (other > 0)).any()
        for one, other in ((index[1:], index[:-1]), (index[:, 1:], index[:, :-1]))
    )
    return len(shades.colours) > 2 and not touching


def _holds_colours(values: Array) -> bool:
    """Whether three channels are red, green and blue, as against classes' scores."""
    return bool(values.min() >= 0 and not _sums_to(values, 1 if values.max() <= 1 else WHITE))


def _sums_to(scores: Array, total: float | None) -> bool:
    """Whether the channels sum to `total` at every pixel. None stands for any one constant."""
    first, *others = np.moveaxis(scores, 2, 0)
    sums = sum(others, first.astype(np.float32))  # many times faster than along the last axis
    return bool(np.allclose([sums.min(), sums.max()], total or sums.max(), rtol=0.02))


def _pixels(count: int | np.integer) -> str:
    return f"{count} pixel{'' if count == 1 else 's'}"
