"""Kill a process 100 times while it saves, and time saving and reopening 500 strokes.

uv run python -m tests.benchmarks.saving
"""

import multiprocessing
import random
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from scribblecut.core.document.autosave import Autosave
from scribblecut.core.document.store import Store
from scribblecut.core.document.work import Work
from scribblecut.core.masks.runs import Runs
from scribblecut.core.masks.stroke import Stroke

SHAPE = 3000, 4000
KILLS = 100


def with_stroke(work):
    """One more stroke of 200 points, and a mask from which their number can be told."""
    count, rows = len(work.strokes) + 1, np.arange(SHAPE[0])
    stroke = Stroke(1, 8, tuple((n * 7.3, count + n / 7) for n in range(200)))
    mask = Runs.from_spans(SHAPE, rows, rows % 9, rows % 9 + count, 1)
    return replace(work, strokes=(*work.strokes, stroke), mask=mask)


def draw_forever(image, drawn):
    """Each stroke follows the moment the last is saved, so a save is always under way."""
    store, autosave = Store(image), Autosave(lambda store, error: None)
    work = store.work
    while True:
        work = with_stroke(work)
        drawn.value = len(work.strokes)
        autosave.save(store, work)
        autosave.flush()


def kills(image):
    chance, lost, context = random.Random(0), [], multiprocessing.get_context("spawn")
    for _ in range(KILLS):
        Store(image).save(with_stroke(Work(SHAPE)))
        drawn = context.RawValue("i", 0)
        process = context.Process(target=draw_forever, args=(image, drawn))
        process.start()
        while not drawn.value and process.is_alive():
            time.sleep(0.005)
        time.sleep(chance.uniform(0, 0.15))
        process.kill()
        process.join()
        work = Store(image).work
        if drawn.value and work and work.mask.areas[1] == SHAPE[0] * len(work.strokes):
            lost.append(drawn.value - len(work.strokes))
    mid_write = len(list(image.parent.glob("*.tmp")))
    print(f"{len(lost)} of {KILLS} kills left a readable file ({mid_write} fell within a write)")
    print(f"strokes lost: at most {max(lost)}")
    return len(lost) == KILLS and max(lost) <= 1


def speed(image):
    work, store = Work(SHAPE), Store(image)
    for _ in range(500):
        work = with_stroke(work)
    start = time.perf_counter()
    store.save(work)
    saved = time.perf_counter()
    Store(image)
    opened = time.perf_counter()
    print(f"500 strokes: saved in {saved - start:.3f} s, reopened in {opened - saved:.3f} s")


def main():
    with tempfile.TemporaryDirectory() as scratch:
        image = Path(scratch) / "a.png"
        Image.new("L", SHAPE[::-1]).save(image)
        speed(image)
        return kills(image)


if __name__ == "__main__":
    sys.exit(not main())
