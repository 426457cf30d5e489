"""Generated scenes with what photo sets lack: flat, tiny, thin and hollow things."""

import cv2
import numpy as np
from numpy.random import Generator

from scribblecut.core.arrays import Bytes, Complexes, Doubles, Floats, Int16s, Int32s

Shape = tuple[int, ...]


def random_scene(rng: Generator) -> tuple[Bytes, Bytes]:
    """Return an RGB image and its truth, with 255 on the object."""
    shape = tuple(rng.integers(200, 480, 2))
    scale = min(shape) * np.exp(
        rng.uniform(np.log(0.012), np.log(0.42)) if rng.random() < 0.4 else rng.uniform(-1.9, -0.9)
    )
    palette = _palette(rng)
    image = _surface(shape, palette[0], rng)
    for _ in range(rng.choice([0, 0, 1, 3, 8])):
        size = min(shape) * rng.uniform(0.03, 0.4)
        image = _paste(image, _figure(shape, size, rng), palette[rng.integers(1, 6)], rng)
    alpha = _figure(shape, scale, rng, inside=True)
    keep_out = cv2.dilate(alpha, np.ones((9, 9), np.uint8)) > 0
    if rng.random() < 0.3:  # a twin that is not wanted
        twin = _figure(shape, scale, rng, inside=True)
        if not twin[keep_out].any():
            image = _paste(image, twin, palette[6], rng)
    image = _paste(image, alpha, palette[6], rng)
    if rng.random() < 0.2:  # a part in another colour
        image = _paste(image, np.minimum(alpha, _figure(shape, 2 * scale, rng)), palette[7], rng)
    return _photographed(image, rng), np.uint8(255) * (alpha > 127)


def crowd_scene(rng: Generator) -> tuple[Bytes, Int16s]:
    """Return an RGB image of many like things, as under a microscope, and their labels."""
    shape = tuple(rng.integers(300, 560, 2))
    size, palette = min(shape) * np.exp(rng.uniform(-4, -2.4)), _palette(rng)
    image, labels = _surface(shape, palette[0], rng), np.zeros(shape, np.int16)
    faintest = rng.uniform(0.2, 1)
    for label in range(1, int(rng.uniform(0.04, 0.2) * np.prod(shape) / size**2) + 2):
        alpha = np.zeros(shape, np.uint8)
        axes = 2 * size * rng.uniform(0.7, 1.3) * np.array([1, rng.uniform(0.5, 1)])
        oval = rng.uniform(0, shape[::-1]).tolist(), axes.tolist(), rng.uniform(0, 180)
        cv2.ellipse(alpha, oval, 255, -1, cv2.LINE_AA)
        if not labels[alpha > 127].any():
            colour = palette[0] + rng.uniform(faintest, 1) * (palette[6] - palette[0])
            image, labels[alpha > 127] = _paste(image, alpha, colour, rng), label
    return _photographed(image, rng), labels


def _photographed(image: Floats, rng: Generator) -> Bytes:
    """Return a float RGB image as uint8, with random blur and noise."""
    image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.2, 1.2))
    image += rng.choice([0, 1, 3, 6, 12, 20]) * rng.standard_normal(image.shape, np.float32)
    return image.clip(0, 255).astype(np.uint8)


def _palette(rng: Generator) -> Doubles:
    """Eight colours. The seventh, the object's, differs from the first six."""
    channels = 1 if rng.random() < 0.25 else 3
    while True:
        colours = rng.uniform(15, 240, (8, channels)) * np.ones(3)
        if np.linalg.norm(colours[:6] - colours[6], axis=1).min() > 45:
            return colours


def _surface(shape: Shape, colour: Doubles, rng: Generator) -> Floats:
    """Return a float (H, W, 3) image of one colour, with random smooth texture."""
    surface = np.full((*shape, 3), colour, np.float32)
    for cells in rng.choice([2, 4, 12, 40, 120], rng.integers(4)):
        waves = rng.standard_normal((cells, cells, rng.choice([1, 3])), np.float32)
        waves = cv2.resize(waves, shape[::-1], interpolation=cv2.INTER_CUBIC)
        surface += rng.uniform(2, 16) * np.atleast_3d(waves)
    return surface


def _paste(image: Floats, alpha: Bytes, colour: Doubles, rng: Generator) -> Floats:
    weight = alpha[..., None] / np.float32(255)
    return image + weight * (_surface(alpha.shape, colour, rng) - image)


def _figure(shape: Shape, size: float, rng: Generator, inside: bool = False) -> Bytes:
    """Return a blob, box, ring or bent band, perhaps with thin limbs, as antialiased opacity."""
    margin = min(size, min(shape) / 2) * inside
    centre = rng.uniform(margin, np.array(shape[::-1]) - margin + 1e-6)
    alpha = np.zeros(shape, np.uint8)
    turn = np.exp(1j * rng.uniform(0, np.pi) * (rng.random() < 0.7))
    angles = np.linspace(0, 2 * np.pi, 120)

    def placed(points: Complexes) -> list[Int32s]:
        points = points * turn * size
        return [
            np.rint(16 * (np.column_stack([points.real, points.imag]) + centre)).astype(np.int32)
        ]

    kind, squash = (
        rng.choice(["blob", "blob", "blob", "box", "ring", "band"]),
        rng.uniform(0.3, 1.3),
    )
    if kind == "band":
        along = np.linspace(-1.3, 1.3, 40)
        path = along + 0.5j * np.sin(along * rng.uniform(0, 4))
        width = max(int(size * rng.uniform(0.06, 0.4)), 3)
        cv2.polylines(alpha, placed(path), False, 255, width, cv2.LINE_AA, 4)
    else:
        ripple = sum(
            rng.normal(0, 0.12) * np.cos(rng.integers(2, 8) * angles + n)
            for n in range(rng.integers(4))
        )
        outline = (1 + ripple) * np.exp(1j * angles)
        if kind == "box":
            outline = 0.8 * np.array([1 + 1j, 1 - 1j, -1 - 1j, -1 + 1j])
        outline = outline.real + 1j * min(squash, 1) * outline.imag
        cv2.fillPoly(alpha, placed(outline), 255, cv2.LINE_AA, 4)
        if kind == "ring" and size > 20:
            cv2.fillPoly(alpha, placed(outline * rng.uniform(0.3, 0.7)), 0, cv2.LINE_AA, 4)
    for _ in range(rng.choice([0, 0, 1, 3]) * (kind != "ring")):
        limb = np.array([0, rng.uniform(1.3, 2.5) * np.exp(1j * rng.uniform(0, 7))])
        cv2.polylines(
            alpha, placed(limb), False, 255, int(rng.integers(1, 3 + size // 10)), cv2.LINE_AA, 4
        )
    return alpha
