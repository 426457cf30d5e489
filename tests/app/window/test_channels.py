import numpy as np
import pytest
import tifffile
from PIL import Image
from PySide6.QtWidgets import QAbstractButton, QAbstractSlider, QComboBox, QWidget

LEFT_PATCH, RIGHT_PATCH = (20, 50), (100, 50)


def write_sample(path, **brightness):
    """The channel named DAPI is bright on the left, and any other on the right."""
    planes = np.zeros((len(brightness), 100, 120), np.uint16)
    for plane, (name, value) in zip(planes, brightness.items(), strict=True):
        plane[:, slice(0, 40) if name == "DAPI" else slice(80, None)] = value
    tifffile.imwrite(path, planes, metadata={"axes": "CYX", "Channel": {"Name": [*brightness]}})


@pytest.fixture
def section(user, tmp_path):
    """A treated sample is on screen. Its control is dimmer, with its channels in reverse."""
    (folder := tmp_path / "samples").mkdir()
    write_sample(folder / "a.ome.tif", DAPI=1000, GFP=2000)
    write_sample(folder / "b.ome.tif", GFP=500, DAPI=1000)
    user.open(folder)
    return user.window.sidebar.image


def choose(box, text):
    box.setCurrentText(text)
    box.activated.emit(box.currentIndex())


def visible_controls(part):
    kinds = QAbstractButton, QAbstractSlider, QComboBox
    return [w for w in part.findChildren(QWidget) if isinstance(w, kinds) and w.isVisible()]


def test_a_control_is_shown_at_the_levels_of_the_sample_before_it(user, section):
    assert [box.text() for box in section.channels.boxes] == ["DAPI", "GFP"]
    assert user.colour_at(RIGHT_PATCH) == (0, 255, 0)
    user.do("next")
    assert user.colour_at(RIGHT_PATCH) == (0, 64, 0)
    assert [box.text() for box in section.channels.boxes] == ["GFP", "DAPI"]
    section.keep.click()
    assert user.colour_at(RIGHT_PATCH) == (0, 255, 0)


def test_a_channels_own_colour_and_levels_follow_its_name(user, section):
    nuclei = user.colour_at(LEFT_PATCH)
    choose(section.channel, "GFP")
    choose(section.colour, "Yellow")
    section.white.field.setValue(2500)
    assert user.colour_at(RIGHT_PATCH) == (204, 204, 0)
    user.do("next")
    assert user.colour_at(RIGHT_PATCH) == (51, 51, 0)
    assert user.colour_at(LEFT_PATCH) == nuclei
    assert (section.channel.currentText(), section.white.value) == ("GFP", 2500)
    section.white.reset.click()
    assert user.colour_at(RIGHT_PATCH) == (255, 255, 0)


def test_levels_of_tiny_floats_can_be_dragged(user, tmp_path):
    tifffile.imwrite(tmp_path / "tiny.tif", np.tile(np.linspace(0, 2e-6, 120), (100, 1)))
    user.open(tmp_path / "tiny.tif")
    user.window.sidebar.image.white.slider.setValue(160)  # twice the image's range
    assert user.colour_at((60, 50)) == pytest.approx((64,) * 3, abs=3)


def test_a_photo_has_no_colours_to_choose_and_its_levels_do_not_carry_on(user, tmp_path):
    for name in ("a.png", "b.png"):
        Image.new("RGB", (120, 100), (100, 50, 20)).save(tmp_path / name)
    user.open(tmp_path)
    section = user.window.sidebar.image
    assert section.isHidden()
    user.key("I")
    assert len(visible_controls(section)) == 5  # the primaries, and the two levels
    section.white.field.setValue(127.5)
    assert user.colour_at(LEFT_PATCH) == (200, 100, 40)
    user.do("next")
    assert user.colour_at(LEFT_PATCH) == (100, 50, 20)


def test_controls_appear_only_once_they_have_something_to_act_on(user, photo):
    assert len(visible_controls(user.window)) == 3
    user.open(photo)
    sidebar = user.window.sidebar
    assert not any(isinstance(each, QAbstractSlider) for each in visible_controls(sidebar))
    user.draw((45, 80), (75, 80))
    user.settle()
    assert sum(isinstance(each, QAbstractSlider) for each in visible_controls(sidebar)) == 4


def test_an_exported_overlay_has_the_channels_colours_on_screen(user, section, tmp_path):
    choose(section.colour, "Red")
    user.key("P")
    user.draw((60, 10), (60, 20))
    user.export("export_overlay", tmp_path / "overlay.png")
    user.settle()
    with Image.open(tmp_path / "overlay.png") as overlay:
        colours = overlay.getpixel(LEFT_PATCH), overlay.getpixel(RIGHT_PATCH)
    assert colours == (user.colour_at(LEFT_PATCH), user.colour_at(RIGHT_PATCH))
    assert colours[0][0] > 2 * colours[0][2]
