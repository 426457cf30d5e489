"""The numbers from which the built-in predictor judges each node."""

import numpy as np
from numpy.typing import ArrayLike

from ...arrays import Array
from ..contract import AGAINST, OBJECT, Prompt
from .terrain import Reach, Terrain

# What a set without any stroke looks like: distant, and unlike everything.
_ABSENT = np.array([0.5, 2.5, 3, -6.9, -6.9, 3.5, 3.5, 4], np.float32)[:, None]
_PRIOR_STRIDE = 3  # every third node of a prior mask stands for a stroke
_BORDER_ODDS = 2  # how much nearer to the object a border node must be to escape suspicion


def node_cues(prompt: Prompt, terrain: Terrain) -> Array:
    """(nodes, cues) in float32, for a prompt with an object stroke or a prior."""
    graph = prompt.graph
    mass = np.sqrt(prompt.cover * graph.stats.area[:, None]).T
    if prompt.mask_share is not None:
        unmarked = prompt.inside + prompt.outside == 0
        chosen = unmarked & (np.arange(graph.count) % _PRIOR_STRIDE == 0)
        mass[OBJECT], mass[AGAINST] = (
            chosen & (prompt.mask_share > 0.9),
            chosen & (prompt.mask_share < 0.1),
        )
    ours, theirs, our_fix, their_fix = sets = [terrain.reach(row) for row in mass]
    sets.append(terrain.reach(graph.stats.rim * _suspect_border(prompt, ours, theirs)))
    absent = np.broadcast_to(_ABSENT, (len(_ABSENT), graph.count))
    blocks = [absent if reach is None else reach.cues for reach in sets]
    rows: list[ArrayLike] = [terrain.cues, *blocks]
    rows += [np.minimum(blocks[side], blocks[side + 2])[[0, 5]] for side in (OBJECT, AGAINST)]
    rows += [np.sqrt(prompt.cover.T), [prompt.inside > 0, prompt.outside > 0]]
    rows += [_stroke_sizes(prompt, reach) for reach in (ours, theirs, our_fix, their_fix)]
    rows += [[_between(prompt, ours, other) for other in (theirs, our_fix, their_fix)]]
    rows += [_ellipse(prompt, mass[OBJECT]), _context(prompt, theirs)]
    return np.concatenate(rows, dtype=np.float32).T.copy()


def _suspect_border(prompt: Prompt, ours: Reach | None, theirs: Reach | None) -> Array:
    """The nodes that are probably background if they lie on the view's border."""
    rim = prompt.graph.stats.rim > 0
    if ours is None:
        return rim
    if theirs is None:
        return prompt.graph.far_border(ours.path)
    return theirs.path < _BORDER_ODDS * ours.path


def _stroke_sizes(prompt: Prompt, reach: Reach | None) -> Array:
    """The thickness and length of each node's nearest stroke, which set how far that speaks."""
    if reach is None:
        return np.full((2, prompt.graph.count), -6.0)
    if prompt.stroke is not None and prompt.cover[reach.origin[0], 2:].any():
        length = np.hypot(*prompt.stroke.box.shape)
        size = np.array([[sum(prompt.stroke.areas.values()) / length], [length]])
        return np.log(size / prompt.view.frame.side + 2e-3) * np.ones(prompt.graph.count)
    return np.log(prompt.stroke_size.astype(np.float32).take(reach.origin, axis=0).T + 2e-3)


def _between(prompt: Prompt, one: Reach | None, other: Reach | None) -> Array:
    """The cosine between the ways to two sets: −1 between them, and 1 behind either."""
    if one is None or other is None:
        return np.zeros(prompt.graph.count)
    place = prompt.graph.position.astype(np.float32).view(np.complex64)[:, 0]
    turn = (place.take(one.nearest) - place) * (place.take(other.nearest) - place).conj()
    return turn.real / (np.abs(turn) + 1e-4)


def _ellipse(prompt: Prompt, mass: Array) -> Array:
    """Distances along and across the object's strokes, and their spread in those directions."""
    position = np.ascontiguousarray(prompt.graph.position.T)
    weight = (mass + 1e-9) / (mass + 1e-9).sum()
    offset = position - (position @ weight)[:, None]
    variance, axes = np.linalg.eigh((offset * weight) @ offset.T)
    spread = np.sqrt(np.abs(variance))[:, None] + 0.015
    along = np.abs(axes.T @ offset)
    rows = np.empty((5, len(mass)), np.float32)
    rows[:2], rows[3:] = along + 0.02, spread
    rows[2] = np.sqrt(((along / (spread + spread[1] / 3)) ** 2).sum(axis=0)) + 0.2
    return np.log(rows)


def _context(prompt: Prompt, theirs: Reach | None) -> list[Array]:
    ones = np.ones(prompt.graph.count)
    if prompt.mask_share is None:
        return [ones * (theirs is None), 0 * ones, 0 * ones, 0 * ones]
    wrong = (prompt.inside > 0) * (1 - prompt.mask_share) - (prompt.outside > 0) * prompt.mask_share
    return [0 * ones, ones, 2 * prompt.mask_share - 1, wrong]
