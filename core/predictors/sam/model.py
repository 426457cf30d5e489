"""SAM 2.1 itself: loading it, encoding an image, and asking for masks."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import NamedTuple

import numpy as np
import torch
from transformers import Sam2Config, Sam2Model
from transformers.utils import logging

from ...arrays import Array
from ...errors import InputError
from .decoder import Tensor, decode, subpixel_order
from .encoder import encode
from .photo import as_photo

# ImageNet's, with which SAM was trained.
_MEAN, _SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
# Each size learnt its own order of candidates. By its encoder's number of blocks, these put them as
# the blend expects: SAM's single best guess, the whole object, a small part and a larger part.
_ORDERS = {12: [0, 1, 2, 3], 16: [0, 3, 1, 2], 24: [0, 1, 2, 3], 48: [0, 2, 1, 3]}
_LOADING = Lock()


class Encoding(NamedTuple):
    """An image as `decode` takes it: 16 MB."""

    cells: Tensor
    details: tuple[Tensor, Tensor]

    @classmethod
    def of(cls, embeddings: list[Tensor]) -> "Encoding":
        finest, finer, coarse = (level[0] for level in embeddings)
        return cls(subpixel_order(coarse, 0), (subpixel_order(finest, 2), subpixel_order(finer, 1)))


class Sam:
    """It keeps no state between calls, so any number of threads and images may share one."""

    def __init__(self, folder: Path) -> None:
        self.device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
        settings, _ = Sam2Config.get_config_dict(folder)
        if settings.get("model_type") not in ("sam2", "sam2_video"):
            raise ValueError("it is another kind of model")
        with _quiet():
            network, report = Sam2Model.from_pretrained(
                folder, dtype=torch.float32, use_safetensors=True, output_loading_info=True
            )
        if report["missing_keys"]:
            raise ValueError("some of its weights are missing")
        self.network = network.to(self.device).eval().requires_grad_(False)
        if (blocks := len(network.vision_encoder.backbone.blocks)) not in _ORDERS:
            raise ValueError("it has none of the four sizes")
        self._order = _ORDERS[blocks]
        self.side = self.network.prompt_encoder.input_image_size
        self._places = subpixel_order(self.network.get_image_wide_positional_embeddings()[0], 0)

    def embeddings(
        self, pixels: Array, cancelled: Callable[[], bool] = lambda: False
    ) -> list[Tensor]:
        """The encoder's three feature maps, as transformers has them. This is the slow step."""
        photo = ((as_photo(pixels, self.side) / 255 - _MEAN) / _SPREAD).astype(np.float32)
        batch = torch.from_numpy(photo).permute(2, 0, 1)[None].to(self.device)
        with _reported("could not encode the image"):
            return encode(self.network, batch, cancelled)

    def masks(
        self, encoding: Encoding, points: Array, inside: Array, earlier: Array | None = None
    ) -> tuple[Array, Array]:
        """The logits of four candidate masks over the whole image, and SAM's score for each.

        `points` are rows and columns as shares of the image's sides, on the object where `inside`
        is true. `earlier` is the logits of a mask that they correct.
        """
        encoder = self.network.prompt_encoder
        with _reported("could not predict a mask"):
            places = self._tensor(points[:, ::-1] * self.side - 0.5)
            hint = None if earlier is None else self._tensor(earlier)
            prompt, dense = encoder(places, self._tensor(inside).int(), None, hint)
            cells = encoding.cells + dense[0].flatten(1).T
            decoder = self.network.mask_decoder
            logits, scores = decode(decoder, prompt[0, 0], cells, self._places, encoding.details)
            return logits[self._order].cpu().numpy(), scores[self._order].cpu().numpy()

    def _tensor(self, values: Array) -> Tensor:
        return torch.from_numpy(np.array(values, np.float32))[None, None].to(self.device)


def load(folder: Path) -> Sam:
    """The model in `folder`. The last one stays loaded."""
    with _LOADING, _reported(f"{folder}: could not load this as a SAM 2.1 model", Exception):
        return _loaded(folder.resolve())


_loaded = lru_cache(maxsize=1)(Sam)


@contextmanager
def _reported(failure: str, kind: type[Exception] = RuntimeError) -> Iterator[None]:
    """torch raises RuntimeError when a device fails or its memory is full."""
    try:
        yield
    except kind as error:
        reason = str(error).strip().partition("\n")[0]
        raise InputError(f"{failure} ({reason})") from error


@contextmanager
def _quiet() -> Iterator[None]:
    """Loading draws a progress bar, and lists the video weights that images do not need."""
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
