"""Objects to fit on, strokes that ask for them, and corrections of wrong masks."""

import cv2
import numpy as np
from numpy.random import Generator

from scribblecut.core.arrays import Array, Box
from scribblecut.core.evaluation.metrics import OBJECT, jaccard
from scribblecut.core.evaluation.scribbles import generate_strokes
from scribblecut.core.masks.runs import Runs
from scribblecut.core.predictors.sam.decoder import Decoder
from scribblecut.core.predictors.sam.encoder import Embedding
from scribblecut.core.predictors.sam.query import Query, mask_query, object_query

from .. import user

_STYLED = 0.45  # of the generated first strokes; the rest imitate people's
_STYLES = {"foreground": 0.25, "scribbles": 0.4, "dots": 0.15, "sloppy": 0.13, "loops": 0.07}
_WITH_BACKGROUND = 0.35
_SEGMENT_DOTS = 10  # asked of each photo
_SURE = 0.8  # SAM's score, and the Jaccard index between its mask at logits of −1 and of 1
_LEAST_AREA = 100  # pixels
_ONE_PART = 0.6  # of the episodes on a truth of several parts
_DRAWN = 0.4  # of the episodes on a photo that a person has stroked


def segments(decoder: Decoder, features: Embedding, truth: Array, rng: Generator) -> list[Array]:
    """Things and parts that SAM itself outlines surely, as boolean masks.

    The truths are all salient whole objects. These keep the adapter able to select anything else.
    """
    found, inside = [], np.argwhere(truth == OBJECT)
    for index in range(_SEGMENT_DOTS):
        dot = np.zeros(truth.shape, np.int16)
        dot[tuple(rng.integers(truth.shape) if index % 3 else rng.choice(inside))] = 1
        candidates = decoder(features, object_query(Runs.from_dense(dot), whole(truth)))
        for logits, score in zip(*candidates, strict=True):
            mask = cv2.resize(logits, truth.shape[::-1]) > 0
            steady = (logits > 1).sum() > _SURE * (logits > -1).sum()
            if score > _SURE and steady and _LEAST_AREA < mask.sum() < 0.7 * mask.size:
                known = [truth, *(other * np.uint8(OBJECT) for other in found)]
                found += [mask] * all(jaccard(mask, other) < 0.7 for other in known)
    return found


def whole(picture: Array) -> Box:
    return Box(0, 0, *picture.shape[:2])


def some_parts(truth: Array, rng: Generator) -> Array:
    """The truth, or one of its connected parts."""
    _, part, stats, _ = cv2.connectedComponentsWithStats((truth == OBJECT).view(np.uint8))
    area = stats[1:, cv2.CC_STAT_AREA]
    if len(area) == 1 or rng.random() > _ONE_PART:
        return truth
    others = (part > 0) & (part != 1 + rng.choice(len(area), p=area / area.sum()))
    return truth * ~others


def first_strokes(truth: Array, drawn: Array | None, rng: Generator) -> Array:
    """Strokes for a whole object: those `drawn` by a person, if any, or generated ones."""
    if drawn is not None and rng.random() < _DRAWN:
        return drawn if rng.random() < _WITH_BACKGROUND else drawn.clip(min=0)
    if rng.random() < _STYLED:
        strokes = generate_strokes(truth, rng.choice(list(_STYLES), p=list(_STYLES.values())), rng)
    else:
        line = user.object_stroke(truth, rng)
        others = rng.random() < _WITH_BACKGROUND
        others = user.background_strokes(truth, line.radius, rng) if others else ()
        strokes = user.painted((*others, line), truth)
    return strokes if (strokes > 0).any() else first_strokes(truth, drawn, rng)


def correction(mask: Array, truth: Array, rng: Generator) -> Array | None:
    """A stroke of 1 or −1 inside the deepest error, or None if there is none worth it."""
    if not (worst := user.worst_error(mask, truth)) or worst[1].max() < 2:
        return None
    return user.painted((user.correction(*worst, rng.choice(user.SHAPES), rng),), truth)


def correcting_query(mask: Array, strokes: Array, stroke: Array) -> Query:
    """The decoder's query for a `stroke` on `mask`, with the earlier `strokes` that agree."""
    earlier = Runs.from_dense(strokes * ((strokes > 0) == mask))
    query = mask_query(Runs.from_dense(mask.view(np.uint8)), earlier, whole(mask))
    return query.corrected_by(Runs.from_dense(stroke), whole(mask))
