"""SAM's prompt encoder and mask decoder, with the products regrouped to take less time.

There are a dozen tokens and thousands of image cells. Each projection of the cells is therefore
folded into the tokens' side, and in Z-order a transposed convolution is one matrix product.
"""

from functools import cache, partial
from typing import NamedTuple

import numpy as np

from ...arrays import Box, Doubles, Floats, Int64s
from .checkpoint import Checkpoint
from .encoder import Embedding, z_order
from .graph import Graph, Operand, Tensor
from .query import Query

CELLS = 8  # the cells of a mask along the side of one of the encoder's tiles
_WIDTH, _HEADS, _MASKS = 256, 8, 4  # the same in every size
OUTPUT_TOKENS = "obj_score_token", "iou_token", "mask_tokens"
TRANSFORMER = "mask_decoder.transformer"
FREQUENCIES = "prompt_encoder.shared_embedding.positional_embedding"


class Decoder:
    """Turns an embedding and a query into SAM's four candidate masks."""

    def __init__(self, checkpoint: Checkpoint, *, quantised: bool, threads: int) -> None:
        self._frequencies = checkpoint[FREQUENCIES]
        self._layout = cache(partial(cell_layout, self._frequencies))
        self._outputs = np.vstack([checkpoint[f"mask_decoder.{n}.weight"] for n in OUTPUT_TOKENS])
        self._kinds = checkpoint["prompt_encoder.point_embed.weight"]
        self._padding = checkpoint["prompt_encoder.not_a_point_embed.weight"]
        self._sessions = []
        for with_mask in (False, True):
            builder = DecoderBuilder(checkpoint, quantised=quantised)
            self._sessions.append(builder.graph.session(builder.decode(with_mask), threads))

    def __call__(self, features: Embedding, query: Query, window: Box) -> tuple[Floats, Floats]:
        """Return the (4, h, w) logits in a `window`, and the Jaccard that SAM expects of each.

        The window is in cells of a mask, and consists of whole tiles. The decoder sees only those
        tiles, at their true places, so its time follows their number.
        """
        whole, tiles = features.tiles, window.reduced(CELLS)

        def seen(rows: Floats) -> Floats:
            by_tile = rows.reshape(*whole, -1)
            return by_tile[tiles.slices].reshape(-1, rows.shape[1])

        points = fourier_code(query.points, self._frequencies) + self._kinds[query.kinds]
        inputs = {
            "tokens": np.vstack([self._outputs, points, self._padding]),
            "places": seen(self._layout(whole).places),
            "coarse": seen(features.coarse),
            "finer": seen(features.finer),
            "finest": seen(features.finest),
        }
        rows = self._layout(whole).mask_rows[:CELLS, :CELLS]  # of the cells of one tile
        down, across = tiles.shape
        if query.mask is not None:
            by_tile = query.mask[window.slices].reshape(down, CELLS, across, CELLS).swapaxes(1, 2)
            inputs["mask"] = by_tile.reshape(-1, CELLS**2)[:, rows.argsort(axis=None)].ravel()
        logits, scores = self._sessions[query.mask is not None].run(None, inputs)
        by_tile = logits.reshape(_MASKS, down, across, -1).take(rows, axis=3)
        return by_tile.swapaxes(2, 3).reshape(_MASKS, *window.shape), scores[0]


class CellLayout(NamedTuple):
    """The maps between the Z-ordered rows of an `Embedding` and cells in row-major order."""

    mask_rows: Int64s  # (h, w): the row of the finest features for each cell of a mask
    mask_cells: Int64s  # the inverse: the flat index of each row's cell
    places: Floats  # the positional code of each row of coarse features


def cell_layout(frequencies: Floats, tiles: tuple[int, int]) -> CellLayout:
    fine, coarse = row_of_cell(tiles, CELLS), row_of_cell(tiles, 2)
    places = fourier_code((cell_places(tiles) + 0.5) / coarse.shape, frequencies)
    return CellLayout(fine, fine.argsort(axis=None), places)


def cell_places(tiles: tuple[int, int]) -> Int64s:
    """Return the (n, 2) row and column in the coarse map of each row of coarse features."""
    rows = row_of_cell(tiles, 2)
    return np.column_stack(np.unravel_index(rows.argsort(axis=None), rows.shape))


def fourier_code(points: Doubles, frequencies: Floats) -> Floats:
    """Return the (n, 256) positional code of (n, 2) rows and columns from 0 to 1."""
    angles = (2 * np.pi * (2 * points[:, ::-1] - 1) @ frequencies).astype(np.float32)
    return np.hstack([np.sin(angles), np.cos(angles)])


def row_of_cell(tiles: tuple[int, int], side: int) -> Int64s:
    """Return the row of `Embedding` for each cell of a map that has `side` cells along a tile."""
    first = np.arange(np.prod(tiles)).reshape(tiles) * side**2
    return first.repeat(side, 0).repeat(side, 1) + np.tile(z_order(side), tiles)


class DecoderBuilder:
    """Builds the decoder's ONNX graph from a checkpoint. If `quantised`, it upscales in 8 bits."""

    def __init__(self, checkpoint: Checkpoint, *, quantised: bool = False) -> None:
        self.graph, self._weights, self._quantised = Graph(), checkpoint, quantised

    def decode(self, with_mask: bool) -> list[Tensor]:
        """Add the whole decoder, and return its (4, cells) logits and (1, 4) scores."""
        g = self.graph
        tokens = first = g.input("tokens", "prompt", _WIDTH)
        places = g.input("places", "cells", _WIDTH)
        cells = g("Add", g.input("coarse", "cells", _WIDTH), self._dense_prompt(with_mask))
        for index in range(2):
            layer, placed = f"{TRANSFORMER}.layers.{index}", g("Add", cells, places)
            query = g("Add", tokens, first) if index else tokens
            mixed = self._self_attention(f"{layer}.self_attn", query, tokens)
            tokens = self._norm(g("Add", tokens, mixed) if index else mixed, f"{layer}.layer_norm1")
            query = g("Add", tokens, first)
            seen = self._tokens_to_image(f"{layer}.cross_attn_token_to_image", query, placed, cells)
            tokens = self._norm(g("Add", tokens, seen), f"{layer}.layer_norm2")
            update = self._mlp(tokens, f"{layer}.mlp", ("proj_in", "proj_out"))
            tokens = self._norm(g("Add", tokens, update), f"{layer}.layer_norm3")
            key = g("Add", tokens, first)
            given = self._image_to_tokens(f"{layer}.cross_attn_image_to_token", key, tokens, placed)
            cells = self._norm(g("Add", cells, given), f"{layer}.layer_norm4")
        tokens, first = (g("Slice", each, [1], [2 + _MASKS]) for each in (tokens, first))
        query, placed = g("Add", tokens, first), g("Add", cells, places)
        seen = self._tokens_to_image(
            f"{TRANSFORMER}.final_attn_token_to_image", query, placed, cells
        )
        tokens = self._norm(g("Add", tokens, seen), f"{TRANSFORMER}.layer_norm_final_attn")
        heads = ["iou_prediction_head", *(f"output_hypernetworks_mlps.{i}" for i in range(_MASKS))]
        scores, *filters = (
            self._mlp(g("Gather", tokens, [index]), f"mask_decoder.{head}")
            for index, head in enumerate(heads)
        )
        logits = g("Gemm", g("Concat", *filters, axis=0), self._upscaled(cells), transB=1)
        return [logits, g("Sigmoid", scores)]

    def _dense_prompt(self, with_mask: bool) -> Operand:
        """Return what is added to the image's cells: a mask's code, or the code for no mask."""
        g, weights, name = self.graph, self._weights, "prompt_encoder.mask_embed"
        no_memory = weights["no_memory_embedding"].ravel()
        if not with_mask:
            return weights["prompt_encoder.no_mask_embed.weight"].ravel() + no_memory
        values = g.input("mask", "finest cells")
        for index in (1, 2):
            weight, bias = weights.pair(f"{name}.conv{index}")
            matrix = weight.transpose(2, 3, 1, 0).reshape(-1, len(bias))
            values = g.linear(g.reshape(values, -1, len(matrix)), matrix, bias)
            values = g("Gelu", self._norm(values, f"{name}.layer_norm{index}", 1e-6))
        matrix, bias = weights.linear(f"{name}.conv3")
        return g.linear(values, matrix, bias + no_memory)

    def _self_attention(self, name: str, query: Tensor, tokens: Tensor) -> Tensor:
        g = self.graph
        parts = (
            g("Unsqueeze", self._linear(source, f"{name}.{kind}_proj"), [0])
            for kind, source in zip("qkv", (query, query, tokens), strict=True)
        )
        mixed = g("Squeeze", g("MultiHeadAttention", *parts, num_heads=_HEADS), [0])
        return self._linear(mixed, f"{name}.o_proj")

    def _tokens_to_image(self, name: str, queries: Tensor, placed: Tensor, cells: Tensor) -> Tensor:
        """Add cross-attention from tokens to image cells. A softmax ignores the keys' bias."""
        g = self.graph
        asked = self._folded(queries, f"{name}.q_proj", self._scaled_keys(f"{name}.k_proj")[0])
        found = g("MatMul", g("Softmax", g("Gemm", asked, placed, transB=1)), cells)
        matrix, bias = self._weights.linear(f"{name}.v_proj")
        by_head = matrix.reshape(_WIDTH, _HEADS, -1).swapaxes(0, 1)
        values = g("MatMul", g.reshape(found, _HEADS, -1, _WIDTH), by_head)
        values = g("Add", g.reshape(g("Transpose", values, perm=(1, 0, 2)), 0, -1), bias)
        return self._linear(values, f"{name}.o_proj")

    def _image_to_tokens(self, name: str, keys: Tensor, values: Tensor, placed: Tensor) -> Tensor:
        """Add cross-attention from image cells to tokens."""
        g = self.graph
        matrix, bias = self._scaled_keys(f"{name}.q_proj")
        asked, offset = (self._folded(keys, f"{name}.k_proj", each) for each in (matrix, bias))
        scores = g("Gemm", asked, placed, offset, transB=1)
        # Softmax over an inner axis would transpose twice.
        scores = g("Reshape", scores, g("Concat", [_HEADS, -1], g("Shape", placed, end=1), axis=0))
        shares = g("Exp", g("Sub", scores, g("ReduceMax", scores, [1])))
        shares = g("Flatten", g("Div", shares, g("ReduceSum", shares, [1])), axis=2)
        matrix, bias = self._weights.linear(f"{name}.o_proj")
        given = self._folded(values, f"{name}.v_proj", matrix)
        given = g("Add", given, bias / _HEADS)  # each head's shares sum to 1 in every cell
        return g("Gemm", shares, given, transA=1)

    def _scaled_keys(self, layer: str) -> tuple[Floats, Floats]:
        """Return a projection's (channels, inputs) weight and (channels, 1) bias, over √(head
        size).
        """
        weight, bias = self._weights.pair(layer)
        scale = (len(bias) // _HEADS) ** -0.5
        return weight * scale, bias[:, None] * scale

    def _folded(self, tokens: Tensor, layer: str, matrix: Floats) -> Tensor:
        """Return the tokens' projection times each head's rows of `matrix`, head after head."""
        g, width = self.graph, matrix.shape[1]
        projected = g.reshape(self._linear(tokens, layer), 0, _HEADS, -1)
        by_head = g("Transpose", projected, perm=(1, 0, 2))
        return g.reshape(g("MatMul", by_head, matrix.reshape(_HEADS, -1, width)), -1, width)

    def _upscaled(self, cells: Tensor) -> Tensor:
        g = self.graph
        cells = self._doubled(cells, "mask_decoder.upscale_conv1", "finer")
        cells = g("Gelu", self._norm(cells, "mask_decoder.upscale_layer_norm", 1e-6))
        return g("Gelu", self._doubled(cells, "mask_decoder.upscale_conv2", "finest"))

    def _doubled(self, cells: Tensor, layer: str, detail: str) -> Tensor:
        """Add a transposed convolution of size and stride 2, and then the input named `detail`."""
        g, (weight, bias) = self.graph, self._weights.pair(layer)
        matrix = weight.transpose(0, 2, 3, 1).reshape(len(weight), -1)
        finer = g.linear(cells, matrix, np.tile(bias, 4), quantised=self._quantised)
        finer = g.reshape(finer, -1, len(bias))
        return g("Add", finer, g.input(detail, f"{detail} cells", len(bias)))

    def _mlp(
        self,
        values: Tensor,
        name: str,
        layers: tuple[str, ...] = ("proj_in", "layers.0", "proj_out"),
    ) -> Tensor:
        for layer in layers[:-1]:
            values = self.graph("Relu", self._linear(values, f"{name}.{layer}"))
        return self._linear(values, f"{name}.{layers[-1]}")

    def _linear(self, values: Tensor, layer: str) -> Tensor:
        return self.graph.linear(values, *self._weights.linear(layer))

    def _norm(self, values: Tensor, layer: str, epsilon: float = 1e-5) -> Tensor:
        return self.graph.layer_norm(values, *self._weights.pair(layer), epsilon)
