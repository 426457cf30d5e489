import numpy as np
import pytest

from scribblecut.core.cutout import network
from scribblecut.core.cutout.features import PLANES
from training.matting.composites import composite
from training.matting.masks import marked
from training.matting.sources import Sources

GENERATED = Sources([], [], [])


def test_composites_are_mixed_by_their_alpha_and_masks_follow_it():
    rng, misfits, agreements = np.random.default_rng(0), [], []
    for _ in range(20):
        matte = composite(GENERATED, 160, 1, rng)
        mask, brushed = marked(matte, 1, rng)
        misfits.append(np.abs(matte.pixels - matte.front)[matte.alpha > 0.99].ravel())
        agreements.append((mask == (matte.alpha > 0.5))[~brushed].mean())
    assert np.median(np.concatenate(misfits)) < 0.02
    assert 0.9 < np.mean(agreements) < 1


@pytest.mark.model  # needs torch
def test_fitted_networks_give_the_same_output_on_onnx_runtime_as_in_torch(tmp_path):
    import torch

    from training.matting.__main__ import STAGES, fit_all
    from training.matting.fitting import new_models

    fit_all(GENERATED, tmp_path, {name: s._replace(steps=4, rate=1) for name, s in STAGES.items()})
    models = new_models(0)
    models.load_state_dict(torch.load(tmp_path / "weights.pt"))
    features = torch.randn(2, 48, 32, PLANES).bfloat16()
    for name, model in models.items():
        expected = model(features).detach().numpy()
        run = network.network(name, tmp_path / "weights.npz")
        found = run(features.float().permute(3, 0, 1, 2).numpy())
        assert expected.std() > 0
        assert np.abs(found - expected).max() < 0.03 * np.abs(expected).max()
