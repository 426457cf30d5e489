"""Generated composites whose alpha is known: shapes, hair and wheels, laid over photos."""

import io
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

SIZE = 480, 360
FINE = 8  # shapes are drawn this many times larger, and averaged down
HAIR_COLOURS = (25, 20, 18), (70, 45, 30), (120, 75, 40), (200, 170, 110), (215, 215, 210)
SPOKE_COLOURS = (20, 20, 22), (45, 45, 50), (225, 225, 230)


class Composite(NamedTuple):
    pixels: np.ndarray
    alpha: np.ndarray


def photo(paths, rng, size=SIZE):
    with Image.open(paths[rng.integers(len(paths))]) as image:
        return np.asarray(image.convert("RGB").resize(size, Image.Resampling.BICUBIC), np.float32)


def mixed(front, back, alpha, rng):
    """With a camera's noise, and half the time as a JPEG."""
    pixels = back + alpha[..., None] * (front - back)
    pixels += 1.5 * rng.standard_normal(pixels.shape, np.float32)
    pixels = pixels.round().clip(0, 255).astype(np.uint8)
    if rng.random() < 0.5:
        Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", quality=92)
        pixels = np.asarray(Image.open(file))
    return Composite(pixels, alpha)


def outline(rng, kind):
    """(x, y) corners round the middle of the picture."""
    angles = np.linspace(0, 2 * np.pi, 720, endpoint=False)
    if kind == "blob":
        waves = (
            rng.normal(0, 0.2 / n) * np.sin(n * angles + rng.uniform(0, 7)) for n in range(2, 9)
        )
        radii = 110 * (1 + sum(waves))
    elif kind == "star":
        angles = np.linspace(0, 2 * np.pi, 2 * rng.integers(5, 10), endpoint=False)
        radii = np.resize([150, rng.uniform(60, 100)], len(angles))
    elif kind == "polygon":
        angles = np.linspace(0, 2 * np.pi, rng.integers(3, 8), endpoint=False)
        radii = rng.uniform(100, 160, len(angles))
    else:  # a box that stands nearly upright
        corners = np.array([1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j])
        corners = corners.real * rng.uniform(60, 150) + 1j * corners.imag * rng.uniform(60, 130)
        angles, radii = np.angle(corners), np.abs(corners)
    angles = angles + (rng.normal(0, 0.02) if kind == "box" else rng.uniform(0, 7))
    middle = np.divide(SIZE, 2) + rng.uniform(-5, 5, 2)
    return middle + radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])


def canvas(corners):
    image = Image.new("L", (SIZE[0] * FINE, SIZE[1] * FINE))
    ImageDraw.Draw(image).polygon((corners * FINE).ravel().tolist(), 255)
    return image


def coverage(image, factor=FINE):
    return np.asarray(image.reduce(factor), np.float32) / 255


def shape(rng):
    return coverage(canvas(outline(rng, rng.choice(["blob", "star", "polygon", "box"]))))


def hard(paths, rng):
    """A quarter of the shapes have one flat colour, and the others are cut from a photo."""
    front = rng.uniform(0, 255, 3) if rng.random() < 0.25 else photo(paths, rng)
    return mixed(front, photo(paths, rng), shape(rng), rng)


def blurred(paths, rng):
    """Blurred by 1 to 3 pixels. A third of the shapes go out of focus from left to right."""
    sharp = shape(rng)
    alpha = ndimage.gaussian_filter(sharp, rng.uniform(1, 3))
    if rng.random() < 1 / 3:
        share = np.linspace(-1, 2, SIZE[0], dtype=np.float32).clip(0, 1)
        alpha = sharp + share * (alpha - sharp)
    return mixed(photo(paths, rng), photo(paths, rng), alpha, rng)


def hair(paths, rng):
    """Curling strands, 0.4 to 1.5 pixels wide, from fur of 8 pixels to wisps of 40."""
    corners = np.divide(SIZE, 2) + 0.85 * (outline(rng, "blob") - np.divide(SIZE, 2))
    image, longest = canvas(corners), rng.uniform(8, 40)
    pen = ImageDraw.Draw(image)
    for root in corners[rng.integers(len(corners), size=rng.integers(200, 900))]:
        outwards = np.arctan2(*(root - np.divide(SIZE, 2))[::-1])
        turns = outwards + rng.normal(0, 0.5) + np.cumsum(rng.normal(rng.normal(0, 0.08), 0.05, 12))
        steps = np.column_stack([np.cos(turns), np.sin(turns)]) * longest * rng.uniform(0.2, 1) / 11
        path = root + np.cumsum(steps, axis=0) - 2 * steps[0]
        pen.line((path * FINE).ravel().tolist(), 255, rng.integers(3, 13))
    shading = ndimage.gaussian_filter(rng.normal(0, 1, SIZE[::-1]), (3, 1))
    colour = HAIR_COLOURS[rng.integers(len(HAIR_COLOURS))]
    front = (1 + 0.12 * shading / shading.std())[..., None] * colour
    return mixed(front, photo(paths, rng), coverage(image), rng)


def wheel(paths, rng):
    """A 12 MP wheel with 32 spokes 2 to 4 pixels wide. Also its tyre and hub, without them."""
    size, middle, fine = (4000, 3000), np.array([2000, 1500]), 2
    image = Image.new("L", (size[0] * fine, size[1] * fine))
    pen = ImageDraw.Draw(image)
    for radius, value in ((900, 255), (780, 0), (90, 255)):
        pen.circle(tuple(middle * fine), radius * fine, value)
    solid = coverage(image, fine)
    for angle in np.linspace(0, 2 * np.pi, 32, endpoint=False) + rng.normal(0, 0.03, 32):
        ends = [(70, angle + rng.choice([-0.9, 0.9])), (800, angle)]
        points = [(middle + r * np.array([np.cos(a), np.sin(a)])) * fine for r, a in ends]
        pen.line(np.ravel(points).tolist(), 255, rng.integers(2 * fine, 4 * fine + 1))
    front = np.where(solid[..., None] > 0, (35, 35, 38), SPOKE_COLOURS[rng.integers(3)])
    # Small photos side by side, so that the background keeps some fine detail of its own.
    back = np.tile(photo(paths, rng, (1000, 750)), (4, 4, 1))
    return mixed(front.astype(np.float32), back, coverage(image, fine), rng), solid > 0.5


def product(paths, rng):
    """A five-lobed shape at 12 MP, with an edge 3 pixels wide."""
    rows, columns = np.ogrid[-1500:1500, -2000:2000]
    reach = 3000 * (0.33 + 0.07 * np.sin(5 * np.arctan2(rows, columns)))
    alpha = np.clip((reach - np.hypot(rows, columns)) / 3 + 0.5, 0, 1).astype(np.float32)
    return mixed(photo(paths, rng, (4000, 3000)), photo(paths, rng, (4000, 3000)), alpha, rng)


def head(paths, rng):
    """A disc at 12 MP, with strands up to 100 pixels long all round it."""
    image, middle = Image.new("L", (8000, 6000)), np.array([4000, 3000])
    pen = ImageDraw.Draw(image)
    pen.circle(tuple(middle), 2000, 255)
    for angle in rng.uniform(0, 2 * np.pi, 4000):
        turns = angle + rng.normal(0, 0.7) + np.cumsum(rng.normal(rng.normal(0, 0.08), 0.05, 12))
        steps = np.column_stack([np.cos(turns), np.sin(turns)]) * rng.uniform(3, 17)
        path = middle + 1990 * np.array([np.cos(angle), np.sin(angle)]) + np.cumsum(steps, axis=0)
        pen.line(path.ravel().tolist(), 255, rng.integers(1, 5))
    front = np.float32(HAIR_COLOURS[1])
    return mixed(front, photo(paths, rng, (4000, 3000)), coverage(image, 2), rng)


def blobs(paths, rng):
    """About 800 blobs at 4 MP, with edges 2 pixels wide."""
    field = ndimage.gaussian_filter(rng.normal(0, 1, (2000, 2000)).astype(np.float32), 9)
    alpha = ndimage.uniform_filter((field > 0.8 * field.std()).astype(np.float32), 2)
    return mixed(photo(paths, rng, (2000, 2000)), photo(paths, rng, (2000, 2000)), alpha, rng)


def rough(alpha, rng):
    """A mask as strokes give them: without thin parts, and astray by a pixel or two in lumps."""
    lumps = ndimage.gaussian_filter(rng.normal(0, 1, (2, *alpha.shape)), (0, 4, 4))
    places = np.indices(alpha.shape) + lumps / lumps.std()
    rounded = ndimage.gaussian_filter(alpha, rng.uniform(1, 4))
    return ndimage.map_coordinates(rounded, places, order=1) > 0.5
