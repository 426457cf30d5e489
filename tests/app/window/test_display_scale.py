import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from scribblecut.app.window.launch import start_application
from scribblecut.core.project.solver import SolveScheduler
from tests.app.window.driver import Driver, span


@pytest.mark.parametrize("scale", ["1", "1.25", "1.5", "2"])
def test_the_picture_is_sharp_and_paint_lands_under_the_pointer(scale, tmp_path, pytestconfig):
    """Qt reads the scale once, so each needs a process of its own."""
    command = [sys.executable, "-m", "tests.app.window.test_display_scale", tmp_path]
    environment = os.environ | {"QT_SCALE_FACTOR": scale}
    subprocess.run(command, env=environment, cwd=pytestconfig.rootpath, check=True, timeout=120)


def check_scale(folder):
    pixels = np.random.default_rng(0).integers(0, 100, (300, 400, 3), np.uint8)
    pixels[240:244, 330:334] = 255, 0, 0
    Image.fromarray(pixels).save(folder / "spot.png")
    SolveScheduler.load = lambda _: None  # no mask is needed
    user = Driver(folder / "settings.ini")
    user.open(folder / "spot.png")
    user.window.notices.clear("first stroke")
    fitted = user.canvas.viewport
    assert user.canvas.devicePixelRatioF() == float(os.environ["QT_SCALE_FACTOR"])

    user.key("Ctrl+1")
    left, top = map(int, user.canvas.viewport.to_screen((0, 0)))
    assert np.array_equal(user.screen()[top : top + 300, left : left + 400], pixels)

    user.canvas.look(fitted)
    screen = user.screen()
    user.click_screen(*span(screen[..., 0] - screen[..., 1] > 150)[0])
    assert user.page.strokes[0].points[0] == pytest.approx((332, 242), abs=0.5)
    user.close()


if __name__ == "__main__":
    application = start_application()
    check_scale(Path(sys.argv[1]))
