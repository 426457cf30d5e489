"""SAM's memory attention: a page's features, conditioned on what is remembered of the object."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...arrays import Floats, Integers
from ...predictors.sam.checkpoint import Checkpoint
from ...predictors.sam.graph import Graph, Tensor

WIDTH, MEMORY_WIDTH = 256, 64  # channels, the same in every size
POINTERS = 16  # the most pages whose pointers SAM was trained to read
_LAYERS = 4
_WAVELENGTH_BASE = 10_000  # of the sines in SAM's positional encodings
_EPSILON = 1e-5  # of the layer normalisations, as in the published model


class Cells(NamedTuple):
    """Feature vectors on some or all of the cells of an encoded page, whose shape is `grid`."""

    values: Floats  # (n, channels)
    places: Integers  # (n, 2) rows and columns
    grid: tuple[int, int]


class MemoryAttention:
    """Lets each cell of a new page attend to the memories and pointers of earlier pages."""

    def __init__(self, checkpoint: Checkpoint, *, quantised: bool, threads: int) -> None:
        self._ages = checkpoint["memory_temporal_positional_encoding"].reshape(-1, MEMORY_WIDTH)
        self._pointer_ages = checkpoint.linear("temporal_positional_encoding_projection_layer")
        builder = _AttentionBuilder(checkpoint, quantised)
        self._session = builder.graph.session([builder.attend()], threads)

    def __call__(
        self,
        page: Cells,
        memories: Sequence[tuple[int, Cells]],
        pointers: Sequence[tuple[float, Floats]],
    ) -> Floats:
        """Return the (n, 256) features of `page`, conditioned on what is remembered.

        A memory is an earlier page's features, fused with the object's mask. Each comes with its
        age in pages, from 1 to 6, or with 0 if it is of a key page. A pointer is a (256,) summary
        of the object on an earlier page. Each comes with its age divided by `POINTERS` − 1.
        """
        split = WIDTH // MEMORY_WIDTH
        ages, vectors = (np.array(column, np.float32) for column in zip(*pointers, strict=True))
        angles = ages[:, None] * _frequencies(WIDTH // 4).repeat(2)
        matrix, bias = self._pointer_ages
        codes = [_sine_code(cells, MEMORY_WIDTH) + self._ages[age - 1] for age, cells in memories]
        codes.append((np.hstack([np.sin(angles), np.cos(angles)]) @ matrix + bias).repeat(split, 0))
        values = np.vstack(
            [*(cells.values for _, cells in memories), vectors.reshape(-1, MEMORY_WIDTH)]
        )
        unrotated = np.zeros((split * len(ages), 2), int)
        places = np.vstack([*(cells.places for _, cells in memories), unrotated])
        inputs = {
            "cells": page.values + np.float32(0.1) * _sine_code(page, WIDTH),
            "keys": values + np.vstack(codes),
            "values": values,
        }
        for name, where in (("cells", page.places), ("keys", places)):
            steps = np.arange(where.max() + 1, dtype=np.float32)
            angles = np.outer(steps, _frequencies(WIDTH // 4))
            for wave in (np.cos, np.sin):
                code = wave(angles)[where[:, ::-1]]
                inputs[f"{name} {wave.__name__}"] = code.reshape(len(where), -1)
        return self._session.run(None, inputs)[0]


def _frequencies(count: int) -> Floats:
    """Return the `count` frequencies of a positional encoding, which fall geometrically from 1."""
    return (_WAVELENGTH_BASE ** (-np.arange(count) / count)).astype(np.float32)


def _sine_code(cells: Cells, width: int) -> Floats:
    """Return the (n, width) sine encoding of the cells' places: the row's, then the column's."""
    halves = []
    for places, side in zip(cells.places.T, cells.grid, strict=True):
        angles = 2 * np.pi * np.arange(1, side + 1)[:, None] / side * _frequencies(width // 4)
        halves.append(np.dstack([np.sin(angles), np.cos(angles)]).astype(np.float32)[places])
    return np.hstack(halves).reshape(-1, width)


class _AttentionBuilder:
    """Builds the memory attention as an ONNX graph, from the weights of a checkpoint."""

    def __init__(self, checkpoint: Checkpoint, quantised: bool) -> None:
        self.graph, self._weights, self._quantised = Graph(), checkpoint, quantised

    def attend(self) -> Tensor:
        """Add the inputs and all layers to the graph, and return the conditioned features."""
        g, weights = self.graph, self._weights
        cells = g.input("cells", "cells", WIDTH)
        keys, values = (g.input(name, "keys", MEMORY_WIDTH) for name in ("keys", "values"))
        for name in ("cells", "keys"):
            for wave in ("cos", "sin"):
                g.input(f"{name} {wave}", name, WIDTH // 2)
        for index in range(_LAYERS):
            layer = f"memory_attention.layers.{index}"
            normed = self._norm(cells, f"{layer}.layer_norm1")
            cells = g(
                "Add", cells, self._attention(f"{layer}.self_attn", normed, normed, normed, "cells")
            )
            normed = self._norm(cells, f"{layer}.layer_norm2")
            seen = self._attention(f"{layer}.cross_attn_image", normed, keys, values, "keys")
            cells = g("Add", cells, seen)
            normed = self._norm(cells, f"{layer}.layer_norm3")
            hidden = g("Relu", self._linear(normed, *weights.linear(f"{layer}.linear1")))
            cells = g("Add", cells, self._linear(hidden, *weights.linear(f"{layer}.linear2")))
        return self._norm(cells, "memory_attention.layer_norm")

    def _attention(
        self, name: str, cells: Tensor, keys: Tensor, values: Tensor, key_places: str
    ) -> Tensor:
        """Add the attention layer `name`, in which `cells` attend to `keys` and `values`.

        `key_places` names the inputs that hold the keys' rotary encoding. There is only one head,
        so the value and output projections are multiplied into one matrix.
        """
        g, weights = self.graph, self._weights
        queries = self._rotary(cells, f"{name}.q_proj", "cells")
        keys = self._rotary(keys, f"{name}.k_proj", key_places)
        shares = g("Softmax", g("Gemm", queries, keys, transB=1, alpha=WIDTH**-0.5))
        matrix, bias = weights.linear(f"{name}.v_proj")
        second, offset = weights.linear(f"{name}.o_proj")
        return self._linear(g("MatMul", shares, values), matrix @ second, bias @ second + offset)

    def _rotary(self, values: Tensor, layer: str, places: str) -> Tensor:
        """Project `values` by a `layer`, and rotate each pair of channels by its cell's place.

        The even channels come out before the odd. Queries and keys are reordered alike, so their
        products are unchanged.
        """
        g, (matrix, bias) = self.graph, self._weights.linear(layer)
        even, odd = (self._linear(values, matrix[:, at::2], bias[at::2]) for at in (0, 1))
        cos, sin = f"{places} cos", f"{places} sin"
        real = g("Sub", g("Mul", even, cos), g("Mul", odd, sin))
        return g("Concat", real, g("Add", g("Mul", odd, cos), g("Mul", even, sin)), axis=1)

    def _linear(self, values: Tensor, matrix: Floats, bias: Floats) -> Tensor:
        return self.graph.linear(values, matrix, bias, quantised=self._quantised)

    def _norm(self, values: Tensor, layer: str) -> Tensor:
        return self.graph.layer_norm(values, *self._weights.pair(layer), _EPSILON)
