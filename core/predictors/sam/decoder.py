"""SAM's mask decoder, with its products regrouped so that a call takes less time.

There are a dozen tokens and 4096 image cells. Each projection of the cells is therefore folded
into the tokens' side, and each transposed convolution is one matrix product. The weights are
those of the transformers model, and the masks equal its own up to rounding.
"""

from typing import Any

import torch
from torch.nn import functional

Tensor = Any  # torch is optional, so its types may be missing


def subpixel_order(features: Tensor, doublings: int) -> Tensor:
    """(C, h, w) features as rows of C, in the order in which `_doubled` makes its cells."""
    cells = features.permute(1, 2, 0)[:, :, None]
    for _ in range(doublings):
        cells = cells.unflatten(1, (-1, 2)).unflatten(0, (-1, 2)).transpose(1, 2).flatten(2, 4)
    return cells.flatten(0, 2).contiguous()


def decode(
    decoder: Any, prompt: Tensor, cells: Tensor, places: Tensor, details: tuple[Tensor, Tensor]
) -> tuple[Tensor, Tensor]:
    """The (4, 4n, 4n) logits of all four masks, and the overlap that SAM expects of each.

    `cells` and `places` are the (n * n, C) image embedding and its positional code, and `details`
    are the two finer feature maps in `subpixel_order`, finest first.
    """
    outputs = decoder.obj_score_token, decoder.iou_token, decoder.mask_tokens
    first = torch.cat([*(token.weight for token in outputs), prompt])
    tokens, placed = first, cells + places
    for index, layer in enumerate(decoder.transformer.layers):
        query = (tokens + first if index else tokens)[None, None]
        mixed = layer.self_attn(query=query, key=query, value=tokens[None, None])[0][0, 0]
        tokens = layer.layer_norm1(tokens + mixed if index else mixed)
        seen = _read(layer.cross_attn_token_to_image, tokens + first, placed, cells)
        tokens = layer.layer_norm2(tokens + seen)
        tokens = layer.layer_norm3(tokens + layer.mlp(tokens))
        cells = _write(layer.cross_attn_image_to_token, tokens + first, tokens, placed, cells)
        cells = layer.layer_norm4(cells)
        torch.add(cells, places, out=placed)
    wanted = slice(1, len(first) - len(prompt))
    final = decoder.transformer.final_attn_token_to_image
    seen = _read(final, (tokens + first)[wanted], placed, cells)
    score, *masks = decoder.transformer.layer_norm_final_attn(tokens[wanted] + seen)
    heads = zip(decoder.output_hypernetworks_mlps, masks, strict=True)
    filters = torch.stack([head(token) for head, token in heads])
    return _masks(decoder, filters, cells, details), decoder.iou_prediction_head(score)


def _by_head(attention: Any, rows: Tensor) -> Tensor:
    return rows.unflatten(1, (attention.num_attention_heads, -1)).transpose(0, 1)


def _read(attention: Any, queries: Tensor, placed: Tensor, cells: Tensor) -> Tensor:
    """Tokens attend to cells. The keys' bias is left out, since a softmax ignores it."""
    asked = _by_head(attention, attention.q_proj(queries) * attention.scaling)
    asked = asked @ _by_head(attention, attention.k_proj.weight.T).mT
    found = (asked @ placed.T).softmax(dim=-1) @ cells
    values = found @ _by_head(attention, attention.v_proj.weight.T)
    return attention.o_proj(values.transpose(0, 1).flatten(1) + attention.v_proj.bias)


def _write(attention: Any, keys: Tensor, values: Tensor, placed: Tensor, cells: Tensor) -> Tensor:
    """`cells` plus what they get by attending to the tokens."""
    keys = _by_head(attention, attention.k_proj(keys) * attention.scaling)
    scores = keys @ _by_head(attention, attention.q_proj.weight.T).mT @ placed.T
    scores += keys @ _by_head(attention, attention.q_proj.bias[None]).mT
    given = _by_head(attention, attention.v_proj(values))
    given = given @ _by_head(attention, attention.o_proj.weight).mT
    given[0] += attention.o_proj.bias  # one head's weights sum to 1 in every cell
    return torch.addmm(cells, scores.softmax(dim=1).flatten(0, 1).T, given.flatten(0, 1))


def _masks(decoder: Any, filters: Tensor, cells: Tensor, details: tuple[Tensor, Tensor]) -> Tensor:
    norm, side = decoder.upscale_layer_norm, round(len(cells) ** 0.5)
    cells = _doubled(decoder.upscale_conv1, cells, details[1])
    cells = functional.layer_norm(cells, norm.normalized_shape, norm.weight, norm.bias, norm.eps)
    cells = functional.gelu(_doubled(decoder.upscale_conv2, functional.gelu(cells), details[0]))
    logits = (cells @ filters.T).view(side, side, 2, 2, 2, 2, -1)
    return logits.permute(6, 0, 2, 4, 1, 3, 5).reshape(-1, 4 * side, 4 * side)


def _doubled(convolution: Any, cells: Tensor, detail: Tensor) -> Tensor:
    """A transposed convolution of size and stride 2, plus `detail`: four rows for each row."""
    weight = convolution.weight.permute(0, 2, 3, 1).flatten(1)
    finer = torch.addmm(detail.view(len(cells), -1), cells, weight)
    return finer.view_as(detail).add_(convolution.bias)
