"""Generated scenes whose right answer is known: spots at any exposure, and thin branching lines."""

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree
from skimage.morphology import disk

from scribblecut.core import BACKGROUND

from .series_cases import STROKE_LENGTH, Case, generated_strokes

EXPOSURES = (0.5, 1, 2, 4)
CELL = 48  # pixels, the side of the square that holds one spot


def spots(exposure=1, seed=0, *, blur=1.5, radii=(8, 15), brightness=(150, 600), cells=6):
    """Blurred discs, dim and bright, from a 16-bit camera with an offset, shot and read noise.

    The true outlines lie at half of each spot's height. The strokes
    cross the middles of six discs, and the ground between the rows.
    """
    random, side = np.random.default_rng(seed), cells * CELL
    rows, columns = np.indices((side, side))
    cell = rows // CELL * cells + columns // CELL
    down, across = CELL / 2 + random.uniform(-3, 3, (2, cells**2))[:, cell]
    down, across = rows % CELL - down, columns % CELL - across
    radius = random.uniform(*radii, cells**2)[cell]
    inside = np.hypot(down, across) < radius
    shape = ndimage.gaussian_filter(inside * 1.0, blur)
    inside = shape > ndimage.maximum(shape, cell, cell) / 2
    light = 20 + shape * random.uniform(*brightness, cells**2)[cell]
    pixels = 100 + random.poisson(exposure * light) + random.normal(0, 3, light.shape)
    strokes = np.int16((cell % 7 == 0) & (abs(down) < 2) & (abs(across) < 0.6 * radius))
    strokes[(rows % (2 * CELL) < 2) & (columns > side // 3)] = BACKGROUND
    return Case(pixels.round().astype(np.uint16), np.int16(inside), strokes, inside * (cell + 1))


def vessels(seed=0, *, contrast=0.16, brush=0, side=400):
    """Dark lines that branch from 4 pixels wide to 1, in a colour photo of a round, uneven field.

    The widest take `contrast` of the green light, and the thinnest about a third of that. Twenty
    strokes follow the lines. They keep within them, or spill over if `brush` gives a radius.
    """
    random = np.random.default_rng(seed)
    rows, columns = np.indices((side, side))
    radius = np.hypot(rows - side / 2, columns - side / 2) / (0.48 * side)
    root = side * np.array([0.5, 0.25]) + random.normal(0, 10, 2)
    paths = _branches(random, root, side)
    cover = np.zeros((side, side))
    for width in (1, 2, 3, 4):
        points = np.concatenate([path for path, its in paths if its == width])
        distance = KDTree(points).query(np.dstack([rows, columns]), distance_upper_bound=4)[0]
        cover = np.maximum(cover, np.clip(width / 2 + 0.5 - distance, 0, 1))
    truth = np.int16((cover > 0.5) & (radius < 1))

    def mottle(sigma):
        field = ndimage.gaussian_filter(random.normal(size=cover.shape), sigma)
        return field / field.std()

    light = (1 - 0.45 * radius**2) * (1 + 0.1 * mottle(40) + 0.02 * mottle(5) + 0.01 * mottle(1.5))
    light *= 1 + 0.6 * np.exp(-((rows - root[0]) ** 2 + (columns - root[1]) ** 2) / 600)
    absorbed = contrast * ndimage.gaussian_filter(cover, 0.9)[..., None] * [0.4, 1, 0.6]
    pixels = (light * (radius < 1))[..., None] * [200, 110, 55] * (1 - absorbed)
    pixels = (5 + pixels + random.normal(0, 2, pixels.shape)).clip(0, 255).astype(np.uint8)

    drawn = np.zeros(truth.shape, bool)
    for index in random.choice(len(paths), 20, replace=False):
        ys, xs = paths[index][0][: 2 * STROKE_LENGTH].round().astype(int).T
        drawn[ys, xs] = True
    drawn = ndimage.binary_dilation(drawn, disk(max(brush, 1))) & (bool(brush) | (truth > 0))
    return Case(pixels, truth, np.where(drawn, 1, generated_strokes(truth).clip(None, 0)))


def _branches(random, root, side):
    """Return each branch as (n, 2) points half a pixel apart, with its width."""
    paths, pending = [], [(root, angle, 4) for angle in (-1.9, -0.9, 0, 0.9, 1.9)]
    while pending:
        start, angle, width = pending.pop()
        angles = angle + random.normal(0, 0.03, int(random.uniform(0.25, 0.45) * side)).cumsum()
        path = start + 0.5 * np.column_stack([np.sin(angles), np.cos(angles)]).cumsum(axis=0)
        inside = np.logical_and.accumulate(np.hypot(*(path - side / 2).T) < 0.48 * side)
        if inside.any():
            paths.append((path[inside], width))
        if width > 1 and inside.all():
            pending += [(path[-1], angles[-1] + turn, width - 1) for turn in (-0.5, 0.5)]
            pending += [(path[len(path) // 2], angle + random.choice([-1.2, 1.2]), width // 2)]
    return paths
