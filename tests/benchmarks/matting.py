"""The cut-out's alpha on composites, beside the hard mask, PyMatting and release 1.1.0.

uv run --with pymatting python -m tests.benchmarks.matting DATA [--old PYTHON] [--tuning]

PYTHON is an interpreter that has release 1.1.0. The constants were chosen on the `--tuning`
composites, which share neither seeds nor photos with the others.
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy import ndimage

from scribblecut.core.cutout.cutout import cut_out
from scribblecut.core.image.picture import Picture
from scribblecut.core.masks.edges import EdgeOptions
from scribblecut.core.masks.runs import Runs
from scribblecut.core.masks.stroke import Stroke

from . import composites

KINDS = {"hard": composites.hard, "blurred": composites.blurred, "hair": composites.hair}
COUNT, WHEELS = 24, 6
BAND = 6  # pixels each side of the edge: that of 1.1.0 at this size
OLD = """
import sys, time, numpy as np
from scribblecut.core.export.cutout import cut_out
from scribblecut.core.files.picture import Picture
from scribblecut.core.runs import Runs
for path in sys.argv[2:]:
    with np.load(path) as case:
        picture, mask = Picture.of(case["pixels"]), Runs.from_dense(case["mask"])
    times = []
    for _ in range(int(sys.argv[1])):
        start = time.process_time()
        alpha = cut_out(picture, mask)[..., 3]
        times.append(time.process_time() - start)
    np.savez(path, alpha=alpha, seconds=min(times))
"""


def cases(paths, kind, masks, seed):
    """(pixels, mask, alpha) for each composite."""
    for index in range(COUNT):
        rng = np.random.default_rng([seed, list(KINDS).index(kind), index])
        pixels, alpha = KINDS[kind](paths, rng)
        yield pixels, alpha > 0.5 if masks == "exact" else composites.rough(alpha, rng), alpha


def ours(pixels, mask, **edges):
    return cut_out(Picture.of(pixels), Runs.from_dense(mask), EdgeOptions(**edges))[..., 3] / 255


def closed_form(pixels, mask):
    from pymatting import estimate_alpha_cf

    depth = ndimage.distance_transform_edt(mask) + ndimage.distance_transform_edt(~mask) - 0.5
    return estimate_alpha_cf(pixels / 255, np.where(depth < BAND, 0.5, mask))


def old_release(python, inputs, repeats=1):
    """Its alpha and its best CPU time, for each (pixels, mask)."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{index}.npz") for index in range(len(inputs))]
        for path, (pixels, mask, *_) in zip(paths, inputs, strict=True):
            np.savez(path, pixels=pixels, mask=mask)
        subprocess.run([python, "-c", OLD, str(repeats), *paths], check=True, cwd=folder)
        return [(result["alpha"] / 255, result["seconds"]) for result in map(np.load, paths)]


def ratios(alphas, scenes):
    """Each sum of absolute errors, over that of the hard mask."""
    pairs = zip(alphas, scenes, strict=True)
    return np.array([np.abs(a - true).sum() / np.abs(m - true).sum() for a, (_, m, true) in pairs])


def edges(paths, seed, python):
    print("alpha error over the hard mask's: mean (worst)")
    for kind in KINDS:
        for masks in ("exact", "rough"):
            scenes = list(cases(paths, kind, masks, seed))
            found = {"ours": [ours(*scene[:2]) for scene in scenes]}
            found["PyMatting"] = [closed_form(*scene[:2]) for scene in scenes]
            if python:
                found["1.1.0"] = [alpha for alpha, _ in old_release(python, scenes)]
            errors = {name: ratios(alphas, scenes) for name, alphas in found.items()}
            cells = (f"{name} {e.mean():.2f} ({e.max():.2f})" for name, e in errors.items())
            print(f"  {kind}, {masks} mask:", ", ".join(cells))


def wheel_pass():
    """One spiral of a wide brush, over all that the tyre surrounds."""
    turns = np.linspace(0, 7 * np.pi, 200)
    radii = np.minimum(150 + 36 * turns, 690)
    points = np.column_stack([2000 + radii * np.cos(turns), 1500 + radii * np.sin(turns)])
    return (Stroke(1, 130, tuple(map(tuple, points.tolist()))),)


def spokes(paths, seed, count=WHEELS):
    """Spokes' pixels that come back over half opaque, and the background that comes with them."""
    rows = []
    for index in range(count):
        (pixels, alpha), solid = composites.wheel(paths, np.random.default_rng([seed, 9, index]))
        start = time.process_time()
        found = ours(pixels, solid, refined=wheel_pass())
        seconds = time.process_time() - start
        inside = np.hypot(*np.ogrid[-1500:1500, -2000:2000]) < 780
        back = (found > 0.5)[(alpha > 0.6) & ~solid].mean()
        rows.append((100 * back, 100 * found[inside & (alpha == 0)].mean(), seconds))
    back, kept, seconds = np.transpose(rows)
    print(
        f"spokes back: {back.mean():.0f}% (worst {back.min():.0f}%); background kept: "
        f"{kept.mean():.1f}% (worst {kept.max():.1f}%); {seconds.mean():.1f} s of CPU"
    )


def speed(paths, python):
    rng = np.random.default_rng(0)
    rows, columns = np.ogrid[-1500:1500, -2000:2000]
    reach = 3000 * (0.33 + 0.07 * np.sin(5 * np.arctan2(rows, columns)))
    alpha = np.clip((reach - np.hypot(rows, columns)) / 3 + 0.5, 0, 1).astype(np.float32)
    front, back = (composites.photo(paths, rng, (4000, 3000)) for _ in range(2))
    pixels, mask = composites.mixed(front, back, alpha, rng).pixels, alpha > 0.5
    picture, runs, times = Picture.of(pixels), Runs.from_dense(mask), []
    for _ in range(3):
        start = time.process_time()
        cut_out(picture, runs)
        times.append(time.process_time() - start)
    print(f"12 MP cut-out: {min(times):.2f} s of CPU")
    if python:
        ((_, old),) = old_release(python, [(pixels, mask)], repeats=3)
        print(f"  1.1.0: {old:.2f} s, which is {old / min(times):.1f} times as long")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--old", metavar="PYTHON")
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--only", choices=["edges", "spokes", "speed"])
    options = parser.parse_args()
    seed = 0 if options.tuning else 1
    paths = sorted((options.data / "masked/images").iterdir())[seed::2]
    parts = {
        "edges": lambda: edges(paths, seed, options.old),
        "spokes": lambda: spokes(paths, seed),
        "speed": lambda: speed(paths, options.old),
    }
    for name in [options.only] if options.only else parts:
        parts[name]()


if __name__ == "__main__":
    main()
