"""With the real SAM 2.1, tiny and small: `uv run --group training pytest -m model`."""

import json
import shutil

import cv2
import numpy as np
import pytest
from skimage import data

from scribblecut.core import BACKGROUND, InputError, Segmenter
from scribblecut.core.arrays import Box
from scribblecut.core.errors import Cancelled
from scribblecut.core.masks.runs import Runs
from scribblecut.core.masks.stroke import Stroke
from scribblecut.core.predictors.hub import model_folder
from scribblecut.core.predictors.models import DEFAULT_MODEL
from scribblecut.core.predictors.sam.checkpoint import Checkpoint
from scribblecut.core.predictors.sam.decoder import Decoder, row_of_cell
from scribblecut.core.predictors.sam.encoder import Encoder
from scribblecut.core.predictors.sam.entry import SAM
from scribblecut.core.predictors.sam.model import Sam, load
from scribblecut.core.predictors.sam.query import WHOLE, Query
from scribblecut.core.settings import Settings
from tests import scenes

MODELS = list(SAM.releases)
PHOTO = cv2.resize(data.chelsea(), (1024, 1024))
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


@pytest.mark.parametrize("first", [False, True])
def test_a_stroke_on_the_next_coin_adds_that_coin_alone(first):
    segmenter, shape = Segmenter(data.coins(), assist=True), data.coins().shape
    strokes = [np.zeros(shape, np.int16) for _ in range(2)]
    strokes[first][122:126, 36:56] = strokes[not first][123:127, 94:112] = 1
    mask = earlier = Runs.empty(shape)
    for stroke in map(Runs.from_dense, strokes):
        mask = segmenter.edit(mask, stroke, earlier, Settings()).over(mask)
        earlier = stroke.over(earlier)
    _, _, boxes, _ = cv2.connectedComponentsWithStats(mask.dense(np.uint8))
    assert len(boxes) == 3
    assert np.all((boxes[1:, 2:4] > 30) & (boxes[1:, 2:4] < 50))


def query(points, kinds, mask=None):
    return Query(np.array(points), np.array(kinds), mask)


@pytest.mark.parametrize("name", MODELS[:2])
def test_the_unquantised_graphs_equal_transformers(name, request):
    import torch
    from transformers import Sam2Model

    torch.set_grad_enabled(False)
    request.addfinalizer(lambda: torch.set_grad_enabled(True))
    theirs, checkpoint = (
        Sam2Model.from_pretrained(model_folder(name)),
        Checkpoint(model_folder(name)),
    )
    scaled = (PHOTO / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    embeddings = theirs.get_image_embeddings(torch.tensor(scaled).float().permute(2, 0, 1)[None])
    features = Encoder(checkpoint, quantised=False, threads=0)(PHOTO)
    levels = features.finest, features.finer, features.coarse + checkpoint["no_memory_embedding"][0]
    for ours, reference, side in zip(levels, embeddings, (8, 4, 2), strict=True):
        cells = ours[row_of_cell(features.tiles, side)]
        np.testing.assert_allclose(cells, reference[0].permute(1, 2, 0), atol=0.001)

    decoder, mask = Decoder(checkpoint, quantised=False, threads=0), None
    points, kinds = np.array([(0.4, 0.3), (0.7, 0.55), (0.1, 0.95)]), [1, 1, 0]
    for _ in range(2):
        logits, scores = decoder(features, query(points, kinds, mask), WHOLE)
        reference = theirs(
            image_embeddings=embeddings,
            input_points=torch.tensor(points[:, ::-1] * 1024 - 0.5).float()[None, None],
            input_labels=torch.tensor([[kinds]]),
            input_masks=None if mask is None else torch.tensor(mask)[None, None],
        )
        np.testing.assert_allclose(logits[1:], reference.pred_masks[0, 0], atol=0.01)
        np.testing.assert_allclose(scores[1:], reference.iou_scores[0, 0], atol=0.001)
        mask = logits[1]


def test_the_quantised_encoder_is_near_the_unquantised_one():
    checkpoint = Checkpoint(model_folder(DEFAULT_MODEL))
    exact, rounded = (
        Encoder(checkpoint, quantised=quantised, threads=0)(PHOTO).coarse
        for quantised in (False, True)
    )
    assert 0 < (rounded - exact).std() < 0.08 * (exact - exact.mean(axis=0)).std()


def test_the_quantised_decoder_gives_nearly_the_unquantised_ones_masks():
    checkpoint, asked = Checkpoint(model_folder(DEFAULT_MODEL)), query([(0.4, 0.3)], [1])
    features = load(model_folder(DEFAULT_MODEL)).encode(PHOTO)
    exact, rounded = (
        Decoder(checkpoint, quantised=quantised, threads=0)(features, asked, WHOLE)[0] > 0
        for quantised in (False, True)
    )
    assert 0 < np.sum(exact != rounded) < 0.02 * exact.sum()


@pytest.mark.parametrize("polls", [2, 34])  # among the 32 strips, and in the later stages
def test_encoding_can_be_cancelled(polls):
    sam = load(model_folder(DEFAULT_MODEL))
    with pytest.raises(Cancelled):
        sam.encode(PHOTO, iter([False] * polls + [True]).__next__)


def test_a_window_gives_the_mask_that_the_whole_photo_gives():
    sam = load(model_folder(DEFAULT_MODEL))
    features = sam.encode(cv2.resize(np.dstack([data.coins()] * 3), (1024, 1024)))
    asked, window = query([(0.41, 0.54)], [1]), Box(64, 96, 152, 176)
    for _ in range(2):  # without a mask, and with one
        whole, part = (
            sam.candidates(features, asked, w).mixed(np.eye(4)[0]) for w in (WHOLE, window)
        )
        assert 300 < np.sum(whole > 0) < 1500
        assert scenes.overlap(part > 0, whole > 0) > 0.95
        asked = asked._replace(mask=whole)


def test_a_click_or_a_box_takes_one_coin():
    segmenter = Segmenter(data.coins(), assist=True)
    clicked = segmenter.under_pointer(Stroke(1, 2, ((205.0, 124.0),)), Settings())
    assert all(30 < side < 50 for side in clicked.box.shape)
    boxed = segmenter.box(clicked.box.grown(2, clicked.shape), Settings())
    assert scenes.overlap(boxed.dense(), clicked.dense()) > 0.85


@pytest.mark.parametrize("name", MODELS[:2])
def test_each_size_gives_its_candidates_in_one_order(name):
    sam = Sam(model_folder(name))
    features = sam.encode(cv2.resize(data.astronaut(), (1024, 1024)))
    places = (0.23, 0.44), (0.55, 0.3), (0.7, 0.4), (0.9, 0.75), (0.3, 0.8)
    answers = np.array(
        [sam.candidates(features, query([place], [1]), WHOLE).logits for place in places]
    )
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


@pytest.mark.parametrize("name", MODELS[:2])
def test_the_offered_size_is_that_of_the_download(name):
    files = "config.json", "model.safetensors"
    assert (
        sum((model_folder(name) / file).stat().st_size for file in files) == SAM.releases[name].size
    )
