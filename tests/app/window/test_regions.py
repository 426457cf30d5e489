import numpy as np
import pytest
from PIL import Image

from scribblecut.app.window import editing
from scribblecut.app.window.dialogs.scale import Scope
from scribblecut.core import Document
from scribblecut.core.document.work import Status
from scribblecut.core.image.pixel_size import PixelSize
from tests import scenes
from tests.app.window.driver import RIGHT, wait_until

TRUTH, _, _, CENTRES = scenes.spots(0)


@pytest.fixture
def folder(user, tmp_path):
    """Three images of twelve spots, and a user who has selected those of the first."""
    (path := tmp_path / "spots").mkdir()
    for seed in range(3):
        Image.fromarray(scenes.spots(seed)[1]).save(path / f"{seed}.png")
    user.open(path)
    user.do("everywhere")
    user.window.tools.set_size(5)
    for x, y in CENTRES[:2]:
        user.draw((x - 4, y), (x + 4, y))
    user.draw((40, 10), (40, 110), button=RIGHT)
    user.settle()
    return path


def regions(user):
    user.settle()
    return user.window.sidebar.regions.pieces[0].dense()


def count(user):
    user.settle()
    return user.window.sidebar.regions.heading.text()


def test_regions_are_removed_split_and_joined_with_no_other_change(user, folder):
    before, (a, b, c, d) = regions(user), map(tuple, CENTRES[[5, 6, 8, 9]].tolist())
    assert count(user) == "12 regions"
    user.key("R")
    user.draw(a)
    assert count(user) == "11 regions"
    assert np.array_equal(regions(user), before * (before != before[a[::-1]]))
    user.draw((b[0], b[1] - 15), (b[0], b[1] + 15))
    assert count(user) == "12 regions"
    user.draw(c, d)
    assert count(user) == "11 regions"
    assert regions(user)[c[::-1]] == regions(user)[d[::-1]]
    user.saved()
    saved = Document.open(folder / "0.png")
    assert len(saved.measure()) == 11
    assert np.array_equal(saved.mask() > 0, regions(user) > 0)
    for _ in range(3):
        user.do("undo")
    assert np.array_equal(regions(user), before)


def test_a_row_of_the_table_picks_out_its_region(user, folder):
    user.do("table")
    user.settle()
    table = user.window.table
    assert len(table.rows.rows) == 12
    plain = user.screen()
    table.selectRow(7)
    x, y = (table.rows.rows[7][name] for name in ("centroid_x", "centroid_y"))
    assert table.chosen.dense()[round(y), round(x)]
    assert sum(table.chosen.areas.values()) == table.rows.rows[7]["pixels"]
    assert (user.screen() != plain).any()


def test_the_mode_splitting_and_a_typed_pixel_size_carry_on(user, folder, monkeypatch):
    size = PixelSize(0.5, 0.5, "mm")
    monkeypatch.setattr(
        editing, "ask_pixel_size", lambda *_, **__: (size, Scope.UNCALIBRATED_IMAGES)
    )
    user.do("pixel_size")
    user.do("split")
    user.do("next")
    user.settle()
    assert user.page.settings.everywhere
    assert user.work.regions.split is not None
    assert not user.window.commands["undo"].isEnabled()
    user.saved()
    assert not (folder / "1.png.scribble.json").exists()
    row = Document.open(folder / "0.png").measure()[0]
    assert (row["unit"], row["area"]) == ("mm", row["pixels"] / 4)


def test_applying_labels_the_others_as_not_reviewed(user, folder):
    user.do("apply")
    user.saved()
    assert "Filled in 2 images" in user.notices
    statuses = user.window.folder_panel.list.statuses
    assert [statuses[n] for n in range(3)] == [Status.STARTED, Status.APPLIED, Status.APPLIED]
    user.do("next")
    assert scenes.overlap(user.mask, scenes.spots(1)[0]) > 0.8
    assert count(user) == "12 regions"
    user.key("W")
    user.saved()
    assert statuses[1] == Status.DONE


def test_a_filter_takes_in_the_images_that_applying_makes_match(user, folder):
    panel = user.window.folder_panel
    panel.filter.status_box.setCurrentText("Not reviewed")
    panel.filter.changed.emit()
    user.do("apply")
    user.settle()
    assert panel.list.model().stringList() == ["1.png", "2.png"]
    assert user.editor.image.name == "0.png"
    user.key("D")
    user.settle()
    assert user.editor.image.name == "1.png"
    assert "press W" in user.window.status.hint.text()
    assert all(slider.isHidden() for slider in user.window.sidebar.parameters.sliders.values())


def test_what_is_deleted_from_an_applied_image_stays_deleted(user, folder):
    for command in ("apply", "next", "delete_object", "apply"):
        user.do(command)
        user.settle()
    assert not user.mask.any()
    assert user.work.status == Status.STARTED


def test_the_levels_scroll_into_sight_when_they_are_asked_for(user, folder):
    user.window.resize(1280, 560)
    user.key("I")
    wait_until(lambda: not user.window.sidebar.image.white.visibleRegion().isEmpty(), 5)
