"""SAM's image encoder, arranged to take less time and memory, and to stop when it is told to.

transformers works out every attention twice and drops the first result, and each of its steps
fills a new tensor far larger than a processor's cache. The weights here are those of its model,
and the features equal its own up to rounding.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch.nn import functional

from ...errors import Cancelled
from .decoder import Tensor

_STRIP = 2048  # cells that pass through a block together, on a processor


def encode(network: Any, photo: Tensor, cancelled: Callable[[], bool]) -> list[Tensor]:
    """Three (1, C, n, n) feature maps, finest first, of a standardised (1, 3, side, side) photo."""
    backbone = network.vision_encoder.backbone
    cells = backbone.patch_embed(photo)[0]
    cells, stages = cells + _places(backbone, len(cells)), []
    for index, block in enumerate(backbone.blocks):
        done = []
        for strip in cells.split(_strip_height(block, cells)):
            if cancelled():
                raise Cancelled
            done.append(_through(block, strip))
        cells = torch.cat(done)
        if index in backbone.stage_ends:
            stages.append(cells[None])
    coarse, finer, finest = network.vision_encoder.neck(stages)[0][-3:]
    decoder = network.mask_decoder
    coarse = coarse + network.no_memory_embedding.view(1, -1, 1, 1)
    return [decoder.conv_s0(finest), decoder.conv_s1(finer), coarse]


def _places(backbone: Any, side: int) -> Tensor:
    """A code for the place in the image, plus one for the place in a window."""
    repeats = side // backbone.pos_embed_window.shape[-1]
    overall = functional.interpolate(backbone.pos_embed, (side, side), mode="bicubic")
    return (overall + backbone.pos_embed_window.tile(repeats, repeats))[0].permute(1, 2, 0)


def _strip_height(block: Any, cells: Tensor) -> int:
    """Windows do not see each other, so any number of whole rows of them can go apart."""
    window: int = block.window_size
    if not (window and cells.is_cpu):
        return len(cells)
    return window * max(_STRIP // (window * len(cells)), 1)


def _through(block: Any, cells: Tensor) -> Tensor:
    """One transformer block on (h, w, C) cells. The first of a stage halves both sides."""
    normed, stride = block.layer_norm1(cells), (block.query_stride or (1,))[0]
    if block.dim != block.dim_out:
        cells = _pooled(block.proj(normed), stride)
    seen = _attend(block.attn, normed, block.window_size or len(normed), stride)
    cells = cells + block.attn.proj(seen[: cells.shape[0], : cells.shape[1]])
    return cells + block.mlp(block.layer_norm2(cells))


def _attend(attention: Any, cells: Tensor, window: int, stride: int) -> Tensor:
    """Attention within square windows, which may overhang the cells."""
    height, width, _ = cells.shape
    cells = functional.pad(cells, (0, 0, 0, -width % window, 0, -height % window))
    down, across, heads = (
        len(cells) // window,
        cells.shape[1] // window,
        attention.num_attention_heads,
    )

    def by_window(part: Tensor, side: int) -> Tensor:
        part = part.reshape(down, side, across, side, heads, -1).permute(0, 2, 4, 1, 3, 5)
        return part.reshape(down * across, heads, side * side, -1)

    queries, keys, values = attention.qkv(cells).chunk(3, dim=-1)
    side = window // stride
    seen = functional.scaled_dot_product_attention(
        by_window(_pooled(queries, stride), side),
        by_window(keys, window),
        by_window(values, window),
    )
    seen = seen.reshape(down, across, heads, side, side, -1).permute(0, 3, 1, 4, 2, 5)
    return seen.reshape(down * side, across * side, -1)


def _pooled(cells: Tensor, stride: int) -> Tensor:
    if stride == 1:
        return cells
    return functional.max_pool2d(cells[None].movedim(3, 1), stride)[0].movedim(0, 2)
