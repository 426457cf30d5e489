"""SAM with its encodings kept on disk, since each takes a second and many runs need them."""

import hashlib
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np

from scribblecut.core.arrays import Array
from scribblecut.core.predictors.hub import model_folder
from scribblecut.core.predictors.models import DEFAULT_MODEL
from scribblecut.core.predictors.sam.encoder import TILE, Embedding
from scribblecut.core.predictors.sam.model import Sam
from scribblecut.core.predictors.sam.photo import SIDE

FOLDS = 2  # photos take turns, in the order of `load_photos`
_TILES = SIDE // TILE


class CachedSam(Sam):
    def __init__(
        self, cache: Path, adapter: Mapping[str, Array] | None = None, model: str = DEFAULT_MODEL
    ) -> None:
        super().__init__(model_folder(model), adapter, threads=1)
        self._cache = cache / Path(model).name
        self._cache.mkdir(parents=True, exist_ok=True)

    def encode(self, photo: Array, cancelled: Callable[[], bool] = lambda: False) -> Embedding:
        return read_features(self.stored(photo))

    def stored(self, photo: Array) -> Path:
        """The file of a photo's features, which are computed and saved if it is missing."""
        path = self._cache / f"{hashlib.sha256(photo.tobytes()).hexdigest()[:20]}.npy"
        if not path.exists():
            np.save(path, np.concatenate([level.ravel() for level in super().encode(photo)[1:]]))
        return path


def read_features(path: Path) -> Embedding:
    values, cells = np.load(path, mmap_mode="c"), 4 * _TILES**2
    coarse, finer, finest = np.split(np.asarray(values), [256 * cells, 512 * cells])
    return Embedding(
        (_TILES, _TILES), coarse.reshape(-1, 256), finer.reshape(-1, 64), finest.reshape(-1, 32)
    )
