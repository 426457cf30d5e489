"""SAM 2.1 itself: loading it, encoding a photo, and answering a query with one mask."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from threading import Lock

import numpy as np
from scipy.special import softmax

from ...arrays import Array
from ...errors import Cancelled, InputError
from .checkpoint import Checkpoint
from .decoder import Decoder
from .encoder import Encoder, Features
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
    """It keeps nothing of a photo, so any number of threads and images may share one.

    `threads` is 0 for one on each core.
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

    def encode(self, photo: Array, cancelled: Callable[[], bool] = lambda: False) -> Features:
        """The slow step, for a (1024, 1024, 3) uint8 photo."""
        with reported("could not encode the image"):
            return self.encoder(photo, cancelled)

    def answer(self, features: Features, query: Query, *, hasty: bool = False) -> Array:
        """The (256, 256) logits of the mask.

        Without a mask to correct, SAM is asked with the ends of one stroke, then twice with all
        points and its last answer. Background points in a first query would make it pick a small
        part. If `hasty`, once more is enough, or an adapter's first answer if it obeys the strokes.
        """
        if query.mask is not None:
            return self._fused(features, query)
        bonus = _BOUNDED_BONUS if AGAINST in query.kinds else WHOLE_BONUS
        logits = self._fused(features, query.opening(), bonus)
        if hasty and self._adapted and query.missed(logits) < _STRAYED:
            return logits
        for _ in range(1 if hasty else _ROUNDS):
            logits = self._fused(features, query._replace(mask=logits))
        return logits

    def _fused(
        self, features: Features, query: Query, bonus: tuple[float, ...] = WHOLE_BONUS
    ) -> Array:
        """SAM's candidates, weighed by their scores and by the strokes that they miss."""
        logits, scores = self.candidates(features, query)
        scores = scores + bonus - _DISOBEDIENCE * query.missed(logits)
        weights = softmax(scores / SCORE_SCALE).astype(np.float32)
        return np.einsum("m,myx->yx", weights, logits)

    def candidates(self, features: Features, query: Query) -> tuple[Array, Array]:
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
    """The errors of ONNX Runtime and of safetensors share no base but `Exception`."""
    try:
        yield
    except Cancelled:
        raise
    except Exception as error:
        reason = str(error).strip().partition("\n")[0]
        raise InputError(f"{failure} ({reason})") from error
