"""A model of another family, which needs nothing but its entry in the table."""

import numpy as np
import pytest
from PIL import Image

from scribblecut.core import Document, InputError, Segmenter, segment
from scribblecut.core.masks.runs import Runs
from scribblecut.core.predictors import hub, models
from scribblecut.core.predictors.contract import Prediction, Predictor
from scribblecut.core.predictors.family import Family, Release
from scribblecut.core.settings import Settings
from tests import sequences

FLAT = np.full((90, 120), 100, np.uint8)  # only the model can know of an object here
SHAPE = sequences.disc(FLAT.shape, 45, 60, 30)
STROKES = sequences.disc(FLAT.shape, 45, 60, 4).astype(np.int16)


class Stencil(Predictor):
    """Answers with the mask that its folder holds."""

    def __init__(self, picture, folder, cancelled):
        self.stencil, self.stops = np.load(folder / "stencil.npy"), []

    def predict(self, prompt, cancelled=None):
        self.stops.append(cancelled)
        share = prompt.view.share(prompt.graph, Runs.from_dense(self.stencil))
        return Prediction(20 * share - 10, 20.0 * self.stencil[prompt.view.frame.box.slices] - 10)


STENCIL = Family(
    title="Stencil",
    publisher="Nobody",
    files=("stencil.npy",),
    releases={"nobody/stencil": Release("0" * 40, 7_000_000)},
    load_code=lambda: Stencil,
    recognises=lambda folder: (folder / "stencil.npy").exists(),
)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(models, "FAMILIES", [*models.FAMILIES, STENCIL])
    (tmp_path / "model").mkdir()
    np.save(tmp_path / "model/stencil.npy", SHAPE)
    return tmp_path / "model"


def test_segment_uses_a_model_of_another_family(folder):
    assert sequences.jaccard(segment(FLAT, STROKES, assist=folder), SHAPE) > 0.95
    assert sequences.jaccard(segment(FLAT, STROKES), SHAPE) < 0.8


def test_a_document_fetches_it_by_name_and_draws_with_it(folder, tmp_path, monkeypatch):
    asked = []

    def fetch(model, name, revision, **_):
        asked.append((model, name, revision))
        return folder / name

    monkeypatch.setattr("huggingface_hub.hf_hub_download", fetch)
    Image.fromarray(FLAT).save(tmp_path / "flat.png")
    document = Document.open(tmp_path / "flat.png", assist="nobody/stencil")
    document.draw([(55, 45), (65, 45)])
    assert sequences.jaccard(document.mask(), SHAPE) > 0.95
    assert asked == [("nobody/stencil", "stencil.npy", "0" * 40)]


def test_a_family_without_a_tracker_propagates_by_optical_flow(folder):
    pages, truth = sequences.passing(3)
    masks, _ = sequences.filled(pages, truth[0], model=str(folder))
    assert np.array_equal(masks, sequences.filled(pages, truth[0])[0])


def test_a_folder_that_no_family_recognises_is_read_as_the_default(folder):
    assert models.family_of(str(folder)) is STENCIL
    with pytest.raises(InputError, match=r"not a SAM 2\.1 model's folder"):
        hub.model_folder(str(folder.parent))


def test_each_call_brings_the_predictor_its_own_stop_function(folder):
    segmenter, marks = Segmenter(FLAT, assist=folder), Runs.from_dense(STROKES)
    nothing, stops = Runs.empty(FLAT.shape), [lambda: False, lambda: False]
    segmenter.finish(marks, Settings(), cancelled=stops[0])
    segmenter.edit(nothing, marks, nothing, Settings(), cancelled=stops[1])
    assert list(dict.fromkeys(segmenter.assistant.stops)) == stops
