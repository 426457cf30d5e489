import math

import numpy as np
import pytest
import tifffile
from PIL import Image
from PySide6.QtCore import QEvent, Qt
from PySide6.QtTest import QTest

from scribblecut.core import read_image
from scribblecut.core.image.palette import BACKGROUND_COLOUR
from scribblecut.core.masks.raster import rasterise
from tests.app.window.driver import LEFT, MIDDLE, NO_BUTTON, RIGHT, span


@pytest.mark.parametrize(("zoom", "size"), [(0.25, 200), (8, 15)])
def test_the_ring_the_ink_and_the_marked_pixels_agree(user, tmp_path, zoom, size):
    Image.new("RGB", (900, 900)).save(tmp_path / "black.png")
    user.open(tmp_path / "black.png")
    user.key("V")
    user.canvas.zoom_to(zoom)
    user.window.tools.set_size(size)
    bare, point = user.screen(), (450.5, 450.5)
    user.move(point)
    ring = span((user.screen() - bare).max(axis=2) > 60)
    user.draw(point)
    user.leave()
    ink = span((user.screen() - bare).max(axis=2) > 60)
    marks, _ = rasterise(user.page.strokes, user.page.shape)
    assert marks.box.shape == pytest.approx((size, size), abs=1)
    for centre, diameter in (ring, ink):
        assert centre == pytest.approx(user.canvas.viewport.to_screen(point), abs=1)
        assert diameter == pytest.approx((size * zoom,) * 2, abs=3)


def test_the_wheel_zooms_about_the_pointer_and_other_gestures_pan(drawn):
    canvas, point = drawn.canvas, (60, 40)
    fitted, place = canvas.viewport, canvas.to_widget(point)
    drawn.wheel(point, 3)
    assert canvas.viewport.scale > fitted.scale
    assert (canvas.to_widget(point) - place).manhattanLength() <= 1
    zoomed = canvas.viewport
    drawn.wheel(point, 1, phase=Qt.ScrollPhase.ScrollUpdate)
    assert (canvas.viewport.scale, canvas.viewport.y) == (zoomed.scale, zoomed.y + 30)
    QTest.keyPress(canvas, Qt.Key.Key_Space)
    for button in (LEFT, MIDDLE):
        before = canvas.viewport.x
        drawn.mouse(QEvent.Type.MouseButtonPress, place, button)
        drawn.mouse(QEvent.Type.MouseMove, place * 2, NO_BUTTON)
        drawn.mouse(QEvent.Type.MouseButtonRelease, place * 2, button)
        QTest.keyRelease(canvas, Qt.Key.Key_Space)
        assert canvas.viewport.x == pytest.approx(before + place.x(), abs=1)
    assert len(drawn.page.strokes) == 1
    drawn.key("F")
    assert canvas.viewport == fitted


def test_many_strokes_look_the_same_when_redrawn_from_their_pixels(drawn):
    drawn.key("V")
    for y in range(10, 150, 10):
        zigzag = [(10 + 20 * n, y + 4 * (n % 2)) for n in range(12)]
        drawn.draw(*zigzag, button=RIGHT if y % 20 else LEFT)
    drawn.leave()
    as_paths = drawn.screen()
    drawn.do("zoom_in")
    drawn.settle()
    drawn.key("F")
    assert 0 < (np.abs(drawn.screen() - as_paths).max(axis=2) > 100).mean() < 0.1


def test_the_far_end_of_a_very_wide_image_is_drawn(user, tmp_path):
    pixels = np.zeros((40, 70000), np.uint8)
    pixels[:, 69000:] = 200
    Image.fromarray(pixels).save(tmp_path / "wide.png")
    user.open(tmp_path / "wide.png")
    user.canvas.zoom_to(1, user.canvas.to_widget((69000, 20)))
    assert user.colour_at((68990, 20)) == (0, 0, 0)
    assert user.colour_at((69010, 20)) == (200, 200, 200)


def test_the_cut_out_view_keeps_the_object_and_replaces_the_rest(drawn):
    drawn.leave()
    drawn.key("V")
    inside = drawn.colour_at((60, 95))
    drawn.key("C")
    for backdrop, level in (("White", 255), ("Black", 0)):
        drawn.window.sidebar.cutout.backdrops.setCurrentText(backdrop)
        assert drawn.colour_at((200, 20)) == (level,) * 3
        assert drawn.colour_at((60, 95)) == pytest.approx(inside, abs=2)


def test_links_take_the_colour_of_the_label_that_pulls(drawn, photo):
    drawn.draw((120, 20), (120, 140), button=RIGHT)
    drawn.key("G")
    for point, colour in (
        ((60, 90), drawn.editor.colours.shown[1]),
        ((126, 100), BACKGROUND_COLOUR),
    ):
        plain, shaded = read_image(photo).pixels[point[::-1]], drawn.colour_at(point)
        assert math.dist(shaded, colour) < 0.6 * math.dist(plain, colour)


def test_k_changes_the_superpixels_that_are_shown(drawn):
    bare, lines = drawn.screen(), []
    drawn.key("S")
    for k in (20, 1000):
        drawn.window.sidebar.parameters.sliders["k"].field.setValue(k)
        lines.append(np.count_nonzero((drawn.screen() != bare).any(axis=2)))
    assert lines[0] > 1.5 * lines[1] > 0


def test_a_deep_stack_is_visible_and_its_page_channels_and_contrast_can_be_chosen(user, tmp_path):
    stack = np.full((3, 2, 100, 120), 100, np.uint16)
    stack[0, 0, :, :40] = stack[0, 1, :, 80:] = stack[2, :, :, 40:80] = 3000
    tifffile.imwrite(tmp_path / "stack.tif", stack, imagej=True, metadata={"axes": "ZCYX"})
    user.open(tmp_path / "stack.tif")
    section = user.window.sidebar.image
    assert section.isVisible()

    def lit():
        return [max(user.colour_at((x, 50))) > 200 for x in (20, 60, 100)]

    assert lit() == [True, False, True]
    section.channels.boxes[1].click()
    assert lit() == [True, False, False]
    user.window.page_bar.rows[0].field.setValue(3)
    assert lit() == [False, True, False]
    section.white.field.setValue(5900)
    assert user.colour_at((60, 50)) == pytest.approx((128,) * 3, abs=2)
    user.draw((60, 20), (60, 80))
    assert user.mask[50, 45:75].all()
    assert not user.mask[50, :35].any()
