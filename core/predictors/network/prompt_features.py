"""The named input features of the `strokes` and `edit` networks."""

import math

import numpy as np

from ...arrays import Floats, Reals
from ..contract import AGAINST, OBJECT, OBJECT_TOUCH_UP, Prompt
from .graph_features import DISTANCES, GraphFeatures, SeedDistances
from .layers import Features

_KINDS = "object", "background", "object touch-up", "background touch-up"  # of `Prompt.cover`
_ABSENT = 0.5, 2.5, 3, -6.9, -6.9, 3.5, 3.5, 4  # the DISTANCES to no seed: far, and unlike
_BORDER_ODDS = 2  # how much nearer to the object a border node must be to escape suspicion
_UNREACHED = 50  # a geodesic longer than any that matters


def strokes_features(prompt: Prompt, graph: GraphFeatures) -> Features:
    """Return the `strokes` network's inputs, for a prompt with an object stroke and no mask."""
    mass = np.sqrt(prompt.cover * prompt.graph.stats.area[:, None]).T
    ours, theirs, *_ = sets = [graph.distances(row) for row in mass]
    features = graph.nodes | _named("far border", _far_border(prompt, graph, ours, theirs))
    for kind, seeds, cover in zip(_KINDS, sets, prompt.cover.T, strict=True):
        features |= _named(kind, seeds) | {f"{kind}: cover": np.sqrt(cover)}
        size = (0, 0) if seeds is None else prompt.stroke_size.take(seeds.origin, axis=0).T
        features[f"{kind}: thickness"], features[f"{kind}: length"] = np.log(np.add(size, 2e-3))
        if kind != "object":
            features[f"{kind}: cosine with object"] = _cosine(graph, ours, seeds)
    for kind in _KINDS[:2]:
        for name in ("distance", "geodesic by outlines"):
            both = features[f"{kind}: {name}"], features[f"{kind} touch-up: {name}"]
            features[f"any {kind}: {name}"] = np.minimum(*both)
    stroked = {"any object: cover": prompt.inside > 0, "any background: cover": prompt.outside > 0}
    return features | stroked | _ellipse(graph, mass[OBJECT]) | {"no background": theirs is None}


def edit_features(prompt: Prompt, graph: GraphFeatures) -> Features:
    """Return the `edit` network's inputs, for a prompt with a mask and a stroke.

    "Same" is the label that the stroke gives, object or background, and "other" is the opposite.
    """
    assert prompt.stroke is not None
    assert prompt.mask_share is not None
    area, adds = prompt.graph.stats.area, prompt.sign > 0
    same = prompt.mask_share if adds else 1 - prompt.mask_share
    cover = prompt.cover[:, OBJECT_TOUCH_UP:].sum(axis=1)
    wrong = np.sqrt(cover * area * (1 - same).clip(0))
    masses = {
        "stroke": wrong,
        "same": same > 0.7,
        "other": same < 0.1,
        "earlier same": np.sqrt(prompt.cover[:, OBJECT if adds else AGAINST] * area),
        "earlier other": np.sqrt(prompt.cover[:, AGAINST if adds else OBJECT] * area),
    }
    sets = {name: graph.distances(mass) for name, mass in masses.items()}
    features = graph.nodes | _ellipse(graph, wrong)
    for name, seeds in sets.items():
        features |= _named(name, seeds)
    for name in ("same", "earlier same", "earlier other"):
        features[f"{name}: cosine with stroke"] = _cosine(graph, sets["stroke"], sets[name])
    for name in ("distance", "geodesic by outlines", "density of its hue"):
        values = wrong * features[f"same: {name}"]
        features[f"same, at the stroke: {name}"] = values.sum() / (wrong.sum() + 1e-9)
    length, side = np.hypot(*prompt.stroke.box.shape), prompt.view.frame.side
    within = graph.geodesic_within(wrong > 0, same < 0.5).clip(max=_UNREACHED)
    return features | {
        "adds": prompt.sign,
        "share on the same side": 2 * same,
        "share in the mask": 2 * prompt.mask_share,
        "mask's area": np.log(prompt.mask_share @ area / area.sum() + 1e-3),
        "stroke: cover": np.sqrt(cover),
        "stroke: touches": cover > 0,
        "stroke: length": np.log(length / side + 2e-3),
        "stroke: thickness": np.log(prompt.stroke.areas[prompt.sign] / length / side + 2e-3),
        "stroke: geodesic through the other side": np.log(within + 0.1),
        "earlier same: touches": masses["earlier same"] > 0,
        "earlier other: touches": masses["earlier other"] > 0,
    }


def _named(kind: str, seeds: SeedDistances | None) -> Features:
    rows = _ABSENT if seeds is None else seeds.features
    return {f"{kind}: {name}": row for name, row in zip(DISTANCES, rows, strict=True)}


def _far_border(
    prompt: Prompt, graph: GraphFeatures, ours: SeedDistances | None, theirs: SeedDistances | None
) -> SeedDistances | None:
    """Return the distances to the nodes on the view's border that are probably background."""
    rim = prompt.graph.stats.rim
    if ours is None:
        return graph.distances(rim)
    if theirs is None:
        return graph.distances(rim * prompt.graph.far_border(ours.geodesic))
    return graph.distances(rim * (theirs.geodesic < _BORDER_ODDS * ours.geodesic))


def _cosine(
    graph: GraphFeatures, one: SeedDistances | None, other: SeedDistances | None
) -> Floats | float:
    """Return, at each node, the cosine of the angle between its nearest seeds in two sets.

    It is −1 for a node that lies between them, and 0 if a set is missing.
    """
    if one is None or other is None:
        return 0
    place = graph.position[0] + np.complex64(1j) * graph.position[1]
    turn = (place.take(one.nearest) - place) * (place.take(other.nearest) - place).conj()
    return turn.real / (np.abs(turn) + 1e-4)


def _ellipse(graph: GraphFeatures, mass: Reals) -> Features:
    """Return each node's position in the principal axes of a stroke, given as a `mass` per node."""
    weight = ((mass + 1e-9) / (mass + 1e-9).sum()).astype(np.float32)
    offset = graph.position - (graph.position @ weight)[:, None]
    (down, both), (_, right) = ((offset * weight) @ offset.T).tolist()
    angle, spread = math.atan2(2 * both, down - right) / 2, math.hypot(2 * both, down - right)
    width, length = (math.sqrt(abs(down + right + sign * spread) / 2) + 0.015 for sign in (-1, 1))
    along = np.abs(math.cos(angle) * offset[0] + math.sin(angle) * offset[1])
    across = np.abs(math.cos(angle) * offset[1] - math.sin(angle) * offset[0])
    radius = np.hypot(across / (width + length / 3), along / (length + length / 3))
    return {
        "across the stroke": np.log(across + 0.02),
        "along the stroke": np.log(along + 0.02),
        "Mahalanobis distance": np.log(radius + 0.2),
        "below the stroke": np.arcsinh(offset[0] / (length + 0.03)),
        "beside the stroke": np.arcsinh(np.abs(offset[1]) / (length + 0.03)),
        "stroke's width": np.log(width),
        "stroke's length": np.log(length),
        "stroke's steepness": 2 * math.cos(angle) ** 2,
    }
