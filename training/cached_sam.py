"""SAM with its encodings kept on disk, since each takes a second and many runs need them."""

import zlib
from pathlib import Path

import numpy as np

from scribblecut.core.arrays import Bytes
from scribblecut.core.errors import Stop, never
from scribblecut.core.predictors.hub import model_folder
from scribblecut.core.predictors.models import DEFAULT_MODEL
from scribblecut.core.predictors.sam.encoder import TILE, Embedding
from scribblecut.core.predictors.sam.model import Sam
from scribblecut.core.predictors.sam.photo import SIDE


class CachedSam(Sam):
    """Keeps each encoding in the folder `cache`, in 16 bits: far finer than the encoder's own 8."""

    def __init__(self, cache: Path, model: str = DEFAULT_MODEL) -> None:
        super().__init__(model_folder(model), threads=1)
        self._cache = cache / Path(model).name
        self._cache.mkdir(parents=True, exist_ok=True)

    def encode(self, photo: Bytes, cancelled: Stop = never) -> Embedding:
        path = self._cache / f"{zlib.crc32(photo.tobytes()):08x}.npz"
        if not path.exists():
            np.savez(path, *(level.astype(np.float16) for level in super().encode(photo)[1:]))
        with np.load(path) as levels:
            tiles = SIDE // TILE, SIDE // TILE
            return Embedding(tiles, *(level.astype(np.float32) for level in levels.values()))
