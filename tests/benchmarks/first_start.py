"""The time to the first mask with an empty numba cache, and with a full one.

    python -m tests.benchmarks.first_start [--kernels]

Each row is a new process, from its launch. The window has a stroke drawn as soon as it shows the
image, and needs a display or QT_QPA_PLATFORM=offscreen.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image
from skimage import data

COMMAND = """
from scribblecut.app.cli import main
main(["segment", "cup.png", "--strokes", "strokes.png", "-o", "mask.png", *sys.argv[1:]])
reached("mask")
"""

WINDOW = """
from scribblecut.app.window.launch import start_application
application = start_application()
from tests.app.window.driver import Driver, wait_until
user = Driver("settings.ini")
user.window.opener.open(pathlib.Path("cup.png"))
wait_until(lambda: user.canvas.frame)
user.draw((240, 60), (330, 80), (240, 180), (150, 240))
user.window.editor.changed.connect(lambda: user.editor.masks and reached("live mask"))
wait_until(lambda: user.page.solved and user.page.masks, 600)
reached("finished mask")
user.close()
"""

KERNELS = """
from numba.core import event
class Clock(event.Listener):
    starts = []
    def on_start(self, _):
        self.starts.append(time.process_time())
    def on_end(self, ended):
        seconds, function = time.process_time() - self.starts.pop(), ended.data["dispatcher"]
        if function.__module__.startswith("scribblecut"):
            print(f"{function.__module__[17:]}.{function.__name__} | {seconds:.2f}")
            self.starts[:] = [start + seconds for start in self.starts]
event.register("numba:compile", Clock())
from scribblecut.core import read_image, segment
from scribblecut.core.track.propagation import propagate
from scribblecut.core.masks.runs import Runs
from scribblecut.core.solve.segmenter import warm_up
warm_up()
picture = read_image("cup.png")
mask = segment(picture, 1 * (read_image("strokes.png").pixels[..., 1] > 0), everywhere=True)
list(propagate(lambda _: picture, 2, {1: Runs.from_dense(mask > 0)}, None, slices=False))
"""

PREAMBLE = """
import functools, os, pathlib, sys, time
@functools.cache
def reached(what):
    print(f"{what} | {time.time() - float(os.environ['LAUNCHED']):.1f} | {time.process_time():.1f}")
"""

WAYS = {"segment": [COMMAND], "segment --everywhere": [COMMAND, "--everywhere"], "window": [WINDOW]}


def run(cache, script, *arguments):
    """The lines that a script prints, in a new folder that holds a photo and its strokes."""
    with tempfile.TemporaryDirectory() as folder:
        strokes = np.zeros_like(photo := data.coffee())
        strokes[60:240, 280:288, 1] = strokes[40:360, 20:28, 0] = 255
        Image.fromarray(photo).save(Path(folder, "cup.png"))
        Image.fromarray(strokes).save(Path(folder, "strokes.png"))
        variables = {"NUMBA_CACHE_DIR": cache, "PYTHONPATH": str(Path(__file__).parents[2])}
        return subprocess.check_output(
            [sys.executable, "-c", PREAMBLE + script, *arguments],
            cwd=folder,
            env=os.environ | variables | {"LAUNCHED": str(time.time())},
            text=True,
        ).splitlines()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernels", action="store_true", help="time each kernel's compilation")
    if parser.parse_args().kernels:
        with tempfile.TemporaryDirectory() as cache:
            print("Kernel | Processor seconds", *run(cache, KERNELS), sep="\n")
        return
    print("Way | Start | To | Seconds | Processor seconds")
    for name, way in WAYS.items():
        with tempfile.TemporaryDirectory() as cache:
            for start in ("first", "later"):
                for line in run(cache, *way):
                    print(name, start, line, sep=" | ", flush=True)


if __name__ == "__main__":
    main()
