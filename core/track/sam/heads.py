"""SAM's mask decoder with the two heads that only tracking needs: presence and the pointer."""

from typing import NamedTuple

import numpy as np

from ...arrays import Floats
from ...predictors.sam.checkpoint import Checkpoint
from ...predictors.sam.decoder import (
    FREQUENCIES,
    OUTPUT_TOKENS,
    TRANSFORMER,
    DecoderBuilder,
    cell_layout,
)
from ...predictors.sam.encoder import Embedding
from ...predictors.sam.graph import Tensor


class TrackingCandidates(NamedTuple):
    """The three masks that SAM proposes for an object on one page, and whether it is there."""

    logits: Floats  # (3, h, w), at a quarter of the encoded photo's size
    scores: Floats  # the Jaccard index that SAM expects of each
    pointers: Floats  # (3, 256), each a summary of the object for later pages
    presence: float  # the log-odds that the object is there at all


class TrackingDecoder:
    """Decodes an object's candidate masks on one page, with their pointers and its presence."""

    def __init__(self, checkpoint: Checkpoint, *, threads: int) -> None:
        self._frequencies = checkpoint[FREQUENCIES]
        outputs = [checkpoint[f"mask_decoder.{name}.weight"] for name in OUTPUT_TOKENS]
        no_points = [checkpoint["prompt_encoder.not_a_point_embed.weight"]] * 2
        self._tokens = np.vstack(outputs + no_points)
        self._no_memory = checkpoint["no_memory_embedding"].ravel()
        self._sessions = []
        for with_mask in (False, True):
            builder = _TrackingBuilder(checkpoint)
            self._sessions.append(builder.graph.session(builder.decode(with_mask), threads))

    def __call__(self, features: Embedding, mask: Floats | None = None) -> TrackingCandidates:
        """Return the candidates for the object in a page's `features`.

        On a later page the features have been conditioned on the memories. On the key page they
        are the encoder's own, and the object is given as an (h, w) `mask` prompt.
        """
        layout = cell_layout(self._frequencies, features.tiles)
        inputs = {
            "tokens": self._tokens,
            "places": layout.places,
            "coarse": features.coarse - self._no_memory,  # undoes the image decoder's addition
            "finer": features.finer,
            "finest": features.finest,
        }
        if mask is not None:
            inputs["mask"] = mask.take(layout.mask_cells).astype(np.float32)
        logits, scores, pointers, presence = self._sessions[mask is not None].run(None, inputs)
        return TrackingCandidates(
            logits[1:].take(layout.mask_rows, axis=1), scores[0, 1:], pointers[2:], presence.item()
        )


class _TrackingBuilder(DecoderBuilder):
    """Builds the image model's decoder, with the pointers and the presence as further outputs."""

    def decode(self, with_mask: bool) -> list[Tensor]:
        self._normed: dict[str, Tensor] = {}
        g, outputs = self.graph, super().decode(with_mask)
        final = f"{TRANSFORMER}.layer_norm_final_attn"
        pointers = self._mlp(self._normed[final], "object_pointer_proj")
        tokens, cells = (self._normed[f"{TRANSFORMER}.layers.1.layer_norm{n}"] for n in (3, 4))
        token, first = (g("Gather", each, [0]) for each in (tokens, "tokens"))
        query, placed = g("Add", token, first), g("Add", cells, "places")
        seen = self._tokens_to_image(
            f"{TRANSFORMER}.final_attn_token_to_image", query, placed, cells
        )
        token = self._norm(g("Add", token, seen), final)
        return [*outputs, pointers, self._mlp(token, "mask_decoder.pred_obj_score_head")]

    def _norm(self, values: Tensor, layer: str, epsilon: float = 1e-5) -> Tensor:
        """Add a layer normalisation, and keep its output for the two heads to branch off from."""
        self._normed[layer] = super()._norm(values, layer, epsilon)
        return self._normed[layer]
