import gc
import random
import threading
from collections import Counter
from functools import reduce

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QEvent, QObject, QSettings
from PySide6.QtWidgets import QApplication

from scribblecut.core import Segmenter
from scribblecut.core.image.picture import Picture
from scribblecut.core.masks.objects import after
from scribblecut.core.project.open_image import OpenImage, PageCache
from scribblecut.core.project.store import Store
from tests import scenes
from tests.app.window.driver import CTRL, LEFT, NO_KEYS, RIGHT, SHIFT, pause, wait_until
from tests.stand_in import RED, discs, use_stand_in

COMMANDS = (
    *("undo", "undo", "redo", "cancel", "clear", "brush", "brush", "brush", "eraser", "exact"),
    *("lasso", "swap", "object:1", "object:2", "delete_object", "lock_object", "hide_object"),
    *("superpixels", "links", "cutout", "fill_holes", "zoom_in", "fit", "done", "close"),
    *("select", "refine", "names", "merge_objects", "split_object", "new_object"),
    *("next", "next", "previous", "previous"),
    *("box", "box", "grow_object", "shrink_object", "by_class", "boxes"),
    *("everywhere", "everywhere", "cut", "split", "counted", "apply", "undo", "redo"),
)
FINDING = (
    *("find", "find", "find", "apply", "least_sure", "least_sure", "delete_object", "cancel"),
    *("undo", "redo", "box", "box", "box", "brush", "done", "next", "previous", "clear"),
    *("everywhere", "assist", "merge_objects", "lock_object", "close"),
)


def alive():
    """The things in memory that hold pixels, by their ids."""
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.collect()
    kinds = OpenImage, PageCache, Picture, Segmenter
    return {id(thing): thing for thing in gc.get_objects() if type(thing) in kinds}


@pytest.mark.parametrize(("assist", "actions"), [(False, 2000), (True, 1000)])
def test_random_use_never_fails_hangs_mixes_images_or_leaks(
    new_window, tmp_path, caplog, monkeypatch, assist, actions
):
    settings = QSettings(str(tmp_path / "settings.ini"), QSettings.Format.IniFormat)
    if assist:
        settings.setValue("assist_model", use_stand_in(monkeypatch, tmp_path))
    commands = FINDING if assist else COMMANDS
    folder, rng = tmp_path / "images", random.Random(5)
    folder.mkdir()
    for number in range(6):  # each of its own shape, which betrays a mask on the wrong image
        truth, _ = scenes.blob((60 + number, 80))
        pixels = scenes.render(truth, seed=number)
        if assist:
            pixels, _ = discs([RED] * 4, radius=7, shape=truth.shape, seed=number)
        Image.fromarray(pixels).save(folder / f"{number}.png")
    images, user, counts = sorted(folder.iterdir()), None, []
    threads = set(threading.enumerate())

    def point():
        return rng.uniform(-5, 85), rng.uniform(-5, 70)

    def watch(user):
        scene = user.canvas.frame and user.canvas.frame.scene
        assert not scene or scene.mask is None or scene.mask.shape == scene.photo.picture.shape

    for step in range(actions):
        if step % 500 == 0:  # quit in mid-solve
            if user is not None:
                user.close()
                wait_until(lambda: threads.issuperset(threading.enumerate()), 30)
            user, before = new_window(size=(800, 400), assist=assist), alive()
            user.canvas.painted.connect(lambda user=user: watch(user))
        chance = rng.random()
        if user.editor.image is None or chance < 0.03:
            user.window.opener.open(rng.choice([folder, folder, *images]))
            pause(0.003)
        elif chance < 0.35:
            corners = [point() for _ in range(rng.choice([1, 3, 3]))]
            keys = rng.choice([NO_KEYS, NO_KEYS, NO_KEYS, CTRL, SHIFT])
            user.draw(*corners, button=rng.choice([LEFT, LEFT, RIGHT]), keys=keys)
            user.window.selection.menu.close()
        elif chance < 0.4:  # the next action comes in mid-stroke
            user.press(point())
            user.move(point())
        elif chance < 0.5:
            sidebar = user.window.sidebar
            sliders = [*sidebar.parameters.sliders.values(), sidebar.regions.sliders["min_pixels"]]
            slider = rng.choice([sidebar.automatic.eagerness] if assist else sliders).slider
            slider.setValue(rng.randrange(slider.maximum()))
        else:
            user.window.commands[rng.choice(commands)].trigger()
        pause(rng.choice([0, 0, 0.001, 0.005]))
        if step % 250 == 249:
            user.do("sample")
            user.saved()
            user.window.notices.clear(*user.window.notices.shown)
            new = Counter(type(thing) for key, thing in alive().items() if key not in before)
            assert max(new.values()) == 1, new  # the sample
            counts.append(len(user.window.findChildren(QObject)))
    user.close()

    assert [record.getMessage() for record in caplog.records] == []
    assert np.ptp(counts) <= 4, counts
    wait_until(lambda: threads.issuperset(threading.enumerate()), 30)
    assert not list(folder.glob("*conflict*"))
    for image in images:
        for page in Store(image).work.pages.values():
            assert page.solved
            assert page.masks == reduce(after, (edit.effect for edit in page.edits), {})
            assert page.own.isdisjoint(page.suggested.areas)
