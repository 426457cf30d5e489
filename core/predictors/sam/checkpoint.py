"""A model's folder, in the layout of transformers: its settings and its weights."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open

from ...arrays import Floats
from .entry import CONFIG, WEIGHTS


class Checkpoint:
    """Reads each of a model's weights when it is asked for by name, in float32."""

    def __init__(self, folder: Path) -> None:
        config = json.loads((folder / CONFIG).read_bytes())
        if config.get("model_type") not in ("sam2", "sam2_video"):
            raise ValueError("it is another kind of model")
        self.backbone: dict[str, Any] = config["vision_config"]["backbone_config"]
        self._file = safe_open(folder / WEIGHTS, "numpy")
        self.names: list[str] = self._file.keys()

    def __getitem__(self, name: str) -> Floats:
        return np.asarray(self._file.get_tensor(name), np.float32)

    def pair(self, layer: str) -> tuple[Floats, Floats]:
        """Return a layer's weight and bias, as they are stored."""
        return self[f"{layer}.weight"], self[f"{layer}.bias"]

    def linear(self, layer: str) -> tuple[Floats, Floats]:
        """Return the (inputs, outputs) matrix and the bias of a linear layer or 1×1 convolution."""
        weight, bias = self.pair(layer)
        return weight.reshape(len(weight), -1).T, bias
