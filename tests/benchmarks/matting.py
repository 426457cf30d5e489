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
from unittest.mock import patch

import numpy as np
from scipy import ndimage

from scribblecut.core.cutout.cutout import cut_out, cutout_file
from scribblecut.core.image.picture import Picture
from scribblecut.core.masks.edges import EdgeOptions
from scribblecut.core.masks.runs import Runs
from scribblecut.core.masks.stroke import Stroke

from . import composites

KINDS = {"hard": composites.hard, "blurred": composites.blurred, "hair": composites.hair}
COUNT, WHEELS = 24, 12
BAND = 6  # pixels each side of the edge: that of 1.1.0 at this size
OLD = """
import sys, time, numpy as np
from pathlib import Path
from scribblecut.core.export.cutout import cut_out, cutout_file
from scribblecut.core.files.picture import Picture
from scribblecut.core.runs import Runs

def seconds(function, *arguments):
    start = time.perf_counter(), time.process_time()
    function(*arguments)
    return time.perf_counter() - start[0], time.process_time() - start[1]

for path in sys.argv[2:]:
    with np.load(path) as case:
        inputs = Picture.of(case["pixels"]), Runs.from_dense(case["mask"])
    alpha = cut_out(*inputs)[..., 3]
    times = [
        (*seconds(cut_out, *inputs), *seconds(cutout_file, Path("a.png"), *inputs))
        for _ in range(int(sys.argv[1]))
    ]
    np.savez(path, alpha=alpha, seconds=times)
"""
# What each part gains: its name, and the value that takes it out.
ABLATIONS = {
    "searching for the edge": ("edge_fit._PRECISION", 1e3),
    "judging how far the mask strays": ("edge_fit._STAIRS", 1e3),
    "corners": ("edge_fit._CORNER", 1e3),
    "blur": ("edge_fit._SHARP", (9, 10)),
    "the ring's blur where the edge is faint": ("edge_fit._CLEAR", (-2, -1)),
    "pixels' colours on a plain edge": ("edge_matte._DOUBT", 1e12),
    "telling hair": ("matte.hairy", lambda *_: False),
    "the palette": ("matte.Palette.odds", lambda _, __, box: np.zeros(box.shape, np.float32)),
    "strands": ("trimap._STRAND", (1e3, 1e3)),
    "the closed-form matte": ("unmix.closed_form", lambda _, alpha, unknown, __: alpha[unknown]),
    "leaving alike colours alone": ("unmix._ALIKE", (-2, -1)),
    "dropping strays": ("matte._drop_strays", lambda *_: None),
}
SPOKE_ABLATIONS = {
    "lines": ("trimap._LINE", (9, 9)),
    "asking more of lines in the background's colours": ("trimap._LINE", (0.13, 0.13)),
    "discounting what is usual": ("thin_parts._USUAL", 0),
    "dropping strays": ABLATIONS["dropping strays"],
}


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


def old_release(python, inputs, repeats=0):
    """Its alpha and its times, for each (pixels, mask)."""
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


def seconds(function, *arguments):
    start = time.perf_counter(), time.process_time()
    function(*arguments)
    return time.perf_counter() - start[0], time.process_time() - start[1]


def speed(paths, python):
    print(
        "seconds, best of three: the matte's by the clock and of CPU, and the same for a PNG file"
    )
    for make in (composites.product, composites.head, composites.blobs):
        pixels, alpha = make(paths, np.random.default_rng(0))
        mask = ndimage.uniform_filter(alpha, 15) > 0.5
        inputs = Picture.of(pixels), Runs.from_dense(mask)
        times = [
            (*seconds(cut_out, *inputs), *seconds(cutout_file, Path("a.png"), *inputs))
            for _ in range(3)
        ]
        line = f"  {make.__name__}: ours {np.min(times, axis=0).round(2)}"
        if python:
            old = old_release(python, [(pixels, mask)], repeats=3)[0][1].min(axis=0)
            line += f", 1.1.0 {old.round(2)}, ratio {(old / np.min(times, axis=0)).round(1)}"
        print(line)


def without(ablations):
    """Yields the name of each part while it is taken out, after "nothing"."""
    yield "nothing"
    for name, (target, value) in ablations.items():
        with patch(f"scribblecut.core.cutout.{target}", value):
            yield name


def ablation(paths, seed):
    sets = [list(cases(paths, kind, masks, seed)) for kind in KINDS for masks in ("exact", "rough")]
    print(f"mean error on {', '.join(KINDS)}, each with exact and rough masks")
    for name in without(ABLATIONS):
        errors = [ratios([ours(*scene[:2]) for scene in scenes], scenes) for scenes in sets]
        print(f"  without {name}:", np.mean(errors, axis=1).round(2))
    for name in without(SPOKE_ABLATIONS):
        print(f"  without {name}: ", end="")
        spokes(paths, seed, count=4)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--old", metavar="PYTHON")
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--only", choices=["edges", "spokes", "speed", "ablation"])
    options = parser.parse_args()
    seed, first = (0, 0) if options.tuning else (2, 1)
    paths = sorted((options.data / "masked/images").iterdir())[first::2]
    parts = {
        "edges": lambda: edges(paths, seed, options.old),
        "spokes": lambda: spokes(paths, seed),
        "speed": lambda: speed(paths, options.old),
        "ablation": lambda: ablation(paths, seed),
    }
    for name in [options.only] if options.only else parts:
        parts[name]()


if __name__ == "__main__":
    main()
