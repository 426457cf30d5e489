"""The cut-out's alpha and colours on real photos and composites, beside the mask and PyMatting.

uv run --with pymatting python -m tests.benchmarks.matting DATA --cache CACHE --folds FOLDS

FOLDS is the folder that `python -m training.matting` writes. With it, each real photo is scored by
weights that never saw it. The constants were chosen on the `--tuning` composites, which share
neither seeds nor photos with the others.
"""

import argparse
import time
from contextlib import nullcontext
from itertools import islice
from pathlib import Path
from unittest.mock import patch

import numpy as np
from PIL import Image
from scipy import ndimage

from scribblecut.core.cutout import network
from scribblecut.core.cutout.cutout import cut_out, cutout_file
from scribblecut.core.image.picture import Picture
from scribblecut.core.masks.edges import EdgeOptions
from scribblecut.core.masks.runs import Runs
from scribblecut.core.masks.stroke import Stroke
from training.matting.sources import FOLDS, load_matte

from . import composites, real_mattes

KINDS = {"hard": composites.hard, "blurred": composites.blurred, "hair": composites.hair}
COUNT, WHEELS = 24, 12
BAND = 6  # pixels each side of a composite's edge that PyMatting solves
# What each part gains: its name, and the value that takes it out.
ABLATIONS = {
    "the networks": ("matte.refine", lambda *_: None),
    "the fine network's alpha": ("network.fine_alpha", lambda features, _: features[0]),
    "the curve": ("refiner._PLAIN", (-2, -1)),
    "searching for the edge": ("edge_fit._PRECISION", 1e3),
    "judging how far the mask strays": ("edge_fit._STAIRS", 1e3),
    "corners": ("edge_fit._CORNER", 1e3),
    "the curve's blur": ("edge_fit._SHARP", (9, 10)),
}
FLAW_ABLATIONS = {
    "dropping flecks and holes": ("draft._attached", lambda alpha, _: alpha >= 0),
    "keeping plain outlines solid": ("draft._HAIRY", (-2, -1)),
}
BRUSH_ABLATIONS = {
    "holding the brush back": ("draft._HELD", 0),
    "the search for lines": ("thin_parts._LINE", 9),
}


def cases(paths, kind, masks, seed):
    """(pixels, mask, alpha) for each composite."""
    for index in range(COUNT):
        rng = np.random.default_rng([seed, list(KINDS).index(kind), index])
        pixels, alpha = KINDS[kind](paths, rng)
        yield pixels, alpha > 0.5 if masks == "exact" else composites.rough(alpha, rng), alpha


def rgba(pixels, mask, **edges):
    return cut_out(Picture.of(pixels), Runs.from_dense(mask), EdgeOptions(**edges)) / 255


def ours(pixels, mask, **edges):
    return rgba(pixels, mask, **edges)[..., 3]


def closed_form(pixels, mask):
    from pymatting import estimate_alpha_cf

    depth = ndimage.distance_transform_edt(mask) + ndimage.distance_transform_edt(~mask) - 0.5
    return estimate_alpha_cf(pixels / 255, np.where(depth < BAND, 0.5, mask))


def ratios(alphas, scenes):
    """Each sum of absolute errors, over that of the hard mask."""
    pairs = zip(alphas, scenes, strict=True)
    return np.array([np.abs(a - true).sum() / np.abs(m - true).sum() for a, (_, m, true) in pairs])


def held_out(folds, index):
    """Use the weights that never saw the real photo of this index, if there are `folds`."""
    if not folds:
        return nullcontext()
    return patch.object(network, "WEIGHTS_FILE", folds / f"fold{index % FOLDS}.npz")


def real_errors(photos, folds, brush=lambda photo: np.zeros_like(photo.mask)):
    """Each photo's error over its mask's, with the refine brush over what `brush` picks."""
    alphas = []
    for index, photo in enumerate(photos):
        refined = real_mattes.brushed_over(brush(photo))
        with held_out(folds, index):
            alphas.append(ours(photo.pixels, photo.mask, drawn=photo.drawn, refined=refined))
    return ratios(alphas, [(photo.pixels, photo.mask, photo.alpha) for photo in photos])


def real(photos, folds):
    from pymatting import estimate_alpha_cf

    print("alpha error over the assisted mask's: mean, worst over the unbrushed, and each photo")
    rival = [estimate_alpha_cf(photo.pixels / 255, real_mattes.trimap(photo)) for photo in photos]
    errors = {
        "automatic": real_errors(photos, folds),
        "hair brushed": real_errors(photos, folds, real_mattes.hair),
        "trimap brushed": real_errors(photos, folds, lambda p: real_mattes.trimap(p) == 0.5),
        "PyMatting": ratios(rival, [(photo.pixels, photo.mask, photo.alpha) for photo in photos]),
    }
    for name, each in errors.items():
        print(f"  {name}: {each.mean():.3f}, {max(each / errors['automatic']):.2f},", each.round(2))


def colour_errors(pixels, mask, front, alpha):
    """Mean errors in the soft edge, in levels: ours and PyMatting's, given our alpha. The first two
    are on white. The others are of the colours alone, weighted by our alpha."""
    from pymatting import estimate_foreground_ml

    found, soft = rgba(pixels, mask), np.abs(alpha - 0.5) < 0.48
    fronts = found[soft, :3], estimate_foreground_ml(pixels / 255, found[..., 3])[soft]
    shown, true = found[soft, 3:], alpha[soft, None] * (1 - front[soft])
    on_white = [np.abs(shown * (1 - each) - true).mean() for each in fronts]
    return 255 * np.array([*on_white, *(np.abs(shown * (f - front[soft])).mean() for f in fronts)])


def colours(photos, folds, paths):
    """A photo's true colours are not known, so they are PyMatting's from its true alpha. They are
    known once its object is laid on another photo."""
    from pymatting import estimate_foreground_ml

    rng, own, laid = np.random.default_rng(0), [], []
    for index, photo in enumerate(photos):
        alpha, front = photo.alpha, load_matte(photo.path).front
        back = composites.photo(paths, rng, alpha.shape[::-1])
        pixels = composites.mixed(255 * front, back, alpha, rng).pixels
        reference = estimate_foreground_ml(photo.pixels / 255, alpha)
        with held_out(folds, index):
            own.append(colour_errors(photo.pixels, photo.mask, reference, alpha))
            laid.append(colour_errors(pixels, photo.mask, front, alpha))
    print("colour error, ours and PyMatting's: on white, and of the colours alone")
    print("  as photographed:", np.mean(own, axis=0).round(2))
    print("  on another photo:", np.mean(laid, axis=0).round(2))


def edges(paths, seed):
    print("alpha error over the hard mask's: mean (worst)")
    for kind in KINDS:
        for masks in ("exact", "rough"):
            scenes = list(cases(paths, kind, masks, seed))
            found = {"ours": [ours(*scene[:2]) for scene in scenes]}
            found["PyMatting"] = [closed_form(*scene[:2]) for scene in scenes]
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


def speed(paths):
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
        print(f"  {make.__name__}:", np.min(times, axis=0).round(2))


def without(ablations):
    """Yields the name of each part while it is taken out, after "nothing"."""
    yield "nothing"
    for name, (target, value) in ablations.items():
        with patch(f"scribblecut.core.cutout.{target}", value):
            yield name


def ablation(photos, folds, paths, seed):
    """On the real photos, and on the first third of the composites."""
    scenes = (cases(paths, kind, masks, seed) for kind in KINDS for masks in ("exact", "rough"))
    sets = [list(islice(each, COUNT // 3)) for each in scenes]
    print(f"mean error on real photos, and on {', '.join(KINDS)} with exact and rough masks")
    for name in without(ABLATIONS):
        errors = [ratios([ours(*scene[:2]) for scene in scenes], scenes) for scenes in sets]
        mean = real_errors(photos, folds).mean()
        print(f"  without {name}: {mean:.2f}", np.mean(errors, axis=1).round(2), flush=True)
    for name in without(BRUSH_ABLATIONS):
        errors = real_errors(photos, folds, real_mattes.hair)
        print(f"  brushed, without {name}: {errors.mean():.2f}, worst {errors.max():.2f}; ", end="")
        spokes(paths, seed, count=2)


def flaws(products):
    """What a sum of errors overlooks and a shop does not, on the cars with their true masks."""
    print("loose flecks, and pixels over 4 deep in a car that are under 0.75 opaque")
    for name in without(FLAW_ABLATIONS):
        flecks = cracks = 0
        for path in sorted((products / "images").iterdir()):
            truth = np.asarray(Image.open(products / "truth" / f"{path.stem}.png").convert("L")) > 0
            alpha = ours(np.asarray(Image.open(path).convert("RGB")), truth)
            parts, count = ndimage.label(alpha > 0.1, np.ones((3, 3)))
            flecks += count - len(np.unique(parts[truth & (parts > 0)]))
            cracks += (alpha[ndimage.binary_erosion(truth, iterations=4)] < 0.75).sum()
        print(f"  without {name}: {flecks}, {cracks}")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--cache", type=Path, required=True, help="for encodings and masks")
    parser.add_argument("--folds", type=Path)
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--only", nargs="+", metavar="PART")
    options = parser.parse_args()
    seed, first = (0, 0) if options.tuning else (2, 1)
    paths = sorted((options.data / "masked/images").iterdir())[first::2]
    photos = list(real_mattes.masked_photos(options.data / "mattes", options.cache))
    parts = {
        "real": lambda: real(photos, options.folds),
        "colours": lambda: colours(photos, options.folds, paths),
        "edges": lambda: edges(paths, seed),
        "spokes": lambda: spokes(paths, seed),
        "speed": lambda: speed(paths),
        "flaws": lambda: flaws(options.data / "products"),
        "ablation": lambda: ablation(photos, options.folds, paths, seed),
    }
    for name in options.only or parts:
        parts[name]()


if __name__ == "__main__":
    main()
