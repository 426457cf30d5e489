"""A model's folder, in the layout of transformers: its settings and its weights."""

import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open

from ...arrays import Array
from .entry import CONFIG, WEIGHTS

# An adapter holds what is added to each weight, under its name or as two factors of low rank.
LEFT, RIGHT = ".left", ".right"
INK, KINDS = "ink_embed", "kind_embed"  # its own weights: for `Query.ink` and for `Query.kinds`
FITTED_TO = "fingerprint"
_OWN_SHAPES = {INK: (8, 256), KINDS: (4, 256)}


class Checkpoint:
    """Weights are read when they are asked for, in float32.

    An `adapter` is added to them if it was fitted to these very weights, and is ignored otherwise.
    """

    def __init__(self, folder: Path, adapter: Mapping[str, Array] | None = None) -> None:
        config = json.loads((folder / CONFIG).read_bytes())
        if config.get("model_type") not in ("sam2", "sam2_video"):
            raise ValueError("it is another kind of model")
        self.backbone: dict[str, Any] = config["vision_config"]["backbone_config"]
        self._file = safe_open(folder / WEIGHTS, "numpy")
        self.names: list[str] = self._file.keys()
        self.fingerprint = zlib.crc32(self._file.get_tensor("mask_decoder.mask_tokens.weight"))
        self._adapter = adapter if adapter and adapter[FITTED_TO] == self.fingerprint else {}
        self.is_adapted = bool(self._adapter)

    def __getitem__(self, name: str) -> Array:
        weight = np.zeros(_OWN_SHAPES[name]) if name in _OWN_SHAPES else self._file.get_tensor(name)
        weight, adapter = weight.astype(np.float32, copy=False), self._adapter
        if name + LEFT in adapter:
            return weight + np.matmul(adapter[name + LEFT], adapter[name + RIGHT], dtype=np.float32)
        return weight + adapter[name] if name in adapter else weight

    def pair(self, layer: str) -> tuple[Array, Array]:
        """A layer's weight and bias, as they are stored."""
        return self[f"{layer}.weight"], self[f"{layer}.bias"]

    def linear(self, layer: str) -> tuple[Array, Array]:
        """The (inputs, outputs) matrix and the bias of a linear layer or a 1×1 convolution."""
        weight, bias = self.pair(layer)
        return weight.reshape(len(weight), -1).T, bias
