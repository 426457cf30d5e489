"""SAM's embeddings of the benchmark photos, kept on disk because each takes seconds."""

from functools import partial

import torch

from scribblecut.core.predictors.sam.availability import DEFAULT_MODEL, model_folder
from scribblecut.core.predictors.sam.model import Encoding, load


def sam():
    return load(model_folder(DEFAULT_MODEL))


def embeddings(photo, cache):
    path = cache / f"{photo.set}-{photo.name}.pt"
    if not path.exists():
        cache.mkdir(parents=True, exist_ok=True)
        torch.save(sam().embeddings(photo.pixels), path)
    return torch.load(path)


def decoder_for(photo, cache):
    return partial(sam().masks, Encoding.of(embeddings(photo, cache)))
