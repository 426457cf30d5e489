"""How SAM is asked about a first stroke, a correction and a box, and which answer is taken.

Each answer is the (MASK_SIDE, MASK_SIDE) logits of one mask over an encoded crop.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.special import softmax

from ...arrays import Box, Doubles, Floats
from ...masks.runs import Runs
from ..contract import Neighbours, sign_of
from .candidates import LIMIT, CandidateMasks, window_round
from .query import (
    NO_POINTS,
    WHOLE,
    Query,
    mask_query,
    object_query,
    on_cells,
    places,
    samples,
    sides,
)
from .ranking import merits

Decode = Callable[[Query, Box], CandidateMasks]  # for a query and a window

# The margin of a window, over the extent of what it lies round.
STROKE_MARGIN = 3.0  # round a first stroke, where less costs accuracy
_MARGIN = 1.5  # round a correction or a box
_DISOBEDIENCE = 8.0  # the merit that a candidate loses for each cannot-link that it breaks whole
_STRAYED = 0.1  # if a first answer misses more than this share of the strokes, SAM is asked again
_ONE_STROKE = 3  # the points of one stroke; with more points, SAM is asked again
_LARGE = 4000  # cells, from which a mask counts as fully large
_GENEROSITY = 0.9  # log-odds that are added to a large mask
_ALIKE = 0.85  # the Jaccard index above which two candidates count as one
_SCORE_SCALE = 0.03  # a difference in SAM's score that makes a candidate e times as likely
_WHOLE_BONUS = 0, 0.1, 0, 0  # added to the score of the candidate that is a whole object
_MISSING = 0.4  # the score that a candidate loses by missing all the strokes of one side
_FILLING = 0.5  # log-odds: SAM's masks stop a little short of their boxes


class Answer(NamedTuple):
    """The logits of the mask that was chosen among SAM's candidates."""

    logits: Floats
    step: int = 0  # how many candidates larger than the best one this is


class _Ranked(NamedTuple):
    """One candidate on all the cells of the crop."""

    merit: float
    logits: Floats


def for_strokes(
    decode: Decode,
    crop: Box,
    marks: Runs,
    neighbours: Neighbours,
    step: int,
    likely: Box | None,
    finishing: bool,
) -> Answer:
    """Answer with the object that has these signed `marks`, or one `step` candidates from it.

    `likely` is a window that the object will probably fit in, if one is known. When `finishing`
    a stroke, as opposed to previewing it, SAM is shown its own answer and the two are averaged.
    """
    query, (own, against) = object_query(marks, crop), _sampled(marks, crop)
    opening = query.opening()

    def ranked(candidates: CandidateMasks) -> Doubles:
        broken = candidates.covered(against) + _trespass(candidates, neighbours, crop)
        return merits(candidates, own, click=len(opening.points) == 1) - _DISOBEDIENCE * broken

    def scores(candidates: CandidateMasks) -> Doubles:
        return _scores(candidates, own, against) - _trespass(candidates, neighbours, crop)

    first, best = _uncut(decode, opening, likely or window_round(own, STROKE_MARGIN), ranked)
    logits = _generous(first.mixed(np.eye(4)[best]))
    is_poor = len(query.points) > _ONE_STROKE or _missed(first, own, against)[best] > _STRAYED
    if is_poor or (finishing and len(query.points) > 1):
        window = first.window.joined(window_round(query.points, 0))
        again, _ = _uncut(decode, query._replace(mask=logits), window, scores)
        second = again.mixed(softmax(scores(again) / _SCORE_SCALE))
        mean = (logits.clip(-LIMIT, LIMIT) + second.clip(-LIMIT, LIMIT)) / 2
        logits = second if is_poor else mean
    if not step:
        return Answer(logits)
    pool = first, decode(query, first.window), decode(opening, WHOLE)
    others = [
        _Ranked(merit, _generous(candidates.mixed(np.eye(4)[index])))
        for candidates in pool
        for index, merit in enumerate(ranked(candidates))
        if not candidates.cut_off[index] and candidates.covered(own)[index] > 0.5
    ]
    return _stepped(logits, others, step)


def for_correction(decode: Decode, crop: Box, mask: Runs, marks: Runs, stroke: Runs) -> Answer:
    """Answer with a `mask` that has earlier `marks`, as a `stroke` of 1 or −1 corrects it.

    SAM first sees only the stroke's surroundings, and all of the crop if the change runs out.
    """
    query, sign = mask_query(mask, marks, crop).corrected_by(stroke, crop), sign_of(stroke)
    assert query.mask is not None
    own, against = _sampled(stroke, crop)
    stroked = np.vstack([own, against])
    for window in (window_round(stroked, _MARGIN), WHOLE):
        candidates, logits = decode(query, window), query.mask.copy()
        weights = softmax(_scores(candidates, own, against) / _SCORE_SCALE)
        logits[window.slices] = candidates.mixed(weights)[window.slices]
        parts, _ = ndimage.label((sign * logits > 0) & (sign * query.mask < 0))
        rim = np.ones(WHOLE.shape, bool)
        rim[window.grown(-1, WHOLE.shape).slices] = False
        rim[[0, -1]] = rim[:, [0, -1]] = False
        if not np.intersect1d(parts[rim], parts[*(stroked * WHOLE.shape).astype(int).T]).any():
            break
    return Answer(logits)


def for_box(decode: Decode, crop: Box, box: Box) -> Answer:
    """Answer with the object that fills a full-size `box`, as the mean of the four candidates."""
    corners = places(np.reshape(box, (2, 2)), crop)
    candidates = decode(NO_POINTS.boxed(corners), window_round(corners, _MARGIN))
    return Answer(candidates.mixed(np.full(4, 0.25)) + np.float32(_FILLING))


def _uncut(
    decode: Decode, query: Query, window: Box, rank: Callable[[CandidateMasks], Doubles]
) -> tuple[CandidateMasks, int]:
    """Return the candidates and the best one's index. If `window` cuts that off, use all cells."""
    candidates = decode(query, window)
    best = int(rank(candidates).argmax())
    return _uncut(decode, query, WHOLE, rank) if candidates.cut_off[best] else (candidates, best)


def _scores(candidates: CandidateMasks, own: Doubles, against: Doubles) -> Doubles:
    """Return SAM's scores for the candidates of a query with a mask, less the strokes missed."""
    return candidates.scores + _WHOLE_BONUS - _MISSING * _missed(candidates, own, against)


def _generous(logits: Floats) -> Floats:
    """Raise the `logits` of a large mask, where doubt mostly falls on parts of the object."""
    largeness = min(int(np.count_nonzero(logits > 0)) / _LARGE, 1)
    return logits + np.float32(_GENEROSITY * largeness)


def _stepped(best: Floats, others: list[_Ranked], step: int) -> Answer:
    """Order the distinct candidates by area, and go `step` places from the `best`, or to an end."""
    ladder = [best]
    for _, logits in sorted(others, key=lambda other: -other.merit):
        if all(_jaccard(logits, rung) < _ALIKE for rung in ladder):
            ladder.append(logits)
    order = np.argsort([np.count_nonzero(rung > 0) for rung in ladder], kind="stable").tolist()
    place = min(max(order.index(0) + step, 0), len(ladder) - 1)
    return Answer(ladder[order[place]], place - order.index(0))


def _trespass(candidates: CandidateMasks, neighbours: Neighbours, crop: Box) -> Doubles:
    """Return how far each candidate breaks its cannot-links with the `neighbours`, from 0 to 2.

    The first term is the share of the candidate that lies on spared neighbours. The second grows
    from 0 to 1 as it takes from half to all of the touched neighbours.
    """
    masks, result = candidates.masks, np.zeros(4)
    if neighbours.spared:
        spared = on_cells(neighbours.spared, crop, candidates.window) != 0
        result += (masks & spared).sum(axis=(1, 2)) / np.maximum(candidates.areas, 1)
    if neighbours.touched:
        taken = candidates.covered(samples(neighbours.touched.clipped(crop), crop))
        result += np.maximum(2 * taken - 1, 0)
    return result


def _sampled(marks: Runs, crop: Box) -> tuple[Doubles, Doubles]:
    """Return some places under the positive `marks`, and some under the negative ones."""
    own, against = sides(marks.clipped(crop))
    return samples(own, crop), samples(against, crop)


def _missed(candidates: CandidateMasks, own: Doubles, against: Doubles) -> Doubles:
    """Return each mask's share of the `own` places outside it, plus that of `against` inside."""
    return bool(len(own)) - candidates.covered(own) + candidates.covered(against)


def _jaccard(one: Floats, other: Floats) -> float:
    shared, either = (int(np.sum(both(one, other) > 0)) for both in (np.minimum, np.maximum))
    return shared / max(either, 1)
