"""Pictures whose alpha is known: real and generated objects, laid over backgrounds.

`zoom` is how many times larger a picture is than what the coarse network will see of it.
Until the last step, colours are (3, H, W).
"""

import cv2
import numpy as np
from numpy.random import Generator

from scribblecut.core.arrays import Bytes, Floats

from . import shapes
from .sources import Matte, Sources, blurred, noise, placement, spread, warped

_HAIRY, _WIRY = 0.48, 0.2  # the shares of generated objects that have strands, and wires
_REAL = 0.4  # the share of objects that have a real matte, if there are any
_MASKED = 0.35  # the share of the others that are cut from a photo along its mask
_FRAMED = 0.16  # the share that are rings, most of them with spokes
_UNSEEN = 0.05  # the share of pictures with no edge at all, where the mask alone can tell
_LAYERS = 4  # of strands, each with a shade of its own


def composite(sources: Sources, side: int, zoom: int, rng: Generator) -> Matte:
    """Return a new square picture, with its object's colours and alpha."""
    back = _background(sources.photos, side, zoom, rng)
    if sources.mattes and zoom < 3 and rng.random() < _REAL:
        matte = sources.mattes[rng.integers(len(sources.mattes))]
        scale = 1 if rng.random() < 0.4 else rng.uniform(0.7, 1.3)
        matrix = placement(matte.alpha.shape, side, scale * zoom**0.7, rng)
        pixels, front, alpha = (warped(part, matrix, side) for part in matte)
        pixels, front = np.split(_recoloured(_planar(np.vstack([pixels, front])), rng), 2, axis=1)
        if rng.random() < 0.4:  # on its own background
            return Matte(np.dstack(list(pixels)), np.dstack(list(front)), alpha)
    elif rng.random() < _UNSEEN:
        front, alpha = back, shapes.body(side, zoom, rng)
    else:
        front, alpha = _object(sources, back, zoom, rng)
    if rng.random() < 0.2:  # its shadow
        shift = rng.integers(-8 * zoom, 8 * zoom, 2)
        shadow = np.roll(blurred(alpha, spread(1.5, 10, rng)), shift, (0, 1))
        back = back * (1 - rng.uniform(0.2, 0.9) * shadow)
    return _photographed(front, back, alpha, rng)


def _object(sources: Sources, back: Floats, zoom: int, rng: Generator) -> tuple[Floats, Floats]:
    """Return the colours and alpha of a generated object."""
    side = back.shape[1]
    framed = rng.random() < _FRAMED
    hairy = rng.random() < _HAIRY and not framed
    if sources.objects and rng.random() < _MASKED and not framed:
        front, solid = _masked_object(sources.objects, side, zoom, rng)
    else:
        solid = shapes.frame(side, rng) if framed else shapes.body(side, zoom, rng)
        blur = rng.uniform(1, 5) * hairy * rng.integers(2)
        plain = rng.random() < (0.5 if hairy else 0.25)
        front = _plain(side, zoom, rng) if plain else _photo(sources.photos, side, zoom, rng, blur)
    alpha = solid
    if rng.random() < 0.15:  # a trim or a coat of another colour runs along part of its outline
        trim = (8 - 9 * blurred(solid, spread(2, 12, rng))).clip(0, 1)
        trim *= (4 * noise(side, 100 * zoom, rng) + 1).clip(0, 1)
        front += trim * (_plain(side, zoom, rng) - front)
    if rng.random() < 0.15:  # in places it looks like its background
        likeness = (noise(side, 90 * zoom, rng) + 0.7).clip(0, rng.uniform(0.7, 1))
        front += likeness * (_each(back, rng.choice([0.3, 4])) - front)
    if rng.random() < 0.45:  # a rounded body turns dark or shines at its rim
        rim = (2 - 2 * blurred(solid, spread(0.8, 8, rng) * zoom**0.5)).clip(0, 1)
        light = (0.3 * noise(side, 70 * zoom, rng) + rng.normal(-0.1, 0.2)).clip(-0.8, 0.6) * rim
        front += light * np.where(light > 0, 1.2 * front + 0.2, front)
    if not hairy and rng.random() < 0.3:  # a glossy one mirrors its background there
        rim = (2.5 - 2.5 * blurred(solid, spread(2, 12, rng))).clip(0, 1)
        rim *= (0.4 * noise(side, spread(15, 80, rng), rng) + 0.6).clip(0, 0.9)
        front += rim * (_each(back, 5) * rng.uniform(0.85, 1.15) - front)
    if hairy:
        if rng.random() < 0.6:
            alpha = blurred(solid, spread(0.5, 3, rng) * zoom**0.5)
        coat, variety = front, spread(0.03, 0.3, rng)
        for layer in shapes.strands(solid, zoom, _LAYERS, rng):
            shade = np.exp(variety * (rng.normal(0.2, 0.7) + 0.7 * noise(side, 5 * zoom, rng)))
            front, alpha = _over(coat * shade, layer, front, alpha)
    if rng.random() < (0.7 if framed else _WIRY):
        colour = front if rng.random() < 0.5 else _colour(rng)
        wires = shapes.wires(solid, zoom, rng) * (1 - solid)
        front, alpha = _over(colour, wires, front, alpha)
    return _focused(front.clip(0, 1), alpha, zoom, rng)


def _masked_object(
    objects: list[Bytes], side: int, zoom: int, rng: Generator
) -> tuple[Floats, Floats]:
    """Return the colours of a real object, and its coverage when cut just inside its mask."""
    source = objects[rng.integers(len(objects))]
    scale = rng.uniform(0.8, 1.7) * zoom**0.6
    planes = _planar(warped(source, placement(source.shape, side, scale, rng), side))
    field = blurred((planes[3] > 200).astype(np.float32), 1.6 * scale) - 0.75
    return _recoloured(planes[:3] / np.float32(255), rng), shapes.positive(field, 4)


def _over(colours: Floats, layer: Floats, front: Floats, alpha: Floats) -> tuple[Floats, Floats]:
    alpha = alpha + layer * (1 - alpha)
    return front + layer / (alpha + 1e-6) * (colours - front), alpha


def _focused(front: Floats, alpha: Floats, zoom: int, rng: Generator) -> tuple[Floats, Floats]:
    """Blur an object as a lens does: not at all, slightly, or out of focus in some or all of it."""
    kind = rng.random()
    if kind < 0.35 / zoom:
        return front, alpha
    sigma = rng.uniform(0.35, 0.9) * zoom**0.4 if kind < 0.82 else rng.uniform(1, 3.3) * zoom**0.5
    soft = blurred(alpha, sigma)
    if rng.random() < 0.7:
        front = _each(front * (alpha + 1e-3), sigma) / (soft + 1e-3)
    if kind > 0.95:
        soft += noise(len(alpha), 150 * zoom, rng).clip(0, 1) * (alpha - soft)
    return front, soft


def _background(photos: list[Bytes], side: int, zoom: int, rng: Generator) -> Floats:
    if rng.random() < 0.12:
        back = _plain(side, zoom, rng)
    else:
        back = _photo(photos, side, zoom, rng, spread(0.7, 5, rng) * (rng.random() < 0.4))
    if rng.random() < 0.15:  # planks, tiles and bars, which are no spokes
        for _ in range(rng.integers(1, 3)):
            y, x = np.ogrid[:side, :side]
            angle, period = rng.uniform(0, np.pi), spread(10, 90, rng) * zoom
            across = np.abs((x * np.cos(angle) + y * np.sin(angle)) % period - period / 2)
            lines = (spread(0.8, 5, rng) * zoom**0.5 - across).clip(0, 1).astype(np.float32)
            colour = back * rng.uniform(0.1, 0.6) if rng.random() < 0.7 else _colour(rng)
            back = back + blurred(lines, spread(0.4, 1.5, rng)) * (colour - back)
    return back


def _photo(photos: list[Bytes], side: int, zoom: int, rng: Generator, blur: float) -> Floats:
    if not photos:
        return _plain(side, zoom, rng)
    photo = photos[rng.integers(len(photos))]
    scale = 1 if rng.random() < 0.25 else spread(0.8, 2.2, rng) * zoom ** rng.random()
    part = warped(photo, placement(photo.shape, side, scale, rng), side) / np.float32(255)
    return _recoloured(_planar(blurred(part, blur) if blur else part), rng)


def _plain(side: int, zoom: int, rng: Generator) -> Floats:
    """Return one colour, flat or with shading and grain."""
    shading = rng.uniform(0, 0.3) * noise(side, spread(25, 150, rng) * zoom, rng)
    grain = spread(0.01, 0.15, rng) * noise(side, spread(1.5, 6, rng), rng)
    return (_colour(rng) * np.exp((shading + grain) * (rng.random() < 0.8))).clip(0, 1)


def _colour(rng: Generator) -> Floats:
    colour = rng.random((3, 1, 1), np.float32)
    grey = float(rng.beta(0.7, 0.7))
    return grey + rng.random() * (colour - grey)


def _recoloured(colours: Floats, rng: Generator) -> Floats:
    if rng.random() < 0.3:
        colours = colours[rng.permutation(3)]
    if rng.random() < 0.5:
        gains = np.exp(rng.normal(0, 0.12, (3, 1, 1)) + rng.normal(0, 0.25)).astype(np.float32)
        colours = (gains * colours ** spread(0.6, 1.7, rng)).clip(0, 1)
    return colours


def _photographed(front: Floats, back: Floats, alpha: Floats, rng: Generator) -> Matte:
    """Mix the two sides, and add what a camera does: gamma, sharpening, noise and JPEG's losses."""
    if rng.random() < 0.25:
        exposure = rng.uniform(0.35, 0.9)
        front, back = exposure * front, exposure * back
    if rng.random() < 0.15:
        mixed = np.sqrt(alpha * front**2 + (1 - alpha).clip(0) * back**2)
    else:
        mixed = back + alpha * (front - back)
    if rng.random() < 0.2:
        mixed += rng.uniform(0.2, 1) * (mixed - _each(mixed, rng.uniform(0.7, 1.5)))
    if rng.random() < 0.9:
        mixed += spread(0.001, 0.014, rng) * rng.standard_normal(mixed.shape, np.float32)
    pixels = cv2.merge(list((255 * mixed + 0.5).clip(0, 255).astype(np.uint8)))
    if rng.random() < 0.5:
        quality = cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(72, 98))
        pixels = cv2.imdecode(cv2.imencode(".jpg", pixels[..., ::-1], quality)[1], 1)[..., ::-1]
    return Matte(pixels / np.float32(255), cv2.merge(list(front)), alpha.clip(0, 1))


def _planar(picture: Floats) -> Floats:
    return np.stack(cv2.split(picture))


def _each(planes: Floats, sigma: float) -> Floats:
    return np.stack([blurred(plane, sigma) for plane in planes])
