"""How clearly the window's colours tell objects from their neighbours and from the photo.

    python -m tests.benchmarks.colours FOLDER

FOLDER holds folders with `images/` and `truth/`, whose pictures hold instance ids. Differences are
CIEDE2000, which the colouring does not use. A last row colours 20,000 touching cells.
"""

import sys
import time
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.ndimage import binary_dilation, distance_transform_edt, find_objects
from skimage.color import deltaE_ciede2000, rgb2lab

from scribblecut.core import read_image
from scribblecut.core.document.page import Page
from scribblecut.core.image.display import auto_contrast, to_display
from scribblecut.core.image.picture import Picture
from scribblecut.core.masks.runs import Runs
from scribblecut.core.project.colouring import Colouring, by_instance

ALIKE = 10
TINT = 0.32  # the window's default, for objects that are not selected


def colours_for(picture, truth):
    """Each id's colour, and the seconds that choosing them took."""
    page = Page(truth.shape).plus_labels(Runs.from_dense(truth), ())
    ids, contrast = list(page.labels.areas), auto_contrast(picture)
    start = time.process_time()
    colours = by_instance(page, picture, contrast, Colouring())
    return colours.of(ids), time.process_time() - start


def differences(picture, truth, colours):
    """Those of outlines and of tints within 2 pixels, and of each outline from the photo by it."""
    photo, pairs, against, outline, tint = to_display(picture)[..., :3], [], [], {}, {}
    for label, box in enumerate(find_objects(truth), 1):
        if box:
            box = tuple(slice(max(side.start - 4, 0), side.stop + 4) for side in box)
            inside = truth[box] == label
            others = np.unique(truth[box][binary_dilation(inside, iterations=2)])
            pairs += [(label, other) for other in others if other > label]
            ring = binary_dilation(inside, iterations=4) & ~inside
            under, around = (photo[box][where].mean(axis=0) for where in (inside, ring))
            outline[label] = colour = np.array(colours[label])
            tint[label] = (1 - TINT) * under + TINT * colour
            against.append([(colour, under), (colour, around)])
    between = [apart([(part[a], part[b]) for a, b in pairs]) for part in (outline, tint)]
    return *between, apart(against).reshape(-1, 2).min(axis=1)


def apart(pairs):
    lab = rgb2lab(np.reshape(pairs, (-1, 2, 3)) / 255)
    return deltaE_ciede2000(lab[:, 0], lab[:, 1])


def report(name, cases):
    chosen = [colours_for(*case) for case in cases]
    found = [differences(*case, colours) for case, (colours, _) in zip(cases, chosen, strict=True)]
    cells = [
        f"{len(d)}: least {d.min():.0f}, median {np.median(d):.0f}, {(d < ALIKE).mean():.1%} alike"
        for d in map(np.concatenate, zip(*found, strict=True))
    ]
    print(f"| {name} | {' | '.join(cells)} | {1000 * max(s for _, s in chosen):.0f} ms |")


def cells(count=20_000, shape=(1500, 2000)):
    seeds = np.zeros(shape, np.int32)
    seeds.flat[np.sort(np.random.default_rng(0).choice(seeds.size, count, False))] = range(
        1, count + 1
    )
    nearest = distance_transform_edt(seeds == 0, return_distances=False, return_indices=True)
    return Picture.of(np.full((*shape, 3), (60, 130, 50), np.uint8)), seeds[tuple(nearest)]


def main(folder):
    print("| Pictures | Neighbours' outlines | Their tints | Against the photo | Slowest |")
    cases = [
        (read_image(path), np.array(Image.open(path.parents[1] / "truth" / f"{path.stem}.png")))
        for path in sorted(folder.glob("*/images/*"))
    ]
    report(f"{len(cases)} photos", cases)
    report("cells", [cells()])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
