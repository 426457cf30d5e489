"""SAM 2.1's video model, which remembers an object on one page and finds it on another."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from ...arrays import Floats
from ...predictors.sam.checkpoint import Checkpoint
from ...predictors.sam.decoder import cell_places, row_of_cell
from ...predictors.sam.encoder import Embedding
from ...predictors.sam.graph import on_cpu
from ...predictors.sam.model import reported, shared_encoder
from .attention import Cells, MemoryAttention
from .heads import TrackingCandidates, TrackingDecoder
from .memory_encoder import MemoryEncoder


class VideoSam:
    """The video model's networks. They hold no state, so any number of trackers may share them."""

    def __init__(self, folder: Path, *, quantised: bool, threads: int = 0) -> None:
        checkpoint = Checkpoint(folder)
        self.encode = shared_encoder(folder.resolve(), quantised, threads)
        self._attention = MemoryAttention(checkpoint, quantised=quantised, threads=threads)
        self._memory_encoder = MemoryEncoder(checkpoint, quantised=quantised, threads=threads)
        self._decoder = TrackingDecoder(checkpoint, threads=threads)
        self._mask_downsampling = checkpoint.pair("mask_downsample")
        self._no_object = checkpoint["no_object_pointer"][0]

    def memory(self, features: Embedding, mask: Floats) -> Cells:
        """Return a page's memory, from its `features` and the object's `mask` in the photo."""
        memory = self._memory_encoder(features.coarse[row_of_cell(features.tiles, 2)], mask)
        rows, columns, width = memory.shape
        places = np.indices((rows, columns)).reshape(2, -1).T
        return Cells(memory.reshape(-1, width), places, (rows, columns))

    def pointer(self, features: Embedding, mask: Floats) -> Floats:
        """Return the (256,) pointer that sums up the object whose `mask` on a key page is given."""
        weight, bias = self._mask_downsampling
        blocks = mask.reshape(len(mask) // 4, 4, -1, 4)
        answer = self._decoder(features, np.einsum("yixj,ij->yx", blocks, weight[0, 0]) + bias)
        return answer.pointers[answer.scores.argmax()] if answer.presence > 0 else self._no_object

    def find(
        self,
        features: Embedding,
        memories: Sequence[tuple[int, Cells]],
        pointers: Sequence[tuple[float, Floats]],
    ) -> TrackingCandidates:
        """Find the remembered object on a new page. `MemoryAttention` explains the ages."""
        down, across = features.tiles
        page = Cells(features.coarse, cell_places(features.tiles), (2 * down, 2 * across))
        return self._decoder(features._replace(coarse=self._attention(page, memories, pointers)))


@lru_cache(maxsize=1)
def load(folder: Path, threads: int = 0) -> VideoSam:
    """Load the video model in `folder`. The last one stays loaded."""
    with reported(f"{folder}: could not load this as a SAM 2.1 video model"):
        return VideoSam(folder, quantised=on_cpu(), threads=threads)
