"""Generated pictures with known masks, for the engine's tests and benchmarks."""

import cv2
import numpy as np

from scribblecut.core import BACKGROUND

COLOURS = np.array(
    [(70, 110, 150), (205, 120, 60), (60, 170, 80), (225, 220, 120), (150, 60, 170)], np.uint8
)


def render(truth, noise=6, seed=0):
    """An RGB picture of a label picture: a colour per label, uneven light, soft edges and noise."""
    rng = np.random.default_rng(seed)
    height, width = truth.shape
    palette = np.vstack([COLOURS[0], np.resize(COLOURS[1:], (int(truth.max()), 3))])
    image = cv2.blur(palette[truth], (3, 3))
    light = cv2.resize(
        rng.integers(0, 30, (9, 12, 3), np.uint8), (width, height), interpolation=cv2.INTER_CUBIC
    )
    cv2.add(image, light, dst=image)
    grain = rng.normal(0, noise, (251, width, 3)).astype(np.int16)
    for top in range(0, height, len(grain)):
        rows = image[top : top + len(grain)]
        rows[:] = (rows + np.roll(grain, top, axis=1)[: len(rows)]).clip(0, 255)
    return image


def line(picture, start, end, label, thickness):
    """Draw between (x, y) points, in place."""
    return cv2.line(
        picture, tuple(map(int, start)), tuple(map(int, end)), int(label), int(thickness)
    )


def blob(shape):
    """A wavy object's truth, and one stroke inside it and two outside."""
    height, width = shape
    angle = np.linspace(0, 2 * np.pi, 2000)
    radius = min(shape) * (0.3 + 0.04 * np.sin(5 * angle) + 0.006 * np.sin(37 * angle))
    outline = np.column_stack(
        [width / 2 + radius * np.cos(angle), height / 2 + radius * np.sin(angle)]
    )
    truth = cv2.fillPoly(np.zeros(shape, np.uint8), [outline.round().astype(np.int32)], 1)
    strokes, size, brush = (
        np.zeros(shape, np.int16),
        np.array([width, height]),
        max(min(shape) // 60, 3),
    )
    line(strokes, size * (0.42, 0.45), size * (0.58, 0.55), 1, brush)
    line(strokes, size * (0.08, 0.2), size * (0.1, 0.8), BACKGROUND, brush)
    line(strokes, size * (0.92, 0.2), size * (0.9, 0.8), BACKGROUND, brush)
    return truth, strokes


def discs(shape, centres, radius):
    """Discs numbered from 1 at (x, y) centres, with a stroke in each and one along the top."""
    truth, strokes = np.zeros(shape, np.uint8), np.zeros(shape, np.int16)
    line(strokes, (0.1 * shape[1], 4), (0.9 * shape[1], 4), BACKGROUND, 3)
    for label, (x, y) in enumerate(centres, start=1):
        cv2.circle(truth, (int(x), int(y)), radius, label, -1)
        line(strokes, (x - radius / 3, y), (x + radius / 3, y), label, max(radius // 8, 3))
    return truth, strokes


def small_object(shape):
    """A 60-pixel disc, with one stroke in it and one beside it."""
    x, y = int(shape[1] * 0.61), int(shape[0] * 0.37)
    truth, strokes = discs(shape, [(x, y)], 30)
    strokes[strokes < 0] = 0
    return truth, line(strokes, (x + 55, y - 30), (x + 55, y + 30), BACKGROUND, 5)


def thin_part(shape):
    """The blob with a 6-pixel whisker: truth, strokes, a correction along half the whisker, and
    the part of the picture that holds the whisker alone."""
    truth, strokes = blob(shape)
    x, y = shape[1] // 2 + int(min(shape) * 0.29), shape[0] // 2
    line(truth, (x, y), (x + 500, y + 150), 1, 5)
    corrected = line(strokes.copy(), (x + 200, y + 60), (x + 400, y + 120), 1, 1)
    return truth, strokes, corrected, np.s_[y - 20 : y + 220, x + 150 : x + 600]


def overlap(mask, truth):
    return np.count_nonzero((mask == truth) & (truth > 0)) / np.count_nonzero(
        (mask > 0) | (truth > 0)
    )


def drifting(count, shape=(96, 160)):
    """(count, H, W) truth and RGB frames: two discs that move two pixels a frame."""
    centres = ([(35 + 2 * n, 35), (125 - 2 * n, 65)] for n in range(count))
    truth = np.stack([discs(shape, pair, 16)[0] for pair in centres])
    return truth, np.stack([render(page, seed=0) for page in truth])


def spots(seed, shape=(120, 160)):
    """Truth and a picture of twelve separate discs, with strokes on two and between them."""
    jitter = np.random.default_rng(seed).integers(-5, 6, (12, 2))
    centres = jitter + [(x, y) for y in (25, 60, 95) for x in (20, 60, 100, 140)]
    truth, strokes = discs(shape, centres, 10)
    strokes[strokes > 2] = 0
    line(strokes, (40, 10), (40, 110), BACKGROUND, 3)
    truth = np.sign(truth)
    return truth, render(truth, seed=seed), np.sign(strokes), centres
