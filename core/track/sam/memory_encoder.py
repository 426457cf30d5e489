"""SAM's memory encoder, which fuses a page's features with the object's mask."""

import numpy as np

from ...arrays import Floats
from ...predictors.sam.checkpoint import Checkpoint
from ...predictors.sam.graph import Graph, Tensor

_NAME = "memory_encoder"
# These four are the published model's.
_HALVINGS, _BLOCKS = 4, 2  # layers that shrink the mask, and that fuse it with the features
_EPSILON = 1e-6  # of the layer normalisations
_MASK_LOGIT = 10  # a mask's 0 and 1 are scaled to minus and plus this
_CHANNELS_FIRST, _CHANNELS_LAST = (0, 3, 1, 2), (0, 2, 3, 1)


class MemoryEncoder:
    """Makes the memory of one page, which the memory attention reads on later pages."""

    def __init__(self, checkpoint: Checkpoint, *, quantised: bool, threads: int) -> None:
        g, weights = Graph(), checkpoint

        def linear(values: Tensor, layer: str) -> Tensor:
            return g.linear(values, *weights.linear(f"{_NAME}.{layer}"), quantised=quantised)

        def convolved(values: Tensor, layer: str, conv: str, **options: object) -> Tensor:
            """Add a convolution and a normalisation. `values` and the result are channels-last."""
            planes = g("Transpose", values, perm=_CHANNELS_FIRST)
            planes = g("Conv", planes, *weights.pair(f"{_NAME}.{layer}.{conv}"), **options)
            norm = weights.pair(f"{_NAME}.{layer}.layer_norm")
            return g.layer_norm(g("Transpose", planes, perm=_CHANNELS_LAST), *norm, _EPSILON)

        mask = g.input("mask", 1, "height", "width", 1)
        for index in range(_HALVINGS):
            layer = f"mask_downsampler.layers.{index}"
            mask = g("Gelu", convolved(mask, layer, "conv", strides=(2, 2), pads=[1] * 4))
        cells = linear(g.input("cells", 1, "rows", "columns", 256), "feature_projection")
        cells = g("Add", cells, linear(mask, "mask_downsampler.final_conv"))
        for index in range(_BLOCKS):
            layer = f"memory_fuser.layers.{index}"
            mixed = convolved(cells, layer, "depthwise_conv", group=256, pads=[3] * 4)
            hidden = g("Gelu", linear(mixed, f"{layer}.pointwise_conv1"))
            change = linear(hidden, f"{layer}.pointwise_conv2")
            cells = g("Add", cells, g("Mul", change, weights[f"{_NAME}.{layer}.scale"]))
        memory = g.linear(cells, *weights.linear(f"{_NAME}.projection"))
        self._session = g.session([memory], threads)

    def __call__(self, cells: Floats, mask: Floats) -> Floats:
        """Return the (h, w, 64) memory of (h, w, 256) `cells` and a (16h, 16w) `mask` in 0 to 1."""
        logits = (_MASK_LOGIT * (2 * mask - 1)).astype(np.float32)
        (memory,) = self._session.run(None, {"cells": cells[None], "mask": logits[None, ..., None]})
        return memory[0]
