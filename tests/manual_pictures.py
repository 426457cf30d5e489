"""Takes the manual's pictures of the window, with the real model.

xvfb-run -s "-screen 0 1280x720x24" uv run python -m tests.manual_pictures docs/images
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image, ImageQt
from scipy import ndimage
from skimage import data

from scribblecut.app.window.launch import start_application
from scribblecut.core.image.pixel_size import PixelSize
from tests.app.window.driver import CTRL, RIGHT, SHIFT, Driver, path_through, pause, wait_until


def screen(user):
    user.settle()
    pause(0.3)
    return ImageQt.fromqpixmap(user.window.grab()).convert("RGB")


def opened(path, assist=True):
    user = Driver(path.with_name(f"{path.name}.ini"), assist=assist)
    user.open(path)
    wait_until(lambda: not assist or user.editor.image.shown.assistants)
    return user


def written(path, pixels):
    path.parent.mkdir(exist_ok=True)
    Image.fromarray(pixels).save(path)
    return path


def three_objects(scratch, out):
    user = opened(written(scratch / "coffee.png", data.coffee()))
    user.key("O")
    for box in (((168, 15), (412, 308)), ((75, 70), (482, 390)), ((322, 65), (428, 328))):
        user.draw(*box)
        user.settle()
    user.key("1")
    user.draw((245, 145), (335, 145), keys=SHIFT)  # the coffee belongs to the cup
    user.leave()
    screen(user).save(out / "window.png", optimize=True)
    user.close()


def dataset(scratch, out):
    for name in ("astronaut", "chelsea", "coffee", "rocket"):
        written(scratch / "set" / f"{name}.png", getattr(data, name)())
    written(scratch / "set" / "a-coins.png", data.coins())
    user = opened(scratch / "set")
    user.key("O")
    user.draw((131, 27), (180, 75))
    user.settle()
    user.key("Shift+F")
    user.leave()
    screen(user).save(out / "guide-dataset.jpg", quality=88)
    user.close()


def measuring(scratch, out):
    user = opened(written(scratch / "coins.png", data.coins()), assist=False)
    user.editor.image.document.set_scale(PixelSize(0.5, 0.5, "mm"))
    user.do("everywhere")
    for x, y in ((155, 51), (335, 44), (44, 124), (347, 186), (301, 262)):
        user.draw((x - 14, y), (x + 14, y))
    for line in (
        ((8, 14), (290, 12)),
        ((8, 90), (372, 90)),
        ((8, 227), (372, 227)),
        ((73, 20), (73, 225)),
        ((127, 20), (127, 100)),
        ((303, 20), (303, 140)),
    ):
        user.draw(*line, button=RIGHT)
    user.do("table")
    user.leave()
    screen(user).save(out / "guide-measure.jpg", quality=88)
    user.close()


def stack(scratch, out):
    random, centres = np.random.default_rng(0), ((70, 65), (205, 75), (310, 70), (130, 170))
    z, y, x = np.ogrid[:24, :240, :360]
    balls = sum(
        ((x - a) / 40) ** 2 + ((y - b) / 36) ** 2 + ((z - 12) / 14) ** 2 < 1 for a, b in centres
    )
    texture = 1 + 3 * ndimage.gaussian_filter(random.normal(size=balls.shape), 2)
    light = ndimage.gaussian_filter(balls * texture, (0, 1.5, 1.5))
    pixels = (150 + 1600 * light + random.normal(0, 40, balls.shape)).clip(0).astype(np.uint16)
    metadata = {"axes": "ZYX", "unit": "um", "spacing": 1.0}
    path = scratch / "nuclei.tif"
    tifffile.imwrite(path, pixels, imagej=True, resolution=(3.6, 3.6), metadata=metadata)
    user = opened(path, assist=False)
    user.editor.turn_to(11)
    user.settle()
    for a, b in centres:
        user.draw((a - 22, b - 8), (a + 22, b + 8), keys=CTRL)
    user.settle()
    user.do("propagate")
    user.settle()
    user.editor.turn_to(15)
    user.leave()
    screen(user).save(out / "guide-stack.jpg", quality=88)
    user.close()


def animation(scratch, out):
    pixels = np.asarray(Image.fromarray(data.coins()).resize((768, 606), Image.Resampling.BICUBIC))
    user = opened(written(scratch / "large coins.png", pixels))
    first, *rest = path_through((388, 250), (434, 244), steps=3)
    frames = [screen(user)]
    user.press(first)
    for point in rest:
        user.move(point)
        pause(0.4)
        frames.append(ImageQt.fromqpixmap(user.window.grab()).convert("RGB"))
    user.release(rest[-1])
    user.leave()
    frames.append(screen(user))
    durations = [900, *[200] * len(rest), 900]
    user.key("Shift+F")
    while user.window.busy:
        pause(0.25)
        frames.append(ImageQt.fromqpixmap(user.window.grab()).convert("RGB"))
        durations.append(250)
    frames = [
        frame.resize((960, 540), Image.Resampling.LANCZOS) for frame in (*frames, screen(user))
    ]
    palette = frames[-1].quantize(method=Image.Quantize.FASTOCTREE)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    first.save(
        out / "live.gif", save_all=True, append_images=rest, duration=[*durations, 3000], loop=0
    )
    user.close()


if __name__ == "__main__":
    application = start_application()
    with tempfile.TemporaryDirectory() as folder:
        for take in (three_objects, dataset, measuring, stack, animation):
            take(Path(folder), Path(sys.argv[1]))
