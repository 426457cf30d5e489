import numpy as np
import pytest

from scribblecut.core import Segmenter
from scribblecut.core.predictors.network.layers import load_weights
from scribblecut.core.predictors.network.learned import LearnedPredictor
from tests import scenes

pytestmark = pytest.mark.model  # needs torch


def test_a_short_fit_on_generated_scenes_finds_an_object(tmp_path):
    from training.__main__ import fit_all
    from training.threads import use_one_thread

    use_one_thread()
    fit_all([], tmp_path, share=0.01)
    weights, shipped = load_weights(tmp_path / "weights.npz"), load_weights()
    assert {name: value.shape for name, value in weights.items()} == {
        name: value.shape for name, value in shipped.items()
    }
    truth, strokes = scenes.blob((180, 240))
    segmenter = Segmenter(scenes.render(truth), predictor=LearnedPredictor(weights))
    assert scenes.overlap(segmenter.segment(strokes), truth) > 0.9
    edited = weights["edit.second.weight"]
    assert np.isfinite(edited).all()
    assert not np.allclose(edited, load_weights(tmp_path / "strokes.npz")["strokes.second.weight"])


def test_a_stage_repeats_from_its_seed():
    from training.stages import Stage, fit

    stage = Stage("border", seed=7, photos=3, steps=2, rate=0.01, generated=1)
    first, again, other = (fit(each, [], {}) for each in (stage, stage, stage._replace(seed=8)))
    assert all(np.array_equal(first[name], again[name]) for name in first)
    assert not np.array_equal(first["border.last.weight"], other["border.last.weight"])
