"""Objects in crowded pictures, chosen at random, for fitting and for scoring."""

import json
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from PIL import Image

from scribblecut.core.arrays import Bytes
from scribblecut.core.evaluation.metrics import OBJECT
from scribblecut.core.masks.runs import Runs

KINDS = "coco", "pennfudan", "balloons", "droplets", "windows"
SMALLEST = 300  # pixels: below this, one pixel's doubt in the true outline costs 0.2 of Jaccard


class Crowd(NamedTuple):
    """One picture, the ids of all its objects, and those that are chosen."""

    path: Path
    instances: Runs
    chosen: list[int]
    rng: Generator  # for its strokes

    def truth(self, number: int) -> Bytes:
        """Return one object's mask, as the simulated user takes it."""
        return np.uint8(OBJECT) * self.instances.only(number).dense(bool)


def crowds(data: Path, kind: str, most: int, seed: int) -> Iterator[Crowd]:
    """Yield one kind's pictures with up to `most` objects each, in COCO of its commonest class."""
    folder = data / "instances" / kind
    classes = json.loads((folder / "classes.json").read_text()) if kind == "coco" else {}
    for path in sorted((folder / "images").iterdir()):
        rng = np.random.default_rng([seed, zlib.crc32(path.name.encode())])
        instances = Runs.from_dense(np.array(Image.open(folder / "truth" / f"{path.stem}.png")))
        numbers = [number for number, area in instances.areas.items() if area >= SMALLEST]
        if names := classes.get(path.name):
            commonest = max(sorted(names.values()), key=list(names.values()).count)
            numbers = [number for number in numbers if names[str(number)] == commonest]
        if numbers:
            yield Crowd(path, instances, rng.permutation(numbers)[:most].tolist(), rng)
