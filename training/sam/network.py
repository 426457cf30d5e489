"""The shipped decoder again in torch, with an adapter's parameters on the frozen weights."""

import re

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from scribblecut.core.arrays import Array
from scribblecut.core.predictors.sam import checkpoint as stored
from scribblecut.core.predictors.sam.checkpoint import Checkpoint
from scribblecut.core.predictors.sam.decoder import (
    OUTPUT_TOKENS,
    fourier_code,
    row_of_cell,
)
from scribblecut.core.predictors.sam.encoder import Embedding
from scribblecut.core.predictors.sam.query import INK_SIDE, Query

RANK = 8
STRENGTH = 0.5  # of the fitted change that is kept; all of it overfits these few photos
_HEADS = 8
_TRANSFORMER = "mask_decoder.transformer"
_FROZEN = re.compile(r"conv_s\d|pred_obj_score|positional|upscale_conv\d.weight")
_TILES = (INK_SIDE // 2,) * 2
COARSE_CELLS, MASK_CELLS = (row_of_cell(_TILES, side).argsort(axis=None) for side in (2, 8))


class Network:
    """SAM's prompt encoder and mask decoder, with trainable `changes` to their frozen weights.

    Matrices get a change of low rank (LoRA), and every smaller tensor a free one.
    """

    def __init__(self, checkpoint: Checkpoint, seed: int) -> None:
        generator = torch.Generator().manual_seed(seed)
        self._checkpoint, self._frozen = checkpoint, {}
        self.changes = {stored.INK: torch.zeros(8, 256), stored.KINDS: torch.zeros(4, 256)}
        for name in checkpoint.names:
            if not name.startswith(("mask_decoder", "prompt_encoder", "no_memory_embedding")):
                continue
            weight = self._frozen[name] = torch.from_numpy(checkpoint[name])
            if _FROZEN.search(name) or name.startswith("no_memory"):
                continue
            if weight.ndim == 2 and len(weight) > 2 * RANK:
                right = torch.randn(RANK, weight.shape[1], generator=generator)
                self.changes[name + stored.LEFT] = torch.zeros(len(weight), RANK)
                self.changes[name + stored.RIGHT] = right / weight.shape[1] ** 0.5
            else:
                self.changes[name] = torch.zeros_like(weight)
        for change in self.changes.values():
            change.requires_grad_()
        cells = np.column_stack(np.divmod(COARSE_CELLS, INK_SIDE))
        self._frequencies = checkpoint["prompt_encoder.shared_embedding.positional_embedding"]
        self._places = torch.from_numpy(fourier_code((cells + 0.5) / INK_SIDE, self._frequencies))

    def adapter(self) -> dict[str, Array | int]:
        """The arrays that `Checkpoint` takes."""
        arrays = {
            name: change.detach().half().numpy() * (1 if name.endswith(stored.RIGHT) else STRENGTH)
            for name, change in self.changes.items()
        }
        return arrays | {stored.FITTED_TO: self._checkpoint.fingerprint}

    def __call__(self, features: Embedding, query: Query) -> tuple[Tensor, Tensor]:
        """The (4, cells) logits in the order of MASK_CELLS, and the four scores."""
        w, kinds = self._weight, torch.from_numpy(query.kinds)
        points = torch.from_numpy(fourier_code(query.points, self._frequencies))
        points = points + w("prompt_encoder.point_embed.weight")[kinds % 2]
        outputs = [w(f"mask_decoder.{name}.weight") for name in OUTPUT_TOKENS]
        padding = w("prompt_encoder.not_a_point_embed.weight")
        tokens = first = torch.cat([*outputs, points + self.changes[stored.KINDS][kinds], padding])
        coarse, finer, finest = (torch.from_numpy(level) for level in features[1:])
        cells = coarse + self._dense_prompt(query)
        for index in range(2):
            layer, placed = f"{_TRANSFORMER}.layers.{index}", cells + self._places
            mixed = self._self_attention(f"{layer}.self_attn", tokens + index * first, tokens)
            tokens = self._norm(index * tokens + mixed, f"{layer}.layer_norm1")
            seen = self._read(f"{layer}.cross_attn_token_to_image", tokens + first, placed, cells)
            tokens = self._norm(tokens + seen, f"{layer}.layer_norm2")
            thought = self._mlp(tokens, f"{layer}.mlp", ("proj_in", "proj_out"))
            tokens = self._norm(tokens + thought, f"{layer}.layer_norm3")
            name = f"{layer}.cross_attn_image_to_token"
            cells = self._write(name, tokens + first, tokens, placed, cells)
            cells = self._norm(cells, f"{layer}.layer_norm4")
        tokens, name = tokens[1:6], f"{_TRANSFORMER}.final_attn_token_to_image"
        seen = self._read(name, tokens + first[1:6], cells + self._places, cells)
        score, *masks = self._norm(tokens + seen, f"{_TRANSFORMER}.layer_norm_final_attn")
        filters = [
            self._mlp(token, f"mask_decoder.output_hypernetworks_mlps.{index}")
            for index, token in enumerate(masks)
        ]
        cells = self._doubled(cells, "mask_decoder.upscale_conv1", finer)
        cells = functional.gelu(self._norm(cells, "mask_decoder.upscale_layer_norm", 1e-6))
        cells = functional.gelu(self._doubled(cells, "mask_decoder.upscale_conv2", finest))
        scores = self._mlp(score, "mask_decoder.iou_prediction_head").float().sigmoid()
        return torch.stack(filters) @ cells.T, scores

    def _weight(self, name: str) -> Tensor:
        if name + stored.LEFT in self.changes:
            left, right = (self.changes[name + side] for side in (stored.LEFT, stored.RIGHT))
            return torch.addmm(self._frozen[name], left, right)
        return self._frozen[name] + self.changes.get(name, 0)

    def _pair(self, layer: str) -> tuple[Tensor, Tensor]:
        return self._weight(f"{layer}.weight"), self._weight(f"{layer}.bias")

    def _linear(self, values: Tensor, layer: str) -> Tensor:
        if (name := f"{layer}.weight") + stored.LEFT not in self.changes:
            return functional.linear(values, *self._pair(layer))
        change = values @ self.changes[name + stored.RIGHT].T @ self.changes[name + stored.LEFT].T
        return functional.linear(values, self._frozen[name], self._weight(f"{layer}.bias")) + change

    def _norm(self, values: Tensor, layer: str, epsilon: float = 1e-5) -> Tensor:
        return functional.layer_norm(values, values.shape[-1:], *self._pair(layer), epsilon)

    def _mlp(
        self,
        values: Tensor,
        name: str,
        layers: tuple[str, ...] = ("proj_in", "layers.0", "proj_out"),
    ) -> Tensor:
        for layer in layers[:-1]:
            values = self._linear(values, f"{name}.{layer}").relu()
        return self._linear(values, f"{name}.{layers[-1]}")

    def _dense_prompt(self, query: Query) -> Tensor:
        """The (cells, 256) embedding of the strokes' ink and of the earlier mask, if any."""
        values = torch.from_numpy(query.ink.reshape(8, -1).T[COARSE_CELLS])
        matrix, bias = self.changes[stored.INK], self._weight("prompt_encoder.no_mask_embed.weight")
        if query.mask is not None:
            hidden, name = (
                torch.from_numpy(query.mask.take(MASK_CELLS)),
                "prompt_encoder.mask_embed",
            )
            for index in (1, 2):
                weight, bias = self._pair(f"{name}.conv{index}")
                weight = weight.permute(2, 3, 1, 0).flatten(0, 2)
                hidden = hidden.view(-1, len(weight)) @ weight + bias
                hidden = functional.gelu(self._norm(hidden, f"{name}.layer_norm{index}", 1e-6))
            weight, bias = self._pair(f"{name}.conv3")
            values, matrix = (
                torch.hstack([values, hidden]),
                torch.cat([matrix, weight.flatten(1).T]),
            )
        return torch.addmm(bias + self._frozen["no_memory_embedding"][0], values, matrix)

    def _self_attention(self, name: str, query: Tensor, tokens: Tensor) -> Tensor:
        parts = (
            _by_head(self._linear(source, f"{name}.{kind}_proj"))
            for kind, source in zip("qkv", (query, query, tokens), strict=True)
        )
        mixed = functional.scaled_dot_product_attention(*parts)
        return self._linear(mixed.transpose(0, 1).flatten(1), f"{name}.o_proj")

    def _read(self, name: str, queries: Tensor, placed: Tensor, cells: Tensor) -> Tensor:
        """Cross-attention from tokens to the image's `cells`. `placed` is those plus positions."""
        asked = _by_head(self._linear(queries, f"{name}.q_proj")) / 4
        asked = asked @ _by_head(self._weight(f"{name}.k_proj.weight").T).mT
        found = (asked @ placed.T).softmax(dim=-1) @ cells
        weight, bias = self._pair(f"{name}.v_proj")
        values = (found @ _by_head(weight.T)).transpose(0, 1).flatten(1) + bias
        return self._linear(values, f"{name}.o_proj")

    def _write(
        self, name: str, keys: Tensor, values: Tensor, placed: Tensor, cells: Tensor
    ) -> Tensor:
        """The image's `cells` plus their cross-attention to the tokens."""
        keys = _by_head(self._linear(keys, f"{name}.k_proj")) / 4
        weight, bias = self._pair(f"{name}.q_proj")
        scores = keys @ _by_head(weight.T).mT @ placed.T + keys @ _by_head(bias[None]).mT
        weight, bias = self._pair(f"{name}.o_proj")
        given = _by_head(self._linear(values, f"{name}.v_proj")) @ _by_head(weight).mT
        shares = scores.softmax(dim=1).flatten(0, 1).T
        return torch.addmm(cells, shares, given.flatten(0, 1) + bias / _HEADS)

    def _doubled(self, cells: Tensor, layer: str, detail: Tensor) -> Tensor:
        """A transposed convolution of stride 2 on `cells`, plus the encoder's finer `detail`."""
        weight, bias = self._pair(layer)
        matrix = weight.permute(0, 2, 3, 1).flatten(1)
        return torch.addmm(bias.repeat(4), cells, matrix).view_as(detail) + detail


def _by_head(rows: Tensor) -> Tensor:
    return rows.unflatten(1, (_HEADS, -1)).transpose(0, 1)
