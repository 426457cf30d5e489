"""With the real SAM 2.1 tiny: `pytest -m model`, which needs the assist extra and its download."""

import json
import shutil

import cv2
import numpy as np
import pytest
from skimage import data

from scribblecut.core import BACKGROUND, InputError, Segmenter
from scribblecut.core.errors import Cancelled
from scribblecut.core.predictors.sam import availability
from scribblecut.core.predictors.sam.availability import DEFAULT_MODEL, model_folder
from tests import scenes

pytestmark = pytest.mark.model


def camouflaged():
    """Two discs that differ from their surroundings in texture, and hardly in tone."""
    truth, strokes = scenes.discs((400, 512), [(140, 220), (370, 200)], 90)
    textures = [texture[:400] for texture in (data.grass(), data.brick(), data.gravel())]
    return np.choose(truth, textures), truth, strokes


def test_assist_cuts_out_objects_that_the_built_in_predictor_cannot(capfd):
    pixels, truth, strokes = camouflaged()
    model_folder(DEFAULT_MODEL)
    capfd.readouterr()
    segmenter = Segmenter(pixels, assist=True)
    assert capfd.readouterr() == ("", "")
    score = scenes.overlap(segmenter.segment(strokes), truth)
    assert score > 0.9
    assert score > scenes.overlap(Segmenter(pixels).segment(strokes), truth) + 0.05
    cv2.circle(strokes, (140, 160), 3, BACKGROUND, -1)
    mask = segmenter.segment(strokes)
    assert np.array_equal(mask[strokes != 0], strokes[strokes != 0].clip(min=0))


def test_two_coins_with_one_label_do_not_bring_the_table_or_other_coins():
    strokes = np.zeros(data.coins().shape, np.int16)
    strokes[48:52, 90:110] = strokes[260:264, 290:310] = 1
    mask = Segmenter(data.coins(), assist=True).segment(strokes)
    _, _, boxes, _ = cv2.connectedComponentsWithStats(mask)
    assert len(boxes) == 3
    assert np.all((boxes[1:, 2:4] > 30) & (boxes[1:, 2:4] < 60))


def test_our_encoder_gives_the_features_of_transformers_and_can_be_stopped():
    import torch

    from scribblecut.core.predictors.sam.encoder import encode
    from scribblecut.core.predictors.sam.model import load

    sam = load(model_folder(DEFAULT_MODEL))
    photo = torch.tensor(cv2.resize(data.chelsea(), (1024, 1024)), device=sam.device)
    photo = photo.permute(2, 0, 1)[None] / 64 - 2
    features = encode(sam.network, photo, lambda: False), sam.network.get_image_embeddings(photo)
    for ours, theirs in zip(*features, strict=True):
        np.testing.assert_allclose(ours.cpu(), theirs.cpu(), atol=0.001)
    with pytest.raises(Cancelled):
        sam.embeddings(data.chelsea(), iter([False, False, True]).__next__)


def test_our_decoder_gives_the_masks_of_transformers():
    import torch

    from scribblecut.core.predictors.sam.model import Encoding, load

    sam = load(model_folder(DEFAULT_MODEL))
    embeddings, earlier = sam.embeddings(data.chelsea()), None
    points, inside = np.array([(0.4, 0.3), (0.7, 0.55), (0.1, 0.95)]), np.array([1, 1, 0])

    def tensor(values):
        return torch.tensor(values.copy(), dtype=torch.float32, device=sam.device)[None, None]

    for _ in range(2):
        logits, scores = sam.masks(Encoding.of(embeddings), points, inside, earlier)
        theirs = sam.network(
            image_embeddings=embeddings,
            input_points=tensor(points[:, ::-1] * 1024 - 0.5),
            input_labels=tensor(inside).int(),
            input_masks=None if earlier is None else tensor(earlier),
        )
        np.testing.assert_allclose(logits[1:], theirs.pred_masks[0, 0].cpu(), atol=0.01)
        np.testing.assert_allclose(scores[1:], theirs.iou_scores[0, 0].cpu(), atol=0.001)
        earlier = logits[1]


@pytest.mark.parametrize("name", availability.MODELS[:2])
def test_each_size_gives_its_candidates_in_one_order(name):
    from scribblecut.core.predictors.sam.model import Encoding, load

    sam = load(model_folder(name))
    encoding = Encoding.of(sam.embeddings(data.astronaut()))
    places = (0.23, 0.44), (0.55, 0.3), (0.7, 0.4), (0.9, 0.75), (0.3, 0.8)
    answers = np.array([sam.masks(encoding, np.array([place]), np.ones(1))[0] for place in places])
    _, whole, small, larger = np.log((answers > 0).sum(axis=(2, 3)) + 1).mean(axis=0)
    assert whole > larger > small


@pytest.mark.parametrize("fault", ["empty", "truncated", "another model", "no JSON"])
def test_a_folder_without_a_whole_model_is_refused_in_one_line(tmp_path, fault):
    if fault != "empty":
        source = model_folder(DEFAULT_MODEL)
        shutil.copy(source / "config.json", tmp_path)
        with (source / "model.safetensors").open("rb") as weights:
            (tmp_path / "model.safetensors").write_bytes(weights.read(100_000))
    if fault in ("another model", "no JSON"):
        text = json.dumps({"model_type": "bert"}) if fault == "another model" else "<html>"
        (tmp_path / "config.json").unlink()
        (tmp_path / "config.json").write_text(text)
    with pytest.raises(InputError, match=rf"^.*{tmp_path.name}.*SAM 2\.1.*\Z"):
        Segmenter(np.zeros((9, 9)), assist=tmp_path)


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(InputError, match="gone: there is no such folder"):
        Segmenter(np.zeros((9, 9)), assist=tmp_path / "gone")


@pytest.fixture
def hub_settings(monkeypatch, tmp_path):
    from huggingface_hub import constants

    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    return constants


@pytest.mark.usefixtures("hub_settings")
def test_a_download_shows_its_size_and_can_be_cancelled():
    size, reports = availability.download_size(DEFAULT_MODEL), []
    assert 150e6 < size < 160e6
    with pytest.raises(Cancelled):
        availability.download(DEFAULT_MODEL, lambda *r: reports.append(r), lambda: len(reports) > 1)
    assert 0 < reports[0][0] < reports[1][0] < reports[1][1] == size
    assert not availability.is_downloaded(DEFAULT_MODEL)


def test_offline_a_missing_model_is_reported(hub_settings, monkeypatch):
    monkeypatch.setattr(hub_settings, "HF_HUB_OFFLINE", True)
    with pytest.raises(InputError, match="offline"):
        Segmenter(np.zeros((9, 9)), assist=True)
