"""Each feature through the API and the command line, on a small and a large image.

    python -m tests.benchmarks.features [GROUP ...]

The images are generated, and nothing was tuned on them. An API time is from new pixels, and a
command's is the whole process. `tests.benchmarks.window` times the same features in the window.
The groups are `segmenting`, `objects`, `stacks` and `finding`, which needs assist's model.
"""

import sys
import tempfile
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image

from scribblecut.core import BACKGROUND, Document, read_image, segment
from scribblecut.core.io.datasets.formats import export_formats
from scribblecut.core.settings import METHODS
from scribblecut.core.solve.segmenter import warm_up
from tests import scenes

from .timing import command, timed

SIZES = {"0.2 MP": (400, 520), "12 MP": (3000, 3900)}
PAGES = 10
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


def segmenting(shape, folder):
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


def opened(path, act, **options):
    """A call that opens an image with its saved work and does `act` with it, but saves nothing."""
    return lambda: act(Document.open(path, **options))


def crowd(shape, path, drift=()):
    """Save 20 discs as an image, or as a stack with a page for each `drift`. Returns their ids."""
    pixels, strokes = many_discs(shape, 20)
    if len(drift):
        pages = np.array([np.roll(pixels, step, axis=1) for step in drift])
        tifffile.imwrite(path, pages, imagej=True, metadata={"axes": "TYXS"})
    else:
        Image.fromarray(pixels).save(path)
    return segment(pixels, strokes)


def objects(shape, folder):
    """What is done with the 20 finished objects of an image."""
    ids, (height, width) = crowd(shape, path := folder / "a.jpg"), shape
    document = Document.open(path)
    document.set_mask(ids * (ids != 1))
    document.save()
    box = 0.02 * width, 0.05 * height, 0.18 * width, 0.25 * height
    across = [(0.3 * width, 0), (0.3 * width, height)]
    for name, act in {
        "box": lambda document: document.box(box),
        "box, and a step": lambda document: (document.box(box), document.step(1)),
        "a removing stroke": lambda document: document.draw(across, BACKGROUND, height / 100),
        "cut": lambda document: document.cut(across),
        "merge": lambda document: document.merge([2, 3]),
        "measure": Document.measure,
    }.items():
        yield name, opened(path, act), None
    command("export", folder, "--format", "yolo", "-o", folder / "yolo")
    yield "import yolo", None, ("import", folder / "yolo")


def stacks(shape, folder):
    """A time-lapse of 20 discs: carrying them from its first page, or classifying and linking."""
    drift = np.arange(PAGES) * shape[1] // 200
    carried, linked = (Path(tempfile.mkdtemp(dir=folder), "a.tif") for _ in range(2))
    ids, document = crowd(shape, carried, drift), Document.open(carried)
    document.set_mask(ids)
    document.save()
    yield "propagate", opened(carried, Document.propagate), ("propagate", carried)
    crowd(shape, linked, drift)
    strokes = folder / "strokes.png"
    Image.fromarray(PAINTS[many_discs(shape, 20)[1].clip(max=1)]).save(strokes)
    command("segment", linked, "--page", 1, "--strokes", strokes, "--everywhere", "--save")
    yield "apply, with linking", None, ("apply", linked)
    yield "measure a linked stack", opened(linked, Document.measure), None
    for name in ("summary", "per-object"):
        table = folder / f"{name}.csv"
        yield f"its {name}", None, ("export", linked.parent, "--format", name, "-o", table)


def finding(shape, folder):
    """From one disc of 20, the rest of its image, and then those of a second image."""
    ids = crowd(shape, path := folder / "a.jpg")
    crowd(shape, folder / "b.jpg")
    document = Document.open(path)
    document.set_mask(ids * (ids == 1))
    document.save()
    yield "find", opened(path, Document.find, assist=True), None
    yield "apply --assist", None, ("apply", folder, "--assist")
    command("export", folder, "--format", "yolo-boxes", "-o", folder / "boxes")
    yield "import of boxes", None, ("import", folder / "boxes", "--assist")


def main():
    groups = {group.__name__: group for group in (segmenting, objects, stacks, finding)}
    warm_up()
    print("Size | Feature | API, ms | Command, ms")
    for (size, shape), group in product(SIZES.items(), sys.argv[1:] or groups):
        with tempfile.TemporaryDirectory() as folder:
            for name, call, arguments in groups[group](shape, Path(folder)):
                api = call and round(1000 * np.median([timed(call)[0] for _ in range(3)]))
                whole = arguments and round(1000 * timed(command, *arguments)[0])
                print(size, name, api or "", whole or "", sep=" | ", flush=True)


if __name__ == "__main__":
    main()
