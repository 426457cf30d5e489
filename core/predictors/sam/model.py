"""SAM 2.1 itself: loading it, encoding a photo, and decoding the candidates for a query."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from threading import Lock

from ...arrays import Box, Bytes
from ...errors import Cancelled, InputError, Stop, never
from .candidates import CandidateMasks
from .checkpoint import Checkpoint
from .decoder import Decoder
from .encoder import Embedding, Encoder
from .graph import on_cpu
from .query import Query

# Each size learnt its own order of candidates. By its encoder's number of blocks, these put them
# as the tiny one has them: the single best guess, the whole object, a small part, a larger part.
_ORDERS = {12: [0, 1, 2, 3], 16: [0, 3, 1, 2], 24: [0, 1, 2, 3], 48: [0, 2, 1, 3]}
_LOADING = Lock()


class Sam:
    """The image model. It holds no image, so any number of threads and images may share one.

    `threads` is the number of threads that it runs on, or 0 for one on each core.
    """

    def __init__(self, folder: Path, *, threads: int = 0) -> None:
        checkpoint = Checkpoint(folder)
        if (blocks := sum(checkpoint.backbone["blocks_per_stage"])) not in _ORDERS:
            raise ValueError("it has none of the four sizes")
        self._order = _ORDERS[blocks]
        self.encoder = shared_encoder(folder.resolve(), on_cpu(), threads)
        self.decoder = Decoder(checkpoint, quantised=on_cpu(), threads=threads)

    def encode(self, photo: Bytes, cancelled: Stop = never) -> Embedding:
        """Encode a (1024, 1024, 3) photo, which is the slow step."""
        with reported("could not encode the image"):
            return self.encoder(photo, cancelled)

    def candidates(self, features: Embedding, query: Query, window: Box) -> CandidateMasks:
        """Return the four masks that answer `query` in a `window`, in one order for all sizes."""
        with reported("could not predict a mask"):
            logits, scores = self.decoder(features, query, window)
        return CandidateMasks(logits[self._order], scores[self._order], window)


def load(folder: Path) -> Sam:
    """Return the model in `folder`. The last one stays loaded."""
    with _LOADING, reported(f"{folder}: could not load this as a SAM 2.1 model"):
        return _loaded(folder.resolve())


_loaded = lru_cache(maxsize=1)(Sam)


@lru_cache(maxsize=1)
def shared_encoder(folder: Path, quantised: bool, threads: int) -> Encoder:
    """Return one encoder for both the image model and the video model."""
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
