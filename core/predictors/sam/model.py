"""SAM 2.1 itself: loading it, encoding a photo, and answering a query with one mask."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from threading import Lock

import numpy as np
from scipy.special import softmax

from ...arrays import Array
from ...errors import Cancelled, InputError, Stop
from .checkpoint import Checkpoint
from .decoder import Decoder
from .encoder import Embedding, Encoder
from .graph import on_cpu
from .query import AGAINST, Query

ADAPTER_FILE = Path(__file__).with_name("adapter.npz")
SCORE_SCALE = 0.03  # a difference in score that makes a candidate e times as likely
WHOLE_BONUS = 0, 0.1, 0, 0  # to the score of the candidate that is a whole object and not a part

_BOUNDED_BONUS = 0, 0.3, 0, 0  # when background strokes can trim a first answer that is too large
_DISOBEDIENCE = 0.4  # off a candidate's score, for missing all the strokes of one side
_STRAYED = 0.25  # of the cells under strokes, some of which they only graze
_ROUNDS = 2  # of queries after the first
# Each size learnt its own order of candidates. By its encoder's number of blocks, these put them
# as the tiny one has them: the single best guess, the whole object, a small part, a larger part.
_ORDERS = {12: [0, 1, 2, 3], 16: [0, 3, 1, 2], 24: [0, 1, 2, 3], 48: [0, 2, 1, 3]}
_LOADING = Lock()


class Sam:
    """The image model. It holds no image, so any number of threads and images may share one.

    `threads` is the number that it runs on, or 0 for one on each core.
    """

    def __init__(
        self, folder: Path, adapter: Mapping[str, Array] | None = None, *, threads: int = 0
    ) -> None:
        checkpoint = Checkpoint(folder, adapter)
        if (blocks := sum(checkpoint.backbone["blocks_per_stage"])) not in _ORDERS:
            raise ValueError("it has none of the four sizes")
        self._order, self._adapted = _ORDERS[blocks], checkpoint.is_adapted
        self.encoder = shared_encoder(folder.resolve(), on_cpu(), threads)
        self.decoder = Decoder(checkpoint, threads=threads)

    def encode(self, photo: Array, cancelled: Stop = lambda: False) -> Embedding:
        """The slow step, for a (1024, 1024, 3) uint8 photo."""
        with reported("could not encode the image"):
            return self.encoder(photo, cancelled)

    def answer(self, features: Embedding, query: Query, *, quick: bool = False) -> Array:
        """The (256, 256) logits of the mask.

        A query with a mask takes one call of the decoder. Any other takes three: one with just the
        ends of the longest stroke, since background points would make SAM pick a small part, then
        two with all points and the last answer. If `quick`, the third is skipped, and so is the
        second if an adapted model's first answer obeys the strokes.
        """
        if query.mask is not None:
            return self._fused(features, query)
        bonus = _BOUNDED_BONUS if AGAINST in query.kinds else WHOLE_BONUS
        logits = self._fused(features, query.opening(), bonus)
        if quick and self._adapted and query.missed(logits) < _STRAYED:
            return logits
        for _ in range(1 if quick else _ROUNDS):
            logits = self._fused(features, query._replace(mask=logits))
        return logits

    def _fused(
        self, features: Embedding, query: Query, bonus: tuple[float, ...] = WHOLE_BONUS
    ) -> Array:
        """The mean of SAM's candidates, weighted by their scores less the strokes they miss."""
        logits, scores = self.candidates(features, query)
        scores = scores + bonus - _DISOBEDIENCE * query.missed(logits)
        weights = softmax(scores / SCORE_SCALE).astype(np.float32)
        return np.einsum("m,myx->yx", weights, logits)

    def candidates(self, features: Embedding, query: Query) -> tuple[Array, Array]:
        """The (4, 256, 256) logits and the four scores, in the same order for every size."""
        with reported("could not predict a mask"):
            logits, scores = self.decoder(features, query)
        return logits[self._order], scores[self._order]


def load(folder: Path) -> Sam:
    """The model in `folder`, with the shipped adapter. The last one stays loaded."""
    with _LOADING, reported(f"{folder}: could not load this as a SAM 2.1 model"):
        return _loaded(folder.resolve())


@lru_cache(maxsize=1)
def _loaded(folder: Path) -> Sam:
    with np.load(ADAPTER_FILE) as adapter:
        return Sam(folder, adapter)


@lru_cache(maxsize=1)
def shared_encoder(folder: Path, quantised: bool, threads: int) -> Encoder:
    """One encoder for the image model and the video model, since no adapter changes it."""
    return Encoder(Checkpoint(folder), quantised=quantised, threads=threads)


@contextmanager
def reported(failure: str) -> Iterator[None]:
    """Turn errors into `InputError`. Those of ONNX Runtime and safetensors share no other base."""
    try:
        yield
    except Cancelled:
        raise
    except Exception as error:
        reason = str(error).strip().partition("\n")[0]
        raise InputError(f"{failure} ({reason})") from error
