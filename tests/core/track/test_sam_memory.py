"""With the real SAM 2.1 tiny: `pytest -m model`."""

import shutil

import numpy as np
import pytest
from PIL import Image
from safetensors.numpy import load_file, save_file
from scipy.special import expit
from skimage import data

from scribblecut.core import InputError
from scribblecut.core.predictors.hub import model_folder
from scribblecut.core.predictors.models import DEFAULT_MODEL
from scribblecut.core.track.sam.model import VideoSam
from tests import sequences
from tests.benchmarks.propagation_cases import video_model

pytestmark = pytest.mark.model


def test_the_unquantised_graphs_track_as_transformers_does():
    import torch
    from transformers import Sam2VideoInferenceSession

    side, count = 256, 4
    photos = np.stack([data.astronaut()[4 * n :, 90 + 9 * n :][:side, :side] for n in range(count)])
    mask = (np.hypot(*(np.indices((side, side)).T - (110, 135)).T) < 65).astype(np.float32)
    video = (photos / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    session = Sam2VideoInferenceSession(
        torch.tensor(video).float().permute(0, 3, 1, 2), side, side, dtype=torch.float32
    )
    session.add_mask_inputs(session.obj_id_to_idx(1), 0, torch.tensor(mask)[None, None])
    session.obj_with_new_inputs = [1]
    theirs = list(video_model(side, 7).propagate_in_video_iterator(session, 0))

    sam = VideoSam(model_folder(DEFAULT_MODEL), quantised=False)
    features = sam.encode(photos[0])
    memories, pointers = [sam.memory(features, mask)], [sam.pointer(features, mask)]
    for page in range(1, count):
        features, ages = sam.encode(photos[page]), range(page, 0, -1)
        # transformers keeps its memories in bfloat16.
        rounded = [
            m._replace(values=torch.tensor(m.values).bfloat16().float().numpy()) for m in memories
        ]
        answer = sam.find(
            features,
            [(age % page, memory) for age, memory in zip(ages, rounded, strict=True)],
            [(age / (count - 1), pointer) for age, pointer in zip(ages, pointers, strict=True)],
        )
        logits = answer.logits[best := answer.scores.argmax()]
        assert 0.05 < (logits > 0).mean() < 0.5
        np.testing.assert_allclose(logits, theirs[page].pred_masks[0, 0], atol=0.02)
        assert answer.presence == pytest.approx(theirs[page].object_score_logits.item(), abs=0.01)
        enlarged = np.array(Image.fromarray(logits).resize((side, side), Image.Resampling.BILINEAR))
        memories.append(sam.memory(features, expit(enlarged)))
        pointers.append(answer.pointers[best])


def test_a_thing_is_found_again_after_passing_behind_a_wall():
    pages, truth = sequences.passing(wall=70)
    assert not (truth[8] == 3).any()
    masks, _ = sequences.filled(pages, truth[0], model=DEFAULT_MODEL)
    assert (masks[8] == 3).sum() < 50
    assert sequences.jaccard(masks[-3:] == 3, truth[-3:] == 3) > 0.85


def test_a_ball_that_leaves_the_picture_is_found_when_it_returns():
    pages, truth = sequences.returning()
    masks, _ = sequences.filled(pages, truth[0], model=DEFAULT_MODEL)
    assert not masks[3:7].any()
    assert sequences.jaccard(masks[-3:], truth[-3:]) > 0.85


def test_a_part_that_comes_out_beyond_an_occluder_is_taken_back():
    pages, truth = sequences.long_thing_behind_a_post()
    masks, _ = sequences.filled(pages, truth[0], model=DEFAULT_MODEL)
    assert sequences.jaccard(masks[-1, :, 220:], truth[-1, :, 220:]) > 0.85


@pytest.mark.parametrize("slices", [False, True])
def test_a_thing_that_vanishes_does_not_become_its_twin(slices):
    pages, truth = sequences.twins()
    masks, _ = sequences.filled(pages, truth[0], slices=slices, model=DEFAULT_MODEL)
    assert sequences.jaccard(masks, truth) > 0.85
    assert not masks[3:].any()


def test_a_ball_in_a_volume_ends_where_the_next_begins():
    pages, truth = sequences.balls()
    masks, _ = sequences.filled(pages, truth[0], slices=True, model=DEFAULT_MODEL)
    assert sequences.jaccard(masks, truth) > 0.75


def test_a_model_without_a_memory_is_refused_by_name(tmp_path):
    folder = model_folder(DEFAULT_MODEL)
    shutil.copy(folder / "config.json", tmp_path)
    weights = load_file(folder / "model.safetensors")
    kept = {name: value for name, value in weights.items() if not name.startswith("memory")}
    save_file(kept, tmp_path / "model.safetensors")
    pages, truth = sequences.twins()
    with pytest.raises(InputError, match=r"could not load this as a SAM 2\.1 video model"):
        sequences.filled(pages, truth[0], model=str(tmp_path))
