"""The short cuts that keep a drag quick change nothing in its finished result."""

import numpy as np
from PIL import Image

from scribblecut.core import BACKGROUND, Document
from scribblecut.core.graph import view
from scribblecut.core.solve.segmenter import Segmenter
from tests import scenes
from tests.app.window.driver import RIGHT, wait_until


def test_a_stroke_across_many_objects_is_previewed_by_one_solve(user, tmp_path, monkeypatch):
    centres = [(40 + 60 * n, 60) for n in range(4)]
    discs = scenes.discs((160, 260), centres, 20)[0]
    spilt = np.maximum(discs, np.roll(discs, 30, axis=0))  # each also holds some background
    for name in ("window.png", "api.png"):
        Image.fromarray(scenes.render(np.sign(discs))).save(tmp_path / name)
        document = Document.open(tmp_path / name)
        document.set_mask(spilt)
        document.save()
    user.open(tmp_path / "window.png")
    user.press((20, 98), RIGHT)
    user.settle()
    solves, previews, edit = [], [], Segmenter.edit

    def counted(*arguments, refined, **options):
        solves.append(refined)
        return edit(*arguments, refined=refined, **options)

    monkeypatch.setattr(Segmenter, "edit", counted)
    user.window.project.solver.previewed.add(lambda page, _: previews.append(page))
    user.move((240, 98))
    wait_until(lambda: previews)
    user.release((240, 98))
    stroke = user.page.strokes[0]
    document.draw(stroke.points, BACKGROUND, stroke.radius)
    assert np.array_equal(user.ids, document.mask())
    assert scenes.overlap(previews[0].labels.dense() > 0, discs > 0) > 0.9
    assert solves.count(False) == len(previews)


def test_the_next_stop_of_the_k_slider_is_solved_before_it_is_reached(drawn, monkeypatch):
    made, partition = [], view.View._partition
    monkeypatch.setattr(view.View, "_partition", lambda v, k: made.append(k) or partition(v, k))
    control = drawn.window.sidebar.parameters.sliders["k"]
    control.slider.setSliderDown(True)
    drawn.settle()
    assert set(made) == {70, 150}
    made.clear()
    control.slider.setValue(103)
    drawn.settle()
    assert (control.value, set(made)) == (150, {200})
    made.clear()
    control.slider.setValue(118)
    drawn.settle()
    control.slider.setSliderDown(False)
    assert (control.value, set(made)) == (200, {300})
