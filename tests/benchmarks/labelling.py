"""The gestures that a scripted labeller needs for five crowded images, in the real window.

    python -m tests.benchmarks.labelling DATA KIND ...

It boxes one object and finds the rest, deletes the wrong suggestions, boxes the missed objects and
marks the image as done. After the first image it applies. The true masks tell it what is wrong.
Every key, click and box counts. It needs a display and the assist model.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage

from scribblecut.app.window.launch import start_application
from tests.app.window.driver import CTRL, Driver, pause

IMAGES = 5


def truth_of(source, image):
    return np.asarray(Image.open(source / "truth" / f"{image.stem}.png")).astype(int)


def errors(user, truth):
    """The wrong suggestions, the least sure first, and the missed objects, the largest first."""
    ids = user.ids.astype(int)
    shared = np.zeros((ids.max() + 1, truth.max() + 1))
    np.add.at(shared, (ids, truth), 1)
    found, true = shared.sum(axis=1), shared.sum(axis=0)
    matches = shared / np.maximum(found[:, None] + true - shared, 1) >= 0.5
    matches[0] = matches[:, 0] = False
    wrong = [
        n for n in user.page.least_sure if n < len(found) and found[n] and not matches[n].any()
    ]
    return wrong, [n for n in np.argsort(-true) if n and true[n] and not matches[:, n].any()]


def box(user, truth, number):
    rows, columns = ndimage.find_objects(truth)[number - 1]
    user.draw((columns.start, rows.start), (columns.stop, rows.stop))


def delete(user, label):
    depth = ndimage.distance_transform_edt(np.pad(user.ids == label, 1))[1:-1, 1:-1]
    y, x = np.unravel_index(depth.argmax(), depth.shape)
    user.draw((x + 0.5, y + 0.5), keys=CTRL)
    user.key("Del")


def label_image(user, truth, is_first):
    """Label the image on screen, and return the number of gestures. No object is boxed twice."""
    gestures, boxed = 0, []
    if is_first:
        numbers, areas = np.unique(truth[truth > 0], return_counts=True)
        boxed.append(numbers[np.argsort(areas)[len(areas) // 2]])
        user.key("O")
        box(user, truth, boxed[0])
        user.key("Shift+F")
        gestures += 2
    while True:
        wrong, missed = errors(user, truth)
        if wrong:
            delete(user, wrong[0])
            gestures += 2
        elif missed := [number for number in missed if number not in boxed]:
            boxed.append(missed[0])
            box(user, truth, missed[0])
        else:
            break
    user.key("W")
    user.settle()
    if is_first:
        user.window.sidebar.automatic.apply.click()
        user.settle()
    return gestures + len(boxed) + 1 + is_first


def label_kind(user, source, folder):
    images = sorted((source / "images").iterdir())
    folder.mkdir()
    for image in sorted(images, key=lambda image: -len(np.unique(truth_of(source, image))))[
        :IMAGES
    ]:
        shutil.copy(image, folder)
    user.open(folder)
    counts = []
    for index in range(IMAGES):
        truth = truth_of(source, user.editor.image.path)
        counts.append((label_image(user, truth, index == 0), len(np.unique(truth)) - 1))
    gestures, objects = np.sum(counts, axis=0)
    each = (f"{used}/{count}" for used, count in counts)
    print(source.name, *each, f"{gestures / objects:.2f}", sep=" | ", flush=True)


def main(data, *kinds):
    application = start_application()
    with tempfile.TemporaryDirectory() as root:
        user = Driver(Path(root) / "settings.ini", assist=True)
        pause(0.3)
        user.settle()
        print(f"Gestures over objects, image by image, on {application.platformName()}")
        for kind in kinds:
            label_kind(user, Path(data) / "instances" / kind, Path(root) / kind)
        user.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
