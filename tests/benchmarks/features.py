"""Each feature through the API and the command line, on a small and a large image.

    python -m tests.benchmarks.features

The images are generated, and nothing was tuned on them. An API time is from new pixels, and a
command's is the whole process. `tests.benchmarks.window` times the same features in the window.
"""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from scribblecut.core import BACKGROUND, read_image, segment
from scribblecut.core.io.datasets.formats import export_formats
from scribblecut.core.settings import METHODS
from scribblecut.core.solve.segmenter import warm_up
from tests import scenes

from .timing import command, timed

SIZES = {"0.2 MP": (400, 520), "12 MP": (3000, 3900)}
PAINTS = np.array([(0, 0, 0), (0, 255, 0), (0, 0, 255), (255, 0, 0)], np.uint8)  # -1 is the last


def many_discs(shape, count):
    columns, rows = np.meshgrid(np.arange(0.1, 1, 0.2), np.arange(0.15, 1, 0.23))
    centres = np.column_stack([columns.ravel() * shape[1], rows.ravel() * shape[0]])
    truth, strokes = scenes.discs(shape, centres[:count], shape[0] // 12)
    return scenes.render(truth), strokes


def many_strokes(truth, strokes):
    rng, strokes = np.random.default_rng(0), strokes.copy()
    for start in rng.uniform(0, truth.shape[::-1], (500, 2)):
        scenes.line(
            strokes, start, start + rng.normal(0, len(truth) / 80, 2), 1, 2 + len(truth) // 250
        )
    return np.where(truth, np.int16(1), np.int16(BACKGROUND)) * (strokes != 0)


def features(shape, folder):
    """Each feature's name, its API call and its command's arguments. Either may be None."""
    truth, strokes = scenes.blob(shape)
    pixels, prior = scenes.render(truth), truth * (np.arange(shape[1]) < shape[1] // 2)
    image, painted, old = (folder / part / "a.png" for part in ("images", "strokes", "truth"))
    image = image.with_suffix(".jpg")
    for path, picture in ((image, pixels), (painted, PAINTS[strokes]), (old, prior * 255)):
        path.parent.mkdir()
        Image.fromarray(picture).save(path)
    solve = partial(segment, pixels, strokes)
    run = "segment", image, "--strokes", painted, "-o", folder / "mask.png"
    yield "opening", partial(read_image, image), None
    for method in METHODS:
        yield method, partial(solve, method=method), (*run, "--method", method)
    for name, value in (("k", 20), ("k", 1000), ("beta", 0), ("gamma", 2)):
        yield f"{name} = {value}", partial(solve, **{name: value}), (*run, f"--{name}", value)
    yield "everywhere", partial(solve, everywhere=True), (*run, "--everywhere")
    yield "prior", partial(solve, prior=prior), (*run, "--prior", old)
    for count in (2, 20):
        yield f"{count} objects", partial(segment, *many_discs(shape, count)), None
    yield "500 strokes", partial(segment, pixels, many_strokes(truth, strokes)), None
    yield "saving", None, (*run, "--save")
    yield "saved mask", None, ("segment", image, *run[-2:])
    for name in ("cutout", "overlay"):
        yield name, None, ("segment", image, f"--{name}", folder / f"{name}.png")
    for name in export_formats():
        yield (
            f"export {name}",
            None,
            ("export", image.parent, "--format", name, "-o", folder / f"out.{name}"),
        )
    yield "evaluate", None, ("evaluate", folder)


def main():
    warm_up()
    print("Size | Feature | API, ms | Command, ms")
    for size, shape in SIZES.items():
        with tempfile.TemporaryDirectory() as folder:
            for name, call, arguments in features(shape, Path(folder)):
                api = call and round(1000 * np.median([timed(call)[0] for _ in range(3)]))
                whole = arguments and round(1000 * timed(command, *arguments)[0])
                print(size, name, api or "", whole or "", sep=" | ", flush=True)


if __name__ == "__main__":
    main()
