import os
import subprocess
import sys

import pytest

from scribblecut.app.window.launch import missing_library

LAUNCH = "from scribblecut.app.window.launch import launch; raise SystemExit(launch(None))"

FIRST_LAUNCH = """
import pathlib, sys, threading
from scribblecut.app.window.launch import start_application
application = start_application()
from tests.app.window.driver import Driver, wait_until
from scribblecut.core.project import solver
go, load = threading.Event(), solver.warm_up
solver.warm_up = lambda refined: (go.wait(), load(refined))
user = Driver(sys.argv[1])
user.window.opener.open(pathlib.Path(sys.argv[2]))
wait_until(lambda: user.canvas.frame)
user.draw((45, 80), (75, 80))
wait_until(lambda: "Getting ready" in user.notices)
print(sorted({"numba", "scipy", "skimage", "onnxruntime"} & set(sys.modules)), user.notices)
go.set()
wait_until(lambda: user.page.solved and user.page.masks, 600)
print(user.mask[95, 60], repr(user.notices))
user.close()
"""

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="relies on X11 or XDG variables")


def run(tmp_path, *arguments, **variables):
    screens = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    environment = {name: value for name, value in os.environ.items() if name not in screens}
    environment |= {f"XDG_{kind}_HOME": str(tmp_path) for kind in ("CACHE", "CONFIG", "DATA")}
    command = [sys.executable, "-c", *map(str, arguments)]
    return subprocess.run(
        command, env=environment | variables, capture_output=True, text=True, timeout=300
    )


@linux_only
@pytest.mark.parametrize(
    ("variables", "cause"), [({}, "DISPLAY is not set"), ({"QT_QPA_PLATFORM": "none"}, "plugin")]
)
def test_without_a_screen_it_says_so_in_one_line_and_does_not_abort(tmp_path, variables, cause):
    ended = run(tmp_path, LAUNCH, **variables)
    (line,) = ended.stderr.splitlines()
    assert ended.returncode == 1
    assert cause in line


def test_a_missing_library_is_named_with_the_command_that_installs_it():
    advice = missing_library("libEGL.so.1: cannot open shared object file: No such file")
    assert "libEGL.so.1" in advice
    assert "apt-get install libegl1" in advice


@linux_only
def test_the_first_launch_can_be_drawn_in_while_it_compiles(tmp_path, photo, pytestconfig):
    path = os.pathsep.join([*sys.path, str(pytestconfig.rootpath)])
    variables = {"QT_QPA_PLATFORM": "offscreen", "PYTHONPATH": path}
    ended = run(tmp_path, FIRST_LAUNCH, tmp_path / "settings.ini", photo, **variables)
    assert ended.returncode == 0, ended.stderr
    during, after = ended.stdout.splitlines()
    assert during.startswith("[] Getting ready")
    assert after == "1 ''"
