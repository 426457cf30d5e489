"""SAM's image encoder, Hiera and its neck, for photos of any number of 32-pixel tiles.

Tokens are held as (tiles, tokens of a tile, channels), in Z-order within each tile. A window of the
first two stages, and each 2×2 pooling, is then a run of neighbouring tokens, so nothing is
transposed. Those stages never look beyond a tile, so they run on one row of tiles at a time, which
fits a processor's cache. The later stages have windows of whole tiles.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from typing import NamedTuple

import numpy as np
import onnxruntime
from onnx import TensorProto

from ...arrays import Bytes, Floats, Int64s
from ...errors import Cancelled, Stop, never
from .checkpoint import Checkpoint
from .graph import LARGEST_WEIGHT, Graph, Tensor

TILE = 32  # pixels
_PATCHES = 8  # along a tile's side
_PADDING = 3  # pixels above and to the left, which the 7×7 patches reach into
# ImageNet's, with which SAM was trained.
_MEAN, _SPREAD = np.array([[123.675, 116.28, 103.53], [58.395, 57.12, 57.375]], np.float32)
_BACKBONE = "vision_encoder.backbone"
_EPSILON = 1e-6
_CUBIC = -0.75  # the parameter of torch's bicubic interpolation
_POLL = 0.02  # seconds


class Embedding(NamedTuple):
    """An encoded photo: rows of channels, tile by tile and in Z-order within each."""

    tiles: tuple[int, int]  # down and across
    coarse: Floats  # (4 × tiles, 256), a row for 16×16 pixels
    finer: Floats  # (16 × tiles, 64)
    finest: Floats  # (64 × tiles, 32)


class _Block(NamedTuple):
    name: str
    stage: int
    heads: int
    pools: bool  # the first block of a stage halves both sides
    is_global: bool

    @property
    def tokens(self) -> int:
        """The number of tokens in each tile of the block's input."""
        return _PATCHES**2 >> 2 * (self.stage - self.pools)


class Encoder:
    """The image encoder. If `quantised`, most of its products are in 8-bit integers.

    The shortcuts between stages, and the MLPs of the first two stages, never are: their activations
    have outliers, which would double the error.
    """

    def __init__(self, checkpoint: Checkpoint, *, quantised: bool, threads: int) -> None:
        self._window = checkpoint.backbone["window_size_per_stage"][-1]  # in tiles
        self._background = checkpoint[f"{_BACKBONE}.pos_embed"][0]
        blocks = list(_blocks(checkpoint))
        local = sum(block.tokens > 4 for block in blocks)
        stem, trunk = (_Hiera(checkpoint, quantised=quantised) for _ in range(2))
        self._stem = stem.graph.session(stem.stem(blocks[:local]), threads)
        self._trunk = trunk.graph.session([trunk.trunk(blocks[local:])], threads)

    def __call__(self, photo: Bytes | Floats, cancelled: Stop = never) -> Embedding:
        """Encode an (h, w, 3) `photo` from 0 to 255, whose sides are multiples of TILE."""
        down, across = photo.shape[0] // TILE, photo.shape[1] // TILE
        planes = np.zeros((1, 3, _PADDING + down * TILE, _PADDING + across * TILE), np.float32)
        planes[0, :, _PADDING:, _PADDING:] = np.moveaxis(photo, 2, 0)
        planes[0, :, _PADDING:, _PADDING:] -= _MEAN[:, None, None]
        planes /= _SPREAD[:, None, None]
        side = self._background.shape[-1]
        columns = self._background @ _bicubic(side, across * _PATCHES).T
        strips = []
        for index, rows in enumerate(np.split(_bicubic(side, down * _PATCHES), down)):
            if cancelled():
                raise Cancelled
            strip = planes[:, :, index * TILE : (index + 1) * TILE + _PADDING]
            strips.append(self._stem.run(None, {"strip": strip, "places": rows @ columns}))
        tokens, finer, finest = (np.concatenate(each) for each in zip(*strips, strict=True))
        windows = _windows(down, across, self._window)
        back = np.argsort(windows, axis=None)[: down * across]
        inputs = {"tokens": tokens, "windows": windows, "back": back}
        levels = _run(self._trunk, inputs, cancelled), finer, finest
        return Embedding((down, across), *(level.reshape(-1, level.shape[-1]) for level in levels))


def _blocks(checkpoint: Checkpoint) -> Iterator[_Block]:
    config = checkpoint.backbone
    stages = np.repeat(range(4), config["blocks_per_stage"]).tolist()
    for index, stage in enumerate(stages):
        yield _Block(
            f"{_BACKBONE}.blocks.{index}",
            stage,
            config["num_attention_heads_per_stage"][stage],
            pools=stage > stages[max(index - 1, 0)],
            is_global=index in config["global_attention_blocks"],
        )


class _Hiera:
    """Builds the ONNX graph of either half of the encoder."""

    def __init__(self, checkpoint: Checkpoint, *, quantised: bool) -> None:
        self.graph, self._weights, self._quantised = Graph(), checkpoint, quantised
        self._widths = checkpoint.backbone["embed_dim_per_stage"]

    def stem(self, blocks: list[_Block]) -> list[Tensor]:
        """Add the early stages, which turn a row of tiles into tokens and finer features."""
        g, weights, width = self.graph, self._weights, self._widths[0]
        strip = g.input("strip", 1, 3, TILE + _PADDING, "pixels")
        patches = g(
            "Conv", strip, *weights.pair(f"{_BACKBONE}.patch_embed.projection"), strides=(4, 4)
        )
        patches = g("Add", patches, g.input("places", width, _PATCHES, "patches"))
        order = z_order(_PATCHES).argsort(axis=None)
        patches = g("Transpose", g.reshape(patches, width, -1), perm=(1, 0))
        patches = g("Transpose", g.reshape(patches, _PATCHES, -1, _PATCHES * width), perm=(1, 0, 2))
        tokens = g("Gather", g.reshape(patches, 0, -1, width), order, axis=1)
        in_window = weights[f"{_BACKBONE}.pos_embed_window"].reshape(width, -1).T
        tokens = g("Add", tokens, in_window[order])
        details: list[Tensor] = []
        for block in blocks:
            if block.pools:  # the neck's convolution and the decoder's are one product
                level = block.stage - 1
                matrix, bias = weights.linear(f"vision_encoder.neck.convs.{3 - level}")
                second, offset = weights.linear(f"mask_decoder.conv_s{level}")
                details.insert(0, g.linear(tokens, matrix @ second, bias @ second + offset))
            tokens = self._block(block, tokens)
        return [tokens, *details]

    def trunk(self, blocks: list[_Block]) -> Tensor:
        """Add the later stages, which turn the tokens of all tiles into the coarse features."""
        g = self.graph
        tokens = third = g.input("tokens", "tiles", 4, self._widths[2])
        g.input("windows", "count", "size", integer=True)
        g.input("back", "tiles", integer=True)
        for block in blocks:
            tokens = self._block(block, tokens)
            third = tokens if block.stage == 2 else third
        levels = (
            g.linear(level, *self._weights.linear(f"vision_encoder.neck.convs.{index}"))
            for index, level in enumerate((tokens, third))
        )
        return g("Add", *levels)

    def _block(self, block: _Block, tokens: Tensor) -> Tensor:
        g, name = self.graph, block.name
        normed = g.layer_norm(tokens, *self._weights.pair(f"{name}.layer_norm1"), _EPSILON)
        if block.pools:
            tokens = self._pooled(g.linear(normed, *self._weights.linear(f"{name}.proj")), block)
        seen, out = self._attend(block, normed), self._weights.linear(f"{name}.attn.proj")
        tokens = g("Add", tokens, g.linear(seen, *out, quantised=self._quantised))
        normed = g.layer_norm(tokens, *self._weights.pair(f"{name}.layer_norm2"), _EPSILON)
        first, second = (self._weights.linear(f"{name}.mlp.proj_{end}") for end in ("in", "out"))
        linear = partial(g.linear, quantised=self._quantised and block.stage >= 2)
        return g("Add", tokens, linear(g("Gelu", linear(normed, *first)), *second))

    def _attend(self, block: _Block, normed: Tensor) -> Tensor:
        """Add a block's self-attention, within windows unless the block is global."""
        g, width = self.graph, self._widths[block.stage]
        windowed = block.tokens <= 4 and not block.is_global
        if windowed:  # a window that overhangs the photo is filled with a tile of zeros
            padded = g("Pad", normed, [0, 0, 0, 1, 0, 0])
            normed = g("Gather", padded, g.reshape("windows", -1))
        matrix, bias = self._weights.linear(f"{block.name}.attn.qkv")
        queries, keys, values = (
            g.linear(normed, part, offset, quantised=self._quantised)
            for part, offset in zip(np.hsplit(matrix, 3), np.split(bias, 3), strict=True)
        )
        if block.pools:
            queries = self._pooled(queries, block)
        parts = [queries, keys, values]
        if block.is_global and self._quantised:
            return self._attend_in_integers(block, parts)
        tokens = block.tokens // 4 if block.pools else block.tokens
        if block.is_global:
            parts = [g.reshape(part, 1, -1, width) for part in parts]
        else:
            side = self._weights.backbone["window_size_per_stage"][block.stage - block.pools]
            sizes = side**2 * tokens // block.tokens, side**2, side**2
            parts = [g.reshape(part, -1, n, width) for part, n in zip(parts, sizes, strict=True)]
        seen = g.reshape(g("MultiHeadAttention", *parts, num_heads=block.heads), -1, tokens, width)
        return g("Gather", seen, "back") if windowed else seen

    def _attend_in_integers(self, block: _Block, parts: list[Tensor]) -> Tensor:
        """Add global attention in which the queries meet the keys in 8-bit integers.

        `parts` are the queries, keys and values. One head scores one token of each tile at a time,
        so that the scores stay in the processor's cache.
        """
        g, size = self.graph, self._widths[block.stage] // block.heads
        by_head = [
            g("Transpose", g.reshape(part, 0, 0, -1, size), perm=(2, 1, 0, 3)) for part in parts
        ]
        seen = []
        for head in range(block.heads):
            queries, keys, values = (g("Gather", part, np.array(head)) for part in by_head)
            keys, values = (g.reshape(part, -1, size) for part in (keys, values))
            keys = g("Sub", keys, g("ReduceMean", keys, [0]))  # a softmax ignores what all share
            steps = g("ReduceMax", g("Abs", keys), [1], keepdims=0)
            steps = g("Add", g("Div", steps, np.array(float(LARGEST_WEIGHT))), np.array(_EPSILON))
            keys = g("Round", g("Div", g("Transpose", keys), steps))
            keys = g("Cast", keys, to=TensorProto.INT8)
            steps = g("Mul", steps, np.array(size**-0.5))
            for token in range(block.tokens):
                scores = g(
                    "DynamicQuantizeMatMul", g("Gather", queries, np.array(token)), keys, steps
                )
                seen.append(g("MatMul", g("Softmax", scores), values))
        joined = g.reshape(g("Concat", *seen, axis=0), block.heads, block.tokens, -1, size)
        return g.reshape(g("Transpose", joined, perm=(2, 1, 0, 3)), 0, 0, -1)

    def _pooled(self, tokens: Tensor, block: _Block) -> Tensor:
        g = self.graph
        fours = g.reshape(tokens, -1, 4, self._widths[block.stage])
        return g.reshape(
            g("ReduceMax", fours, [1]), -1, block.tokens // 4, self._widths[block.stage]
        )


def z_order(side: int) -> Int64s:
    """Return each cell's place on the Z-order curve of a square whose `side` is a power of two."""
    if side == 1:
        return np.zeros((1, 1), np.int64)
    return np.kron(4 * z_order(side // 2), np.ones((2, 2), np.int64)) + np.tile(
        [[0, 1], [2, 3]], (side // 2, side // 2)
    )


def _windows(down: int, across: int, side: int) -> Int64s:
    """Return the (windows, side²) tiles in each window. The number after the last is padding."""
    count = down * across
    overhang = (0, -down % side), (0, -across % side)
    tiles = np.pad(np.arange(count).reshape(down, across), overhang, constant_values=count)
    return tiles.reshape(len(tiles) // side, side, -1, side).swapaxes(1, 2).reshape(-1, side**2)


def _bicubic(old: int, new: int) -> Floats:
    """Return the (new, old) matrix that resamples one axis."""
    centres = (np.arange(new) + 0.5) * old / new - 0.5
    taps = np.floor(centres)[:, None] + np.arange(-1, 3)
    gap = np.abs(taps - centres[:, None])
    near = ((_CUBIC + 2) * gap - _CUBIC - 3) * gap**2 + 1
    weights = np.where(gap <= 1, near, _CUBIC * (((gap - 5) * gap + 8) * gap - 4))
    sources = np.eye(old)[taps.clip(0, old - 1).astype(int)]
    return np.einsum("nt,nto->no", weights, sources).astype(np.float32)


def _run(
    session: onnxruntime.InferenceSession, inputs: dict[str, Floats | Int64s], cancelled: Stop
) -> Floats:
    """Return a graph's one output. It runs on another thread, so that this one can stop it."""
    options = onnxruntime.RunOptions()
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(session.run, None, inputs, options)
        try:
            while not wait([running], _POLL).done:
                if cancelled():
                    raise Cancelled
        finally:
            options.terminate = True
    return running.result()[0]
