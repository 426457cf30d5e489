"""A user of a `Project` who has no window, and folders for that user to work in."""

import numpy as np
import tifffile
from PIL import Image

from scribblecut.core import BACKGROUND, Document
from scribblecut.core.masks.stroke import Stroke, StrokeKind
from scribblecut.core.project.folder import Folder
from scribblecut.core.project.project import Project
from scribblecut.core.project.runner import Runner
from tests import scenes

SHAPE = 64, 96
SMALL, LARGE = (24, 20), (68, 24)  # discs of about 110 and 450 pixels. Rows from 44 on are bare.
EXAMPLES = Stroke(1, 3, ((62, 24), (74, 24))), Stroke(BACKGROUND, 2, ((46, 4), (46, 38), (4, 38)))


def two_discs(seed):
    truth = scenes.discs(SHAPE, [SMALL], 6)[0] | scenes.discs(SHAPE, [LARGE], 12)[0]
    return scenes.render(truth, seed=seed)


def fill(path, images=4, pages=0):
    """Write pictures 0.png, 1.png and so on into a new folder, and a stack if it has `pages`."""
    path.mkdir()
    for number in range(images):
        Image.fromarray(two_discs(number)).save(path / f"{number}.png")
    if pages:
        stack = np.stack([two_discs(seed) for seed in range(pages)])
        tifffile.imwrite(path / "stack.tif", stack, photometric="rgb")
    return path


def dab(label, x, y=54):
    return Stroke(label, 2, ((x, y),), StrokeKind.EXACT)


def saved_counts(path):
    """The number of objects on each image's first page, as another program finds them."""
    documents = map(Document.open, Folder(path).images)
    return [len(document.finished(0).objects) for document in documents]


class User:
    """`errors` collects what would be shown as a failure."""

    def __init__(self, path):
        self.errors = []
        self.project = Project(Folder(path), Runner(self.errors.append))
        self.folder, self.runner = self.project.folder, self.project.runner
        self.project.solver.failed.add(lambda error, _: self.errors.append(error))
        self.project.solver.start(None)
        self.open(0)

    @property
    def document(self):
        return self.image.document

    def open(self, number):
        path, opened = self.folder.images[number], []
        self.project.solver.watch(None)
        self.project.keep([path])
        self.project.read(path, self.folder, opened.append, self.errors.append)
        self.runner.wait(lambda: opened)
        (self.image,) = opened
        self.project.solver.watch(self.image)
        return self.document

    def teach(self):
        self.document.configure(0, {"everywhere": True})
        for stroke in EXAMPLES:
            self.document.add_example(stroke, 0)

    def settle(self):
        self.runner.wait()
        assert self.project.settled

    def run(self, run):
        self.project.run(run)
        self.settle()

    def undo(self):
        step = self.project.steps.undo(self.document.history)
        self.settle()
        return step

    def redo(self):
        step = self.project.steps.redo(self.document.history)
        self.settle()
        return step

    def quit(self):
        saved = self.project.flush()
        self.runner.close()
        return saved
