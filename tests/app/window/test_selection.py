import numpy as np
import pytest
from PySide6.QtCore import QItemSelectionModel, QPointF, Qt
from PySide6.QtTest import QTest

from scribblecut.core import Document
from scribblecut.core.masks.runs import Runs
from scribblecut.core.project.classes import Classes
from tests.app.window.driver import CTRL, RIGHT, SHIFT, pause, span

FIRST, SECOND, BETWEEN = (60, 80), (170, 80), (115, 80)


@pytest.fixture
def two(user, photo, truth):
    """A user who has opened both discs as objects of one class, out of three classes."""
    document = Document.open(photo)
    cell, _ = (document.store.classes.add(name).id for name in ("cell", "R&D"))
    document.set_mask(truth)
    document.set_objects([1, 2], class_id=cell)
    document.save()
    user.open(photo.parent)
    return user


def class_names(user):
    classes = user.editor.image.document.store.classes
    return [classes[item.class_id].name for item in user.work.objects]


def test_instances_of_one_class_differ_and_the_selected_one_stands_out(two):
    two.leave()
    colours = two.canvas.frame.scene.colouring
    assert np.abs(np.subtract(colours[1], colours[2])).max() > 40
    selected, unselected = two.colour_at(FIRST), two.colour_at(SECOND)
    two.draw(SECOND, keys=CTRL)
    two.leave()
    assert two.window.tools.selected == [2]
    assert two.colour_at(FIRST) != selected
    assert two.colour_at(SECOND) != unselected
    assert not two.page.strokes


def test_hovering_names_one_object_and_a_key_names_all(two):
    def named():
        two.settle()
        return [instance.title for instance in two.canvas.frame.scene.named]

    plain = two.screen()
    two.move((170, 100))
    assert named() == ["2  cell"]
    two.move(BETWEEN)
    assert named() == []
    two.leave()
    two.key("Shift+N")
    assert named() == ["1  cell", "2  cell"]
    assert (two.screen() != plain).any()


def test_objects_merge_and_split_from_the_canvas_and_undo_brings_them_back(two, truth):
    two.key("Q")
    two.draw(SECOND)
    two.draw(FIRST, keys=SHIFT)
    two.draw(FIRST, button=RIGHT)
    menu = two.window.selection.menu
    assert menu.isVisible()
    assert two.window.commands["merge_objects"] in menu.actions()
    menu.close()
    two.do("merge_objects")
    assert np.array_equal(two.mask, 2 * (truth > 0))
    two.key("Shift+J")
    assert set(np.unique(two.mask)) == {0, 2, 3}
    assert class_names(two) == ["cell", "cell"]
    two.key("Shift+J")
    assert "one piece" in two.notices
    two.key("Ctrl+Z")
    two.key("Ctrl+Z")
    assert np.array_equal(two.mask, truth)


def test_the_list_selects_several_for_one_command(two):
    rows = two.window.sidebar.objects.list
    flags = QItemSelectionModel.SelectionFlag
    rows.selectionModel().select(rows.model().index(1, 0), flags.Select | flags.Rows)
    pause(0.01)
    assert two.window.tools.selected == [1, 2]
    two.key("Alt+3")
    assert class_names(two) == ["R&D", "R&D"]
    two.key("Del")
    assert not two.mask.any()


def test_another_click_reaches_the_object_underneath(user, photo, truth):
    document = Document.open(photo)
    masks = {2: Runs.from_dense(truth >= 0), 1: Runs.from_dense(truth == 1)}
    document.history.push(document.work.with_pages({0: document.page(0).plus_masks(masks)}))
    document.save()
    user.open(photo)
    picked = []
    for point in (SECOND, FIRST, FIRST, FIRST):
        user.draw(point, keys=CTRL)
        picked.append(user.window.tools.object)
    assert picked == [2, 1, 2, 1]
    user.key("H")
    user.settle()
    assert (user.canvas.frame.scene.mask.dense() == 2).all()


def test_the_last_class_is_remembered_after_a_restart(two, new_window, photo):
    two.key("Alt+3")
    two.close()
    photo.with_name("other.png").write_bytes(photo.read_bytes())
    again = new_window()
    again.open(photo.with_name("other.png"))
    again.draw((45, 80), (75, 80))
    assert class_names(again) == ["R&D"]
    assert len(Classes(photo.parent).all) == 3


@pytest.mark.parametrize("ending", ["enter", "first corner", "double click"])
def test_the_lasso_takes_a_polygon_click_by_click(user, photo, ending):
    user.open(photo)
    user.key("L")
    for corner in (20, 20), (100, 20), (130, 90):
        user.move(corner)
        user.draw(corner)
    QTest.keyClick(user.canvas, Qt.Key.Key_Backspace)
    for corner in (100, 60), (20, 60):
        user.move(corner)
        user.draw(corner)
    assert not user.page.strokes
    if ending == "enter":
        QTest.keyClick(user.canvas, Qt.Key.Key_Return)
    else:
        user.draw((20, 20) if ending == "first corner" else (20, 60))
    wanted = np.zeros((160, 240))
    wanted[20:60, 20:100] = 1
    assert np.array_equal(user.mask, wanted)
    user.key("Ctrl+Z")
    assert not user.mask.any()


@pytest.mark.parametrize("key", ["Esc", "B"])
def test_a_polygon_can_be_given_up(user, photo, key):
    user.open(photo)
    user.key("L")
    for corner in (20, 20), (100, 20), (130, 90):
        user.draw(corner)
    user.key(key)
    QTest.keyClick(user.canvas, Qt.Key.Key_Return)
    assert not user.mask.any()
    assert not user.editor.image.document.history.dragging


def test_the_photo_shows_through_a_stroke(user, photo):
    user.open(photo)
    user.key("V")
    user.draw((10, 80), (60, 80))
    user.leave()
    assert np.abs(np.subtract(user.colour_at((20, 80)), user.colour_at((50, 80)))).max() > 20


def test_the_cut_out_view_shows_a_ghost_until_there_is_a_mask_and_while_drawing(user, photo):
    def ghost_shows():
        return np.abs(np.subtract(user.colour_at(SECOND), user.colour_at((220, 20)))).max() > 10

    user.open(photo)
    user.key("C")
    user.window.sidebar.cutout.backdrops.setCurrentText("White")
    assert ghost_shows()
    user.draw((45, 80), (75, 80))
    assert not ghost_shows()
    user.press((60, 70))
    assert ghost_shows()


def test_the_refine_brush_belongs_to_the_cut_out_view_and_leaves_the_mask_alone(drawn):
    mask = drawn.mask
    assert not drawn.window.commands["refine"].isVisible()
    drawn.key("C")
    drawn.key("Shift+B")
    drawn.draw((60, 40), (90, 60))
    drawn.draw((30, 110), (60, 120))
    drawn.draw((75, 30), (75, 60), button=RIGHT)
    assert [stroke.refines for stroke in drawn.page.edges.refined] == [True, True, False]
    drawn.key("Ctrl+Z")
    assert len(drawn.page.edges.refined) == 2
    assert np.array_equal(drawn.mask, mask)
    drawn.key("C")
    assert drawn.window.tools.tool.name == "brush"


@pytest.mark.parametrize("key", [(Qt.Key.Key_Z, CTRL), (Qt.Key.Key_Delete,)])
def test_undo_and_delete_take_back_a_polygon_s_corner_and_no_earlier_work(drawn, key):
    wanted = drawn.mask.copy()
    wanted[10:30, 120:220] = 1
    drawn.key("L")
    for corner in (120, 10), (220, 10), (220, 30), (120, 30), (100, 150):
        drawn.draw(corner)
    QTest.keyClick(drawn.canvas, *key)
    QTest.keyClick(drawn.canvas, Qt.Key.Key_Return)
    assert np.array_equal(drawn.mask, wanted)


def test_several_selected_objects_are_named(two):
    two.draw(SECOND, keys=SHIFT)
    two.leave()
    two.settle()
    assert [instance.label for instance in two.canvas.frame.scene.named] == [1, 2]


def test_a_name_at_the_edge_of_the_canvas_is_whole(user, photo):
    def name_width():
        user.key("Shift+N")
        named = user.screen()
        user.key("Shift+N")
        return span((named != user.screen()).any(axis=2))[1][0]

    user.open(photo)
    user.key("P")
    user.draw((120, 80))
    user.leave()
    whole = name_width()
    user.canvas.pan(QPointF(5 - user.canvas.to_widget((120, 80)).x(), 0))
    assert name_width() == pytest.approx(whole, abs=2)


def test_an_object_with_nothing_on_the_page_cannot_be_split(two):
    assert two.window.commands["split_object"].isEnabled()
    two.key("N")
    assert not two.window.commands["split_object"].isEnabled()
