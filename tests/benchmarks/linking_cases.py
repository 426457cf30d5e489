"""Generated volumes and time-lapses of cells, with their true ids."""

import numpy as np
from scipy import ndimage


def packed_cells(seed, radius=9, spacing=1, side=96, depth=48, tightness=0.9):
    """A (slices, side, side) volume of ellipsoids, whose centres are `tightness` apart at least.

    That is in units of two radii. `depth` is in pixels, and a slice is taken every `spacing`.
    """
    random, cells = np.random.default_rng(seed), []
    for _ in range(3000):
        centre, size = random.uniform(0, (depth, side, side)), radius * random.uniform(0.75, 1.25)
        if all(np.linalg.norm(centre - c) > tightness * (size + s) for c, s in cells):
            cells.append((centre, size))
    places = np.stack(np.mgrid[:depth:spacing, :side, :side], axis=-1).astype(np.float32)
    nearest, truth = np.ones(places.shape[:3]), np.zeros(places.shape[:3], np.int32)
    for number, (centre, size) in enumerate(cells, 1):
        axes = np.linalg.qr(random.normal(size=(3, 3)))[0] / (size * random.uniform(0.8, 1.2, 3))
        distance = np.linalg.norm((places - centre) @ axes, axis=-1)
        truth[distance < nearest] = number
        nearest = np.minimum(nearest, distance)
    return truth


def photographed(truth, seed, spacing=None):
    """Blurred, noisy 16-bit pixels. With a `spacing`, the blur reaches across slices too."""
    random = np.random.default_rng(seed)
    brightness = np.append(0, random.uniform(0.6, 1, truth.max()))[truth]
    light = ndimage.gaussian_filter(brightness, (2 / spacing if spacing else 0, 1, 1))
    return (200 + 600 * light + random.normal(0, 70, truth.shape)).clip(0).astype(np.uint16)


def moving_cells(seed, radius=9, step=3.0, inertia=0.0, drift=0.0, count=40, frames=24, side=256):
    """A time-lapse of discs that jostle, divide, and cross the border. Also each one's mother.

    A cell takes random steps of about `step` pixels, of which it repeats the share `inertia`. All
    are shaken together by about `drift` pixels. Daughters have new ids.
    """
    random, margin = np.random.default_rng(seed), 3 * radius
    places = random.uniform(-margin, side + margin, (count, 2))
    sizes, ids = radius * random.uniform(0.8, 1.2, count), np.arange(1, count + 1)
    speeds, mothers = random.normal(0, step, (count, 2)), {}
    truth = np.zeros((frames, side, side), np.int32)
    rows, columns = np.indices((side, side))
    for frame in truth:
        for _ in range(20):  # cells push each other aside
            apart = places[:, None] - places
            distance = np.linalg.norm(apart, axis=2) + 1e-9
            press = (sizes[:, None] + sizes + 1 - distance).clip(0) / distance
            places += 0.4 * (apart * press[..., None]).sum(axis=1)
        for (row, column), size, label in zip(places, sizes, ids, strict=True):
            frame[np.hypot(rows - row, columns - column) < size] = label
        fresh = random.normal(0, step, places.shape)
        speeds = inertia * speeds + np.sqrt(1 - inertia**2) * fresh
        places += speeds + random.normal(0, drift, 2)
        sizes = np.where(sizes < radius, 1.03 * sizes, sizes)
        for cell in np.flatnonzero((random.random(len(ids)) < 0.025) & (sizes >= radius)):
            angle, last = random.uniform(0, np.pi), ids.max()
            offset = sizes[cell] * np.array([np.sin(angle), np.cos(angle)])
            mothers |= {last + 1: ids[cell], last + 2: ids[cell]}
            ids[cell], sizes[cell] = last + 1, 0.72 * sizes[cell]
            ids, sizes = np.append(ids, last + 2), np.append(sizes, sizes[cell])
            places, speeds = (
                np.vstack([places, places[cell] - offset]),
                np.vstack([speeds, speeds[cell]]),
            )
            places[cell] += offset
    return truth, mothers
