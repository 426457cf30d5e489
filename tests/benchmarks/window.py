"""How fast the window answers, from an event to the painted screen.

    python -m tests.benchmarks.window [PART ...]

The parts are launch, live, crowded, imported, regions, folder, features and huge. With no names it
runs them all. It opens a 1280 × 720 window on the current display, so use `xvfb-run -s "-screen 0
1280x720x24"` on a machine without one. It makes its own images, and keeps settings and saved work
in a temporary folder. A stall is the longest gap between ticks of a 1 ms timer on the interface
thread, and "own" is the most processor time that this thread itself took in one gap.
"Work" is the median processor time of the solver's previews, which a busy machine does not change.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np
import skimage.data
from PIL import Image
from PySide6.QtCore import QPointF, Qt, QTimer

from scribblecut.app.window.dialogs import export
from scribblecut.app.window.launch import start_application
from scribblecut.app.window.panels.table import Tab
from scribblecut.core import BACKGROUND, Document
from scribblecut.core.errors import never
from scribblecut.core.io.datasets.formats import export_formats
from scribblecut.core.project.folder import Folder
from scribblecut.core.project.importing import Import
from scribblecut.core.project.solver_thread import SolverThread
from scribblecut.core.settings import DEFAULT_METHOD, METHODS
from tests import scenes
from tests.app.window.driver import CTRL, LEFT, RIGHT, Driver, path_through, pause, wait_until

SIZES = {"0.2 MP": (400, 600), "12 MP": (2828, 4242)}
HUGE = 8944, 13416
POINTER_SECONDS = 1 / 60
GRIP_SECONDS = 0.1  # from pressing a slider's handle to moving it
# On scikit-image's coffee cup, as shares of its width and height.
CUP = (0.4, 0.15), (0.55, 0.2), (0.4, 0.45), (0.25, 0.6), (0.45, 0.85), (0.7, 0.6)
TABLE = (0.05, 0.9), (0.05, 0.3), (0.25, 0.05), (0.8, 0.05), (0.93, 0.5), (0.9, 0.9)

LAUNCH_PROBE = """
import pathlib, sys, time
from PySide6.QtCore import QSettings
from scribblecut.app.window.launch import start_application
application = start_application()
from scribblecut.app.window.main_window import MainWindow
window, seen = MainWindow(QSettings(sys.argv[1], QSettings.Format.IniFormat)), {}
def look():
    if window.canvas.frame:
        seen.setdefault("drawable", time.time())
    if window.project.solver.loaded and seen:
        print(seen["drawable"], time.time())
        application.exit()
window.canvas.painted.connect(look)
window.project.solver.progressed.add(look)
window.show()
window.opener.open(pathlib.Path(sys.argv[2]))
application.exec()
window.close()
"""

now = time.perf_counter
previews = []  # milliseconds of processor time, since `stalls` was last entered


def photo(folder, shape):
    """The coffee cup, enlarged, with grain at full size."""
    pixels = cv2.resize(skimage.data.coffee(), shape[::-1], interpolation=cv2.INTER_CUBIC)
    grain = np.random.default_rng(0).integers(0, 8, (251, shape[1], 3), np.uint8)
    path = Path(tempfile.mkdtemp(dir=folder)) / "cup.jpg"
    Image.fromarray(cv2.add(pixels, np.resize(grain, pixels.shape))).save(path, quality=90)
    return path


def placed(shares, shape):
    return [(x * shape[1], y * shape[0]) for x, y in shares]


@contextmanager
def stalls():
    """Yields a list that ends up holding the gaps between ticks: (all, own) milliseconds."""

    def clocks():
        return now(), time.thread_time()

    previews.clear()
    ticks, gaps, timer = [clocks()], [], QTimer()
    timer.setTimerType(Qt.TimerType.PreciseTimer)
    timer.timeout.connect(lambda: ticks.append(clocks()))
    timer.start(1)
    yield gaps
    timer.stop()
    gaps.extend(1000 * np.diff([*ticks, clocks()], axis=0))


def follow(user, steps, stamp, shown):
    """Do each step on the pointer's clock. Returns the milliseconds until each is on screen."""
    waiting, delays, start = [], [], now()

    def painted():
        while waiting and shown(user.canvas.frame, waiting):
            delays.append(1000 * (now() - waiting.pop(0)[0]))

    user.canvas.painted.connect(painted)
    last = stamp()
    for index, step in enumerate(steps):
        due = start + index * POINTER_SECONDS
        pause(due - now())
        step()
        if stamp() != last:
            last = stamp()
            waiting.append((due, last))
    wait_until(lambda: not waiting)
    user.canvas.painted.disconnect(painted)
    return delays


def follow_mask(user, steps):
    def shown(frame, waiting):
        return frame.scene.revision >= waiting[0][1]

    return follow(user, steps, lambda: user.editor.image.document.history.revision, shown)


def counting_work(solve):
    """Wraps the solver thread's `_solve`, so that each preview's time is added to `previews`."""

    def counted(thread, task, refined, cancelled):
        start = time.thread_time()
        page = solve(thread, task, refined, cancelled)
        if not refined and cancelled is never:  # others are finished masks, or are solved ahead
            previews.append(1000 * (time.thread_time() - start))
        return page

    return counted


def report(name, delays, gaps):
    median, tail = np.percentile(delays, [50, 95])
    stall = "stall {:5.1f} ms   own {:5.1f} ms".format(*np.max(gaps, axis=0))
    work = f"   work {np.median(previews):5.1f} ms" if previews else ""
    print(f"  {name:24} median {median:5.1f} ms   p95 {tail:5.1f} ms   {stall}{work}")


def drag(user, corners, button):
    points = path_through(*placed(corners, user.page.shape), steps=24)
    user.press(points[0], button)
    user.settle()
    delays = follow_mask(user, [lambda point=point: user.move(point) for point in points[1:]])
    user.release(points[-1])
    user.settle()
    return delays


def live(user, folder, sizes=SIZES):
    for name, shape in sizes.items():
        print(name)
        path = photo(folder, shape)
        with stalls() as gaps:
            delay = timed(user, lambda path=path: user.window.opener.open(path))
            user.settle()
        report("opening", [delay], gaps)
        with stalls() as gaps:
            delays = drag(user, CUP, LEFT) + drag(user, TABLE, RIGHT)
        report("pointer to mask", delays, gaps)
        for symbol, control in user.window.sidebar.parameters.sliders.items():
            slider = control.slider
            with stalls() as gaps:
                slider.setSliderDown(True)
                pause(GRIP_SECONDS)
                positions = *range(slider.value(), 20, -4), *range(20, 180, 4)
                steps = [lambda n=n, s=slider: s.setValue(n) for n in positions]
                delays = follow_mask(user, steps)
                slider.setSliderDown(False)
                control.reset.click()
                user.settle()
            report(f"sliding {symbol}", delays, gaps)
        look_around(user)


def look_around(user):
    canvas = user.canvas
    zooms = [lambda: canvas.zoom_by(0.4, QPointF(500, 200))] * 30
    for name, steps in (("zooming", zooms), ("panning", [lambda: canvas.pan(QPointF(9, 4))] * 40)):
        with stalls() as gaps:
            delays = follow(
                user,
                steps,
                lambda: canvas.viewport,
                lambda frame, waiting: frame.viewport in [view for _, view in waiting],
            )
        report(f"{name}, to sharp", delays, gaps)
    canvas.fit()


def huge(user, folder):
    live(user, folder, {"120 MP": HUGE})
    user.window.tools.set_size(2000)
    with stalls() as gaps:
        delays = drag(user, CUP[:3], LEFT)
    report("2000-pixel brush", delays, gaps)
    user.do("close")


def timed(user, act, until=None):
    """Milliseconds to the last new frame that `act` brings, or else until `until` holds."""
    user.settle()
    frames, start = [(user.canvas.frame, None)], now()

    def painted():
        if user.canvas.frame is not frames[-1][0]:
            frames.append((user.canvas.frame, now()))

    user.canvas.painted.connect(painted)
    act()
    wait_until(until or (lambda: not user.window.busy and user.canvas.frame is frames[-1][0]))
    user.canvas.painted.disconnect(painted)
    return 1000 * ((now() if until else frames[-1][1] or now()) - start)


def launch(user, folder):
    command = [sys.executable, "-c", LAUNCH_PROBE, folder / "launch.ini"]
    command.append(photo(folder, SIZES["0.2 MP"]))

    def once(**variables):
        start = time.time()
        output = subprocess.check_output(command, env=os.environ | variables)
        return [float(word) - start for word in output.split()]

    empty = str(folder / "no cache")
    for name, (drawable, solving) in {
        "first launch": once(NUMBA_CACHE_DIR=empty, XDG_CACHE_HOME=empty),
        "later launches": np.median([once() for _ in range(5)], axis=0),
    }.items():
        print(f"{name}: can draw after {drawable:.2f} s, solver ready after {solving:.2f} s")


def folder(user, root):
    for name, count in (("0.2 MP", 10_000), ("12 MP", 12)):
        first = photo(root, SIZES[name])
        for number in range(1, count):
            (os.link if count > 100 else shutil.copy)(first, first.with_name(f"{number}.jpg"))
        with stalls() as gaps:
            delay = timed(user, lambda first=first: user.window.opener.open(first.parent))
        print(f"{count} images of {name}")
        report("opening the folder", [delay], gaps)
        with stalls() as gaps:
            delays = [timed(user, lambda: user.do("next")) for _ in range(10)]
        report("next image", delays, gaps)
    user.do("close")


def feature_times(user, folder, shape):
    """Yields each feature's name and its milliseconds, to the finished result."""
    window, out = user.window, Path(tempfile.mkdtemp(dir=folder))
    path = photo(folder, shape)
    yield "open", timed(user, lambda: window.opener.open(path))
    yield "first stroke", timed(user, lambda: user.draw(*placed(CUP, shape)))
    yield "second stroke", timed(user, lambda: user.draw(*placed(TABLE, shape), button=RIGHT))
    for command in ("undo", "redo", "fill_holes", "remove_specks", "everywhere"):
        yield command, timed(user, lambda command=command: user.do(command))
        if command not in ("undo", "redo"):
            user.do("undo")
    for method in (name for name in METHODS if name != DEFAULT_METHOD):
        yield f"method {method}", timed(user, lambda method=method: user.do(f"method:{method}"))
        user.do("undo")
    controls = {"opacity": window.sidebar.view.slider, "white": window.sidebar.image.white}
    for name, control in (window.sidebar.parameters.sliders | controls).items():
        yield f"slider {name}", timed(user, lambda c=control: c.field.setValue(c.value * 1.5))
        control.reset.click()
    for view in ("overlay", "strokes", "superpixels", "links", "cutout"):
        yield f"view {view}", timed(user, lambda view=view: user.do(view))
        user.do(view)
    yield "view matte", timed(user, lambda: user.do("cutout"), lambda: window.sidebar.cutout.matte)
    user.do("cutout")
    yield "save", saving(user)
    for kind, name in (
        *(("mask", "mask.png"), ("overlay", "overlay.png"), ("table", "table.csv")),
        *(("cutout", "cutout.png"), ("cutout", "cutout.webp")),
    ):
        yield (
            f"export {name}",
            exported(user, lambda k=kind, n=name: user.export(f"export_{k}", out / n)),
        )
    yield "copy cut-out", exported(user, lambda: user.do("copy"))
    for name in export_formats():
        choice = export.DatasetChoice(name, out / name, only_done=False)
        with patch.object(export, "ask_dataset", return_value=choice):
            yield f"export as {name}", exported(user, lambda: user.do("export_folder"))


def saving(user):
    user.saved()
    document, start = user.editor.image.document, now()
    user.do("done")
    wait_until(lambda: document.store.work.done == document.work.done)
    return 1000 * (now() - start)


def exported(user, act):
    delay = timed(user, act, lambda: not user.window.exports.under_way)
    assert "Exported" in user.notices or "clipboard" in user.notices, user.notices
    return delay


def crowded(user, folder):
    """12 MP, with 300 objects or with 500 strokes on one, drawn beforehand through `Document`."""
    shape, rng = SIZES["12 MP"], np.random.default_rng(0)
    shares = [((n % 20 + 0.5) / 20, (n // 20 + 0.5) / 15) for n in range(300)]
    centres, truth = placed(shares, shape), np.zeros(shape, np.uint8)
    for centre in centres:
        cv2.circle(truth, np.int32(centre), 70, 1, -1)
    path = Path(tempfile.mkdtemp(dir=folder)) / "discs.jpg"
    Image.fromarray(scenes.render(truth)).save(path, quality=90)
    document, new = Document.open(path), (45, 130, 215, 288)
    for label, (x, y) in enumerate(centres, 1):
        if label not in new:
            document.draw([(x - 30, y), (x + 30, y)], label, 8)
    strokes = []
    for label in new:  # a new object, a cut into it, and an addition to it
        x, y = shares[label - 1]
        strokes += [
            (label, [(x - 0.01, y - 0.01), (x + 0.01, y + 0.01)], LEFT),
            (label, [(x - 0.02, y + 0.025), (x + 0.005, y + 0.015)], RIGHT),
            (label, [(x, y), (x + 0.005, y - 0.03)], LEFT),
        ]
    strokes.append((1, [(0.05, 0.333), (0.5, 0.333)], RIGHT))  # between two rows
    edit_crowded(user, document, "300 objects", strokes, 16)

    document = Document.open(photo(folder, shape))
    document.draw(placed(CUP, shape), 1, 40)
    inside = document.mask() > 0
    while len(document.page(0).strokes) < 500:
        start = rng.uniform(0.05, 0.95, 2) * shape[::-1]
        end = start + rng.uniform(-0.03, 0.03, 2) * shape[0]
        if (side := inside[int(start[1]), int(start[0])]) == inside[int(end[1]), int(end[0])]:
            document.draw(np.linspace(start, end, 9), 1 if side else BACKGROUND, 18)
    strokes = [
        (1, [(0.5, 0.5), (0.8, 0.4), (0.85, 0.6)], LEFT),
        (1, [(0.15, 0.8), (0.35, 0.6), (0.45, 0.8)], RIGHT),
        (1, [(0.3, 0.05), (0.45, 0.2)], RIGHT),
    ]
    edit_crowded(user, document, "500 strokes", strokes, 36)


def edit_crowded(user, document, name, strokes, brush):
    document.save()
    print(name)
    user.open(document.store.image)
    user.window.tools.set_size(brush)
    delays = []
    with stalls() as gaps:
        for label, corners, button in strokes:
            user.window.tools.choose(label)
            delays += drag(user, corners, button)
    report("pointer to mask", delays, gaps)
    gamma = user.window.sidebar.parameters.sliders["gamma"]
    for action, act in {
        "undo": lambda: user.do("undo"),
        "slider gamma": lambda: gamma.field.setValue(gamma.value * 2),
        "zoom": lambda: user.do("zoom_in"),
    }.items():
        print(f"  {action:24} {timed(user, act):.0f} ms")
    print(f"  {'save':24} {saving(user):.0f} ms")
    user.do("close")


def coco_folder(root, shape, images, instances):
    """An imported folder of copies of a photo, with overlapping wavy polygons of 80 classes."""
    first, rng = photo(root, shape), np.random.default_rng(0)
    turns = np.linspace(0, 2 * np.pi, 60, endpoint=False)
    dataset = {"categories": [{"id": n, "name": f"class {n}"} for n in range(1, 81)]}
    dataset["images"], dataset["annotations"] = [], []
    for number in range(images):
        shutil.copy(first, first.with_name(name := f"{number}.jpg"))
        size = {"height": shape[0], "width": shape[1]}
        dataset["images"].append({"id": number, "file_name": name, **size})
        for _ in range(instances):
            radii = shape[0] * rng.uniform(0.03, 0.2) * (1 + 0.2 * np.sin(5 * turns + rng.random()))
            ring = rng.uniform(0.1, 0.9, 2) * shape[::-1]
            ring = ring + np.column_stack([radii * np.cos(turns), radii * np.sin(turns)])
            count = len(dataset["annotations"])
            ids = {"id": count + 1, "image_id": number, "category_id": count % 80 + 1}
            dataset["annotations"].append(ids | {"segmentation": [ring.ravel().tolist()]})
    first.unlink()
    first.with_name("annotations.json").write_text(json.dumps(dataset))
    assert Import(Folder(first.parent)).run().objects == images * instances
    return first.parent


def repeated(user, name, acts):
    with stalls() as gaps:
        delays = [timed(user, act) for act in acts]
    report(name, delays, gaps)


def imported(user, root):
    shape, window = SIZES["12 MP"], user.window
    path = coco_folder(root, shape, 1, 100)
    print("100 overlapping instances of 80 classes, on 12 MP")
    repeated(user, "opening", [partial(window.opener.open, path)])
    points = path_through(*placed(CUP, shape))
    repeated(user, "hovering", [partial(user.move, point) for point in points])
    repeated(user, "selecting", [partial(user.draw, point, keys=CTRL) for point in points])
    repeated(user, "names on and off", [partial(user.do, "names")] * 6)
    window.tools.select(1, 2)
    for command in ("merge_objects", "split_object", "hide_object", "undo", "delete_object"):
        repeated(user, command, [partial(user.do, command)])
    window.tools.choose(50)
    window.tools.set_size(36)
    for name, button in (("adding", LEFT), ("removing", RIGHT)):
        with stalls() as gaps:
            delays = drag(user, CUP[:2] if button == LEFT else CUP[2:4], button)
        report(f"{name}, to mask", delays, gaps)

    path, panel = coco_folder(root, SIZES["0.2 MP"], 5000, 7), window.folder_panel
    print("5000 images with 7 instances each")
    repeated(user, "opening the folder", [partial(window.opener.open, path)])
    repeated(user, "next image", [partial(user.do, "next")] * 10)

    def until_idle(name, act, values):
        with stalls() as gaps:
            idle = lambda: not window.busy  # noqa: E731
            delays = [timed(user, partial(act, value), idle) for value in values]
        report(name, delays, gaps)

    def scroll(row):
        panel.list.verticalScrollBar().setValue(row)
        panel.list.viewport().repaint()

    def choose_class(index):
        panel.filter.class_box.setCurrentIndex(index)
        panel.filter.changed.emit()

    until_idle("a page of thumbnails", scroll, range(100, 5000, 500))
    until_idle("class filter, at first", choose_class, [20])
    until_idle("class filter, again", choose_class, [40, 60, 0])
    user.do("close")


def regions(user, folder):
    """12 MP of discs, 20 pixels apart, which "everywhere" has found."""
    cell, window = scenes.discs((20, 20), [(10, 10)], 6)[0], user.window
    path = Path(tempfile.mkdtemp(dir=folder)) / "discs.jpg"
    Image.fromarray(scenes.render(np.tile(cell, (150, 200)))).save(path, quality=90)
    document = Document.open(path)
    document.configure(0, {"everywhere": True})
    document.set_mask(np.tile(cell, (150, 200)))
    document.save()
    print(f"{len(document.page(0).objects):,} regions, on 12 MP")
    points = [(210 + 160 * n, 310 + 100 * n) for n in range(20)]
    repeated(user, "opening", [partial(window.opener.open, path.parent)])
    repeated(user, "hovering", [partial(user.move, point) for point in points])
    repeated(user, "selecting", [partial(user.draw, point, keys=CTRL) for point in points])
    window.tools.set_size(6)
    x, y = points[-1]
    repeated(user, "a stroke on one", [partial(user.draw, (x, y), (x + 6, y + n)) for n in (0, 6)])

    def delete(point):
        user.draw(point, keys=CTRL)
        pause(POINTER_SECONDS)
        user.do("delete_object")

    repeated(user, "deleting one", [partial(delete, point) for point in points[:5]])
    repeated(user, "undo", [partial(user.do, "undo")] * 3)
    user.do("cut")
    cuts = [partial(user.draw, (x, y - 30), (x, y + 30)) for x, y in points[5:8]]
    repeated(user, "cutting three", cuts)
    user.do("brush")
    slider = window.sidebar.regions.sliders["min_pixels"].slider
    repeated(user, "a size limit", [partial(slider.setValue, n) for n in (10, 200, 20)])
    with stalls() as gaps:
        slider.setSliderDown(True)
        delays = follow_slider(user, slider, range(40, 0, -2))
    report("dragging a size limit", delays, gaps)
    table = window.table
    for name, act in {
        "opening the table": partial(user.do, "table"),
        "sorting it": partial(table.sheet.sortByColumn, 3, Qt.SortOrder.DescendingOrder),
        "selecting all rows": table.sheet.selectAll,
        "copying them": lambda: table.sheet.copy(table.sheet.rows.rows),
        "the summary": partial(table.tabs.setCurrentIndex, Tab.SUMMARY),
    }.items():
        with stalls() as gaps:
            delays = [timed(user, act, lambda: not window.busy)]
            pause(0.1)  # for the painting
        report(name, delays, gaps)
    for command in ("table", "names", "select_all", "cancel"):
        repeated(user, command, [partial(user.do, command)])
    user.do("names")
    user.do("close")


def follow_slider(user, slider, positions):
    """Milliseconds from the release of a drag through `positions` to the finished result."""
    for position in positions:
        slider.setValue(position)
        pause(POINTER_SECONDS)
    start = now()
    slider.setSliderDown(False)
    user.settle()
    return [1000 * (now() - start)]


def features(user, folder):
    columns = [list(feature_times(user, folder, shape)) for shape in SIZES.values()]
    print(f"{'milliseconds':32}", *(f"{name:>8}" for name in SIZES))
    for cells in zip(*columns, strict=True):
        print(f"{cells[0][0]:32}", *(f"{delay:8.0f}" for _, delay in cells))


def main():
    everything = launch, live, crowded, imported, regions, folder, features, huge
    parts = {part.__name__: part for part in everything}
    application = start_application()
    SolverThread._solve = counting_work(SolverThread._solve)
    with tempfile.TemporaryDirectory() as root:
        user = Driver(Path(root) / "settings.ini")
        with stalls() as gaps:
            wait_until(lambda: user.window.project.solver.loaded, 600)
        print(f"{application.platformName()}; stall while the solver loads {np.max(gaps):.0f} ms")
        for name in sys.argv[1:] or parts:
            parts[name](user, Path(root))
        user.close()


if __name__ == "__main__":
    main()
