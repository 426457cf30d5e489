"""Kill a process 100 times while it saves, and time saving and reopening 500 strokes.

uv run python -m tests.benchmarks.saving
"""

import multiprocessing
import random
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

from scribblecut.core.document.edits import Drawn
from scribblecut.core.document.page import Page
from scribblecut.core.document.work import Work
from scribblecut.core.masks.objects import difference
from scribblecut.core.masks.runs import Runs
from scribblecut.core.masks.stroke import Stroke
from scribblecut.core.project.project import Project
from scribblecut.core.project.store import Store

from .timing import timed

SHAPE = 3000, 4000
KILLS = 100


def with_stroke(work):
    """One more stroke of 200 points, and a mask from which their number can be told."""
    page = work.pages.get(0, Page(SHAPE))
    count, rows = len(page.edits) + 1, np.arange(SHAPE[0])
    stroke = Stroke(1, 8, tuple((n * 7.3, count + n / 7) for n in range(200)))
    mask = Runs.from_spans(SHAPE, rows, rows % 9, rows % 9 + count, 1)
    edit = Drawn(stroke, effect=difference(page.masks, {1: mask}))
    return work.with_pages({0: Page(SHAPE, edits=(*page.edits, edit), masks={1: mask})})


def draw_forever(image, drawn):
    """Each stroke follows the moment the last is saved, so a save is always under way."""
    project = Project()
    project.keep([image])
    project.with_document(None, image, lambda _: None)
    project.runner.wait()
    history = project.documents[image].history
    while True:
        work = with_stroke(history.work)
        drawn.value = len(work.pages[0].edits)
        history.push(work)
        project.flush()


def kills(image):
    chance, lost, context = random.Random(0), [], multiprocessing.get_context("spawn")
    for _ in range(KILLS):
        Store(image).save(with_stroke(Work()))
        drawn = context.RawValue("i", 0)
        process = context.Process(target=draw_forever, args=(image, drawn))
        process.start()
        while not drawn.value and process.is_alive():
            time.sleep(0.005)
        time.sleep(chance.uniform(0, 0.15))
        process.kill()
        process.join()
        work = Store(image).work
        page = work.pages[0] if work else None
        if drawn.value and page and page.labels.areas[1] == SHAPE[0] * len(page.edits):
            lost.append(drawn.value - len(page.edits))
    mid_write = len(list(image.parent.glob("*.tmp")))
    print(f"{len(lost)} of {KILLS} kills left a readable file ({mid_write} fell within a write)")
    print(f"strokes lost: at most {max(lost)}")
    return len(lost) == KILLS and max(lost) <= 1


def speed(image):
    work, store = Work(), Store(image)
    for _ in range(499):
        work = with_stroke(work)
    store.save(work)
    work = with_stroke(work)
    saving, opening = timed(store.save, work)[0], timed(Store, image)[0]
    print(f"500 strokes: saved in {saving:.3f} s, reopened in {opening:.3f} s")


def main():
    with tempfile.TemporaryDirectory() as scratch:
        image = Path(scratch) / "a.png"
        Image.new("L", SHAPE[::-1]).save(image)
        speed(image)
        return kills(image)


if __name__ == "__main__":
    sys.exit(not main())
